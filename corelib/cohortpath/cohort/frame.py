"""A cohort from any table, given what its columns mean."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from cohortpath.cohort import diagnoses
from cohortpath.cohort.assembly import assemble
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.reading import Measures
from cohortpath.cohort.records import DIAGNOSIS, ORIGINAL, SUBJECT, TIME, VISIT, Records
from cohortpath.cohort.spelling import column_key
from cohortpath.cohort.table import Table
from cohortpath.cohort.times import TimeUnit, years
from cohortpath.cohort.wide import unfolded
from cohortpath.errors import ConfigError, DataError
from cohortpath_registry.options import structure

FLAGS = {"0": 0, "1": 1, "no": 0, "yes": 1, "false": 0, "true": 1, "n": 0, "y": 1}
_OUTCOMES = ("diagnosis", "event", "event_time", "death", "death_time")


@attrs.frozen(kw_only=True)
class TableColumns(Measures):
    """What the columns of a table mean.

    Attributes:
        subject: The column of identifiers.
        time: The column of times: numbers from any origin, dates, or visit codes such as `m06`.
        time_unit: The unit of times that are numbers.
        diagnosis: The column of diagnoses.
        event: The column that is 1 for the event. By default, the first dementia diagnosis.
        event_time: The time of the event or of last contact, in the unit and origin of `time`.
        death: The column that is 1 for a death.
        death_time: The time of death or of last contact, in the unit and origin of `time`.
        wide: For one row a subject, the pattern of the headers, such as "{column}_{visit}".
    """

    subject: str
    time: str
    modalities: dict[str, tuple[str, ...]]
    time_unit: TimeUnit = "years"
    diagnosis: str | None = None
    event: str | None = None
    event_time: str | None = None
    death: str | None = None
    death_time: str | None = None
    wide: str | None = None

    def __attrs_post_init__(self) -> None:
        if not self.feature_names:
            raise ConfigError("`modalities` names no feature.")
        self.check_measures()
        self.check_names("columns", self._names())
        self.check_names("missing", self._names() + self.wanted())
        self._check_outcomes_are_hidden()

    def wanted(self) -> list[str]:
        """The columns of the table that are read, the subject's first."""
        return [self.columns.get(name, name) for name in self._names()]

    def records(self, table: Table) -> Records:
        """The table's rows, parsed."""
        wanted = self.wanted()
        table = table.without_stray_rows(wanted[0])
        if self.wide:
            table = unfolded(table, self.wide, wanted)
        for column in wanted:
            table.require(column)
        kind = table.holds(*self.source(self.time))
        keys = {SUBJECT: table.identifiers(wanted[0])}
        keys[TIME] = years(table, *self.source(self.time), kind, self.time_unit)
        if kind == "visits":
            keys[VISIT] = np.round(keys[TIME] * 12)
        if self.diagnosis:
            column, missing = self.source(self.diagnosis)
            keys[DIAGNOSIS], keys[ORIGINAL] = diagnoses.harmonised(
                table, column, self.diagnoses, missing
            )
        for outcome in ("event", "death"):
            if flag := getattr(self, outcome):
                column, missing = self.source(flag)
                keys[f"@{outcome}"] = table.coded(column, FLAGS, missing)
            if time := getattr(self, f"{outcome}_time"):
                like = "dates" if kind == "dates" else "numbers"
                keys[f"@{outcome}_time"] = years(table, *self.source(time), like, self.time_unit)
        return self.measured(table, keys, dated=kind == "dates")

    def _check_outcomes_are_hidden(self) -> None:
        def column(name: str) -> str:
            return column_key(self.columns.get(name, name))

        seen = {column(name) for name in (*self.feature_names, *self.covariates)}
        for role in _OUTCOMES:
            if (name := getattr(self, role)) and column(name) in seen - {column(self.time)}:
                raise ConfigError(
                    f"The column {name!r} is the outcome `{role}`, so a model must not see it. "
                    "Take it out of `modalities` and `covariates`. To model diagnosis or death on "
                    "purpose, use `as_features` in a study, or `cohort.as_feature`."
                )

    def _names(self) -> list[str]:
        outcomes = (getattr(self, role) for role in _OUTCOMES)
        return [
            self.subject,
            self.time,
            *self.feature_names,
            *self.covariates,
            *filter(None, outcomes),
        ]


def from_frame(frame: pd.DataFrame, **options: Any) -> Cohort:
    """A cohort from a DataFrame. The options are the fields of `TableColumns`."""
    layout = structure(TableColumns, options, "Cohort.from_frame")
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Cohort.from_frame takes a pandas DataFrame, not {type(frame).__name__}.")
    if keys := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(keys)
    if not frame.index.is_unique or frame.index.nlevels > 1:
        frame = frame.reset_index(drop=True)
    table = Table(frame.rename(columns=str), "the table", layout.decimal, layout.date_order)
    return assemble(layout.records(table), layout.duplicates)
