"""Unfolds a table with one row a subject into one with a row a visit."""

import re
from collections.abc import Sequence

import attrs
import pandas as pd

from cohortpath.cohort.opening import SYNTHETIC
from cohortpath.cohort.spelling import column_key
from cohortpath.cohort.table import Table
from cohortpath.errors import ConfigError, DataError, suggest

VISIT_COLUMN = "visit"


def unfolded(table: Table, pattern: str, wanted: Sequence[str]) -> Table:
    """The wanted columns by visit, with each visit's label in the column `visit`.

    A column with no label applies to every visit. A visit with no value did not take place.
    """
    if pattern.count("{column}") != 1 or pattern.count("{visit}") != 1:
        raise ConfigError(
            f'`wide` must be a pattern such as "{{column}}_{{visit}}", not {pattern!r}.'
        )
    # Longest first, so that `age_onset_1` belongs to `age_onset` and not to `age`.
    stems = {column_key(name): name for name in sorted(wanted, key=len, reverse=True)}
    shape = re.escape(column_key(pattern)).replace(
        r"\{visit\}", r"(?P<visit>[a-z]*\d+(?:_\d+)?|bl|sc|baseline)"
    )
    shape = shape.replace(r"\{column\}", f"(?P<column>{'|'.join(map(re.escape, stems))})")
    visits: dict[str, dict[str, pd.Series]] = {}
    for header in table.frame.columns:
        if column_key(header) not in stems and (found := re.fullmatch(shape, column_key(header))):
            visit = visits.setdefault(found["visit"].replace("_", "."), {})
            visit[stems[found["column"]]] = table.frame[table.require(header)]
    if not visits:
        example = pattern.replace("{column}", wanted[-1]).replace("{visit}", "1")
        raise DataError(
            f"{table.name} has no header of the form {pattern!r}, such as {example!r}. "
            f"{suggest(example, table.frame.columns)}"
        )
    varying = {name for columns in visits.values() for name in columns}
    fixed = {name: table.frame[own] for name in [*wanted, SYNTHETIC] if (own := table.find(name))}
    if both := varying & set(fixed):
        raise DataError(
            f"{table.name} has {min(both)!r} both with and without a visit. Rename one."
        )
    parts = [
        pd.DataFrame(columns).dropna(how="all").assign(**{VISIT_COLUMN: visit})
        for visit, columns in visits.items()
    ]
    frame = pd.concat(parts).sort_index(kind="stable").join(pd.DataFrame(fixed))
    unseen = len(table.frame) - frame.index.nunique()
    audit = table.audit.noting("no value at any visit", unseen, "subjects", table.name)
    return attrs.evolve(table, frame=frame, header=[*frame.columns, *table.header], audit=audit)
