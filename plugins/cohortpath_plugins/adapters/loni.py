"""What ADNI's and AIBL's tables share, as both come from LONI."""

import re

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort.fields import Column, derived
from cohortpath.cohort.records import TIME, Records
from cohortpath.cohort.table import Codes, Table, each_of


@attrs.frozen
class _Year(Column):
    """The year in `1935`, `/1935` or `1935-01-01`."""

    def parse(self, table: Table, column: str, missing: Codes) -> Floats:
        index, texts = table.distinct(column, missing)
        years = each_of(
            texts, lambda text: float([*re.findall(r"\b(?:18|19|20)\d\d\b", text), "nan"][0])
        )
        unread = np.isnan(years) & (np.array(texts) != "")
        table.refuse(
            column,
            unread[index],
            "has no four-digit year. Correct it, or list it in the option `missing`.",
        )
        return years[index]


def _carries_e4(first: Floats, second: Floats) -> Floats:
    return np.where((first == 4) | (second == 4), 1, 0 * (first + second))


BIRTH_YEAR = _Year("PTDOB", (-4, -1))
CARRIER_BY_ALLELES = derived(_carries_e4, Column("APGEN1", (-4, -1)), Column("APGEN2", (-4, -1)))


def with_age(records: Records) -> Records:
    """Records with the age at each visit, if they have the working column `birth`."""
    if "birth" in records.frame:
        records.frame = records.frame.assign(age=records.frame[TIME] - records.frame["birth"])
        records.covariates["age"] = ()
    return records
