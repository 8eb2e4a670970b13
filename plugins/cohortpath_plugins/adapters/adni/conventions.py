"""What all of ADNI's tables have in common."""

import math
import re
from typing import Any

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort import cells
from cohortpath.cohort.fields import Column
from cohortpath.cohort.forms import Form
from cohortpath.cohort.spelling import numeric_identifier
from cohortpath.cohort.table import Codes, Table, each_of

# Not collected, and confirmed missing. Only a column that cannot be negative may use them.
MISSING = (-4, -1)
_SITE = re.compile(r"^(sub-)?(adni)?\d{3}_?s_?", re.IGNORECASE)


def roster_id(text: str) -> str:
    """The RID, which a PTID such as `123_S_0045` ends with."""
    return numeric_identifier(_SITE.sub("", text))


def months(code: str) -> float:
    """ADNI3's `y1` counts from the start of that phase, so it does not name a visit."""
    return math.nan if cells.plain(code).startswith("y") else cells.visit_months(code)


def form(**declared: Any) -> Form:
    usual: dict[str, Any] = {
        "subject": ("RID", "PTID"),
        "visit": ("VISCODE2", "VISCODE"),
        "reject": {},
    }
    made = Form(
        identifier=roster_id, months=months, screening=cells.SCREENING | {"m0"}, **usual | declared
    )
    return attrs.evolve(made, reject={"VISCODE": ("f",), "VISCODE2": ("f",), **made.reject})


@attrs.frozen
class Assay(Column):
    """An Elecsys CSF value, held at the assay's limits.

    Attributes:
        limits: The lowest and highest values that the assay measures.
        comment: The name by which the `COMMENT` column reports this value as censored.
    """

    limits: tuple[float, float] = (0, math.inf)
    comment: str = ""

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.names, "COMMENT")

    def parse(self, table: Table, column: str, missing: Codes) -> Floats:
        values, sides = table.numbers(column, missing), self._commented(table)
        return np.where(sides == 0, values, np.where(sides < 0, *self.limits))

    def censoring(self, table: Table) -> Floats | None:
        marked, sides = super().censoring(table), self._commented(table)
        return np.where(sides == 0, 0 if marked is None else marked, sides)

    def _commented(self, table: Table) -> Floats:
        if not table.find("COMMENT"):
            return np.zeros(len(table.frame))
        pattern = re.compile(rf"(?<![a-z-])(?:{self.comment}) ?([<>])", re.IGNORECASE)
        index, texts = table.distinct("COMMENT")
        return each_of(texts, lambda text: cells.SIDES.get("".join(pattern.findall(text))[:1], 0))[
            index
        ]


CSF = {
    "abeta": Assay(("ABETA42", "ABETA"), MISSING, limits=(200, 1700), comment="abeta(?:42)?"),
    "tau": Assay("TAU", MISSING, limits=(80, 1300), comment="(?:t-?)?tau"),
    "ptau": Assay("PTAU", MISSING, limits=(8, 120), comment="p-?tau"),
}
