"""Puts the rows of one table on the visits of another."""

import numpy as np
import pandas as pd

from cohortpath.arrays import Floats, Ints
from cohortpath.cohort.records import (
    CENSORING,
    KEYS,
    OWN_TIME,
    SUBJECT,
    TIME,
    VISIT,
    Records,
)


def nearest_visit(visits: pd.DataFrame, rows: pd.DataFrame, window: float) -> tuple[Ints, Floats]:
    """For each row, the position of its subject's nearest visit (-1 if none is within `window`
    years), and how far away it is."""
    codes = pd.factorize(pd.concat([visits[SUBJECT], rows[SUBJECT]]))[0]

    def timeline(frame: pd.DataFrame, subject: Ints, position: str) -> pd.DataFrame:
        columns = {SUBJECT: subject, TIME: frame[TIME].to_numpy(), position: np.arange(len(frame))}
        return pd.DataFrame(columns).dropna().sort_values(TIME, kind="stable")

    pairs = pd.merge_asof(
        timeline(rows, codes[len(visits) :], "row"),
        timeline(visits, codes[: len(visits)], "visit"),
        on=TIME,
        by=SUBJECT,
        direction="nearest",
        tolerance=window + 1e-9,
    ).dropna()
    position = np.full(len(rows), -1)
    position[pairs["row"]] = pairs["visit"]
    return position, np.abs(rows[TIME].to_numpy() - np.append(visits[TIME], np.nan)[position])


def attach_by_visit(base: Records, other: Records, window: float, own_time: bool) -> int:
    """Give each visit the values of the nearest row of `other`, one modality at a time.

    With `own_time` the rows are scans or samples: a date outranks a visit code, and is kept.
    Values that `base` already has stay. Returns the number of rows that were used.
    """
    rows = other.frame
    position, distance = nearest_visit(base.frame, rows, window)
    if VISIT in rows and VISIT in base.frame:
        coded = _same_code(base.frame, rows)
        by_code = (coded >= 0) & (rows[TIME].isna().to_numpy() | (not own_time))
        position, distance = np.where(by_code, coded, position), np.where(by_code, -1, distance)
    used = np.zeros(len(rows), dtype=bool)
    order = np.lexsort((rows[TIME].to_numpy(), distance))
    new: dict[str, pd.Series] = {}
    groups = _by_modality(other)
    for modality, names in groups.items():
        offers = order[((position >= 0) & rows[names].notna().any(axis=1).to_numpy())[order]]
        visits, first = np.unique(position[offers], return_index=True)
        used[offers[first]] = True
        taken = rows.iloc[offers[first]].set_axis(visits).reindex(range(len(base.frame)))
        new |= {name: taken[name] for name in names}
        if own_time and modality:
            new[OWN_TIME + modality] = taken[TIME]
    other.note(f"no visit within {window * 12:g} months, or with its code", (position < 0).sum())
    if groups:
        other.note("empty, or another row is nearer its visit", (~used & (position >= 0)).sum())
    _fill(base, other, new)
    return int(used.sum())


def attach_by_subject(base: Records, other: Records) -> None:
    """Give every visit the values of its subject's one row in `other`."""
    other.drop(~other.frame[SUBJECT].isin(base.frame[SUBJECT]), "a subject with no visit")
    taken = other.frame.set_index(SUBJECT).reindex(base.frame[SUBJECT])
    _fill(base, other, {name: taken[name] for name in taken if name not in KEYS})


def _same_code(visits: pd.DataFrame, rows: pd.DataFrame) -> Ints:
    keys = [SUBJECT, VISIT]
    coded = visits[keys].assign(position=np.arange(len(visits))).dropna().drop_duplicates(keys)
    return rows[keys].merge(coded, how="left")["position"].fillna(-1).to_numpy(int)


def _by_modality(records: Records) -> dict[str, list[str]]:
    """The columns that travel together. Those that are not features are under ""."""
    groups: dict[str, list[str]] = {}
    for name in records.frame.columns.difference(KEYS, sort=False):
        feature = records.features.get(name.removeprefix(CENSORING))
        groups.setdefault(feature.modality if feature else "", []).append(name)
    return groups


def _fill(base: Records, other: Records, new: dict[str, pd.Series]) -> None:
    frame = base.frame.reset_index(drop=True)
    columns = {}
    for name, series in new.items():
        values = series.reset_index(drop=True)
        if name.startswith(CENSORING) and (measured := name.removeprefix(CENSORING)) in frame:
            values = values.where(frame[measured].isna(), 0)
        if name not in frame:
            columns[name] = values
        elif name.startswith(OWN_TIME):
            columns[name] = np.fmax(frame[name], values)
        else:
            kind = float if values.dtype == float else object
            columns[name] = frame[name].astype(kind).where(frame[name].notna(), values.astype(kind))
    kept = frame.drop(columns=list(columns), errors="ignore")
    base.frame = pd.concat([kept, pd.DataFrame(columns, frame.index)], axis=1).set_axis(
        base.frame.index
    )
    base.absorb(other)
