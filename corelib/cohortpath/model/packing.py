"""From a cohort to the packed view, in a model's own columns and scales."""

from collections.abc import Sequence

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.cohort.cohort import Cohort, find
from cohortpath.cohort.feature import Feature
from cohortpath.errors import FitError, suggest
from cohortpath.model.layout import Column, Layout
from cohortpath.model.visits import Visits

# In training standard deviations. Beside the square of more than this, the rest are rounded away.
_FARTHEST = 1e6


def pack(cohort: Cohort, layout: Layout) -> Visits:
    rows = cohort.rows
    offsets = np.searchsorted(rows.subject, np.arange(len(cohort) + 1))
    censoring = np.zeros((len(rows.time), len(layout.features)), dtype=np.int8)
    if rows.censoring is not None:
        censoring[:] = gather(cohort, rows.censoring, layout.names)
    return Visits(
        layout=layout,
        subjects=np.array(cohort.subjects, dtype=object),
        offsets=offsets,
        time=rows.time,
        values=scaled(cohort, layout.features),
        censoring=censoring,
        state=scaled(cohort, layout.measured),
        regressors=_regressors(cohort, layout),
    )


def gather(cohort: Cohort, cells: Floats, names: Sequence[str]) -> Floats:
    """The named columns of an array shaped like the measurements; zeros for those it lacks."""
    known = {name: column for column, name in enumerate(cohort.features)}
    gathered = np.zeros((len(cells), len(names)), dtype=cells.dtype)
    for position, name in enumerate(names):
        if name in known:
            gathered[:, position] = cells[:, known[name]]
    return gathered


def scaled(cohort: Cohort, columns: Sequence[Column]) -> Floats:
    """(visits, columns) as parts see them; NaN for a feature that the cohort lacks."""
    values = np.full((len(cohort.rows.time), len(columns)), np.nan)
    for position, column in enumerate(columns):
        if found := find(cohort, column.name):
            feature, raw = found
            _check_kind(feature, raw, column.feature.levels)
            _check_size(cohort, column.name, (raw - column.mean) / column.sd)
            if feature.levels != column.feature.levels:
                raw = _recoded(raw, feature.levels, column)
            values[:, position] = (raw - column.center) / column.scale
    return values


def carried_forward(values: Floats, subject: Ints) -> Floats:
    """Each missing value replaced by the same subject's latest earlier one, if there is one."""
    source = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return np.where(subject[source] == subject, values[source], np.nan)


def _check_kind(feature: Feature, values: Floats, trained: tuple[str, ...]) -> None:
    if bool(feature.levels) != bool(trained) and not np.isnan(values).all():
        raise FitError(
            f"{feature.name!r} is categorical in one of the training cohort and this one, and "
            "numeric in the other. Declare the same `levels` for both."
        )


def _check_size(cohort: Cohort, name: str, standard: Floats) -> None:
    if (huge := np.abs(standard) > _FARTHEST).any():
        row = huge.argmax()
        raise FitError(
            f"Subject {cohort.subjects[cohort.rows.subject[row]]!r} has an infinite or absurdly "
            f"large {name!r} at year {cohort.rows.time[row]:g}. Check the units, correct it, or "
            "list it in `missing`."
        )


def _recoded(codes: Floats, levels: tuple[str, ...], column: Column) -> Floats:
    """Another cohort's codes as the training cohort's."""
    trained = column.feature.levels
    recoded = np.full_like(codes, np.nan)
    for code in np.unique(codes[~np.isnan(codes)]):
        if (level := levels[int(code)]) not in trained:
            raise FitError(
                f"{column.name!r} has the level {level!r}, which the model was not given. "
                f"Declare it in `levels` and fit again. {suggest(level, trained)}"
            )
        recoded[codes == code] = trained.index(level)
    return recoded


def _regressors(cohort: Cohort, layout: Layout) -> Floats:
    """A gap in a covariate takes the last known value, and failing that the training mean.

    A level that was not seen in training is such a gap.
    """
    rows = cohort.rows
    design = np.zeros((len(rows.time), len(layout.regressors)))
    for position, regressor in enumerate(layout.regressors):
        if found := find(cohort, regressor.covariate):
            feature, values = found
            _check_kind(feature, values, regressor.levels)
            if regressor.level is not None:
                trained = np.flatnonzero([each in regressor.levels for each in feature.levels])
                own = np.flatnonzero([each == regressor.level for each in feature.levels])
                values = np.where(np.isin(values, trained), np.isin(values, own), np.nan)
            growth = layout.ageing[position] * rows.time
            standard = (values - regressor.center) / regressor.scale
            _check_size(cohort, regressor.covariate, standard)
            filled = carried_forward(standard - growth, rows.subject) + growth
            design[:, position] = np.nan_to_num(filled)
    return design
