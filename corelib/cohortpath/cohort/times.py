"""A column of dates, visit codes or numbers, in years."""

from contextlib import suppress
from functools import partial
from typing import Literal

import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort import cells
from cohortpath.cohort.cells import DAYS_A_YEAR, DateOrder
from cohortpath.cohort.table import Codes, Table, each_of

TimeUnit = Literal["years", "months", "weeks", "days"]

_PER_YEAR = {"years": 1, "months": 12, "weeks": DAYS_A_YEAR / 7, "days": DAYS_A_YEAR}
_ORDERS: tuple[DateOrder, ...] = ("month-first", "day-first")


def years(table: Table, column: str, missing: Codes, kind: str, unit: TimeUnit) -> Floats:
    """Times in years, from a column that `Table.holds` says is of this kind."""
    if kind == "dates":
        return dates(table, column, missing)
    if kind != "visits":
        return table.numbers(column, missing) / _PER_YEAR[unit]
    months = visit_months(table, column)
    table.refuse(
        column,
        np.isnan(months) & ~table.labels(column, missing).isna(),
        "is not a visit code such as bl, m06 or y2. To leave it out, list it in `missing`.",
    )
    return months / 12


def visit_months(table: Table, column: str) -> Floats:
    """Nominal months from visit codes, and NaN for a code that names no time."""
    index, texts = table.distinct(column)
    return each_of(texts, cells.visit_months)[index]


def dates(table: Table, column: str, missing: Codes = (), usual: DateOrder | None = None) -> Floats:
    """Dates as years since 1970. `usual` is the source's own order, where it has one."""
    index, texts = table.distinct(column, missing)
    with suppress(ValueError):
        # Most files write 2011-03-04 throughout, which numpy reads at once.
        if {*map(len, texts)} <= {0, 10} and all(text[4::3] in ("", "--") for text in texts):
            days = (
                np.array(texts, dtype="datetime64[D]") - np.datetime64(0, "D")
            ) / np.timedelta64(1, "D")
            return days[index] / DAYS_A_YEAR
    readings, failed = {}, {}
    for order in [table.date_order] if table.date_order else _ORDERS:
        readings[order] = each_of(texts, partial(cells.day, order=order))
        failed[order] = (np.isnan(readings[order]) & (np.array(texts) != ""))[index]
    best = min(readings, key=lambda order: (failed[order].sum(), order != usual))
    one_way = table.date_order or not np.array_equal(*failed.values())
    table.refuse(
        column,
        failed[best],
        f"is not a {f'{best} ' if one_way else ''}date. Write it as 2011-03-04, set the option "
        "`date_order`, or list it in the option `missing`.",
    )
    if not one_way and (differs := (abs(np.subtract(*readings.values())) > 0)[index]).any():
        shown = table.only_way(cells.day, _ORDERS) or usual
        table.refuse(
            column,
            differs & (shown is None),
            'could be either way round. Set the option `date_order` to "day-first" or '
            '"month-first".',
        )
        best = shown or best
    return readings[best][index] / DAYS_A_YEAR


def from_calendar(year: Floats, month: Floats | float, day: Floats | float) -> Floats:
    """Years since 1970, as `dates` gives them. An unknown month or day is taken at its middle."""
    year = np.where((year > 1800) & (year < 2200), year, np.nan)
    day = np.where(np.isnan(month), 1, np.nan_to_num(day, nan=15))
    months = (year - 1970) * 12 + np.nan_to_num(month, nan=7) - 1
    first = np.nan_to_num(months).astype(int).astype("datetime64[M]").astype("datetime64[D]")
    return np.where(np.isnan(year), np.nan, first.astype(int) + day - 1) / DAYS_A_YEAR
