"""A table's columns as labels and numbers, with messages that name the cell."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Literal, TypeVar
from unicodedata import normalize

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.cohort import cells
from cohortpath.cohort.audit import Audit
from cohortpath.cohort.cells import DateOrder, Decimal
from cohortpath.cohort.spelling import code_key, header_key, label
from cohortpath.errors import DataError, listing, suggest

Codes = Sequence[str | float]
Kind = Literal["numbers", "dates", "visits", "text", "nothing"]
Way = TypeVar("Way")

_MARKS: tuple[Decimal, ...] = (".", ",")
_TOTALS = ("total", "totals", "total:", "grand total", "sum", "mean", "average")
_DIGITS = frozenset("123456789")


def each_of(texts: list[str], parse: Callable[[str], float]) -> Floats:
    return np.fromiter(map(parse, texts), float, len(texts))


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
    _parsed: dict[str, tuple[Ints, list[str]]] = attrs.field(factory=dict, init=False)

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, in the table's own spelling."""
        for name in names:
            found = self._spellings.get(header_key(name), [])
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

    def without_stray_rows(self, subject: str) -> "Table":
        """The table with repeats of its header, and a last row of totals, made empty."""
        column = self.require(subject)
        index, texts = self._factorized(column)
        stray = np.zeros(len(index), dtype=bool)
        if column in texts:
            named = index == texts.index(column)
            stray[named] = (self.frame[named].astype(str) == self.frame.columns).sum(axis=1) > 1
        # Cells are numbered as they first appear, so this is the last new identifier.
        if (
            len(texts) > 2
            and cells.plain(texts[-2]) in _TOTALS
            and (index == len(texts) - 2).sum() == 1
        ):
            stray |= index == len(texts) - 2
        if not stray.any():
            return self
        return attrs.evolve(self, frame=self.frame[~stray].reindex(self.frame.index))

    def distinct(
        self, column: str, missing: Codes = (), keep: Iterable[str] = ()
    ) -> tuple[Ints, list[str]]:
        """Each row's place among the distinct cells, so that each spelling is parsed only once.

        Missing codes become "", and so do the usual spellings of a blank, except those in `keep`.
        """
        index, texts = self._factorized(column)
        blanks = cells.BLANKS.difference(keep)
        codes = {code_key(label(code)) for code in missing} - blanks
        # Most cells start with a digit, and so cannot be a blank or a code such as -4.
        starts = _DIGITS.difference(code[:1] for code in codes)
        keys = [None if text[:1] in starts else code_key(text) for text in texts]
        if not codes.isdisjoint(keys):
            self._note_missing(column, np.array([key in codes for key in keys])[index])
        gone = blanks | codes
        return index, ["" if key in gone else text for key, text in zip(keys, texts, strict=True)]

    def identifiers(self, column: str, spell: Callable[[str], str] = str) -> Array:
        """Text exactly as written but for padding, and "" where there is none."""
        index, texts = self._factorized(column)
        return np.array([spell(normalize("NFC", text)) for text in texts], dtype=object)[index]

    def labels(self, column: str, missing: Codes = ()) -> pd.Categorical:
        """Text, with blanks and missing codes as NaN."""
        index, texts = self.distinct(column, missing)
        known = pd.Index(sorted(set(texts) - {""}), dtype=object)
        return pd.Categorical.from_codes(known.get_indexer(texts)[index], known)

    def matches(self, column: str, codes: Codes) -> Bools:
        """Whether each cell is one of these labels, in any letter case."""
        index, texts = self._factorized(column)
        keys = {code_key(label(code)) for code in codes}
        return np.array([code_key(text) in keys for text in texts])[index]

    def sorted_levels(self, column: str, missing: Codes = ()) -> tuple[Floats, tuple[str, ...]]:
        """Codes for a categorical column, with their labels. Letter case makes no new level."""
        labels = self.labels(column, missing)
        spellings = {code_key(text): text for text in labels.categories[::-1]}
        keys = pd.Index(sorted(spellings, key=lambda key: key.zfill(20) if key.isdigit() else key))
        codes = keys.get_indexer([code_key(text) for text in labels.categories])
        levels = tuple(key if key.isdigit() else spellings[key] for key in keys)
        return np.append(codes, np.nan)[labels.codes], levels

    def coded(
        self, column: str, codes: Mapping[str, float], missing: Codes = (), remedy: str = ""
    ) -> Floats:
        """The number that `codes` gives each label, in any letter case."""
        known = {code_key(text): value for text, value in codes.items()} | dict(codes)
        index, texts = self.distinct(column, missing, keep=known)
        keys = [text if text in known else code_key(text) for text in texts]
        unknown = np.array([key != "" and key not in known for key in keys])
        remedy = remedy or "If it means that there is no value, list it in the option `missing`."
        self.refuse(column, unknown[index], f"is not one of {listing(codes)}. {remedy}")
        return np.array([known.get(key, np.nan) for key in keys], dtype=float)[index]

    def numbers(self, column: str, missing: Codes = ()) -> Floats:
        """Finite numbers, with blanks and missing codes as NaN. `>1700` is 1700."""
        series = self.frame[self.require(column)]
        if pd.api.types.is_numeric_dtype(series):
            values = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
        else:
            values = self._numbers_in_text(column, missing)
        if len(missing):
            coded = np.isin(values, [cells.number(str(code), ".") for code in missing])
            self._note_missing(column, coded)
            values[coded] = np.nan
        self.refuse(column, np.isinf(values), "is infinite. Correct it or leave the cell empty.")
        return values

    def censoring(self, column: str) -> Floats | None:
        """-1 or 1 for cells such as `<200` and `>1700`, else 0. None if the column has none."""
        if pd.api.types.is_numeric_dtype(self.frame[self.require(column)]):
            return None
        index, texts = self._factorized(column)
        sides = np.array([cells.SIDES.get(text[:1], 0) for text in texts], dtype=float)
        return sides[index] if sides.any() else None

    def holds(self, column: str, missing: Codes = ()) -> Kind:
        """What most of a column's cells are."""
        series = self.frame[self.require(column)].dropna()
        gone = cells.BLANKS | {code_key(label(code)) for code in missing}
        texts = map(label, series.iloc[:: len(series) // 100 + 1])
        kinds = [
            _kind(text, "date" in header_key(column))
            for text in texts
            if code_key(text) not in gone
        ]
        return max(sorted(set(kinds)), key=kinds.count) if kinds else "nothing"

    def only_way(self, parse: Callable[[str, Way], float], ways: Sequence[Way]) -> Way | None:
        """The way of reading that the table shows to be in use, by cells that no other reads."""
        fits = ([way for way in ways if not np.isnan(parse(text, way))] for text in self._sample)
        shown = {fit[0] for fit in fits if len(fit) == 1}
        return shown.pop() if len(shown) == 1 else None

    def note(self, reason: str, count: int) -> None:
        """Count cells that were blanked or changed."""
        self.audit = self.audit.noting(reason, count, "cells", self.name)

    def refuse(self, column: str, wrong: Bools, complaint: str) -> None:
        """Raise for the first wrong cell, if there is one."""
        if wrong.any():
            column, row, more = self.require(column), int(wrong.argmax()), int(wrong.sum()) - 1
            others = f" (and {more:,} more)" if more else ""
            raise DataError(
                f"{self.name}, row {self.frame.index[row]}{others}, column {column!r}: "
                f"{label(self.frame[column].iloc[row])[:60]!r} {complaint}"
            )

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.frame.columns:
            spellings.setdefault(header_key(name), []).append(name)
        return spellings

    @cached_property
    def _sample(self) -> set[str]:
        rows = self.frame.select_dtypes(exclude="number").iloc[:: len(self.frame) // 500 + 1]
        return set(map(label, rows.to_numpy(dtype=object).ravel()))

    def _factorized(self, column: str) -> tuple[Ints, list[str]]:
        if (column := self.require(column)) not in self._parsed:
            index, values = pd.factorize(self.frame[column])
            self._parsed[column] = index, [*map(label, values.tolist()), ""]
        return self._parsed[column]

    def _note_missing(self, column: str, coded: Bools) -> None:
        self.note(f"a missing code in {self.require(column)}", int(coded.sum()))

    def _numbers_in_text(self, column: str, missing: Codes) -> Floats:
        """The reading under the one decimal mark that fits the column, or else the table."""
        index, texts = self.distinct(column, missing)
        values = each_of(texts, partial(cells.number, decimal=self.decimal or "."))
        if not self.decimal and re.search(r",|\.\d{3}\b", " ".join(texts)):
            comma = each_of(texts, partial(cells.number, decimal=","))
            gain = np.isnan(values)[index].sum() - np.isnan(comma)[index].sum()
            differs = ((values != comma) & ~np.isnan(values) & ~np.isnan(comma))[index]
            if gain == 0 and differs.any():
                shown = self.only_way(cells.number, _MARKS)
                self.refuse(
                    column,
                    differs
                    & (shown is None and any("," in text for text in {*self._sample, *texts})),
                    "could hold a decimal or a thousands mark. Set the option `decimal` to "
                    '"." or ",".',
                )
                gain = shown == ","
            values = comma if gain > 0 else values
        self.refuse(
            column,
            (np.isnan(values) & (np.array(texts, dtype=object) != ""))[index],
            "is not a number. Correct it, or list it in the option `missing` if it means that "
            "there is no value.",
        )
        return values[index]


def _kind(text: str, called_date: bool) -> Kind:
    if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", text) or (
        called_date and cells.SERIAL.fullmatch(text)
    ):
        return "dates"
    if any(not np.isnan(cells.number(text, mark)) for mark in _MARKS):
        return "numbers"
    if not (np.isnan(cells.day(text, "day-first")) and np.isnan(cells.day(text, "month-first"))):
        return "dates"
    return "text" if np.isnan(cells.visit_months(text)) else "visits"
