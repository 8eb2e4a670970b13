"""Joins a user's own table, or FreeSurfer's, to any cohort."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cohortpath.cohort import cells, freesurfer, times, vocabulary
from cohortpath.cohort.alignment import attach_by_subject, attach_by_visit
from cohortpath.cohort.opening import SYNTHETIC, open_table
from cohortpath.cohort.reading import Measures
from cohortpath.cohort.records import CENSORING, SCREENING, SUBJECT, TIME, VISIT, Records
from cohortpath.cohort.spelling import header_key
from cohortpath.cohort.table import Table
from cohortpath.cohort.times import TimeUnit
from cohortpath.errors import ConfigError, DataError

_TIMES = ("SCANDATE", "EXAMDATE", "scan_date", "visit_date", "date", "time")
_VISITS = ("VISCODE2", "VISCODE", "visit_code", "session_id", "visit")
_BOOKKEEPING = (SYNTHETIC, "RID", "PTID", "SITE", "SITEID", "ID", "IMAGEUID", "", *_TIMES, *_VISITS)


@attrs.frozen(kw_only=True)
class Join(Measures):
    """Another table, whose rows go to the nearest visits. It replaces features of the same name.

    Attributes:
        path: The file.
        subject: The column of identifiers. By default, as in the cohort's own table.
        time: The column of dates, visit codes or numbers. Numbers have the origin of the cohort's
            own, or count from the first visit where the cohort has dates.
        time_unit: The unit of times that are numbers.
        at: The code of the visit that every row belongs to, such as "bl", if there is no time.
        window: The most years that may lie between a row and its visit.
        modalities: Each modality's columns. By default, all the numbers that are not covariates.
        scan_pattern: For FreeSurfer, a regular expression for the names of scans, with the groups
            `subject` and `time`.
    """

    path: Path
    subject: str | None = None
    time: str | None = None
    time_unit: TimeUnit = "years"
    at: str | None = None
    window: float = attrs.field(default=0.5, validator=attrs.validators.ge(0))
    scan_pattern: str = freesurfer.SCAN_PATTERN

    def __attrs_post_init__(self) -> None:
        if self.at is not None and np.isnan(cells.visit_months(self.at)):
            raise ConfigError(f'`at` must be a visit code such as "bl" or "m12", not {self.at!r}.')
        try:
            groups = re.compile(f"^(?:{self.scan_pattern})$").groupindex
        except re.error as error:
            raise ConfigError(f"`scan_pattern` is not a regular expression: {error}.") from None
        if "subject" not in groups:
            raise ConfigError("`scan_pattern` needs a group (?P<subject>...).")

    def apply(
        self,
        base: Records,
        subject: Sequence[str],
        identifier: Callable[[str], str] = str,
        time: tuple[str, TimeUnit] | None = None,
    ) -> None:
        """Add this table to `base`.

        The other arguments describe the cohort's own table: the names of its subject column, the
        way it spells identifiers, and the name and unit of its time column.
        """
        names = [self.subject] if self.subject else [*subject, "subject", "participant_id"]
        table = open_table(self.path, self, names)
        if (measures := freesurfer.measures(table)) is not None:
            scans = freesurfer.scans(table, self.scan_pattern, self.at is None)
            in_years = attrs.evolve(self, time=None, time_unit="years")
            keys, dated = in_years._keys(scans, "subject", identifier)
            keys |= {feature.name: values for feature, values in measures.items()}
            other = Records.of(
                table, keys, features={each.name: each for each in measures}, dated=dated
            )
        else:
            column = table.require(*names)
            table = table.without_stray_rows(column)
            join = self
            if time and not self.time and table.find(time[0]):
                join = attrs.evolve(self, time=time[0], time_unit=time[1])
            other = join._own_columns(table, column, *join._keys(table, column, identifier))
        if not other.frame[SUBJECT].isin(base.frame[SUBJECT]).any():
            theirs, ours = (each.frame[SUBJECT].head(1).tolist() for each in (other, base))
            raise DataError(
                f"{other.name} shares no subject with {base.name}: its identifiers are like "
                f"{theirs}, and the cohort's like {ours}."
            )
        self._attach(base, other)

    def _keys(
        self, table: Table, subject: str, identifier: Callable[[str], str]
    ) -> tuple[dict[str, Any], bool]:
        keys = {SUBJECT: table.identifiers(subject, identifier)}
        unknown = np.full(len(table.frame), np.nan)
        if self.at:
            return keys | {
                TIME: unknown,
                VISIT: np.full_like(unknown, cells.visit_months(self.at)),
            }, False
        named = (
            [table.require(self.time)] if self.time else [table.find(*_VISITS), table.find(*_TIMES)]
        )
        dated = False
        for column in filter(None, named):
            missing = (
                [-4, *self.missing_in(column)]
                if table.holds(column, [-4]) == "dates"
                else self.missing_in(column)
            )
            kind = table.holds(column, missing)
            if kind == "visits":
                keys = {TIME: unknown} | keys | {VISIT: times.visit_months(table, column)}
                keys[SCREENING] = table.matches(column, list(cells.SCREENING))
            elif self.time or column != table.find(*_VISITS):
                keys[TIME], dated = (
                    times.years(table, column, missing, kind, self.time_unit),
                    kind == "dates",
                )
        return keys, dated

    def _own_columns(
        self, table: Table, subject: str, keys: dict[str, Any], dated: bool
    ) -> Records:
        if self.modalities or self.covariates:
            self.check_measures()
            return self.measured(table, keys, dated)
        skipped = {
            *map(header_key, [*_BOOKKEEPING, *vocabulary.COVARIATES, subject, self.time or ""])
        }
        renamed = {header_key(column): name for name, column in self.columns.items()}
        columns, modalities = {}, dict[str, tuple[str, ...]]()
        for column in sorted(table.frame.columns, key=header_key):
            name = renamed.get(header_key(column), column)
            known = vocabulary.named(name)
            if known or (header_key(name) not in skipped and table.holds(column) == "numbers"):
                name, modality = (known.name, known.modality) if known else (name, "imaging")
                columns[name], modalities[modality] = column, (*modalities.get(modality, ()), name)
        # These columns are declared to be in the vocabulary's units, so its ranges bind them.
        standard = [vocabulary.FEATURES[name] for name in columns if name in vocabulary.FEATURES]
        found = attrs.evolve(
            self,
            columns=columns,
            modalities=modalities,
            units={each.name: each.unit for each in standard} | self.units,
            ranges={each.name: (each.lower, each.upper) for each in standard} | self.ranges,
        )
        found.check_measures()
        return found.measured(table, keys, dated)

    def _attach(self, base: Records, other: Records) -> None:
        names = [*other.features, *other.covariates]
        replaced = base.frame.columns.intersection(names + [CENSORING + name for name in names])
        other.note(
            "replaced the cohort's own of the same name", replaced.isin(names).sum(), "features"
        )
        base.frame = base.frame.drop(columns=replaced)
        if TIME not in other.frame:
            if other.features:
                raise DataError(
                    f"{other.name} has no column of dates or visit codes. Name it in the option "
                    "`time`, set `at` if all rows are from one visit, or list `covariates` instead."
                )
            other.merge_duplicates([SUBJECT], self.duplicates)
            attach_by_subject(base, other)
            return
        if other.dated and not base.dated:
            raise DataError(f"{other.name} has dates, but {base.name} has none to match them with.")
        other.merge_repeats(self.duplicates)
        rows = other.frame
        start = rows[SUBJECT].map(base.frame.groupby(SUBJECT)[TIME].min()).astype(float)
        time = rows[TIME] + start if base.dated and not other.dated else rows[TIME]
        if VISIT in rows and VISIT not in base.frame:
            time = time.fillna(start + rows[VISIT] / 12)
        other.frame = rows.assign(**{TIME: time})
        if not attach_by_visit(base, other, self.window, own_time=True):
            raise DataError(
                f"No row of {other.name} has a value and lies within {self.window:g} years of a "
                "visit. Check the options `time`, `time_unit` and `window`."
            )
