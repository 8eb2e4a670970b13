"""Kaplan-Meier curves, at-risk tables and log-rank tests, on lifelines."""

from itertools import combinations

import attrs
import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from matplotlib.ticker import MaxNLocator
from scipy import stats

from cohortpath.arrays import Bools, Floats
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST

_GRID_POINTS = 200


@attrs.frozen(eq=False)
class Curves:
    """Kaplan-Meier estimates by group.

    Attributes:
        curves: "group", "years", "survival" and its 95% "lower" and "upper", on an even grid
            that ends when fewer than `FEWEST` are at risk.
        at_risk: At round times, how many are "at risk", and the "events" and "censored" so far.
        summary: Each group's subjects, events and median.
        left_out: The groups with too few subjects for a curve.
    """

    curves: pd.DataFrame
    at_risk: pd.DataFrame
    summary: pd.DataFrame
    left_out: list[str]


def kaplan_meier(years: Floats, event: Bools, group: pd.Categorical) -> Curves:
    """A curve for each group that has `FEWEST` subjects."""
    members = _members(group)
    if not members:
        raise NotEstimable(f"no group has {FEWEST} subjects at risk")
    ends = {label: np.sort(years[member])[-FEWEST] for label, member in members.items()}
    horizon = max(ends.values())
    grid = np.linspace(0, horizon, _GRID_POINTS + 1)
    marks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, horizon))
    marks = marks[marks <= horizon]
    curves, summary = [], []
    at_risk: list[tuple[object, ...]] = []
    for label, member in members.items():
        own, happened = years[member], event[member]
        fit = KaplanMeierFitter().fit(own, happened)
        steps = np.column_stack([fit.survival_function_, fit.confidence_interval_])
        shown = np.append(grid[grid < ends[label]], ends[label])
        values = steps[np.searchsorted(fit.timeline, shown, side="right") - 1]
        curve = pd.DataFrame(values, columns=["survival", "lower", "upper"])
        curves.append(curve.assign(group=label, years=shown))
        over = own < marks[:, None]
        counts = (~over).sum(axis=1), (over & happened).sum(axis=1), (over & ~happened).sum(axis=1)
        at_risk += zip([label] * len(marks), marks, *counts, strict=True)
        median = fit.median_survival_time_
        reached = f"{median:.1f}" if np.isfinite(median) else "not reached"
        summary.append((label, len(own), int(happened.sum()), reached))
    return Curves(
        curves=pd.concat(curves, ignore_index=True),
        at_risk=pd.DataFrame(at_risk, columns=["group", "years", "at risk", "events", "censored"]),
        summary=pd.DataFrame(summary, columns=["group", "subjects", "events", "median years"]),
        left_out=[label for label in group.categories if label not in members],
    )


def log_rank(years: Floats, event: Bools, group: pd.Categorical) -> dict[str, float]:
    """The test that the groups with `FEWEST` subjects share one curve."""
    members = _members(group)
    if len(members) < 2:
        raise NotEstimable(f"fewer than two groups have {FEWEST} subjects at risk")
    used = np.any(list(members.values()), axis=0)
    if not event[used].any():
        raise NotEstimable("there are no events")
    test = multivariate_logrank_test(years[used], group.codes[used], event[used])
    statistic, p = float(test.test_statistic), float(test.p_value)
    return {"chi_square": statistic, "df": len(members) - 1, "p": p}


def pairwise_log_rank(years: Floats, event: Bools, group: pd.Categorical) -> pd.DataFrame:
    """The test for each pair of groups that has an event; `q` is Benjamini and Hochberg's."""
    members = _members(group)
    pairs = pd.DataFrame(
        {"group": one, "against": two, **log_rank(years, event, group.set_categories([one, two]))}
        for one, two in combinations(members, 2)
        if event[members[one] | members[two]].any()
    )
    return pairs.assign(q=stats.false_discovery_control(pairs["p"]))


def _members(group: pd.Categorical) -> dict[str, Bools]:
    masks = {label: group.codes == code for code, label in enumerate(group.categories)}
    return {label: mask for label, mask in masks.items() if mask.sum() >= FEWEST}
