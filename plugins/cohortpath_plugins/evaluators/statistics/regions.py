"""Regional differences between groups and controls, with each person counted once."""

import numpy as np
import pandas as pd
from scipy import stats

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST


def regional_differences(
    regions: pd.DataFrame,
    subject: Ints,
    group: pd.Categorical,
    control: Bools,
    covariates: pd.DataFrame,
) -> pd.DataFrame:
    """One row for each group and region with enough people. Every argument has a row a visit.

    A person's value is their mean over the visits spent in the group. Controls are in no group.
    """
    names = list(group.categories)
    codes = np.where(control, len(names), group.codes)
    used = (codes >= 0) & covariates.notna().all(axis=1).to_numpy()
    # A unit is one person in one group.
    units, unit = np.unique(subject * (len(names) + 2) + codes + 1, return_inverse=True)
    unit_group, adjusting = units % (len(names) + 2) - 1, covariates.to_numpy(dtype=float)
    found = []
    for region in regions:
        values = regions[region].to_numpy()
        seen = used & ~np.isnan(values)
        scans = np.bincount(unit[seen], minlength=len(units))
        sums = [np.bincount(unit[seen], each[seen], len(units)) for each in (values, *adjusting.T)]
        scanned = scans > 0
        means, owner = np.column_stack(sums)[scanned] / scans[scanned, None], unit_group[scanned]
        controls, positive = means[owner == len(names)], bool((values[seen] >= 0).all())
        for code, name in enumerate(names):
            if contrast := _contrast(means[owner == code], controls, positive):
                found.append({"group": name, "region": region} | contrast)
    if not found:
        raise NotEstimable(
            f"No region was measured, and varies, in {FEWEST} controls and {FEWEST} others of one "
            "group."
        )
    table = pd.DataFrame(found).sort_values(
        "group", key=lambda each: each.map(names.index), kind="stable"
    )
    return table.assign(q=stats.false_discovery_control(table["p"])).reset_index(drop=True)


def _contrast(members: Floats, controls: Floats, positive: bool) -> dict[str, float] | None:
    """Each row is a person's value and then their covariates.

    The standard error is HC2's, which with no covariates makes this Welch's test.
    """
    sizes = np.array([len(members), len(controls)])
    if sizes.min() < FEWEST:
        return None
    both, member = np.vstack([members, controls]), np.repeat([True, False], sizes)
    centred, spread = both - both.mean(axis=0), both.std(axis=0)
    varies = spread > 1e-12 * np.abs(both).max(axis=0)
    covariates = (centred[:, varies] / spread[varies])[:, 1:]
    design = np.column_stack([member, np.ones(len(both)), covariates])
    if not varies[0] or np.linalg.matrix_rank(design) == np.linalg.matrix_rank(design[:, 1:]):
        return None
    weights = np.linalg.pinv(design)
    coefficients = weights @ centred[:, 0]
    leverage = np.minimum((design * weights.T).sum(axis=1), 1 - 1e-12)
    shares = (weights[0] * (centred[:, 0] - design @ coefficients)) ** 2 / (1 - leverage)
    variances = np.array([shares[member].sum(), shares[~member].sum()])
    if variances.sum() <= (1e-10 * spread[0]) ** 2:
        return None
    t = coefficients[0] / np.sqrt(variances.sum())
    df = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    reference = controls[:, 0].mean()
    return {
        "people": len(members),
        "controls": len(controls),
        "mean": members[:, 0].mean(),
        "control_mean": reference,
        # A percentage of a z-score, say, would mean nothing.
        "percent": 100 * coefficients[0] / reference if positive and reference > 0 else np.nan,
        "t": t,
        "df": df,
        "p": 2 * stats.t.sf(abs(t), df),
    }
