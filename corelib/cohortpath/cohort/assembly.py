"""Turns parsed records into a cohort: order, time since the first visit, ranges and outcomes."""

from collections import Counter

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Array, Floats, Ints
from cohortpath.cohort.audit import Audit
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.dataset import Rows
from cohortpath.cohort.records import (
    CENSORING,
    DEMENTED,
    DIAGNOSIS,
    ORIGINAL,
    OWN_TIME,
    SUBJECT,
    TIME,
    Duplicates,
    Records,
)
from cohortpath.cohort.spelling import label
from cohortpath.errors import DataError, listing

# A typical gap longer than this means that days were taken for years.
_LONGEST_USUAL_GAP = 50


def assemble(records: Records, duplicates: Duplicates = "refuse") -> Cohort:
    """The cohort in `records`. Subjects keep the order in which they first appear."""
    records.drop(records.frame[TIME].isna(), "no date or time")
    if records.frame.empty:
        raise DataError(f"{records.name} has no row with both a subject and a time.")
    if not records.features:
        raise DataError(f"{records.name} has none of the features that the adapter reads.")
    records.merge_duplicates([SUBJECT, TIME], duplicates)
    subject, subjects = pd.factorize(records.frame[SUBJECT])
    order = np.lexsort((records.frame[TIME].to_numpy(), subject))
    records.frame = frame = records.frame.iloc[order]
    subject, clock = subject[order], frame[TIME].to_numpy()
    origin = clock[np.flatnonzero(np.diff(subject, prepend=-1))]
    time = clock - origin[subject]
    _check_gaps(records.name, np.diff(time)[np.diff(subject) == 0])
    censoring = frame.reindex(columns=[CENSORING + name for name in records.features])
    rows = Rows(
        subjects=subjects.tolist(),
        subject=subject,
        time=time,
        features=list(records.features.values()),
        measurements=_within_range(records),
        censoring=(
            censoring.fillna(0).to_numpy(np.int8) if censoring.columns.isin(frame).any() else None
        ),
        modality_time={
            name.removeprefix(OWN_TIME): frame[name].to_numpy() - origin[subject]
            for name in frame
            if name.startswith(OWN_TIME)
        },
        covariate_levels=records.covariates,
        covariates=frame[list(records.covariates)].to_numpy(float),
        diagnosis=_text(frame.get(DIAGNOSIS)),
        diagnosis_original=_text(frame.get(ORIGINAL)),
    )
    outcomes = {}
    for name in ("event", "death"):
        if (found := _outcome(name, records, rows, origin)) is not None:
            outcomes[name], outcomes[f"{name}_time"] = found
    rows = attrs.evolve(rows, outcomes=outcomes)
    return Cohort.from_rows(rows, _balanced(records.audit), records.synthetic)


def _check_gaps(source: str, gaps: Floats) -> None:
    if len(gaps) and (usual := np.median(gaps)) > _LONGEST_USUAL_GAP:
        raise DataError(
            f"{source}: visits would be about {usual:,.0f} years apart. Check the time column, "
            'or set the option `time_unit` to "days" or "months".'
        )


def _within_range(records: Records) -> Floats:
    values = records.frame[list(records.features)].to_numpy(float, copy=True)
    for column, feature in zip(values.T, records.features.values(), strict=True):
        outside = (column < feature.lower) | (column > feature.upper)
        bounds = f"{feature.lower:g} to {feature.upper:g}"
        if outside.sum() > max(2, np.isfinite(column).sum() / 2):
            raise DataError(
                f"{records.name}: most values of {feature.name} are outside its range, {bounds} "
                f"{feature.unit}".rstrip()
                + f". Row {records.frame.index[outside.argmax()]} has {column[outside][0]:g}. "
                "Convert the column, or list its missing codes in the option `missing`."
            )
        records.note(f"{feature.name} out of range ({bounds})", outside.sum(), "cells")
        column[outside] = np.nan
    return values


def _text(labels: pd.Series | None) -> Array | None:
    if labels is None:
        return None
    index, texts = pd.factorize(labels)
    return np.array([*texts, ""], dtype=object)[index]


def _outcome(
    name: str, records: Records, rows: Rows, origin: Floats
) -> tuple[Floats, Floats] | None:
    """Whether each subject had the outcome, and when it or the end of their follow-up came."""
    flag, time = f"@{name}", f"@{name}_time"
    if time in records.frame:
        when = _constant(records, time, rows.subject) - origin
        happened = (
            _constant(records, flag, rows.subject)
            if flag in records.frame
            else 1.0 * ~np.isnan(when)
        )
        last = pd.Series(rows.time).groupby(rows.subject).max().to_numpy()
        when = np.where(np.isnan(when) & (happened == 0), last, when)
        unknown = np.isnan(when + happened)
        records.note(f"{name} or its time unknown; kept without it", unknown.sum(), "subjects")
        return np.where(unknown, np.nan, happened), np.where(unknown, np.nan, when)
    if flag in records.frame:
        status = records.frame[flag]
        if status.max() == 1 and (status.groupby(rows.subject).nunique() < 2).all():
            raise DataError(
                f"{records.name}: the {name} column never changes within a subject, so it does "
                f"not say when. Name the column that does in the option `{name}_time`."
            )
        return _first_onset(status.to_numpy(), rows)
    if name == "event" and rows.diagnosis is not None:
        otherwise = records.frame.get(DEMENTED, np.nan)
        return _first_onset(
            np.where(rows.diagnosis == "", otherwise, rows.diagnosis == "Dementia"), rows
        )
    return None


def _first_onset(status: Floats, rows: Rows) -> tuple[Floats, Floats]:
    """The first visit with status 1, or else the last with status 0."""
    times = pd.DataFrame({value: np.where(status == value, rows.time, np.nan) for value in (0, 1)})
    groups = times.groupby(rows.subject)
    onset = groups[1].min()
    when = onset.fillna(groups[0].max()).to_numpy()
    return np.where(np.isnan(when), np.nan, onset.notna()), when


def _constant(records: Records, column: str, subject: Ints) -> Floats:
    groups = records.frame[column].groupby(subject)
    lowest = groups.min().to_numpy()
    if (varies := groups.max().to_numpy() > lowest).any():
        rows = (
            records.frame[subject == varies.argmax()].dropna(subset=column).drop_duplicates(column)
        )
        raise DataError(
            f"{records.name}, rows {listing(rows.index)}: subject {label(rows[SUBJECT].iloc[0])!r} "
            f"has more than one value of `{column[1:]}`. It must be the same on each of a "
            "subject's rows, or empty."
        )
    return lowest


def _balanced(audit: Audit) -> Audit:
    """The audit with like entries summed, and each source's kept rows worked out from them."""
    counts: Counter[tuple[str, str, str]] = Counter()
    lost: Counter[str] = Counter()
    entries = {}
    for entry in audit.exclusions:
        key = entry.reason, entry.unit, entry.source
        counts[key] += entry.count
        lost[entry.source] += entry.count * (entry.unit == "rows")
        entries[key] = attrs.evolve(entry, count=counts[key])
    sources = [
        attrs.evolve(each, rows_kept=each.rows_read - lost[each.name]) for each in audit.sources
    ]
    return Audit(tuple(sources), tuple(entries.values()))
