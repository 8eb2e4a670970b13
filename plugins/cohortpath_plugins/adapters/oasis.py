"""The Open Access Series of Imaging Studies: OASIS-2's one file, or OASIS-3's folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from cohortpath.cohort.download import Download
from cohortpath.cohort.fields import (
    CARRIER_BY_GENOTYPE,
    SEX_IS_FEMALE,
    Column,
    Diagnosis,
    Times,
    derived,
)
from cohortpath.cohort.forms import Form, columns
from cohortpath.cohort.records import TIME, Records
from cohortpath_plugins.adapters.nacc import BATTERY

# OASIS-2's `Group` is the same at every visit and gives the outcome away, so the CDR decides.
_BY_CDR = {"0": "CN", "0.5": "MCI", "0,5": "MCI"} | dict.fromkeys("123", "Dementia")


def _table(name: str, **declared: Any) -> Form:
    time = Times("days_to_visit", unit="days")
    return Form(file=f"OASIS3_{name}", subject=("OASISID",), time=time, dated=False, **declared)


@attrs.frozen(kw_only=True)
class Oasis(Download):
    """OASIS: the longitudinal file of OASIS-2, or a folder of OASIS-3's tables."""

    form: ClassVar[Form] = Form(
        subject=("Subject ID",),
        time=Times("MR Delay", unit="days"),
        dated=False,
        diagnosis=Diagnosis({"CDR": _BY_CDR}),
        fields={
            **columns(mmse="MMSE", cdr_global="CDR", age="Age", education="EDUC"),
            "wholebrain": derived(lambda fraction: 100 * fraction, Column("nWBV")),
            "female": Column(("M/F", "Sex"), codes=SEX_IS_FEMALE),
        },
    )
    forms: ClassVar[Sequence[Form]] = (
        _table(
            "UDSb4_cdr",
            diagnosis=Diagnosis({"CDRTOT": _BY_CDR}),
            fields=columns(mmse="MMSE", cdrsb="CDRSUM", cdr_global="CDRTOT", age="age at visit"),
        ),
        _table("UDSc1_cognitive_assessments", fields={**BATTERY, "age": Column("age at visit")}),
        _table(
            "demographics",
            role="subject",
            fields={
                **columns(age_at_entry="AgeatEntry", education="EDUC"),
                "female": Column("GENDER", codes=SEX_IS_FEMALE),
                "apoe4": Column("APOE", codes=CARRIER_BY_GENOTYPE),
            },
        ),
    )
    signature: ClassVar[Sequence[str]] = ("Subject ID", "MR Delay")

    def from_folder(self, path: Path, forms: Sequence[Form]) -> Records:
        records = super().from_folder(path, forms)
        if "age_at_entry" in (frame := records.frame):
            from_entry = frame["age_at_entry"] + frame[TIME]
            records.frame = frame.assign(age=frame.get("age", from_entry).fillna(from_entry))
            records.covariates["age"] = ()
        return records
