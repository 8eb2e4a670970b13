"""Moves measurements between a subject's visits, and drops visits."""

import attrs
import numpy as np

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.cohort.audit import Audit
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.cohort.dataset import Rows, take_rows
from cohortpath.errors import DataError


def columns_of(rows: Rows) -> dict[str, Ints]:
    """The columns of each modality."""
    owners = np.array([feature.modality for feature in rows.features], dtype=object)
    return {modality: np.flatnonzero(owners == modality) for modality in dict.fromkeys(owners)}


def own_time(rows: Rows, modality: str) -> Floats:
    """When a modality was really measured at each row."""
    own = rows.modality_time.get(modality, rows.time)
    return np.where(np.isnan(own), rows.time, own)


def nearest_of_each(candidates: Ints, target: Ints, distance: Floats) -> Ints:
    """Of the candidate rows that share a target, the nearest; the earlier of two as near."""
    ranks = np.round(distance[candidates] / TIME_TOLERANCE)
    ordered = candidates[np.lexsort((candidates, ranks, target[candidates]))]
    return ordered[np.diff(target[ordered], prepend=-1) != 0]


def gathered(rows: Rows, source: Ints) -> Rows:
    """Each cell taken from the row that `source` (rows, features) names, or missing at -1.

    A modality is dated by its latest cell, so that `until` never shows one too early.
    """

    def taken(values: Array, fill: float) -> Array:
        return np.where(source >= 0, np.take_along_axis(values, source, axis=0), fill)

    dates = {
        modality: np.fmax.reduce(np.append(own_time(rows, modality), np.nan)[source[:, at]], axis=1)
        for modality, at in columns_of(rows).items()
    }
    return attrs.evolve(
        rows,
        measurements=taken(rows.measurements, np.nan),
        censoring=None if rows.censoring is None else taken(rows.censoring, 0),
        modality_time=dates,
    )


def with_diagnoses_of(
    rows: Rows, merged: Ints, target: Ints, distance: Floats, audit: Audit
) -> tuple[Rows, Audit]:
    """Give a visit with no diagnosis that of the nearest row which is merged into it."""
    if rows.diagnosis is None:
        return rows, audit
    diagnosed = merged[rows.diagnosis[merged] != ""]
    donors = nearest_of_each(diagnosed[rows.diagnosis[target[diagnosed]] == ""], target, distance)
    source = np.arange(len(rows.time))
    source[target[donors]] = donors
    diagnosis, original = rows.diagnosis[source], rows.diagnosis_original
    lost = (rows.diagnosis[diagnosed] != diagnosis[target[diagnosed]]).sum()
    return (
        attrs.evolve(
            rows,
            diagnosis=diagnosis,
            diagnosis_original=None if original is None else original[source],
        ),
        audit.noting("diagnosis gave way to that of the visit it was merged into", lost, "cells"),
    )


def keeping(cohort: Cohort, rows: Rows, kept: Bools, audit: Audit) -> Cohort:
    """The cohort with only these rows, and each subject's clock started at their first."""
    if not kept.any():
        reasons = "; ".join(
            each.reason for each in audit.exclusions[len(cohort.audit.exclusions) :]
        )
        raise DataError(f"No visit is left after preparing the cohort ({reasons}). Ease the rules.")
    before = np.unique(rows.subject).size
    rows = take_rows(rows, kept)
    present, first, subject = np.unique(rows.subject, return_index=True, return_inverse=True)
    start = rows.time[first]
    outcomes = {name: values[present] for name, values in rows.outcomes.items()}
    for name in outcomes.keys() & {"event_time", "death_time"}:
        # An event before the new first visit makes a prevalent case, at time zero.
        outcomes[name] = np.where(start > 0, np.maximum(outcomes[name] - start, 0), outcomes[name])
    rows = attrs.evolve(
        rows,
        subjects=np.array(rows.subjects, dtype=object)[present].tolist(),
        subject=subject,
        time=rows.time - start[subject],
        modality_time={name: own - start[subject] for name, own in rows.modality_time.items()},
        outcomes=outcomes,
    )
    audit = audit.noting("no visit left", before - len(present), "subjects")
    audit = audit.noting(
        "kept, with time counted from a later visit", (start > 0).sum(), "subjects"
    )
    return cohort.with_rows(rows, audit)
