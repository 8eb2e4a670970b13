"""Groups over time: their mean paths, and how many subjects each holds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import column
from cohortpath.errors import NotEstimable
from cohortpath.model.options import between

# A mean of fewer subjects wanders too far to be worth drawing.
FEWEST_AT_A_TIME = 10
STEP = between(0.001, 100)
_ROUND_STEPS = np.array([1 / 52, 1 / 12, 0.25, 0.5, 1, 2, 3, 5, 10, 20])


def time_step(cohort: Cohort, parts: int = 10) -> float:
    """A round number of years near the usual gap, or to cut long follow-up into about `parts`."""
    rows = cohort.rows
    gaps = np.diff(rows.time)[np.diff(rows.subject) == 0]
    if not len(gaps):
        return 1.0
    wanted = max(np.median(gaps), np.quantile(rows.time, 0.99) / parts)
    return float(_ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / wanted)).argmin()])


def nearest_visits(cohort: Cohort, known: Bools, step: float) -> tuple[Ints, Floats]:
    """Each subject's `known` row nearest to each multiple of `step`, and that multiple."""
    rows, at = cohort.rows, np.flatnonzero(known)
    slot = np.floor(rows.time[at] / step + 0.5).astype(int)
    key = rows.subject[at] * (slot.max(initial=0) + 1) + slot
    order = np.lexsort((np.abs(rows.time[at] - slot * step), key))
    nearest = order[np.diff(key[order], prepend=-1) != 0]
    return at[nearest], slot[nearest] * step


def mean_path(
    cohort: Cohort, weights: Mapping[str, Floats], feature: str, step: float | None = None
) -> pd.DataFrame:
    """Each group's mean of `feature` over time, with its 95% interval.

    `weights` holds, for each group, every subject's probability of being in it.
    """
    paths = _moments(cohort, weights, [feature], step)
    se = np.sqrt(paths.pop("covariance").map(np.ndarray.item) / paths["subjects"])
    mean = paths.pop("mean").map(np.ndarray.item)
    margin = stats.t.ppf(0.975, paths["subjects"] - 1) * se
    paths.insert(0, "feature", feature)
    return paths.assign(mean=mean, se=se, lower=mean - margin, upper=mean + margin)


def joint_path(
    cohort: Cohort, weights: Mapping[str, Floats], x: str, y: str, step: float | None = None
) -> pd.DataFrame:
    """Each group's mean and spread of two features over time, at visits that have both."""
    paths = _moments(cohort, weights, [x, y], step)
    mean, covariance = np.stack(paths.pop("mean")), np.stack(paths.pop("covariance"))
    sd = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    paths.insert(0, "x", x)
    paths.insert(1, "y", y)
    paths[["x mean", "y mean", "x sd", "y sd"]] = np.hstack([mean, sd])
    return paths.assign(covariance=covariance[:, 0, 1])


def occupancy(
    cohort: Cohort, group: pd.Categorical, among: Bools, step: float | None = None
) -> pd.DataFrame:
    """The share in each group over time. `group` is by row, and `among` picks the subjects."""
    known = (group.codes >= 0) & among[cohort.rows.subject]
    at, years = nearest_visits(cohort, known, step or time_step(cohort))
    counts = pd.DataFrame({"years": years, "group": group[at]})
    counts = counts.groupby(["years", "group"], observed=False).size().unstack()
    counts = counts[counts.sum(axis=1) >= FEWEST_AT_A_TIME]
    if len(counts) < 2:
        raise NotEstimable(f"fewer than two times have {FEWEST_AT_A_TIME} subjects")
    subjects = counts.sum(axis=1)
    shares = counts.div(subjects, axis=0).set_axis(list(group.categories), axis=1)
    shares.insert(0, "subjects", subjects)
    return shares.reset_index()


def _moments(
    cohort: Cohort, weights: Mapping[str, Floats], features: list[str], step: float | None
) -> pd.DataFrame:
    values = np.column_stack([column(cohort, name) for name in features])
    at, years = nearest_visits(cohort, ~np.isnan(values.sum(axis=1)), step or time_step(cohort))
    visits = {time: at[years == time] for time in np.unique(years)}
    lines = []
    for group, by_subject in weights.items():
        for time, rows in visits.items():
            weight = by_subject[cohort.rows.subject[rows]]
            if weight.sum() >= FEWEST_AT_A_TIME:
                mean = np.average(values[rows], axis=0, weights=weight)
                covariance = np.atleast_2d(np.cov(values[rows].T, aweights=weight))
                # Kish's effective number, which gives a weighted mean's standard error.
                subjects = round(weight.sum() ** 2 / (weight**2).sum())
                lines.append((group, time, subjects, mean, covariance))
    if not lines:
        raise NotEstimable(f"no group has {FEWEST_AT_A_TIME} subjects measured at one time")
    return pd.DataFrame(lines, columns=["group", "years", "subjects", "mean", "covariance"])
