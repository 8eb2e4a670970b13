"""The National Alzheimer's Coordinating Center's Uniform Data Set."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from cohortpath.cohort import times
from cohortpath.cohort.download import Download
from cohortpath.cohort.fields import (
    CARRIER_BY_COUNT,
    SEX_IS_FEMALE,
    Column,
    Diagnosis,
    Field,
    Times,
    derived,
)
from cohortpath.cohort.forms import Form, columns
from cohortpath.cohort.records import DEMENTED, ORIGINAL, SUBJECT, TIME, Records

# Codes go by variable: 88 and 95 to 98 are real times on the Trails.
_NOT_DONE = (-4, 95, 96, 97, 98)
BATTERY = {
    **columns((*_NOT_DONE, 88), mmse="NACCMMSE"),
    **columns((-4, 88, 99), moca=("NACCMOCA", "MOCATOTS"), gds="NACCGDS"),
    **columns(
        _NOT_DONE,
        logical_immediate="LOGIMEM",
        logical_delayed="MEMUNITS",
        craft_delayed="CRAFTDRE",
        animals="ANIMALS",
        vegetables="VEG",
        boston="BOSTON",
        mint="MINTTOTS",
        digit_symbol="WAIS",
    ),
    **columns((-4, 995, 996, 997, 998), trails_a="TRAILA", trails_b="TRAILB"),
}
_MONTHS = {str(month): month for month in range(1, 13)}
_DAYS = {str(day): day for day in range(1, 32)}


def _month_of(year: str, month: str) -> Field:
    parts = Column(year, (-4, 8888, 9999)), Column(month, (-4, 88, 99), _MONTHS)
    return derived(lambda year, month: times.from_calendar(year, month, np.nan), *parts)


_VISIT_DATE = derived(
    times.from_calendar,
    Column("VISITYR", (-4, 9999)),
    Column("VISITMO", (-4, 99), _MONTHS),
    Column("VISITDAY", (-4, 99), _DAYS),
)
_UDS = Form(
    subject=("NACCID",),
    time=_VISIT_DATE,
    # 2 is impaired but not MCI, and 8 is impaired in behaviour only: none of the three.
    diagnosis=Diagnosis(
        {"NACCUDSD": {"1": "CN", "2": "", "3": "MCI", "4": "Dementia", "8": ""}}, (-4,)
    ),
    fields={
        **BATTERY,
        **columns((-4, 99), cdrsb="CDRSUM", cdr_global="CDRGLOB", education="EDUC"),
        "age": Column("NACCAGE", (-4, 999)),
        "female": Column(("NACCSEX", "SEX"), (-4, 8, 9), SEX_IS_FEMALE),
        "apoe4": Column("NACCNE4S", (-4, 9), CARRIER_BY_COUNT),
        "site": Column("NACCADC"),
        "birth": _month_of("BIRTHYR", "BIRTHMO"),
        "died": Column("NACCDIED", (-4,), {"0": 0, "1": 1}),
        "death_date": _month_of("NACCYOD", "NACCMOD"),
    },
)


@attrs.frozen(kw_only=True)
class Nacc(Download):
    """NACC: the investigator file of the Uniform Data Set."""

    form: ClassVar[Form] = _UDS
    signature: ClassVar[Sequence[str]] = ("NACCID", "NACCUDSD")

    def from_file(self, path: Path, form: Form) -> Records:
        table = form.open(path, self, also=["NACCFDYS"])
        if table.find("NACCFDYS") and not table.find(
            "VISITYR", self.columns.get("time", "VISITYR")
        ):
            form = attrs.evolve(form, time=Times("NACCFDYS", unit="days"), dated=False)
        records = form.records(table, self)
        frame, new = records.frame, {}
        if ORIGINAL in frame:
            new[DEMENTED] = np.where(frame[ORIGINAL].isna(), np.nan, 0)
        if records.dated and "birth" in frame and "age" not in self.columns:
            new["age"] = (frame[TIME] - frame["birth"]).fillna(frame.get("age", np.nan))
            records.covariates["age"] = ()
        if records.dated and "died" in frame and "death_date" in frame:
            # Only the month of death is given, and its middle may come before the last visit.
            last = frame.groupby(SUBJECT)[TIME].transform("max")
            new |= {"@death": frame["died"], "@death_time": np.maximum(frame["death_date"], last)}
        records.frame = frame.assign(**new)
        return records
