"""Declarations of where a download keeps a quantity, and how it is coded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import reduce

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort import diagnoses, times
from cohortpath.cohort.cells import DateOrder
from cohortpath.cohort.reading import Reading
from cohortpath.cohort.table import Codes, Table

SEX_IS_FEMALE = {"1": 0, "2": 1, "male": 0, "female": 1, "m": 0, "f": 1}
CARRIER_BY_COUNT = {"0": 0, "1": 1, "2": 1}
CARRIER_BY_GENOTYPE = {
    f"{prefix}{first}{between}{prefix}{second}": int("4" in (first, second))
    for prefix, between in (("", "/"), ("", ""), ("e", "/"), ("\u03b5", "/"))
    for first in "234"
    for second in "234"
}


class Field(ABC):
    """One quantity of a table."""

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """Every column that may be read for it."""

    @abstractmethod
    def read(self, table: Table, missing: Callable[[str], Codes]) -> Floats | None:
        """Its values, or None if the table lacks it. `missing` gives a column's other codes."""

    def censoring(self, table: Table) -> Floats | None:
        """The side on which each value is censored, if any is."""
        return None

    def at(self, column: str) -> "Field":
        """The quantity as it stands in a column that the user names."""
        return Column(column)


def _names(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


@attrs.frozen
class Column(Field):
    """Numbers.

    Attributes:
        names: The column's name, or its alternatives in order of preference.
        missing: The codes that mean "no value" in this column.
        codes: The number that each label stands for, if the cells are labels.
    """

    names: tuple[str, ...] = attrs.field(converter=_names)
    missing: Codes = ()
    codes: Mapping[str, float] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names

    def read(self, table: Table, missing: Callable[[str], Codes]) -> Floats | None:
        column = table.find(*self.names)
        return (
            None if column is None else self.parse(table, column, [*self.missing, *missing(column)])
        )

    def parse(self, table: Table, column: str, missing: Codes) -> Floats:
        """The values of the column that was found. Override it for a spelling of your own."""
        if self.codes is None:
            return table.numbers(column, missing)
        return table.coded(column, self.codes, missing)

    def censoring(self, table: Table) -> Floats | None:
        return table.censoring(column) if (column := table.find(*self.names)) else None

    def at(self, column: str) -> Field:
        return attrs.evolve(self, names=column)


@attrs.frozen
class Dates(Column):
    """Dates, as years since 1970.

    Attributes:
        usual: The order that the source writes, for dates that settle nothing themselves.
    """

    usual: DateOrder | None = None

    def parse(self, table: Table, column: str, missing: Codes) -> Floats:
        return times.dates(table, column, missing, self.usual)


@attrs.frozen
class Times(Column):
    """Dates, visit codes or numbers, whichever the column holds, in years.

    Attributes:
        unit: The unit of numbers.
    """

    unit: times.TimeUnit = "years"

    def parse(self, table: Table, column: str, missing: Codes) -> Floats:
        return times.years(table, column, missing, table.holds(column, missing), self.unit)


@attrs.frozen
class Derived(Field):
    """A function of other fields. Those that the table lacks are passed as NaN."""

    combine: Callable[..., Floats]
    parts: tuple[Field, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(column for part in self.parts for column in part.columns)

    def read(self, table: Table, missing: Callable[[str], Codes]) -> Floats | None:
        values = [part.read(table, missing) for part in self.parts]
        if all(each is None for each in values):
            return None
        absent = np.full(len(table.frame), np.nan)
        return self.combine(*(absent if each is None else each for each in values))

    def at(self, column: str) -> Field:
        first = self.parts[0]
        return first.at(column) if self.combine is _first_known else Column(column)


def derived(combine: Callable[..., Floats], *parts: Field) -> Field:
    """A function of fields, such as `derived(np.subtract, trial_5, trial_1)`."""
    return Derived(combine, parts)


def first_of(*parts: Field) -> Field:
    """In each row, the first of these fields that has a value."""
    return Derived(_first_known, parts)


def total(*parts: Field) -> Field:
    """The sum of fields, missing where any of them is."""
    return Derived(lambda *values: np.sum(values, axis=0), parts)


def percent_of(whole: Field, part: Field) -> Field:
    """A volume as a percentage of another, such as the intracranial volume."""
    return Derived(lambda of, volume: 100 * volume / np.where(of > 0, of, np.nan), (whole, part))


def _first_known(*values: Floats) -> Floats:
    return reduce(lambda known, other: np.where(np.isnan(known), other, known), values)


@attrs.frozen
class Diagnosis:
    """Diagnoses: in each row, the first of some columns that has one.

    Attributes:
        codes: Each column, with what its own codes mean. Well-known spellings need no entry.
        missing: The codes that mean "no diagnosis was made".
    """

    codes: Mapping[str, Mapping[str, str]]
    missing: Codes = ()

    def read(self, table: Table, options: Reading) -> diagnoses.Labels | None:
        """The harmonised and the original labels, or None if the table has no such column."""
        columns = self.codes
        if own := options.columns.get("diagnosis"):
            columns = {table.require(own): columns.get(own, next(iter(columns.values())))}
        found = [
            diagnoses.harmonised(
                table,
                column,
                {**codes, **options.diagnoses},
                [*self.missing, *options.missing_in("diagnosis", column)],
            )
            for column, codes in columns.items()
            if table.find(column)
        ]
        return reduce(diagnoses.filled, found) if found else None
