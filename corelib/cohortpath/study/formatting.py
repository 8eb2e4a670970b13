"""Tables and numbers as a reader should see them. The CSV files keep every digit."""

import math
import re
from numbers import Real
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cohortpath.study.spreadsheet import headings

MISSING = "\N{EN DASH}"
_MOST_ROWS = 60
_MOST_COLUMNS = 30
_P_VALUE = re.compile(r"(?i)(?:^|[ _(])[pq](?:$|[ _),]|-value)(?!tau)")


@attrs.frozen
class Shown:
    """The start of a table as text, with which columns are numbers and the size of the whole."""

    headings: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    size: tuple[int, int]

    @property
    def cut(self) -> bool:
        return self.size != (len(self.rows), len(self.headings))


def show(frame: pd.DataFrame) -> Shown:
    start = frame.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    names, columns = headings(start), [column.tolist() for _, column in start.items()]
    texts = [_column(name, values) for name, values in zip(names, columns, strict=True)]
    return Shown(
        headings=[_heading(name) for name in names],
        numeric=[any(map(_is_number, values)) for values in columns],
        rows=list(zip(*texts, strict=True)) if texts else [()] * len(start),
        size=frame.shape,
    )


def number(value: float, decimals: int | None = None) -> str:
    """Three significant digits unless `decimals` is given, and never fewer than the whole part."""
    if math.isinf(value):
        text = "-\N{INFINITY}" if value < 0 else "\N{INFINITY}"
    elif abs(value) >= 1e12 or (decimals is None and 0 < abs(value) < 1e-4):
        text = f"{value:.2e}"
    else:
        own = 0 if value == round(value) else _decimals(abs(value))
        text = f"{value:z,.{own if decimals is None else decimals}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def _heading(name: str) -> str:
    """Names in snake case become words. Others may be the user's, and stay as they are."""
    return name.replace("_", " ") if re.fullmatch(r"[a-z]+(_[a-z0-9]+)+", name) else name


def _column(name: str, values: list[Any]) -> list[str]:
    numbers = [value for value in values if _is_number(value)]
    if _P_VALUE.search(name) and all(0 <= value <= 1 for value in numbers):
        return ["<0.001" if _is_number(v) and v < 0.001 else _cell(v, 3) for v in values]
    sizes = [abs(value) for value in numbers if value and math.isfinite(value)]
    # Numbers of one scale line up on one precision; a mixed column is rounded cell by cell.
    alike = (
        any(size != round(size) for size in sizes)
        and not any(isinstance(value, int) for value in numbers)
        and 1e-4 <= max(sizes) <= 30 * np.quantile(sizes, 0.25)
    )
    decimals = _decimals(float(np.median(sizes))) if alike else None
    return [_cell(value, decimals) for value in values]


def _cell(value: Any, decimals: int | None) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if _is_number(value):
        return number(value, decimals)
    return MISSING if pd.api.types.is_scalar(value) and pd.isna(value) else str(value)


def _decimals(size: float) -> int:
    return max(0, 2 - math.floor(math.log10(size)))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)
