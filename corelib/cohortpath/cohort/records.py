"""Parsed rows on their way to a cohort, with an account of each one that is left behind."""

from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Array, Floats
from cohortpath.cohort.audit import Audit, Source, Unit
from cohortpath.cohort.feature import Feature
from cohortpath.cohort.opening import SYNTHETIC
from cohortpath.cohort.spelling import label
from cohortpath.cohort.table import Table
from cohortpath.errors import DataError, listing

Duplicates = Literal["refuse", "first", "last", "mean"]

# The columns that are not measurements. The @ keeps them apart from a user's names.
SUBJECT = "@subject"
TIME = "@time"  # years, from any origin
VISIT = "@visit"  # nominal months since baseline
SCREENING = "@screening"  # true for a row that yields to the baseline row of its visit
KEYS = [SUBJECT, TIME, VISIT, SCREENING]
DIAGNOSIS = "@diagnosis"
ORIGINAL = "@diagnosis_original"
DEMENTED = "@demented"  # 1 or 0, where a source knows that of a visit with no harmonised diagnosis
CENSORING = "@censoring "  # followed by a feature
OWN_TIME = "@time of "  # followed by a modality


@attrs.define(eq=False)
class Records:
    """One row a visit, or a scan, or a subject. Its methods change it in place.

    Attributes:
        frame: Features and covariates by name, the columns above, and outcomes such as `@event`.
            The index is each row's number in its table.
        name: The table that the rows came from.
        features: The columns that are features.
        covariates: The columns that are covariates, with their levels.
        dated: Whether times are calendar dates, as years since 1970.
        audit: What has been read and left out so far.
        synthetic: Whether any source was marked as simulated.
        unit: What the audit calls a row: "visits" where the rows were pieced together.
    """

    frame: pd.DataFrame
    name: str
    features: dict[str, Feature] = attrs.field(factory=dict)
    covariates: dict[str, tuple[str, ...]] = attrs.field(factory=dict)
    dated: bool = False
    audit: Audit = attrs.field(factory=Audit)
    synthetic: bool = False
    unit: Unit = "rows"

    @classmethod
    def of(cls, table: Table, columns: dict[str, Any], **known: Any) -> "Records":
        """Columns parsed from `table`, less the rows that name no subject."""
        size = len(table.frame)
        columns = columns | {SUBJECT: pd.Series(columns[SUBJECT], table.frame.index, object)}
        records = cls(
            pd.DataFrame(columns, index=table.frame.index),
            table.name,
            audit=attrs.evolve(
                table.audit, sources=(Source(table.name, size, size, table.sha256),)
            ),
            synthetic=table.find(SYNTHETIC) is not None,
            **known,
        )
        records.drop(records.frame[SUBJECT] == "", "empty, or with no subject")
        return records

    def note(self, reason: str, count: int, unit: Unit | None = None) -> None:
        self.audit = self.audit.noting(reason, count, unit or self.unit, self.name)

    def drop(self, unwanted: Array | pd.Series, reason: str) -> None:
        """Leave rows out, and count them."""
        if count := int(unwanted.sum()):
            self.note(reason, count)
            self.frame = self.frame[~np.asarray(unwanted)]

    def drop_unmeasured(self) -> None:
        """Leave out the features and covariates that have no value at all."""
        empty = [name for name in self.features | self.covariates if self.frame[name].isna().all()]
        self.note(f"no value at all: {listing(empty)}", len(empty), "features")
        self.features = {name: each for name, each in self.features.items() if name not in empty}
        self.covariates = {
            name: each for name, each in self.covariates.items() if name not in empty
        }

    def absorb(self, other: "Records") -> None:
        """Take over the declarations and the audit of records that are being joined to these."""
        self.features |= other.features
        self.covariates |= other.covariates
        self.synthetic |= other.synthetic
        # The accounts are kept by name, and two folders may hold files of one name.
        taken = sum(each.name.partition(" #")[0] == other.name for each in self.audit.sources)
        name = f"{other.name} #{taken + 1}" if taken else other.name
        self.audit = Audit(
            (*self.audit.sources, *(attrs.evolve(each, name=name) for each in other.audit.sources)),
            (
                *self.audit.exclusions,
                *(attrs.evolve(each, source=name) for each in other.audit.exclusions),
            ),
        )

    def merge_repeats(self, rule: Duplicates) -> None:
        """Leave one row for each of a subject's dates or, among rows with no date, visit codes."""
        self.merge_duplicates([SUBJECT, TIME], rule)
        if VISIT in self.frame:
            self.merge_duplicates([SUBJECT, VISIT], rule, among=self.frame[TIME].isna())

    def merge_duplicates(
        self, keys: list[str], rule: Duplicates, among: pd.Series | None = None
    ) -> None:
        """Leave one row for each value of `keys`. Rows that do not conflict merge."""
        # The subject, which comes first, is never missing.
        candidates = self.frame[keys[1:]].notna().all(axis=1).to_numpy()
        if among is not None:
            candidates = candidates & among.to_numpy()
        repeated = candidates.copy()
        repeated[candidates] = self.frame[keys][candidates].duplicated(keep=False)
        if not repeated.any():
            return
        rows = self.frame[repeated]
        group = rows.groupby(keys, sort=False).ngroup().to_numpy()
        if SCREENING in rows:
            rows = _without_superseded(rows, group)
        groups = rows.groupby(group)
        compared = [name for name in rows if name in self.features or name in self.covariates]
        compared += [name for name in rows if name.startswith(("@event", "@death", CENSORING))]
        conflicts = groups[compared + [DIAGNOSIS] * (DIAGNOSIS in rows)].nunique() > 1
        if rule == "refuse" and conflicts.any(axis=None):
            first = conflicts.any(axis=1).idxmax()
            raise self._conflict(rows[group == first], conflicts.loc[first].idxmax())
        merged = groups.last() if rule == "last" else groups.first()
        if rule == "mean":
            numeric = [name for name in compared if self._is_quantity(name, rows[name])]
            merged[numeric] = groups[numeric].mean()
        if SCREENING in rows:
            merged[SCREENING] = groups[SCREENING].all()
        if late := [name for name in rows if name.startswith(OWN_TIME)]:
            merged[late] = groups[late].max()
        # A merged row stands where its first part stood, which keeps the order of subjects.
        places = np.flatnonzero(repeated)[np.unique(group, return_index=True)[1]]
        order = np.argsort(np.concatenate([np.flatnonzero(~repeated), places]))
        merged.index = self.frame.index[places]
        self.frame = pd.concat([self.frame[~repeated], merged]).iloc[order]
        self.note("merged into another row of the same visit", len(rows) - len(merged))
        self.note(f"conflicting duplicates settled by the {rule}", conflicts.sum().sum(), "cells")

    def _is_quantity(self, name: str, values: pd.Series) -> bool:
        if name in self.features:
            return not self.features[name].levels
        return self.covariates.get(name) == () and not values.dropna().isin([0, 1]).all()

    def _conflict(self, rows: pd.DataFrame, column: str) -> DataError:
        values = rows[column].dropna()
        return DataError(
            f"{self.name}, rows {listing(values.index)}: these are one visit of subject "
            f"{rows[SUBJECT].iloc[0]!r}, but differ in {column.lstrip('@')} "
            f"({listing(map(label, values))}). Correct them, or set the option `duplicates` to "
            '"first", "last" or "mean".'
        )


def censored(name: str, values: Floats, sides: Floats | None) -> dict[str, Floats]:
    """A feature's column, and beside it the side on which each value is censored, if any is."""
    if sides is None:
        return {name: values}
    return {name: values, CENSORING + name: np.where(np.isnan(values), np.nan, sides)}


def _without_superseded(rows: pd.DataFrame, group: Array) -> pd.DataFrame:
    """Blank the screening cells for which the baseline row has a value."""
    screening = rows[SCREENING].to_numpy(dtype=bool)[:, None]
    at_baseline = (rows.notna() & ~screening).groupby(group).transform("any")
    return rows.mask(at_baseline & screening).assign(**{SCREENING: rows[SCREENING]})
