"""The Australian Imaging, Biomarkers and Lifestyle study, as LONI distributes it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from cohortpath.cohort import times
from cohortpath.cohort.download import Download
from cohortpath.cohort.fields import SEX_IS_FEMALE, Column, Dates, Diagnosis, derived
from cohortpath.cohort.forms import Form, columns
from cohortpath.cohort.joins import Join
from cohortpath.cohort.records import Records
from cohortpath.cohort.spelling import numeric_identifier
from cohortpath_plugins.adapters.loni import BIRTH_YEAR, CARRIER_BY_ALLELES, with_age

_MISSING = (-4, -1)


def _table(name: str, **declared: Any) -> Form:
    return Form(
        file=f"aibl_{name}(_.*)?",
        subject=("RID",),
        identifier=lambda text: numeric_identifier(re.sub("(?i)^(sub-)?aibl_?", "", text)),
        visit=("VISCODE",),
        time=Dates("EXAMDATE", _MISSING, usual="month-first"),
        **declared,
    )


@attrs.frozen(kw_only=True)
class Aibl(Download):
    """AIBL: the folder from LONI, with your own imaging table.

    Attributes:
        imaging: Your table of amyloid and volumes, in the vocabulary's names and units. By
            default, `imaging.csv` in the folder if it is there.
    """

    forms: ClassVar[Sequence[Form]] = (
        _table(
            "neurobat",
            fields=columns(_MISSING, logical_immediate="LIMMTOTAL", logical_delayed="LDELTOTAL"),
        ),
        _table("mmse", fields=columns(_MISSING, mmse="MMSCORE")),
        _table("cdr", fields=columns(_MISSING, cdr_global="CDGLOBAL")),
        _table(
            "pdxconv",
            diagnosis=Diagnosis(
                {"DXCURREN": {"1": "CN", "2": "MCI", "3": "Dementia", "7": ""}}, _MISSING
            ),
        ),
        # The records of scans hold no measurement, but can date a visit.
        *map(_table, ("mri3meta", "mrimeta", "pibmeta")),
        _table(
            "ptdemog",
            role="subject",
            fields={
                "birth": derived(
                    lambda year: times.from_calendar(year, np.nan, np.nan), BIRTH_YEAR
                ),
                "female": Column("PTGENDER", _MISSING, SEX_IS_FEMALE),
                "site": Column("SITEID"),
            },
        ),
        _table("apoeres", role="subject", fields={"apoe4": CARRIER_BY_ALLELES}),
    )

    imaging: Path | None = None

    def from_folder(self, path: Path, forms: Sequence[Form]) -> Records:
        return with_age(super().from_folder(path, forms))

    def joins(self, path: Path) -> Sequence[Join]:
        imaging = self.imaging or attrs.evolve(self.forms[0], file="imaging").locate(path)
        if imaging is None or imaging.resolve() in [join.path.resolve() for join in self.join]:
            return self.join
        shared = ("encoding", "decimal", "date_order", "missing", "duplicates", "window")
        return Join(path=imaging, **{name: getattr(self, name) for name in shared}), *self.join

    def simulate(self, path: Path, n_subjects: int, seed: int) -> None:
        from cohortpath_plugins.adapters.simulation.aibl import write

        write(path, n_subjects, seed)
