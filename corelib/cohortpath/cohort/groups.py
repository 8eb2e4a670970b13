"""Groups of subjects, from their diagnoses and first measurements.

Each group is a Series of text by subject, with "" where it is not known.
"""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cohortpath.arrays import Array, Bools, Floats
from cohortpath.cohort.cohort import DIAGNOSES, Cohort, find
from cohortpath.errors import ConfigError, NotEstimable, suggest

PROGRESSION_LABELS = ("CN", "sMCI", "pMCI", "AD")
_SHORT = ("CN", "MCI", "AD")
TRANSITION_GROUPS = (
    *(f"stable {a}" if a == b else f"{a} to {b}" for a in _SHORT for b in _SHORT),
    "fluctuating",
)
# In years. A diagnosis can follow its visit, and a "three-year" visit is seldom on the day.
_BASELINE_WINDOW = 0.5
_SCHEDULE_SLACK = 2 / 12


def final_diagnosis(cohort: Cohort, original: bool = False) -> pd.Series:
    """The last diagnosis recorded: harmonised, or as the source spelt it."""
    labels = _diagnoses(cohort, original)
    return _group(cohort, _first(cohort, labels, labels != "", "", last=True), "final_diagnosis")


def baseline_diagnosis(cohort: Cohort, original: bool = False) -> pd.Series:
    """The first diagnosis, if it was recorded less than six months after the first visit."""
    labels = _diagnoses(cohort, original)
    early = (labels != "") & (cohort.rows.time < _BASELINE_WINDOW)
    return _group(cohort, _first(cohort, labels, early, ""), "baseline_diagnosis")


def progression_labels(cohort: Cohort, within: float = 3) -> pd.Series:
    """CN, sMCI, pMCI or AD: the baseline diagnosis, with MCI split by what followed.

    pMCI reached dementia in `within` years and sMCI was seen free of it for as long, give or take
    two months. MCI with shorter follow-up is neither.
    """
    baseline = baseline_diagnosis(cohort).to_numpy()
    onset, free_until = _dementia_course(cohort)
    mci = baseline == "MCI"
    progressed = onset <= within + _SCHEDULE_SLACK
    stable = ~progressed & (free_until >= within - _SCHEDULE_SLACK)
    cases = [baseline == "CN", mci & stable, mci & progressed, baseline == "Dementia"]
    return _group(cohort, np.select(cases, PROGRESSION_LABELS, ""), "progression")


def transition_groups(cohort: Cohort) -> pd.Series:
    """The first diagnosis and the last, as in "stable CN", "CN to MCI" or "MCI to AD".

    It takes two diagnoses, or one and a later event. Those who ended as they began but changed
    in between are "fluctuating".
    """
    rows = cohort.rows
    grade = pd.Index(DIAGNOSES).get_indexer(_diagnoses(cohort))
    known = grade >= 0
    first, last = (_first(cohort, grade, known, -1, last=end) for end in (False, True))
    onset, _ = _dementia_course(cohort)
    later_event = onset > _first(cohort, rows.time, known, np.nan, last=True)
    last[later_event] = DIAGNOSES.index("Dementia")
    groups = np.array(TRANSITION_GROUPS, dtype=object)[first * len(DIAGNOSES) + last]
    groups[(first == last) & (_count(cohort, known & (grade != first[rows.subject])) > 0)] = (
        "fluctuating"
    )
    groups[_count(cohort, known) + later_event < 2] = ""
    return _group(cohort, groups, "transition")


def biomarker_status(
    cohort: Cohort, feature: str, cutoff: float, direction: int | None = None
) -> pd.Series:
    """Whether the first measured value is "positive" or "negative".

    Positive is at or above `cutoff` where higher is worse (`direction` 1), and below it where
    lower is worse (-1). The default is the feature's own direction.
    """
    values = first_measured(cohort, feature).to_numpy()
    if direction is None and feature in cohort.features:
        direction = cohort.features[feature].direction
    if direction not in (1, -1):
        raise NotEstimable(
            f"It is not known which side of {cutoff:g} is abnormal for {feature!r}. Give its "
            "direction: 1 if higher is worse, -1 if lower is."
        )
    positive = values >= cutoff if direction == 1 else values < cutoff
    status = np.select([np.isnan(values), positive], ["", "positive"], "negative")
    return _group(cohort, status, feature)


def first_measured(cohort: Cohort, name: str) -> pd.Series:
    """Each subject's first value of a feature or covariate, NaN if there is none."""
    values = column(cohort, name)
    first = _first(cohort, values, ~np.isnan(values), np.nan)
    return pd.Series(first, index=cohort.data.indexes["subject"], name=name)


def column(cohort: Cohort, name: str) -> Floats:
    """A feature or a covariate at each of `cohort.rows`."""
    if found := find(cohort, name):
        return found[1]
    choices = [*cohort.features, *cohort.covariates]
    raise NotEstimable(f"The cohort has no feature or covariate {name!r}. {suggest(name, choices)}")


_DERIVED: dict[str, tuple[Callable[[Cohort], pd.Series], tuple[str, ...]]] = {
    "progression": (progression_labels, PROGRESSION_LABELS),
    "transition": (transition_groups, TRANSITION_GROUPS),
}
_DIAGNOSIS_AT = {"baseline_diagnosis": baseline_diagnosis, "final_diagnosis": final_diagnosis}
_OUTCOME_KEYS = ("diagnosis", *_DIAGNOSIS_AT, *_DERIVED)


def subjects_where(cohort: Cohort, conditions: Mapping[str, Any]) -> list[str]:
    """The subjects who meet every condition, in the cohort's order.

    `diagnosis` (at any visit), `baseline_diagnosis`, `final_diagnosis`, `progression` and
    `transition` take a label or a list of them. A feature or covariate is judged on its first
    measured value, and takes levels, numbers, or `{"above": x}` and `{"below": x}` (both strict).
    """
    met = np.ones(len(cohort), dtype=bool)
    for key, wanted in conditions.items():
        met &= _meets(cohort, key, wanted)
    return cohort.data["subject"].values[met].tolist()


def reads_outcomes(conditions: Mapping[str, Any]) -> bool:
    """Whether these conditions of `subjects_where` choose subjects by diagnosis or death."""
    return any(key in (*_OUTCOME_KEYS, "death") for key in conditions)


def looks_ahead(conditions: Mapping[str, Any]) -> bool:
    """Whether they read outcomes from after baseline, which makes a selection retrospective."""
    return reads_outcomes(
        {key: conditions[key] for key in conditions.keys() - {"baseline_diagnosis"}}
    )


def _meets(cohort: Cohort, key: str, wanted: Any) -> Bools:
    if key in _DERIVED:
        derive, labels = _DERIVED[key]
        return derive(cohort).isin(_chosen(key, wanted, labels)).to_numpy()
    if key in _OUTCOME_KEYS:
        return _has_diagnosis(cohort, key, wanted)
    levels = cohort.covariates | {name: each.levels for name, each in cohort.features.items()}
    if key not in levels:
        raise ConfigError(f"Unknown condition {key!r}. {suggest(key, [*_OUTCOME_KEYS, *levels])}")
    values = first_measured(cohort, key).to_numpy()
    if levels[key]:
        chosen = _chosen(key, wanted, levels[key])
        return np.isin(values, [levels[key].index(level) for level in chosen])
    if not isinstance(wanted, Mapping):
        return np.isin(values, _numbers(key, _listed(wanted)))
    _chosen(key, list(wanted), ("above", "below"))
    above, below = _numbers(key, [wanted.get("above", -np.inf), wanted.get("below", np.inf)])
    return (values > above) & (values < below)


def _has_diagnosis(cohort: Cohort, key: str, wanted: Any) -> Bools:
    """Labels may be harmonised or the source's own, such as EMCI."""
    spellings = [pd.Series(_diagnoses(cohort, original)) for original in (False, True)]
    chosen = _chosen(key, wanted, [*DIAGNOSES, *pd.concat(spellings).unique()])
    met = np.zeros(len(cohort), dtype=bool)
    for original, labels in zip((False, True), spellings, strict=True):
        if key in _DIAGNOSIS_AT:
            met |= _DIAGNOSIS_AT[key](cohort, original).isin(chosen).to_numpy()
        else:
            met |= _count(cohort, labels.isin(chosen).to_numpy()) > 0
    return met


def _chosen(key: str, wanted: Any, choices: Iterable[str]) -> list[str]:
    valid = [choice for choice in choices if choice]
    labels = [str(label) for label in _listed(wanted)]
    for label in labels or [""]:
        if label not in valid:
            raise ConfigError(f"{key!r} cannot be {label!r}. {suggest(label, valid)}")
    return labels


def _numbers(key: str, values: list[Any]) -> Floats:
    if not values or not all(isinstance(each, Real) and each == each for each in values):
        raise ConfigError(
            f"{key!r} is numeric: give a number, a list of numbers, or a table such as "
            "{above = 20} or {below = 20}."
        )
    return np.array(values, dtype=float)


def _listed(wanted: Any) -> list[Any]:
    return list(wanted) if isinstance(wanted, list | tuple | set) else [wanted]


def _diagnoses(cohort: Cohort, original: bool = False) -> Array:
    rows = cohort.rows
    labels = rows.diagnosis
    if original and rows.diagnosis_original is not None:
        labels = rows.diagnosis_original
    if labels is None:
        raise NotEstimable("The cohort has no diagnoses.")
    return labels


def _dementia_course(cohort: Cohort) -> tuple[Floats, Floats]:
    """When dementia was first recorded, and the last time that a subject was seen without it."""
    rows, labels = cohort.rows, _diagnoses(cohort)
    onset = _first(cohort, rows.time, labels == "Dementia", np.nan)
    free_until = _first(cohort, rows.time, (labels == "CN") | (labels == "MCI"), np.nan, last=True)
    if "event" in rows.outcomes and "event_time" in rows.outcomes:
        event, time = rows.outcomes["event"], rows.outcomes["event_time"]
        onset = np.fmin(onset, np.where(event == 1, time, np.nan))
        free_until = np.fmax(free_until, np.where(event == 0, time, np.nan))
    return onset, free_until


def _first(cohort: Cohort, values: Array, known: Bools, fill: Any, last: bool = False) -> Array:
    """Each subject's value at the first, or the last, of their rows that are `known`."""
    at = np.flatnonzero(known)[:: -1 if last else 1]
    at = at[np.diff(cohort.rows.subject[at], prepend=-1) != 0]
    found = np.full(len(cohort), fill, dtype=values.dtype)
    found[cohort.rows.subject[at]] = values[at]
    return found


def _count(cohort: Cohort, flags: Bools) -> Array:
    return np.bincount(cohort.rows.subject[flags], minlength=len(cohort))


def _group(cohort: Cohort, labels: Array, name: str) -> pd.Series:
    return pd.Series(labels, index=cohort.data.indexes["subject"], name=name, dtype=object)
