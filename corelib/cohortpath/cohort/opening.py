"""Opens a file as a table: delimited text, Excel, Parquet, SPSS, SAS or Stata."""

import csv
import gzip
import hashlib
import io
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import attrs
import numpy as np
import pandas as pd

from cohortpath.cohort.cells import DateOrder, Decimal
from cohortpath.cohort.spelling import header_key, label
from cohortpath.cohort.table import Table
from cohortpath.errors import CohortpathError, DataError, suggest
from cohortpath_registry.options import structure

SYNTHETIC = "SYNTHETIC"
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
# pandas' own SAS readers take neither transport version 8 nor its dates.
_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    ".parquet": pd.read_parquet,
    ".sav": pd.read_spss,
    ".dta": pd.read_stata,
    ".sas7bdat": lambda path: import_module("pyreadstat").read_sas7bdat(path)[0],
    ".xpt": lambda path: import_module("pyreadstat").read_xport(path)[0],
}
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *EXCEL, *_READERS)
_LINES_SEARCHED = 60
_COMMA_NUMBER = re.compile(r",\d+ *$", re.MULTILINE)


@attrs.frozen(kw_only=True)
class FileOptions:
    """How a file is written, for the cases that its contents do not settle.

    Attributes:
        encoding: The text encoding, such as "cp1252" or "utf-16".
        decimal: The decimal mark. By default, whichever the numbers show.
        date_order: How to read 03/04/2011. By default, as the other dates show.
        sheet: The sheet of a workbook. By default, the first that has the subject column.
    """

    encoding: str = "utf-8-sig"
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None


def open_table(
    path: Path,
    options: FileOptions,
    subject: Sequence[str] = (),
    columns: Iterable[str] | None = None,
    n_rows: int | None = None,
) -> Table:
    """The table in a file, with rows numbered as a spreadsheet shows them.

    Args:
        path: The file.
        options: How it is written.
        subject: Names that the subject column may have. It marks the header and is kept as text.
        columns: The other columns that may be wanted; the rest need not be parsed. Default: all.
        n_rows: Enough rows for a glance, instead of all.
    """
    if not path.is_file():
        nearby = suggest(path.name, (each.name for each in path.parent.glob("*")))
        raise DataError(
            f"{path} is a folder, not a file."
            if path.is_dir()
            else f"There is no file {path}. {nearby}"
        )
    keys, suffix = {*map(header_key, subject)}, path.suffix.lower()
    try:
        if suffix in EXCEL:
            frame = _workbook(path, options.sheet, keys)
        elif suffix in _READERS:
            frame = _READERS[suffix](path)
            frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
            frame.index += 1
        else:
            wanted = None if columns is None else {*map(header_key, [*columns, SYNTHETIC])} | keys
            frame = _delimited(path, options.encoding, options.decimal, keys, wanted, n_rows)
        with path.open("rb") as file:
            digest = "" if n_rows else hashlib.file_digest(file, "sha256").hexdigest()
    except CohortpathError:
        raise
    except UnicodeError as error:
        raise _wrong_encoding(path, options.encoding) from error
    except ImportError as error:
        raise DataError(
            f"Reading {path.name} needs the extra cohortpath[formats]. {error}"
        ) from error
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise DataError(f"Cannot read {path.name}: {error}") from error
    header = frame.attrs.pop("header", list(frame.columns))
    return Table(frame, path.name, options.decimal, options.date_order, header, digest)


def glance(path: Path, given: Mapping[str, Any], subject: Sequence[str]) -> Table:
    """The first rows of a file, for recognising it. `given` may hold any adapter's options."""
    return open_table(path, file_options(given), subject, n_rows=5)


def file_options(given: Mapping[str, Any]) -> FileOptions:
    """Those of an adapter's options that say how its file is written."""
    known = {name: value for name, value in given.items() if name in attrs.fields_dict(FileOptions)}
    return structure(FileOptions, known, "options")


def _text(path: Path, encoding: str, errors: str = "strict") -> TextIO:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding, errors=errors)


def _wrong_encoding(path: Path, encoding: str) -> DataError:
    with _text(path, encoding, errors="replace") as file:
        wrong = (row for row, line in enumerate(file, 1) if "\ufffd" in line or "\0" in line)
        row = 1
        with suppress(UnicodeError):
            row = next(wrong, 1)
    return DataError(
        f"{path.name}, row {row}: this is not {encoding.removesuffix('-sig')} text. Save "
        'it as UTF-8, or set the option `encoding` to "cp1252" or "utf-16", say.'
    )


def _header_row(rows: Sequence[Sequence[str]], keys: set[str]) -> tuple[tuple[bool, int], int]:
    """How well the likeliest header fits, and its place: what is above it is a title."""
    filled = [len(row) - [*map(str.strip, row)].count("") for row in rows]
    for place, row in enumerate(rows):
        if filled[place] > max(1, max(filled) / 2) and not keys.isdisjoint(map(header_key, row)):
            return (True, filled[place]), place
    usual = int(np.median([count for count in filled if count] or [0]))
    return (False, usual), next((place for place, n in enumerate(filled) if n >= usual), 0)


def _workbook(path: Path, sheet: str | None, keys: set[str]) -> pd.DataFrame:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    if sheet is not None and sheet not in sheets:
        raise DataError(f"{path.name} has no sheet {sheet!r}. {suggest(sheet, sheets)}")
    found = [
        (*_header_row(grid.head(_LINES_SEARCHED).map(label).to_numpy().tolist(), keys), grid)
        for name, grid in sheets.items()
        if sheet in (None, name) and len(grid)
    ]
    if not found:
        raise DataError(f"{path.name} is empty.")
    _, place, grid = max(found, key=lambda each: (each[0][0], each[0][1] > 1))
    frame = grid.iloc[place + 1 :].set_axis(grid.iloc[place].map(label).tolist(), axis=1)
    frame.index += 1
    return frame.mask(frame == "").infer_objects()


def _delimited(
    path: Path,
    encoding: str,
    decimal: Decimal | None,
    keys: set[str],
    wanted: set[str] | None,
    n_rows: int | None,
) -> pd.DataFrame:
    with _text(path, encoding) as file:
        lines = list(islice(file, _LINES_SEARCHED))
        if "\0" in "".join(lines):
            raise _wrong_encoding(path, encoding)
        if not "".join(lines).strip():
            raise DataError(f"{path.name} is empty.")
        mark, place, rows = _dialect(lines, keys)
        header = [name.strip() for name in rows[place]]
        used = [n for n, name in enumerate(header) if wanted is None or header_key(name) in wanted]
        # With decimal commas about, 1.234 may be a thousand: leave every cell to `Table.numbers`.
        commas = decimal == "," or _COMMA_NUMBER.search("\n".join(map("\n".join, rows)))
        text = [n for n in used if commas or header_key(header[n]) in keys or n == 0]
        # One column more than the header catches the rows that have too many cells.
        spare = len(header)
        start = mark.join(map(str, range(spare + 1))) + "\n" + "".join(lines[place + 1 :])
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                _Resumed(start, file),
                sep=mark,
                usecols=[*used, spare],
                dtype=dict.fromkeys(map(str, text), object),
                keep_default_na=False,
                na_values={str(n): [""] if n in text else ["", "NA"] for n in [*used, spare]},
                skip_blank_lines=False,
                skipinitialspace=True,
                index_col=False,
                nrows=n_rows,
            )
    frame.index += place + 2
    if len(extra := frame.pop(str(spare)).dropna()):
        raise DataError(
            f"{path.name}, row {extra.index[0]}: there are more cells than the header's {spare}. "
            f"Put quotes round any cell that holds {mark!r}."
        )
    frame.columns = [header[n] for n in used]
    frame.attrs["header"] = header
    return frame


def _dialect(lines: list[str], keys: set[str]) -> tuple[str, int, list[list[str]]]:
    """The separator under which a header fits best, the header's place, and the lines' cells."""
    text = "".join(lines)
    found: list[tuple[tuple[bool, int], int, str, int, list[list[str]]]] = []
    for mark in ",;\t| ":
        # Spaces separate cells only where nothing else does.
        if mark == "," or (mark in text and (mark != " " or max(found)[0][1] < 2)):
            rows = [
                next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines
            ]
            fit, place = _header_row(rows, keys)
            found.append((fit, -len(found), mark, place, rows))
    return max(found)[2:]


class _Resumed(io.TextIOBase):
    """Some text, and then the rest of an open file."""

    def __init__(self, start: str, rest: TextIO) -> None:
        self._start, self._rest = start, rest

    def read(self, size: int | None = -1) -> str:
        start, self._start = self._start, ""
        return start or self._rest.read(size or -1)
