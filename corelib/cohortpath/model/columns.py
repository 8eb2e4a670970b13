"""Learns each column's scale, resolution and direction from the training cohort."""

from collections.abc import Iterable

import attrs
import numpy as np

from cohortpath.arrays import Bools, Floats
from cohortpath.cohort.cohort import Cohort, find
from cohortpath.cohort.feature import Feature
from cohortpath.errors import FitError
from cohortpath.model.layout import Column, Regressor
from cohortpath.model.visits import evenly

MAX_LEVELS = 300
_WILD = 6  # distances from the median, in widths of the central 80%


def wild(values: Floats) -> Bools:
    """Which values lie so far out that they are probably missing codes or slips."""
    low, middle, high = np.nanquantile(values, [0.1, 0.5, 0.9])
    return (np.abs(values - middle) > _WILD * (high - low)) & (high > low)


def learn_columns(cohort: Cohort, names: Iterable[str]) -> dict[str, Column]:
    """A column for each name that the cohort has at least one value of."""
    columns = {}
    for name in names:
        feature, values = find(cohort, name) or (Feature(name), np.empty(0))
        rows = np.flatnonzero(~np.isnan(values))
        if not len(rows):
            continue
        rows = rows[~wild(values[rows])]
        # Sorted, so that the sums do not depend on the order of the rows.
        usual = np.sort(values[rows])
        if usual[0] == usual[-1]:
            sd = resolution = abs(usual[0]) or 1.0
        else:
            sd = usual.std()
            resolution = min(_resolution(usual), 2 * sd)
        same_subject = np.diff(cohort.rows.subject[rows]) == 0
        drift = np.diff(values[rows])[same_subject].sum()
        direction = feature.direction or (-1 if drift < -1e-9 * sd else 1)
        feature = attrs.evolve(feature, direction=direction)
        columns[name] = Column(feature, float(usual.mean()), float(sd), float(resolution))
    return columns


def learn_regressors(cohort: Cohort, names: Iterable[str]) -> tuple[Regressor, ...]:
    regressors = []
    for name, column in learn_columns(cohort, names).items():
        if not column.feature.levels:
            regressors.append(Regressor(name, None, column.mean, column.sd))
            continue
        codes = find(cohort, name)[1]  # type: ignore[index]
        present, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
        if len(present) > MAX_LEVELS:
            raise FitError(
                f"The covariate {name!r} has {len(present):,} levels, past the limit of "
                f"{MAX_LEVELS}. Check that it is not an identifier, or a number read as text."
            )
        levels = tuple(column.feature.levels[int(code)] for code in present)
        for level, share in zip(levels[1:], counts[1:] / counts.sum(), strict=True):
            regressors.append(Regressor(name, level, float(share), 1.0, levels))
    return tuple(regressors)


def _resolution(ordered: Floats) -> float:
    """How far from the commonest value one must go to find a quarter as many others."""
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    counts = np.diff(starts, append=len(ordered))
    most = counts.max()
    wanted = min(most, len(ordered) - most) // 4 + 1

    def width(start: int) -> float:
        others = np.r_[ordered[:start][-wanted:], ordered[start + most :][:wanted]]
        return float(np.sort(np.abs(others - ordered[start]))[wanted - 1])

    # In continuous data every value is the commonest, and those in a tail have no near neighbour.
    commonest = starts[counts == most]
    return float(np.median([width(start) for start in commonest[evenly(len(commonest), 15)]]))
