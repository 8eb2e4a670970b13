"""Lays one row a visit out as the padded xarray Dataset."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Array, Floats, Ints
from cohortpath.cohort.feature import Feature
from cohortpath.errors import DataError

MAX_CELLS = 500_000_000
OUTCOMES = ("event", "event_time", "death", "death_time")


@attrs.frozen(kw_only=True, eq=False)
class Rows:
    """A cohort as one row a visit, sorted by subject and then by time.

    Attributes:
        subjects: The identifiers.
        subject: (rows,) each row's position in `subjects`.
        time: (rows,) years since the subject's first visit.
        features: What each column of `measurements` is.
        measurements: (rows, features), NaN where missing.
        censoring: (rows, features): -1 where the truth is at or below the value, 1 at or above.
        modality_time: For a modality with dates of its own, (rows,) on the axis of `time`.
        covariate_levels: Each covariate's name, with its levels if it is categorical.
        covariates: (rows, covariates).
        diagnosis: (rows,) harmonised labels, "" where there is none.
        diagnosis_original: (rows,) as the source spelt them.
        outcomes: Any of `OUTCOMES`, each (subjects,) floats, NaN where unknown.
    """

    subjects: Sequence[str]
    subject: Ints
    time: Floats
    features: Sequence[Feature]
    measurements: Floats
    censoring: Array | None = None
    modality_time: Mapping[str, Floats] = attrs.field(factory=dict)
    covariate_levels: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    covariates: Floats | None = None
    diagnosis: Array | None = None
    diagnosis_original: Array | None = None
    outcomes: Mapping[str, Floats] = attrs.field(factory=dict)


def standard(rows: Rows) -> Rows:
    """The rows as `to_rows` would give them back from `to_dataset`."""
    n_rows, measured = len(rows.subject), ~np.isnan(rows.measurements)
    own = {}
    if set(rows.modality_time) & {feature.modality for feature in rows.features}:
        for name, seen in _modality_masks(rows).items():
            time = rows.modality_time.get(name, rows.time)
            own[name] = np.where(seen, np.where(np.isnan(time), rows.time, time), np.nan)
    labels: dict[str, Any] = {
        name: np.asarray(given, dtype=object)
        for name in ("diagnosis", "diagnosis_original")
        if (given := getattr(rows, name)) is not None
    }
    covariates = np.empty((n_rows, 0)) if rows.covariates is None else rows.covariates
    return attrs.evolve(
        rows,
        subjects=list(rows.subjects),
        time=rows.time.astype(float, copy=False),
        features=list(rows.features),
        measurements=rows.measurements.astype(float, copy=False),
        censoring=None if rows.censoring is None else (rows.censoring * measured).astype(np.int8),
        modality_time=own,
        covariates=covariates.astype(float, copy=False),
        outcomes={name: np.asarray(values, dtype=float) for name, values in rows.outcomes.items()},
        **labels,
    )


def to_dataset(rows: Rows) -> xr.Dataset:
    """Of `standard` rows."""
    counts = np.bincount(rows.subject, minlength=len(rows.subjects))
    shape = len(counts), int(counts.max(initial=1))
    _check_size(rows, counts)
    visit = np.arange(len(rows.subject)) - (np.cumsum(counts) - counts)[rows.subject]

    def padded(values: Array, fill: object, *dims: str) -> xr.Variable:
        array = np.empty(shape + values.shape[1:], dtype=values.dtype)
        array.fill(fill)
        array[rows.subject, visit] = values
        # The slow path would inspect every label to see whether it is a date.
        return xr.Variable(("subject", "visit", *dims), array, fastpath=True)

    owners = np.array([feature.modality for feature in rows.features], dtype=object)
    masks = _modality_masks(rows)
    mask = np.array(list(masks.values()), dtype=bool).reshape(len(masks), len(visit)).T
    assert rows.covariates is not None
    variables = {
        "measurements": padded(rows.measurements, np.nan, "feature"),
        "time": padded(rows.time, np.nan),
        "modality_mask": padded(mask, False, "modality"),
        "covariates": padded(rows.covariates, np.nan, "covariate"),
    }
    if rows.censoring is not None:
        variables["censoring"] = padded(rows.censoring, 0, "feature")
    if rows.modality_time:
        own = np.column_stack(list(rows.modality_time.values()))
        variables["modality_time"] = padded(own, np.nan, "modality")
    for name in ("diagnosis", "diagnosis_original"):
        if (labels := getattr(rows, name)) is not None:
            variables[name] = padded(labels, "")
    for name, values in rows.outcomes.items():
        variables[name] = xr.Variable("subject", values)
    coords = {
        "subject": _text(rows.subjects),
        "visit": np.arange(shape[1]),
        "modality": _text(list(masks)),
        "covariate": _text(list(rows.covariate_levels)),
        "covariate_levels": (
            "covariate",
            _text([*map(json.dumps, rows.covariate_levels.values())]),
        ),
        "feature": _text([feature.name for feature in rows.features]),
        "feature_modality": ("feature", owners),
        "feature_unit": ("feature", _text([feature.unit for feature in rows.features])),
        "feature_lower": ("feature", [float(feature.lower) for feature in rows.features]),
        "feature_upper": ("feature", [float(feature.upper) for feature in rows.features]),
        "feature_direction": ("feature", [feature.direction for feature in rows.features]),
        "feature_levels": ("feature", _text([json.dumps(each.levels) for each in rows.features])),
    }
    return xr.Dataset(variables, coords)


def read_only(data: xr.Dataset) -> xr.Dataset:
    """A view that refuses edits, since cohorts share arrays and keep their rows apart."""
    view = data.copy()
    for name in view.data_vars:
        values = view.variables[name].values.view()
        values.flags.writeable = False
        view.variables[name].data = values
    return view


def to_rows(data: xr.Dataset) -> Rows:
    subject, visit = np.nonzero(~np.isnan(data["time"].values))

    def unpadded(name: str) -> Array | None:
        return data[name].values[subject, visit] if name in data else None

    own = unpadded("modality_time")
    return Rows(
        subjects=data["subject"].values.tolist(),
        subject=subject,
        time=data["time"].values[subject, visit],
        features=features_of(data),
        measurements=data["measurements"].values[subject, visit],
        censoring=unpadded("censoring"),
        modality_time={} if own is None else dict(zip(data["modality"].values, own.T, strict=True)),
        covariate_levels=covariate_levels_of(data),
        covariates=unpadded("covariates"),
        diagnosis=unpadded("diagnosis"),
        diagnosis_original=unpadded("diagnosis_original"),
        outcomes={name: data[name].values for name in OUTCOMES if name in data},
    )


def take_rows(rows: Rows, index: Array) -> Rows:
    """The rows that an index or a mask picks. Every subject stays listed."""
    names = ("subject", "time", "measurements", "censoring", "covariates")
    names += ("diagnosis", "diagnosis_original")  # type: ignore[assignment]
    taken = {name: getattr(rows, name)[index] for name in names if getattr(rows, name) is not None}
    own = {modality: times[index] for modality, times in rows.modality_time.items()}
    return attrs.evolve(rows, modality_time=own, **taken)


def take_subjects(rows: Rows, subjects: Ints) -> Rows:
    """The subjects at these positions, in this order."""
    offsets = np.searchsorted(rows.subject, np.arange(len(rows.subjects) + 1))
    counts = np.diff(offsets)[subjects]
    owner = np.repeat(np.arange(len(subjects)), counts)
    index = np.arange(len(owner)) + (offsets[subjects] - np.cumsum(counts) + counts)[owner]
    return attrs.evolve(
        take_rows(rows, index),
        subjects=[rows.subjects[position] for position in subjects],
        subject=owner,
        outcomes={name: values[subjects] for name, values in rows.outcomes.items()},
    )


def features_of(data: xr.Dataset) -> list[Feature]:
    names = ("", "_modality", "_unit", "_lower", "_upper", "_direction", "_levels")
    columns = zip(
        *(data.variables[f"feature{name}"].values.tolist() for name in names), strict=True
    )
    return [
        attrs.evolve(Feature(*known), levels=tuple(json.loads(levels)))
        for *known, levels in columns
    ]


def covariate_levels_of(data: xr.Dataset) -> dict[str, tuple[str, ...]]:
    pairs = zip(data["covariate"].values, data["covariate_levels"].values, strict=True)
    return {str(name): tuple(json.loads(levels)) for name, levels in pairs}


def _modality_masks(rows: Rows) -> dict[str, Array]:
    """(rows,) where any of each modality's features was measured."""
    owners, measured = [feature.modality for feature in rows.features], ~np.isnan(rows.measurements)
    return {
        name: np.logical_or.reduce(measured[:, [owner == name for owner in owners]], axis=1)
        for name in dict.fromkeys(owners)
    }


def _text(values: Sequence[str]) -> Array:
    return np.array(values, dtype=object)


def _check_size(rows: Rows, counts: Ints) -> None:
    width = len(rows.features) + len(rows.covariate_levels) + 1
    if len(counts) * int(counts.max(initial=1)) * width > MAX_CELLS:
        busiest = rows.subjects[int(counts.argmax())]
        raise DataError(
            f"{len(counts):,} subjects x {counts.max():,} visits x {width} columns is past the "
            f"limit of {MAX_CELLS:,} cells. Subject {busiest!r} has the "
            "most visits: check that the subject and time columns are the right ones."
        )
