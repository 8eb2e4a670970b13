"""A table's columns as labels, numbers and dates, with messages that name the cell."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NoReturn

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.cohort import cells
from cohortpath.cohort.audit import Audit
from cohortpath.cohort.cells import DateOrder, Decimal
from cohortpath.errors import DataError, listing, suggest

Codes = Sequence[str | float]


def column_key(name: object) -> str:
    """A header without its case, padding and choice of separator: `DX.bl` is `dx_bl`."""
    return re.sub(r"[ ._]+", "_", cells.plain(str(name)).strip("\ufeff\u200b"))


def label(value: Any) -> str:
    """A cell as text. The number 7.0 is `7`, as it was before a blank made its column floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


@attrs.define(slots=False, eq=False)
class Table:
    """Cells as they were found.

    Attributes:
        frame: The cells. Its index is what a message calls each row.
        name: What a message calls the table.
        decimal: The decimal mark, if the user gave it.
        date_order: The order of day and month, if the user gave it.
        header: Every column of the source, of which `frame` may hold only some.
        sha256: The digest of the file.
        audit: The cells blanked so far.
    """

    frame: pd.DataFrame
    name: str = "the table"
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    header: Sequence[str] = ()
    sha256: str = ""
    audit: Audit = attrs.field(factory=Audit)

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, in the table's own spelling."""
        for name in names:
            found = self._spellings.get(column_key(name), [])
            found = [each for each in found if each == name] or found
            if len(found) > 1:
                raise DataError(f"{self.name} has {len(found)} columns named {name!r}. Rename one.")
            if found:
                return found[0]
        return None

    def require(self, *names: str) -> str:
        """As `find`, but one of the columns must be there."""
        if (found := self.find(*names)) is None:
            choices = suggest(names[0], self.header or self.frame.columns)
            raise DataError(f"{self.name} has no column {names[0]!r}. {choices}")
        return found

    def without_repeated_header(self, subject: str) -> "Table":
        """The table with rows that repeat the header made empty, as joining files leaves them."""
        column = self.require(subject)
        rows = self.frame[self.frame[column].isin([column])]
        repeats = (
            rows.index[(rows.astype(str) == rows.columns).sum(axis=1) > 1] if len(rows) else []
        )
        if not len(repeats):
            return self
        return attrs.evolve(self, frame=self.frame.drop(repeats).reindex(self.frame.index))

    def identifiers(self, column: str) -> Array:
        """Text exactly as written but for padding, and "" where there is none."""
        index, texts = self._distinct(column)
        return np.array(texts, dtype=object)[index]

    def labels(self, column: str, missing: Codes = ()) -> pd.Categorical:
        """Text, with blanks and missing codes as NaN."""
        index, texts = self._distinct(column)
        kept = np.where(self._blank(column, index, texts, missing), None, np.array(texts, object))
        return pd.Categorical(kept).take(index)

    def sorted_levels(self, column: str, missing: Codes = ()) -> tuple[Floats, tuple[str, ...]]:
        """Codes for a column of text, with their labels. Letter case does not make a new level."""
        labels = self.labels(column, missing)
        keys = np.array([cells.plain(text) for text in labels.categories], dtype=object)
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
        return np.append(codes, np.nan)[labels.codes], tuple(labels.categories[first])

    def coded(
        self, column: str, codes: Mapping[str, float], missing: Codes = (), remedy: str = ""
    ) -> Floats:
        """The number that `codes` gives each label, in any letter case."""
        known = {cells.plain(text): value for text, value in codes.items()} | dict(codes)
        index, texts = self._distinct(column)
        blank = self._blank(column, index, texts, missing, keep=known)
        keys = [text if text in known else _code(text) for text in texts]
        unknown = np.array([key not in known for key in keys]) & ~blank
        remedy = remedy or "If it means that there is no value, list it in the option `missing`."
        self.refuse(column, unknown[index], f"is not one of {listing(codes)}. {remedy}")
        return np.where(blank, np.nan, [known.get(key, np.nan) for key in keys])[index]

    def numbers(self, column: str, missing: Codes = ()) -> Floats:
        """Finite numbers, with blanks and missing codes as NaN. `>1700` is 1700."""
        series = self.frame[self.require(column)]
        if pd.api.types.is_numeric_dtype(series):
            values = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
        else:
            index, texts = self._distinct(column)
            texts = np.where(self._blank(column, index, texts, missing), "", texts).tolist()
            distinct = self._read_numbers(column, index, texts)
            self.refuse(
                column,
                (np.isnan(distinct) & (np.array(texts) != ""))[index],
                "is not a number. Correct it, or list it in the option `missing` if it means "
                "that there is no value.",
            )
            values = distinct[index]
        if len(missing):
            coded = np.isin(values, [cells.number(str(code), ".") for code in missing])
            self._note_missing(column, int(coded.sum()))
            values[coded] = np.nan
        self.refuse(column, np.isinf(values), "is infinite. Correct it or leave the cell empty.")
        return values

    def censoring(self, column: str) -> Floats | None:
        """-1 or 1 for cells such as `<200` and `>1700`, else 0. None if the column has none."""
        if pd.api.types.is_numeric_dtype(self.frame[self.require(column)]):
            return None
        index, texts = self._distinct(column)
        sides = _each(cells.censoring, texts)
        return sides[index] if sides.any() else None

    def dates(self, column: str, missing: Codes = (), usual: DateOrder | None = None) -> Floats:
        """Dates as years since 1970. `usual` is the source's own order, where it has one."""
        index, texts = self._distinct(column)
        blank = self._blank(column, index, texts, missing)
        orders = [self.date_order] if self.date_order else ["month-first", "day-first"]
        readings = {order: _each(partial(cells.day, order=order), texts) for order in orders}  # type: ignore[arg-type]
        failed = {order: (np.isnan(days) & ~blank)[index] for order, days in readings.items()}
        best = min(orders, key=lambda order: (failed[order].sum(), order != usual))
        self.refuse(
            column,
            failed[best],
            f"is not a {best + ' ' if self.date_order or self._order_shown else ''}date. Write it "
            "as 2011-03-04, set the option `date_order`, or list it in the option `missing`.",
        )
        if len(orders) > 1 and not any(each.any() for each in failed.values()):
            differs = ((readings["day-first"] != readings["month-first"]) & ~blank)[index]
            if differs.any() and not (settled := self._order_shown or usual):
                self.refuse(
                    column,
                    differs,
                    'could be either way round. Set the option `date_order` to "day-first" or '
                    '"month-first".',
                )
            best = settled if differs.any() and settled else best
        return np.where(blank, np.nan, readings[best])[index] / cells.DAYS_A_YEAR

    def visit_months(self, column: str) -> Floats:
        """Nominal months from visit codes, and NaN for a code that names no time."""
        index, texts = self._distinct(column)
        return _each(cells.visit_months, texts)[index]

    def holds(self, column: str) -> str:
        """What most of a column is: "numbers", "dates", "visits", "text" or "nothing"."""
        series = self.frame[self.require(column)].dropna()
        spread = series.iloc[:: len(series) // 200 + 1]
        kinds = [
            _kind(text) for text in map(label, spread) if cells.plain(text) not in cells.BLANKS
        ]
        return max(sorted(set(kinds)), key=kinds.count, default="nothing")

    def refuse(self, column: str, wrong: Bools, complaint: str) -> None:
        """Raise for the first wrong cell, if there is one."""
        if wrong.any():
            self._raise(self.require(column), wrong, complaint)

    def _raise(self, column: str, wrong: Bools, complaint: str) -> NoReturn:
        row, more = int(wrong.argmax()), int(wrong.sum()) - 1
        others = f" (and {more:,} more)" if more else ""
        raise DataError(
            f"{self.name}, row {self.frame.index[row]}{others}, column {column!r}: "
            f"{label(self.frame[column].iloc[row])[:60]!r} {complaint}"
        )

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.frame.columns:
            spellings.setdefault(column_key(name), []).append(name)
        return spellings

    def _distinct(self, column: str) -> tuple[Ints, list[str]]:
        """Each row's place among the distinct cells, so that a spelling is parsed only once."""
        index, values = pd.factorize(self.frame[self.require(column)])
        return index, [*map(label, values.tolist()), ""]

    def _blank(
        self, column: str, index: Ints, texts: list[str], missing: Codes, keep: Iterable[str] = ()
    ) -> Bools:
        codes = {_code(label(code)) for code in missing}
        blanks = cells.BLANKS.difference(keep)
        keys = [_code(text) for text in texts]
        coded = np.array([key in codes and key not in blanks for key in keys])
        self._note_missing(column, int(coded[index].sum()))
        return coded | np.array([key in blanks for key in keys])

    def _note_missing(self, column: str, count: int) -> None:
        self.audit = self.audit.noting(f"a missing code in {column}", count, "cells", self.name)

    def _read_numbers(self, column: str, index: Ints, texts: list[str]) -> Floats:
        """The reading under the one decimal mark that fits the column, or else the table."""
        point = _each(partial(cells.number, decimal=self.decimal or "."), texts)
        if self.decimal or not re.search("[.,]", "".join(texts)):
            return point
        comma = _each(partial(cells.number, decimal=","), texts)
        unread = np.isnan(point)[index].sum(), np.isnan(comma)[index].sum()
        if unread[0] != unread[1]:
            return point if unread[0] < unread[1] else comma
        if len(self._marks_shown) != 1:
            self.refuse(
                column,
                ((point != comma) & ~np.isnan(point + comma))[index],
                'could hold a decimal or a thousands mark. Set the option `decimal` to "." or ",".',
            )
        return comma if self._marks_shown == {","} else point

    @cached_property
    def _sample(self) -> set[str]:
        rows = self.frame.iloc[:: len(self.frame) // 500 + 1]
        return set(map(label, rows.to_numpy(dtype=object).ravel()))

    @cached_property
    def _marks_shown(self) -> set[str]:
        return _only_readings(self._sample, cells.number, (".", ","))

    @cached_property
    def _order_shown(self) -> str | None:
        shown = _only_readings(self._sample, cells.day, ("day-first", "month-first"))
        return shown.pop() if len(shown) == 1 else None


def _each(parse: Callable[[str], float], texts: list[str]) -> Floats:
    return np.fromiter(map(parse, texts), float, len(texts))


def _code(text: str) -> str:
    """A label for comparison, in which `-4.0` and `-4,0` are `-4`."""
    text = cells.plain(text)
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text) if text.endswith("0") else text


def _only_readings(texts: set[str], parse: Callable[..., float], ways: Sequence[str]) -> set[str]:
    """The ways of reading that some cell shows to be in use, since no other way reads it."""
    fits = ([way for way in ways if not np.isnan(parse(text, way))] for text in texts)
    return {fit[0] for fit in fits if len(fit) == 1}


def _kind(text: str) -> str:
    if not np.isnan([cells.day(text, "day-first"), cells.day(text, "month-first")]).all() and (
        not text.isdigit() or (len(text) == 8 and text[:2] in ("19", "20"))
    ):
        return "dates"
    if not np.isnan([cells.number(text, "."), cells.number(text, ",")]).all():
        return "numbers"
    return "text" if np.isnan(cells.visit_months(text)) else "visits"
