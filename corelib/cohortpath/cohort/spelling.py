"""When two headers, labels or identifiers are the same one, however they were typed."""

import re
from typing import Any

import numpy as np

from cohortpath.cohort import cells

_WHOLE_NUMBER = re.compile(r"(-?)0*(\d+)(?:[.,]0{1,2})?", re.ASCII)


def column_key(name: object) -> str:
    """A header without its case, padding and choice of separator: `DX.bl` is `dx_bl`."""
    return re.sub(r"[ ._]+", "_", cells.plain(str(name)))


def header_key(name: object) -> str:
    """A header with no separators either: `ADAS-13`, `Adas 13` and `adas13` are one."""
    return re.sub("[_-]", "", column_key(name))


def label(value: Any) -> str:
    """A cell as text. The number 7.0 is `7`, as it was before a blank made its column floats."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def code_key(text: str) -> str:
    """A label for comparison, without case, and in which `-4.0` is `-4` and `011` is `11`."""
    if text.isdigit() and text.isascii():
        return text.lstrip("0") or "0"
    text = cells.plain(text)
    return whole[1] + whole[2] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def numeric_identifier(text: str) -> str:
    """An identifier that is a whole number, however a spreadsheet wrote it: `0045`, `4,000`."""
    if text.isdigit() and text.isascii():
        return code_key(text)
    if re.fullmatch(r"[1-9]\d{0,2}([,. ']\d{3})+", cells.plain(text), re.ASCII):
        return re.sub(r"\D", "", cells.plain(text))
    return code_key(text) if np.isnan(value := cells.number(text, ".")) else label(value)
