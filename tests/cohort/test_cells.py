import math
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cohortpath.cohort import cells
from cohortpath.cohort.spelling import numeric_identifier

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
noise = st.text(max_size=20) | st.text("0123456789.,/-+: <>emyT\u0663\xb2", max_size=22)


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\xa0234,5", ",", 1234.5),
        ("\u22120.5", ".", -0.5),
        ("> 1700", ".", 1700),
        ("1.5E-2", ".", 0.015),
        (".5", ".", 0.5),
        ("12,5", ".", math.nan),
        ("0,125", ".", math.nan),
        ("1_000", ".", math.nan),
        ("28 or so", ".", math.nan),
    ],
)
def test_numbers(text, decimal, expected):
    assert cells.number(text, decimal) == pytest.approx(expected, nan_ok=True)


@quick
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_is_read_back_with_either_mark(value):
    assert cells.number(repr(value), ".") == value
    assert cells.number(repr(value).replace(".", ","), ",") == value


@quick
@given(st.dates(date(1940, 1, 1), date(2025, 12, 31)))
def test_any_date_is_read_back_in_each_spelling(day):
    expected = (day - date(1970, 1, 1)).days
    settled = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d-%b-%Y", "%d%b%Y", "%B %d, %Y", "%d %b %y"]
    settled += ["%Y-%m-%dT23:30:00+08:00", "%A, %d %B %Y", "%d%b%Y:00:00:00"]
    for spelling in settled:
        for order in ("day-first", "month-first"):
            assert cells.day(day.strftime(spelling), order) == expected, spelling
    assert cells.day(day.strftime("%d.%m.%Y"), "day-first") == expected
    assert cells.day(day.strftime("%m/%d/%y 1:05 PM"), "month-first") == expected
    assert cells.day(day.strftime("%y-%m-%d"), "year-first") == expected


def test_a_spreadsheet_serial_is_a_date():
    assert cells.day("40606", "day-first") == cells.day("2011-03-04", "day-first")


@pytest.mark.parametrize("text", ["2011-02-30", "2011", "03/2011", "3/4/201", "-4", "1 2 3 4"])
def test_what_is_no_date(text):
    assert math.isnan(cells.day(text, "day-first"))


def test_visit_codes():
    codes = ["bl", "SC", "4_bl", "m0", "m06", "M108", "y2", "ses-M018"]
    assert list(map(cells.visit_months, codes)) == [0, 0, 0, 0, 6, 108, 24, 18]
    for code in ("uns1", "nv", "init", "4_init", "v06", "f", "m", "4_m12"):
        assert math.isnan(cells.visit_months(code))


def test_numeric_identifiers():
    assert {*map(numeric_identifier, ["4000", "04000", "4000.0", "4,000", "4.000", "4E3"])} == {
        "4000"
    }


@quick
@given(noise)
def test_any_text_gives_a_number_or_nan(text):
    found = [cells.number(text, mark) for mark in ".,"] + [cells.visit_months(text)]
    found += [cells.day(text, order) for order in ("day-first", "month-first", "year-first")]
    assert all(isinstance(value, int | float) for value in found)
