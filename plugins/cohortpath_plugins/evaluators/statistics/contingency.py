"""Tests on tables of counts: one table's association, and the difference between two."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from cohortpath.arrays import Floats
from cohortpath.errors import NotEstimable


def cross_counts(first: pd.Categorical, second: pd.Categorical) -> pd.DataFrame:
    """How often each pair of labels occurs, with a row or column for unused labels too."""
    shape = len(first.categories), len(second.categories)
    known = (first.codes >= 0) & (second.codes >= 0)
    cells = first.codes[known].astype(int) * shape[1] + second.codes[known]
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    return pd.DataFrame(counts, index=first.categories, columns=second.categories)


def chi_square(counts: ArrayLike) -> dict[str, float]:
    """Pearson's test and Cramér's V, on the rows and columns that are not empty."""
    table = np.asarray(counts)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        raise NotEstimable("fewer than two groups or two categories occur")
    test = stats.chi2_contingency(table, correction=False)
    return {
        "chi_square": float(test.statistic),
        "df": int(test.dof),
        "p": float(test.pvalue),
        "cramers_v": float(_cramers_v(table)),
        "subjects": int(table.sum()),
        "sparse_cells": float((test.expected_freq < 5).mean()),
    }


def sharma_song(first: ArrayLike, second: ArrayLike) -> dict[str, float]:
    """Whether two tables from independent samples depart from independence in different ways."""
    one, two = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if one.shape != two.shape:
        raise NotEstimable(f"it needs equally many groups, and there are {len(one)} and {len(two)}")
    if not all(table.sum(axis=axis).all() for table in (one, two) for axis in (0, 1)):
        raise NotEstimable("a group or a category is empty")
    statistic, df = float((_difference(one, two) ** 2).sum()), one[1:, 1:].size
    return {"statistic": statistic, "df": df, "p": float(stats.chi2.sf(statistic, df))}


def paired_bootstrap(
    first: pd.Categorical,
    second: pd.Categorical,
    outcome: pd.Categorical,
    replicates: int = 2000,
    seed: int = 0,
) -> dict[str, float]:
    """Compare two groupings of the same subjects against one outcome, by resampling subjects.

    Gives the difference in Cramér's V with its 95% interval and, for equally many groups,
    `sharma_song_p`: the p-value of that statistic without its assumption of independent samples.
    """
    joint = np.zeros([len(each.categories) for each in (first, second, outcome)])
    np.add.at(joint, (first.codes, second.codes, outcome.codes), 1)
    # Resampling subjects is one multinomial draw over the cells, whatever their number.
    rng = np.random.default_rng(seed)
    draws = rng.multinomial(len(outcome), joint.ravel() / len(outcome), replicates)
    tables = np.concatenate([joint[None], draws.reshape(replicates, *joint.shape)])
    one, two = tables.sum(axis=2), tables.sum(axis=1)
    gain = _cramers_v(one) - _cramers_v(two)
    lower, upper = np.quantile(gain[1:], [0.025, 0.975])
    found = {"v_difference": float(gain[0]), "v_lower": float(lower), "v_upper": float(upper)}
    if one.shape == two.shape:
        difference = _difference(one, two)
        null = ((difference[1:] - difference[0]) ** 2).sum(axis=(1, 2))
        extreme = (null >= (difference[0] ** 2).sum()).sum()
        found["sharma_song_p"] = float((extreme + 1) / (replicates + 1))
    return found


def _residuals(tables: Floats) -> Floats:
    """Pearson's residuals of (..., rows, columns), zero in an empty row or column."""
    rows, columns = tables.sum(axis=-1, keepdims=True), tables.sum(axis=-2, keepdims=True)
    expected = rows * columns / rows.sum(axis=-2, keepdims=True)
    return (tables - expected) / np.sqrt(np.where(expected > 0, expected, 1))


def _cramers_v(tables: Floats) -> Floats:
    used = np.minimum(tables.any(axis=-1).sum(axis=-1), tables.any(axis=-2).sum(axis=-1))
    scale = tables.sum(axis=(-2, -1)) * np.maximum(used - 1, 1)
    return np.sqrt((_residuals(tables) ** 2).sum(axis=(-2, -1)) / scale)


def _difference(one: Floats, two: Floats) -> Floats:
    """The standard normal components whose squares sum to the Sharma-Song statistic."""
    n1, n2 = (tables.sum(axis=(-2, -1), keepdims=True) for tables in (one, two))
    return (np.sqrt(n2) * _components(one) - np.sqrt(n1) * _components(two)) / np.sqrt(n1 + n2)


def _components(tables: Floats) -> Floats:
    rows, columns = _helmert(tables.sum(axis=-1)), _helmert(tables.sum(axis=-2))
    return rows @ _residuals(tables) @ np.swapaxes(columns, -1, -2)


def _helmert(totals: Floats) -> Floats:
    """The Helmert matrix of the proportions in (..., n), without its first row."""
    # A resample can empty a margin, whose residuals are zero whatever their weight.
    p = np.maximum(totals, 1e-9)
    running = p.cumsum(axis=-1)
    before, through = running[..., :-1, None], running[..., 1:, None]
    size = p.shape[-1]
    below = np.sqrt(p[..., 1:, None] * p[..., None, :] / (before * through))
    return below * np.tri(size - 1, size) - np.sqrt(before / through) * np.eye(size - 1, size, 1)
