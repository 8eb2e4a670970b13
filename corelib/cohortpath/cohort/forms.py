"""A declaration of one table of a download, and the reading of it."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from cohortpath.cohort import cells, vocabulary
from cohortpath.cohort.feature import Feature
from cohortpath.cohort.fields import Column, Dates, Diagnosis, Field
from cohortpath.cohort.opening import SUFFIXES, open_table
from cohortpath.cohort.reading import Reading
from cohortpath.cohort.records import (
    DIAGNOSIS,
    ORIGINAL,
    SCREENING,
    SUBJECT,
    TIME,
    VISIT,
    Records,
    censored,
)
from cohortpath.cohort.table import Codes, Table, each_of
from cohortpath.errors import DataError, listing


@attrs.frozen(kw_only=True)
class Form:
    """One table of a download.

    Attributes:
        subject: The names that the subject column may have.
        identifier: Makes the spellings of a subject's identifier agree between tables.
        time: The date or the time of each row, in years.
        dated: Whether `time` is a calendar date.
        visit: The names that a column of visit codes may have.
        months: The nominal months since baseline that a visit code stands for, or NaN.
        screening: The visit codes whose values yield to those of the baseline visit.
        fields: Features and covariates by their names in the vocabulary. Any other name is a
            working column for the adapter, and does not reach the cohort.
        features: Any of `fields` that are features although the vocabulary lacks them.
        diagnosis: Where the diagnoses are.
        reject: A column, with the labels in it that rule a row out.
        file: In a folder, a regular expression for the file's name without its suffix.
        role: In a folder, whether a row is a visit, a scan or sample, or a person.
    """

    subject: tuple[str, ...]
    identifier: Callable[[str], str] = str
    time: Field | None = None
    dated: bool = True
    visit: tuple[str, ...] = ()
    months: Callable[[str], float] = cells.visit_months
    screening: frozenset[str] = cells.SCREENING
    fields: Mapping[str, Field] = attrs.field(factory=dict)
    features: tuple[Feature, ...] = ()
    diagnosis: Diagnosis | None = None
    reject: Mapping[str, Codes] = attrs.field(factory=dict)
    file: str = ""
    role: Literal["visit", "scan", "subject"] = "visit"

    @property
    def columns(self) -> list[str]:
        """Every column that may be read."""
        fields = [*self.fields.values(), *filter(None, [self.time])]
        named = [*self.subject, *self.visit, *self.reject]
        named += self.diagnosis.codes if self.diagnosis else ()
        return named + [column for field in fields for column in field.columns]

    def locate(self, folder: Path) -> Path | None:
        """This table's file in a folder or one level below it, if it is there."""
        found = [
            path
            for path in sorted([*folder.glob("*"), *folder.glob("*/*")])
            if path.suffix.lower() in SUFFIXES
            and re.fullmatch(self.file, Path(path.name.removesuffix(".gz")).stem, re.IGNORECASE)
        ]
        if len(found) > 1:
            names = listing(path.relative_to(folder) for path in found)
            raise DataError(f"{folder} has more than one copy of a table: {names}. Keep only one.")
        return found[0] if found else None

    def open(self, path: Path, options: Reading, also: Sequence[str] | None = ()) -> Table:
        """The file's cells, unparsed: the declared columns and `also` these, or all for None."""
        subject = self.subject_names(options)
        wanted = None if also is None else [*self.columns, *also, *options.columns.values()]
        table = open_table(path, options, subject, wanted)
        return table.without_stray_rows(table.require(*subject))

    def read(self, path: Path, options: Reading) -> Records:
        return self.records(self.open(path, options), options)

    def records(self, table: Table, options: Reading) -> Records:
        """The table's rows, parsed. Fields that it lacks are left out."""
        subject = table.require(*self.subject_names(options))
        parsed: dict[str, Any] = {SUBJECT: table.identifiers(subject, self.identifier)}
        if self.role != "subject":
            parsed |= self._when(table, options)
        known = vocabulary.FEATURES | {feature.name: feature for feature in self.features}
        covariates: dict[str, tuple[str, ...]] = {}
        for name, field in self.fields.items():
            if own := options.columns.get(name):
                field = field.at(table.require(own))
            if name == "site" and (column := table.find(*field.columns)):
                parsed[name], covariates[name] = table.sorted_levels(column, (-4, -1))
            elif (values := field.read(table, partial(options.missing_in, name))) is not None:
                parsed |= censored(name, values, field.censoring(table) if name in known else None)
        if self.diagnosis and (labels := self.diagnosis.read(table, options)):
            parsed[DIAGNOSIS], parsed[ORIGINAL] = labels
        reasons = {
            f"{column} is {' or '.join(map(str, codes))}": table.matches(column, codes)
            for column, codes in self.reject.items()
            if table.find(column)
        }
        records = Records.of(
            table,
            parsed | reasons,
            features={name: known[name] for name in parsed if name in known},
            covariates={
                name: covariates.get(name, ()) for name in vocabulary.COVARIATES if name in parsed
            },
            dated=self.dated,
        )
        for reason in reasons:
            records.drop(records.frame.pop(reason), reason)
        return records

    def subject_names(self, options: Reading) -> tuple[str, ...]:
        return (options.columns["subject"],) if "subject" in options.columns else self.subject

    def _when(self, table: Table, options: Reading) -> dict[str, Any]:
        field, visit = self.time, table.find(*self.visit)
        if field and (own := options.columns.get("time")) and (not self.file or table.find(own)):
            field = (Dates(own) if self.dated else field).at(table.require(own))
        time = field.read(table, partial(options.missing_in, "time")) if field else None
        if time is None and field and not (visit and self.file):
            table.require(*field.columns)
        when = {TIME: np.full(len(table.frame), np.nan) if time is None else time}
        if visit:
            index, codes = table.distinct(visit)
            when[VISIT] = each_of(codes, self.months)[index]
            when[SCREENING] = table.matches(visit, list(self.screening))
        return when


def columns(missing: Codes = (), **names: str | tuple[str, ...]) -> dict[str, Field]:
    """Fields that share their missing codes: `columns((-4,), mmse="MMSCORE")`."""
    return {name: Column(column, missing) for name, column in names.items()}
