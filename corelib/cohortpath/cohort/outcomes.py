"""Outcomes: which came first, and as a feature for the models that are meant to see one."""

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Array, Bools, Floats
from cohortpath.cohort.cells import DAYS_A_YEAR
from cohortpath.cohort.cohort import DIAGNOSES, TIME_TOLERANCE
from cohortpath.cohort.dataset import Rows, take_rows
from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError, DataError, suggest

MODALITY = "outcome"
_LEVELS = {"diagnosis": DIAGNOSES, "death": ("alive", "dead")}
# Someone seen on the day they died was alive at the visit, so the death comes just after it.
_HALF_A_DAY = 0.5 / DAYS_A_YEAR


def with_outcome_feature(rows: Rows, outcome: str) -> Rows:
    """`rows` with a categorical feature `diagnosis` or `death`. Each death gets its own row."""
    if outcome not in _LEVELS:
        raise ConfigError(f"{outcome!r} cannot become a feature. {suggest(outcome, _LEVELS)}")
    if any(feature.name == outcome for feature in rows.features):
        raise DataError(f"The cohort already has a feature {outcome!r}.")
    if outcome == "diagnosis" and rows.diagnosis is not None:
        codes = pd.Index(DIAGNOSES).get_indexer(rows.diagnosis)
        values = np.where(codes < 0, np.nan, codes)
    elif outcome == "death" and "death" in rows.outcomes:
        rows, values = _with_death_rows(rows)
    else:
        raise DataError(f"The cohort has no {outcome}. Name its column when you read the data.")
    feature = Feature(outcome, MODALITY, direction=1, levels=_LEVELS[outcome])
    return attrs.evolve(
        rows,
        features=[*rows.features, feature],
        measurements=np.column_stack([rows.measurements, values]),
        censoring=None if rows.censoring is None else np.pad(rows.censoring, ((0, 0), (0, 1))),
    )


def _with_death_rows(rows: Rows) -> tuple[Rows, Floats]:
    last = np.flatnonzero(np.diff(rows.subject, append=-1))
    when = rows.outcomes["death_time"][rows.subject[last]]
    died = (rows.outcomes["death"][rows.subject[last]] == 1) & ~np.isnan(when)
    last, when = last[died], when[died]
    wait = when - rows.time[last]
    if (wait < -TIME_TOLERANCE).any():
        subject = rows.subjects[rows.subject[last[wait.argmin()]]]
        raise DataError(
            f"Subject {subject!r} has a visit after their death. Correct one of the times."
        )
    wait = np.where(wait > TIME_TOLERANCE, wait, _HALF_A_DAY)
    index = np.insert(np.arange(len(rows.time)), last + 1, last)
    added = np.diff(index, prepend=-1) == 0
    # Indexing copies, so the arrays below can be written to. Covariates carry forward.
    rows = take_rows(rows, index)
    rows.time[added] += wait
    blanks: list[tuple[Array | None, object]] = [(rows.measurements, np.nan), (rows.censoring, 0)]
    blanks += [(rows.diagnosis, ""), (rows.diagnosis_original, "")]
    for values, blank in blanks + [(own, np.nan) for own in rows.modality_time.values()]:
        if values is not None:
            values[added] = blank
    if rows.covariates is not None and rows.covariate_levels.get("age") == ():
        rows.covariates[added, list(rows.covariate_levels).index("age")] += wait
    return rows, added.astype(float)


def first_outcome(rows: Rows) -> tuple[Floats, dict[str, Bools]]:
    """When follow-up ends, and whether by dementia or, where deaths are recorded, by death."""
    outcomes = rows.outcomes
    duration = np.where(np.isnan(outcomes["event"]), np.nan, outcomes["event_time"])
    causes = {"dementia": outcomes["event"] == 1}
    if "death" in outcomes:
        # Someone who died with no diagnosis is taken to have stayed free of dementia until then.
        causes["death"] = (outcomes["death"] == 1) & (outcomes["event"] == 0)
        causes["death"] &= ~np.isnan(outcomes["death_time"])
        duration = np.where(causes["death"], outcomes["death_time"], duration)
    return duration, causes
