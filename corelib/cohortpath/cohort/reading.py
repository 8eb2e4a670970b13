"""The options that every way of reading a cohort has, and the parsing of a user's own columns."""

from collections import Counter
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort import vocabulary
from cohortpath.cohort.feature import Feature
from cohortpath.cohort.opening import FileOptions
from cohortpath.cohort.records import Duplicates, Records, censored
from cohortpath.cohort.spelling import header_key, label
from cohortpath.cohort.table import Codes, Table
from cohortpath.errors import ConfigError, suggest

Direction = Literal["higher-is-worse", "lower-is-worse", 1, -1, 0]

_SIGNS: dict[object, int] = {"higher-is-worse": 1, "lower-is-worse": -1, 1: 1, -1: -1, 0: 0}
_USUAL_CODES = (-1, -4, -7, -8, -9, -88, -99, -999, -9999, 88, 95, 96, 97, 98, 99, 888, 999, 9999)


@attrs.frozen(kw_only=True)
class Reading(FileOptions):
    """How to read cells and rows.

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
        keys = {*map(header_key, names)}
        lists = [codes for name, codes in self.missing.items() if header_key(name) in keys]
        return [code for codes in lists for code in codes]

    def source(self, name: str) -> tuple[str, Codes]:
        """The column that holds `name`, and its missing codes."""
        column = self.columns.get(name, name)
        return column, self.missing_in(name, column)

    def check_names(self, option: str, known: list[str]) -> None:
        """Refuse a table-valued option that names something that is not read."""
        given = getattr(self, option)
        spell = header_key if option == "missing" else str
        for name in given if isinstance(given, dict) else ():
            if spell(name) not in map(spell, known):
                raise ConfigError(
                    f"`{option}` names {name!r}, which is not read. {suggest(name, known)}"
                )


@attrs.frozen(kw_only=True)
class Measures(Reading):
    """Which of a user's columns are features and covariates.

    Attributes:
        modalities: Each modality's name, with the columns that are its features.
        covariates: The columns that are covariates. Those that hold text are categorical.
        levels: The labels of categorical features and covariates, in order.
        units: The units of features.
        ranges: The lowest and highest valid values of features. Others are blanked and counted.
        directions: The way in which features worsen.
    """

    modalities: dict[str, tuple[str, ...]] = attrs.field(factory=dict)
    covariates: tuple[str, ...] = ()
    levels: dict[str, tuple[str | bool | float, ...]] = attrs.field(factory=dict)
    units: dict[str, str] = attrs.field(factory=dict)
    ranges: dict[str, tuple[float, float]] = attrs.field(factory=dict)
    directions: dict[str, Direction] = attrs.field(factory=dict)

    @property
    def feature_names(self) -> list[str]:
        return [name for names in self.modalities.values() for name in names]

    def check_measures(self) -> None:
        """Refuse declarations that contradict each other."""
        levels = [map(label, each) for each in self.levels.values()]
        for names in (self.feature_names, self.covariates, *levels):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise ConfigError(f"{twice[0]!r} is named twice.")
        self.check_names("levels", [*self.feature_names, *self.covariates])
        for option in ("units", "ranges", "directions"):
            self.check_names(option, self.feature_names)
        for name, (lower, upper) in self.ranges.items():
            if lower >= upper:
                raise ConfigError(f"The range of {name!r} must run from low to high.")
        if reserved := [
            each for each in (*self.feature_names, *self.covariates) if each[:1] == "@"
        ]:
            raise ConfigError(
                f"A name cannot start with @. Rename {reserved[0]!r} with the option `columns`."
            )

    def measured(self, table: Table, keys: dict[str, Any], dated: bool) -> Records:
        """Records of the features and covariates, beside `keys`, which are already parsed."""
        parsed, features, covariates = dict(keys), {}, {}
        for name in self.covariates:
            parsed[name], covariates[name] = self._values(table, name)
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
                sides = None if levels else table.censoring(self.source(name)[0])
                parsed |= censored(name, values, sides)
        return Records.of(table, parsed, features=features, covariates=covariates, dated=dated)

    def _values(self, table: Table, name: str) -> tuple[Floats, tuple[str, ...]]:
        column, missing = self.source(name)
        levels = tuple(map(label, self.levels.get(name, ())))
        series = table.frame[table.require(column)]
        if not levels and (table.holds(column) in ("text", "visits") or header_key(name) == "site"):
            if isinstance(series.dtype, pd.CategoricalDtype):
                levels = tuple(map(label, series.cat.categories))
            elif name in self.covariates:
                return table.sorted_levels(column, missing)
        if not levels:
            return table.numbers(column, missing), ()
        codes = {level: code for code, level in enumerate(levels)}
        remedy = "Add it to the option `levels` or `missing`."
        return table.coded(column, codes, missing, remedy), levels

    def _feature(self, table: Table, feature: Feature, values: Floats) -> Feature:
        name = feature.name
        known = None if feature.levels else vocabulary.named(name)
        if known and (name in self.ranges or _fits(table, name, known, values)):
            feature = attrs.evolve(known, name=name, modality=feature.modality)
        lower, upper = self.ranges.get(name, (feature.lower, feature.upper))
        direction = _SIGNS[self.directions.get(name, feature.direction)]
        unit = self.units.get(name, "")
        return attrs.evolve(feature, unit=unit, lower=lower, upper=upper, direction=direction)


def _fits(table: Table, name: str, known: Feature, values: Floats) -> bool:
    """Whether a column is on the vocabulary's scale, but for missing codes such as 99."""
    outside = values[(values < known.lower) | (values > known.upper)]
    if len(outside) > np.isfinite(values).sum() / 2:
        return False
    if np.isin(outside, _USUAL_CODES).all():
        return True
    table.note(
        f"{name} out of its usual range ({known.lower:g} to {known.upper:g}), but kept",
        len(outside),
    )
    return False
