"""Writes tables that are marked as synthetic, and never over real data."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from cohortpath.cohort.opening import SYNTHETIC
from cohortpath.errors import StorageError
from cohortpath.files import replacing

MARK = SYNTHETIC


def write_tables(tables: Mapping[Path, pd.DataFrame], beside: Iterable[Path] = ()) -> None:
    """Write nothing unless all that is at these paths, and at those `beside`, is synthetic."""
    for path in (*tables, *beside):
        if path.exists() and not _is_synthetic(path):
            raise StorageError(
                f"{path} exists and is not a synthetic table. Choose another place to write to."
            )
    for path, table in tables.items():
        with replacing(path) as scratch:
            marked = pd.concat([table, pd.Series(1, index=table.index, name=MARK)], axis=1)
            marked.to_csv(scratch, index=False, lineterminator="\n")


def whole(values: pd.Series) -> pd.Series:
    """Whole numbers that are written with no decimal point, even if some are missing."""
    return values.round().astype("Int64")


def visit_codes(months: pd.Series) -> pd.Series:
    return months.map({month: f"m{month:02}" if month else "bl" for month in months.unique()})


def _is_synthetic(path: Path) -> bool:
    try:
        return path.is_file() and bool(pd.read_csv(path, usecols=[MARK])[MARK].eq(1).all())
    except (OSError, ValueError):
        return False
