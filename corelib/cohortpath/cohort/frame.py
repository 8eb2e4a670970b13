"""A cohort from any table, given what its columns mean."""

import math
from collections import Counter
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort import cells, diagnoses, vocabulary
from cohortpath.cohort.assembly import assemble
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.feature import Feature
from cohortpath.cohort.opening import FileOptions
from cohortpath.cohort.records import (
    DIAGNOSIS,
    ORIGINAL,
    SUBJECT,
    TIME,
    VISIT,
    Duplicates,
    Records,
    censored,
)
from cohortpath.cohort.table import Codes, Table, column_key, label
from cohortpath.cohort.wide import unfolded
from cohortpath.errors import ConfigError, DataError, suggest
from cohortpath_registry.options import structure

TimeUnit = Literal["years", "months", "weeks", "days"]

_PER_YEAR = {"years": 1, "months": 12, "weeks": cells.DAYS_A_YEAR / 7, "days": cells.DAYS_A_YEAR}
_DIRECTIONS = {"higher-is-worse": 1, "lower-is-worse": -1, 1: 1, -1: -1, 0: 0}
_USUAL_CODES = (-1, -4, -7, -8, -9, -88, -99, -999, -9999, 88, 95, 96, 97, 98, 99, 888, 999, 9999)
_FLAGS = {"0": 0, "1": 1, "no": 0, "yes": 1, "false": 0, "true": 1, "n": 0, "y": 1}


@attrs.frozen(kw_only=True)
class Reading(FileOptions):
    """The options that every way of reading a cohort has.

    Attributes:
        columns: A name in the cohort, with the column that holds it: `{mmse = "MMSE_total"}`.
        missing: Codes that mean "no value": one list for all columns, or a list by column.
        diagnoses: More spellings or codes of diagnoses, each with its meaning.
        duplicates: What to do with rows of one visit that conflict. Those that agree merge.
    """

    columns: dict[str, str] = attrs.field(factory=dict)
    missing: tuple[str | float, ...] | dict[str, tuple[str | float, ...]] = ()
    diagnoses: dict[str | int, Literal["CN", "MCI", "Dementia", ""]] = attrs.field(factory=dict)
    duplicates: Duplicates = "refuse"

    def missing_in(self, *names: str) -> Codes:
        """The user's missing codes for a column that goes by any of these names."""
        if not isinstance(self.missing, dict):
            return self.missing
        keys = {*map(column_key, names)}
        return [
            code
            for name, codes in self.missing.items()
            if column_key(name) in keys
            for code in codes
        ]


@attrs.frozen(kw_only=True)
class Layout(Reading):
    """What the columns of a table mean.

    Attributes:
        subject: The column of identifiers.
        time: The column of times: numbers from any origin, dates, or visit codes such as `m06`.
        time_unit: The unit of times that are numbers.
        modalities: Each modality's name, with the columns that are its features.
        covariates: The columns that are covariates. Those that hold text are categorical.
        diagnosis: The column of diagnoses.
        event: The column that is 1 for the event. By default, the first dementia diagnosis.
        event_time: The time of the event or of last contact, in the unit and origin of `time`.
        death: The column that is 1 for a death.
        death_time: The time of death or of last contact, in the unit and origin of `time`.
        levels: The labels of categorical features and covariates, in order.
        units: The units of features.
        ranges: The lowest and highest valid values of features. Others are blanked and counted.
        directions: The way in which features worsen.
        wide: For one row a subject, the pattern of the headers, such as "{column}_{visit}".
    """

    subject: str
    time: str
    time_unit: TimeUnit = "years"
    modalities: dict[str, tuple[str, ...]]
    covariates: tuple[str, ...] = ()
    diagnosis: str | None = None
    event: str | None = None
    event_time: str | None = None
    death: str | None = None
    death_time: str | None = None
    levels: dict[str, tuple[str | bool | float, ...]] = attrs.field(factory=dict)
    units: dict[str, str] = attrs.field(factory=dict)
    ranges: dict[str, tuple[float, float]] = attrs.field(factory=dict)
    directions: dict[str, Literal["higher-is-worse", "lower-is-worse", 1, -1, 0]] = attrs.field(
        factory=dict
    )
    wide: str | None = None

    def __attrs_post_init__(self) -> None:
        features = [name for names in self.modalities.values() for name in names]
        if not features:
            raise ConfigError("`modalities` names no feature.")
        for names in (
            features,
            self.covariates,
            *(map(label, each) for each in self.levels.values()),
        ):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise ConfigError(f"{twice[0]!r} is named twice.")
        named = {"levels": [*features, *self.covariates], "columns": self._names()}
        for option in ("levels", "columns", "units", "ranges", "directions"):
            for name in getattr(self, option):
                if name not in (known := named.get(option, features)):
                    raise ConfigError(
                        f"`{option}` names {name!r}, which is not read. {suggest(name, known)}"
                    )
        for name, (lower, upper) in self.ranges.items():
            if lower >= upper:
                raise ConfigError(f"The range of {name!r} must run from low to high.")
        keys = {*map(column_key, self._names() + self.wanted())}
        for name in self.missing if isinstance(self.missing, dict) else ():
            if column_key(name) not in keys:
                raise ConfigError(
                    f"`missing` names {name!r}, which is not read. {suggest(name, self._names())}"
                )

    def wanted(self) -> list[str]:
        """The columns of the table that are read, the subject's first."""
        return [self.columns.get(name, name) for name in self._names()]

    def records(self, table: Table) -> Records:
        """The table's rows, parsed."""
        if self.wide:
            table = unfolded(table, self.wide, self.wanted())
        for column in self.wanted():
            table.require(column)
        table = table.without_repeated_header(self.wanted()[0])
        kind = table.holds(self._source(self.time)[0])
        parsed = {
            SUBJECT: table.identifiers(self.wanted()[0]),
            TIME: self._time(table, self.time, kind),
        }
        if kind == "visits":
            parsed[VISIT] = np.round(parsed[TIME] * 12)
        features, covariates = {}, {}
        for name in self.covariates:
            parsed[name], covariates[name] = self._values(table, name, text_is_levels=True)
        for modality, names in self.modalities.items():
            for name in names:
                values, levels = (
                    (parsed[name], covariates[name])
                    if name in covariates
                    else self._values(table, name)
                )
                features[name] = self._feature(
                    table, Feature(name, modality, levels=levels), values
                )
                parsed |= censored(
                    name, values, None if levels else table.censoring(self._source(name)[0])
                )
        if self.diagnosis:
            column, missing = self._source(self.diagnosis)
            parsed[DIAGNOSIS], parsed[ORIGINAL] = diagnoses.harmonised(
                table, column, self.diagnoses, missing
            )
        for outcome in ("event", "death"):
            if flag := getattr(self, outcome):
                column, missing = self._source(flag)
                parsed[f"@{outcome}"] = table.coded(column, _FLAGS, missing)
            if time := getattr(self, f"{outcome}_time"):
                parsed[f"@{outcome}_time"] = self._time(
                    table, time, "dates" if kind == "dates" else "numbers"
                )
        return Records.of(
            table, parsed, features=features, covariates=covariates, dated=kind == "dates"
        )

    def _names(self) -> list[str]:
        features = [name for names in self.modalities.values() for name in names]
        outcomes = self.diagnosis, self.event, self.event_time, self.death, self.death_time
        return [self.subject, self.time, *features, *self.covariates, *filter(None, outcomes)]

    def _source(self, name: str) -> tuple[str, Codes]:
        column = self.columns.get(name, name)
        return column, self.missing_in(name, column)

    def _time(self, table: Table, name: str, kind: str) -> Floats:
        return times(table, *self._source(name), kind, self.time_unit)

    def _values(
        self, table: Table, name: str, text_is_levels: bool = False
    ) -> tuple[Floats, tuple[str, ...]]:
        column, missing = self._source(name)
        levels = tuple(map(label, self.levels.get(name, ())))
        series = table.frame[table.require(column)]
        if not levels and table.holds(column) in ("text", "visits"):
            if isinstance(series.dtype, pd.CategoricalDtype):
                levels = tuple(map(label, series.cat.categories))
            elif text_is_levels:
                return table.sorted_levels(column, missing)
        if not levels:
            return table.numbers(column, missing), ()
        codes = {level: code for code, level in enumerate(levels)}
        return table.coded(
            column, codes, missing, "Add it to the option `levels` or `missing`."
        ), levels

    def _feature(self, table: Table, feature: Feature, values: Floats) -> Feature:
        name = feature.name
        known = None if feature.levels else vocabulary.FEATURES.get(column_key(name))
        if known and (name in self.ranges or _fits(table, name, known, values)):
            feature = attrs.evolve(
                feature, lower=known.lower, upper=known.upper, direction=known.direction
            )
        lower, upper = self.ranges.get(name, (feature.lower, feature.upper))
        direction = _DIRECTIONS[self.directions.get(name, feature.direction)]  # type: ignore[index]
        return attrs.evolve(
            feature, unit=self.units.get(name, ""), lower=lower, upper=upper, direction=direction
        )


def from_frame(frame: pd.DataFrame, **options: Any) -> Cohort:
    """A cohort from a DataFrame. The options are the fields of `Layout`."""
    layout = structure(Layout, options, "Cohort.from_frame")
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Cohort.from_frame takes a pandas DataFrame, not {type(frame).__name__}.")
    if keys := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(keys)
    if not frame.index.is_unique or frame.index.nlevels > 1:
        frame = frame.reset_index(drop=True)
    table = Table(frame.rename(columns=str), "the table", layout.decimal, layout.date_order)
    return assemble(layout.records(table), layout.duplicates)


def times(table: Table, column: str, missing: Codes, kind: str, unit: TimeUnit) -> Floats:
    """A column of dates, visit codes or numbers, in years."""
    if kind == "dates":
        return table.dates(column, missing)
    if kind != "visits":
        return table.numbers(column, missing) / _PER_YEAR[unit]
    months = table.visit_months(column)
    table.refuse(
        column,
        np.isnan(months) & ~table.labels(column, missing).isna(),
        "is not a visit code such as bl, m06 or y2. List it in the option `missing` to leave it out.",
    )
    return months / 12


def _fits(table: Table, name: str, known: Feature, values: Floats) -> bool:
    """Whether a column is on the vocabulary's scale, but for missing codes such as 99."""
    outside = values[(values < known.lower) | (values > known.upper)]
    few = len(outside) <= np.isfinite(values).sum() / 2
    if few and np.isin(outside, _USUAL_CODES).all():
        return True
    if few and math.isfinite(known.upper):
        reason = f"{name} out of its usual range ({known.lower:g} to {known.upper:g}), but kept"
        table.audit = table.audit.noting(reason, len(outside), "cells", table.name)
    return False
