"""The columns of ADNI's separate tables."""

import re
from typing import Any

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort import cells, freesurfer, times
from cohortpath.cohort.fields import (
    CARRIER_BY_GENOTYPE,
    SEX_IS_FEMALE,
    Column,
    Dates,
    Diagnosis,
    Field,
    derived,
    first_of,
    percent_of,
    total,
)
from cohortpath.cohort.forms import Form, columns
from cohortpath.cohort.table import Codes, Table
from cohortpath_plugins.adapters.adni.conventions import CSF, MISSING, form
from cohortpath_plugins.adapters.loni import BIRTH_YEAR, CARRIER_BY_ALLELES

_THREE = {"1": "CN", "2": "MCI", "3": "Dementia"}
_CHANGES = {
    code: name
    for name, codes in zip(_THREE.values(), ("179", "248", "356"), strict=True)
    for code in codes
}
_BOXES = ("CDMEMORY", "CDORIENT", "CDJUDGE", "CDCOMMUN", "CDHOME", "CDCARE")
# UCSF's numbers for the left hemisphere. The right is 59 more, but for the insula.
_DESIKAN = {
    13: "bankssts", 14: "caudalanteriorcingulate", 15: "caudalmiddlefrontal", 23: "cuneus",
    24: "entorhinal", 25: "frontalpole", 26: "fusiform", 31: "inferiorparietal",
    32: "inferiortemporal", 34: "isthmuscingulate", 35: "lateraloccipital",
    36: "lateralorbitofrontal", 38: "lingual", 39: "medialorbitofrontal", 40: "middletemporal",
    43: "paracentral", 44: "parahippocampal", 45: "parsopercularis", 46: "parsorbitalis",
    47: "parstriangularis", 48: "pericalcarine", 49: "postcentral", 50: "posteriorcingulate",
    51: "precentral", 52: "precuneus", 54: "rostralanteriorcingulate", 55: "rostralmiddlefrontal",
    56: "superiorfrontal", 57: "superiorparietal", 58: "superiortemporal", 59: "supramarginal",
    60: "temporalpole", 62: "transversetemporal", 129: "insula",
}  # fmt: skip


@attrs.frozen
class _BirthMonth(Column):
    """`MM/YYYY`, taken at the middle of the month."""

    def parse(self, table: Table, column: str, missing: Codes) -> Floats:
        index, texts = table.distinct(column, missing)
        # A spreadsheet may have rewritten it as a date; the year of birth then serves.
        found = [re.fullmatch(r"(0?[1-9]|1[0-2])[/.-](\d{4})", cells.plain(text)) for text in texts]
        month, year = np.array(
            [each.groups() if each else ("nan", "nan") for each in found], float
        ).T
        return times.from_calendar(year, month, np.nan)[index]


def _table(name: str, **declared: Any) -> Form:
    """A table whose file may carry a prefix, a version date and a download date."""
    file = rf"(All_Subjects_|ADNI_)?({name})(_\d\d_\d\d_\d\d)?(_\d\d?[a-z]{{3}}\d{{4}})?( \(\d+\))?"
    dates = ("SCANDATE", "EXAMDATE", "VISDATE")
    return form(file=file, time=first_of(*(Dates(each, MISSING) for each in dates)), **declared)


def _score(name: str) -> Field:
    return Column(name, MISSING)


def _both_sides(suffix: str, *left: int) -> Field:
    parts = [_score(f"ST{number + side}{suffix}") for number in left for side in (0, 59)]
    return percent_of(_score("ST10CV"), total(*parts))


def _freesurfer(name: str) -> Form:
    return _table(
        name,
        role="scan",
        reject={"OVERALLQC": ("Fail",)},
        fields={
            "hippocampus": _both_sides("SV", 29),
            "entorhinal": _both_sides("CV", 24),
            "fusiform": _both_sides("CV", 26),
            "midtemp": _both_sides("CV", 40),
            "ventricles": _both_sides("SV", 30, 37),
        },
    )


def with_regions(table: Form) -> Form:
    """A FreeSurfer table that also gives the thickness of each Desikan region."""
    if "hippocampus" not in table.fields:
        return table
    regions = {
        freesurfer.region(side, name, "thickness"): Column(f"ST{number + step}TA", (*MISSING, 0))
        for side in ("lh", "rh")
        for number, name in _DESIKAN.items()
        for step in [0 if side == "lh" else 1 if name == "insula" else 59]
    }
    fields = {**table.fields, **{feature.name: field for feature, field in regions.items()}}
    return attrs.evolve(table, fields=fields, features=(*table.features, *regions))


_ADAS = columns(MISSING, adas11=("TOTSCORE", "TOTAL11"), adas13=("TOTAL13", "TOTALMOD"))
_TRIALS = [_score(f"AVTOT{trial}") for trial in range(1, 6)]
_PET_FAILED = {"qc_flag": (0, -2)}

TABLES = (
    _table(
        "DXSUM(_PDXCONV(_ADNIALL)?)?",
        diagnosis=Diagnosis(
            {"DIAGNOSIS": _THREE | {"10": ""}, "DXCHANGE": _CHANGES, "DXCURREN": _THREE}, MISSING
        ),
    ),
    _table("MMSE", fields=columns(MISSING, mmse="MMSCORE")),
    _table("MOCA", fields=columns(MISSING, moca="MOCA")),
    _table("ADAS", fields=_ADAS),
    _table("ADAS_ADNIGO23?", fields=_ADAS),
    _table("ADASSCORES", fields=_ADAS),
    _table(
        "CDR",
        fields={
            "cdrsb": first_of(_score("CDRSB"), total(*map(_score, _BOXES))),
            "cdr_global": _score("CDGLOBAL"),
        },
    ),
    _table("FAQ", fields=columns(MISSING, faq="FAQTOTAL")),
    _table(
        "NEUROBAT",
        fields={
            "ravlt_immediate": total(*_TRIALS),
            "ravlt_learning": derived(np.subtract, _TRIALS[4], _TRIALS[0]),
            "ravlt_forgetting": derived(np.subtract, _TRIALS[4], _score("AVDEL30MIN")),
            **columns(
                MISSING,
                logical_immediate="LIMMTOTAL",
                logical_delayed="LDELTOTAL",
                digit_symbol="DIGITSCOR",
                trails_b="TRABSCOR",
            ),
        },
    ),
    _table("UWNPSYCHSUM", fields=columns(adni_mem="ADNI_MEM", adni_ef="ADNI_EF")),
    _freesurfer("UCSFFSX7"),
    _table(
        "UCBERKELEY_AMY_6MM", role="scan", reject=_PET_FAILED, fields=columns(amyloid="CENTILOIDS")
    ),
    _table(
        "UCBERKELEY_TAU_6MM",
        role="scan",
        reject=_PET_FAILED,
        fields=columns(MISSING, tau_pet="META_TEMPORAL_SUVR"),
    ),
    _table("UPENNBIOMK_ROCHE_ELECSYS", role="scan", fields=CSF),
    _table(
        "PTDEMOG",
        role="subject",
        fields={
            "birth": first_of(
                _BirthMonth("PTDOB", MISSING),
                derived(
                    lambda year, month: times.from_calendar(year, month, np.nan),
                    BIRTH_YEAR.at("PTDOBYY"),
                    _score("PTDOBMM"),
                ),
            ),
            "female": Column("PTGENDER", MISSING, SEX_IS_FEMALE),
            **columns(MISSING, education="PTEDUCAT", site="SITEID"),
        },
    ),
    _table(
        "APOERES",
        role="subject",
        fields={
            "apoe4": first_of(Column("GENOTYPE", MISSING, CARRIER_BY_GENOTYPE), CARRIER_BY_ALLELES)
        },
    ),
)
