"""One cell's text as a number, a date or a visit. What cannot be read is NaN."""

import math
import re
import unicodedata
from contextlib import suppress
from datetime import date
from typing import Literal

DateOrder = Literal["day-first", "month-first", "year-first"]
Decimal = Literal[".", ","]

DAYS_A_YEAR = 365.25
BLANKS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "nat", "null", ".", "-", "--", "?"}
)
SCREENING = frozenset({"sc", "scmri", "4_sc", "v01", "v02", "screening"})

# The sign before a censored value, with the side on which the truth lies.
SIDES = {"<": -1, "\u2264": -1, ">": 1, "\u2265": 1}

# A spreadsheet's count of days, from 1982 to 2064. SAS and Stata counts are far lower.
SERIAL = re.compile(r"([345][0-9]{4})([.,][0-9]+)?")

_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_DASHES = str.maketrans("\u2212\u2010\u2013\u2014\u2019", "----'")
_SIMPLE = {mark: re.compile(rf"-?[0-9]+([{mark}][0-9]+)?") for mark in ".,"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([ '{group}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august")
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate((*_MONTHS, "september", "october", "november", "december"), 1)
    for length in (3, 4, 9)
}
_CLOCK = re.compile(
    r"(,? |t|(?<=\d{4}):)\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)? ?(z|utc|[+-][\d:]+)?$"
)
_ORNAMENTS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")
_VISIT = re.compile(r"(?:ses-)?(m|month|y|year) ?(\d{1,4})", re.ASCII)
_BASELINE = SCREENING | {"bl", "4_bl", "v03", "baseline"}
_EPOCH = date(1970, 1, 1).toordinal()


def plain(text: str) -> str:
    """Text without what a typist varies: case, padding, special spaces and dashes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    return " ".join(text.casefold().split())


def number(text: str, decimal: Decimal) -> float:
    """A number with this decimal mark, whose digits may be grouped in threes."""
    if _SIMPLE[decimal].fullmatch(text):
        return float(text.replace(",", "."))
    text = plain(text).lstrip("<>=\u2264\u2265 ")
    if _NUMBER[decimal].fullmatch(text):
        return float(re.sub(rf"[^\de+\-{decimal}]", "", text).replace(",", "."))
    return math.inf if text.lstrip("+-") in ("inf", "infinity") else _TRUTHS.get(text, math.nan)


def day(text: str, order: DateOrder) -> float:
    """Days since 1970. `order` is consulted only where the spelling does not settle it."""
    with suppress(ValueError):
        return date.fromisoformat(text).toordinal() - _EPOCH
    if serial := SERIAL.fullmatch(text):
        return date(1899, 12, 30).toordinal() + int(serial[1]) - _EPOCH
    text = _ORNAMENTS.sub("", _CLOCK.sub("", plain(text)))
    parts = re.findall(r"[0-9]+|[^0-9 ,./-]+", text)
    if len(parts) != 3:
        with suppress(ValueError):
            return date.fromisoformat(text).toordinal() - _EPOCH
        return math.nan
    if parts[0] in _MONTH_NUMBERS:
        month, of_month, year = parts
    elif len(parts[0]) == 4 or order == "year-first":
        year, month, of_month = parts
    elif parts[1] in _MONTH_NUMBERS or order == "day-first":
        of_month, month, year = parts
    else:
        month, of_month, year = parts
    with suppress(ValueError, OverflowError):
        full = int(year)
        if len(year) == 2:
            full += 2000 if 2000 + full <= date.today().year else 1900
        if len(year) in (2, 4):
            found = date(full, _MONTH_NUMBERS.get(month) or int(month), int(of_month))
            return found.toordinal() - _EPOCH
    return math.nan


def visit_months(text: str) -> float:
    """Nominal months since baseline, from a code such as `bl`, `m06` or `y2`. Screening is 0."""
    text = plain(text)
    if code := _VISIT.fullmatch(text):
        return float(code[2]) * (12 if code[1].startswith("y") else 1)
    return 0.0 if text in _BASELINE else math.nan
