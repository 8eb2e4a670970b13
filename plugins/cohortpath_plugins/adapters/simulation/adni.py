"""A synthetic ADNIMERGE.csv."""

from pathlib import Path

import numpy as np
import pandas as pd

from cohortpath_plugins.adapters.simulation.measures import VOLUMES
from cohortpath_plugins.adapters.simulation.output import visit_codes, whole, write_tables
from cohortpath_plugins.adapters.simulation.people import Design, blank, simulate_visits

DESIGN = Design(
    name="adni",
    attendance={0: 1, 3: 0.3, 6: 0.85, 12: 0.95, 18: 0.3} | dict.fromkeys(range(24, 121, 12), 0.9),
    enrolment=("2008-01-01", "2019-12-31"),
    closing="2023-06-30",
    stable=0.38,
    impaired=0.35,
    clock=0.5,
    education=16,
    dropout=0.06,
)
PHASES = pd.DataFrame(
    {
        "name": ["ADNI1", "ADNIGO", "ADNI2", "ADNI3"],
        "start": pd.to_datetime(["2005-01-01", "2010-03-01", "2011-03-01", "2016-10-01"]),
        "first_rid": [2, 2000, 4000, 6000],
        "field": ["1.5 Tesla MRI", "3 Tesla MRI", "3 Tesla MRI", "3 Tesla MRI"],
        "freesurfer": [f"Cross-Sectional FreeSurfer ({each})" for each in (4.3, 5.1, 5.1, 6.0)],
    }
)
CSF_LIMITS = {"abeta": (200, 1700), "tau": (80, 1300), "ptau": (8, 120)}
# Centiloids are slope * SUVR - offset.
TRACERS = {"AV45": (188.22, 189.16), "FBB": (157.15, 151.87)}
TESTS = {
    "CDRSB": "cdrsb",
    "ADAS11": "adas11",
    "ADAS13": "adas13",
    "ADASQ4": "adasq4",
    "MMSE": "mmse",
    "RAVLT_immediate": "ravlt_immediate",
    "RAVLT_learning": "ravlt_learning",
    "RAVLT_forgetting": "ravlt_forgetting",
    "RAVLT_perc_forgetting": "ravlt_perc_forgetting",
    "LDELTOTAL": "logical_delayed",
    "DIGITSCOR": "digit_symbol",
    "TRABSCOR": "trails_b",
    "FAQ": "faq",
}
COMPOSITES = {"mPACCdigit": "mpacc_digit", "mPACCtrailsB": "mpacc"}
ECOG_DOMAINS = ("Mem", "Lang", "Visspat", "Plan", "Organ", "Divatt")
VOLUME_COLUMNS = ["Ventricles", "Hippocampus", "WholeBrain", "Entorhinal", "Fusiform", "MidTemp"]


def write(path: Path, n_subjects: int, seed: int) -> None:
    """Write one CSV with ADNIMERGE's 116 columns, and SYNTHETIC after them."""
    rng = DESIGN.generator(seed)
    table = _merged(observe(n_subjects, rng), rng)
    write_tables({path: table.iloc[rng.permutation(len(table))]})


def observe(n_subjects: int, rng: np.random.Generator) -> pd.DataFrame:
    """The visits as the study recorded them: the truth that the file should read back to."""
    visits = simulate_visits(DESIGN, n_subjects, rng)
    person, month = visits["person"], visits["month"]
    visits["cohort"] = PHASES["start"].searchsorted(visits["enrolled"], side="right") - 1
    visits["phase"] = PHASES["start"].searchsorted(visits["date"], side="right") - 1
    # RIDs rise with enrolment, and jump at the start of each phase.
    visits["rid"] = (PHASES["first_rid"].to_numpy()[visits["cohort"]] - person).cummax() + person
    # Nobody forgets more words than they had learned.
    last_trial = (visits["ravlt_immediate"] / 5 + visits["ravlt_learning"] / 2).round().clip(1, 15)
    visits["ravlt_forgetting"] = visits["ravlt_forgetting"].clip(last_trial - 15, last_trial)
    visits["ravlt_perc_forgetting"] = (100 * visits["ravlt_forgetting"] / last_trial).round(4)

    def chance(share: float, at_baseline: float) -> pd.Series:
        return pd.Series(rng.random(len(visits)) < np.where(month == 0, at_baseline, share))

    clinic, biennial, modern = month != 3, month % 24 == 0, visits["phase"] > 0
    for name in [*TESTS.values(), *COMPOSITES.values(), "moca", "ecog_self", "ecog_partner"]:
        blank(visits, [name], clinic & chance(0.97, 0.995))
    blank(visits, ["diagnosis"], clinic & chance(0.95, 1))
    blank(visits, ["moca", "ecog_self", "ecog_partner"], modern)
    blank(visits, ["digit_symbol"], ~modern)
    blank(visits, ["logical_delayed"], month % 12 == 0)
    blank(visits, ["amyloid"], modern & biennial & chance(0.8, 0.95))
    blank(visits, ["fdg"], biennial & chance(0.3, 0.7))
    consents = (rng.random(n_subjects) < 0.7)[person]
    blank(visits, list(CSF_LIMITS), biennial & consents & chance(0.5, 1))
    blank(visits, [*VOLUMES, "icv"], ~clinic | chance(0.75, 0.96))
    blank(visits, ["entorhinal", "fusiform", "midtemp"], chance(0.92, 0.94))
    return visits


def _merged(visits: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    tests = {column: visits[name] for column, name in TESTS.items()}
    composites = {column: visits[name] for column, name in COMPOSITES.items()}
    everyday = {"MOCA": visits["moca"], **_everyday_cognition(visits, rng)}
    pet, csf, mri = _pet(visits, rng), _csf(visits), _mri(visits)
    date = {"EXAMDATE": visits["date"].dt.strftime("%Y-%m-%d")}
    first = visits["person"].searchsorted(visits["person"])
    repeated = pd.DataFrame(date | tests | composites | mri | everyday | csf | pet)
    baseline = repeated.iloc[first].set_axis(visits.index).add_suffix("_bl")
    elapsed = {
        "Years_bl": visits["time"].round(6),
        "Month_bl": (12 * visits["time"]).round(5),
        "Month": 6 * whole(2 * visits["time"]),
        "M": visits["month"],
        "update_stamp": "2023-07-07 04:59:40.0",
    }
    current = _identity(visits, date, first, rng) | pet | csf | tests | everyday | mri
    parts = [
        pd.DataFrame(current | {"DX": visits["diagnosis"]} | composites),
        baseline.rename(columns={"LDELTOTAL_bl": "LDELTOTAL_BL"}),
        pd.DataFrame(elapsed),
    ]
    return pd.concat(parts, axis=1)


def _identity(
    visits: pd.DataFrame, date: dict[str, pd.Series], first: np.ndarray, rng: np.random.Generator
) -> dict[str, object]:
    def each_person(shares: dict[str, float]) -> np.ndarray:
        return rng.choice(list(shares), len(visits), p=list(shares.values()))[first]

    site = pd.Series(rng.integers(2, 60, len(visits))[first])
    diagnosis, impairment = visits["diagnosis"], visits["impairment"]
    later = visits["cohort"] > 0
    screening = np.select(
        [diagnosis == "Dementia", (diagnosis == "MCI") & later & (impairment < 1.1)],
        ["AD", "EMCI"],
        np.where(diagnosis == "MCI", "LMCI", np.where(later & (impairment > 0.25), "SMC", "CN")),
    )
    return {
        "RID": visits["rid"],
        "COLPROT": PHASES["name"].to_numpy()[visits["phase"]],
        "ORIGPROT": PHASES["name"].to_numpy()[visits["cohort"]],
        "PTID": site.astype(str).str.zfill(3) + "_S_" + visits["rid"].astype(str).str.zfill(4),
        "SITE": site,
        "VISCODE": visit_codes(visits["month"]),
        **date,
        "DX_bl": screening[first],
        "AGE": visits["baseline_age"],
        "PTGENDER": np.where(visits["female"], "Female", "Male"),
        "PTEDUCAT": whole(visits["education"]),
        "PTETHCAT": each_person({"Not Hisp/Latino": 0.95, "Hisp/Latino": 0.04, "Unknown": 0.01}),
        "PTRACCAT": each_person({"White": 0.88, "Black": 0.08, "Asian": 0.04}),
        "PTMARRY": each_person({"Married": 0.76, "Widowed": 0.13, "Divorced": 0.11}),
        "APOE4": visits["apoe4"],
    }


def _pet(visits: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.Series]:
    florbetaben = (visits["cohort"] == 3) & (visits["rid"] % 2 == 0)
    suvr = {
        tracer: ((visits["amyloid"] + offset) / slope).round(5)
        for tracer, (slope, offset) in TRACERS.items()
    }
    pib = (visits["phase"] == 0) & (visits["month"] == 12) & (visits["rid"] % 8 == 0)
    return {
        "FDG": visits["fdg"],
        "PIB": (rng.normal(1.2, 0.08, len(visits)) + visits["plaques"] / 110).round(4).where(pib),
        "AV45": suvr["AV45"].mask(florbetaben),
        "FBB": suvr["FBB"].where(florbetaben),
    }


def _csf(visits: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        name.upper(): visits[name]
        .astype(object)
        .mask(visits[name] < low, f"<{low}")
        .mask(visits[name] > high, f">{high}")
        for name, (low, high) in CSF_LIMITS.items()
    }


def _mri(visits: pd.DataFrame) -> dict[str, pd.Series]:
    scanned = visits["icv"].notna()
    scanner = PHASES.iloc[visits["phase"]].set_axis(visits.index)
    return {
        "FLDSTRENG": scanner["field"].where(scanned),
        "FSVERSION": scanner["freesurfer"].where(scanned),
        "IMAGEUID": whole((30_000 + scanned.cumsum()).where(scanned)),
        **{
            column: whole(visits[name] * visits["icv"] / 100)
            for column, name in zip(VOLUME_COLUMNS, VOLUMES, strict=True)
        },
        "ICV": whole(visits["icv"]),
    }


def _everyday_cognition(visits: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.Series]:
    columns = {}
    for rater, name in (("Pt", "ecog_self"), ("SP", "ecog_partner")):
        for domain in ECOG_DOMAINS:
            rating = visits[name] + rng.normal(0, 0.2, len(visits))
            columns[f"Ecog{rater}{domain}"] = rating.clip(1, 4).round(3)
        columns[f"Ecog{rater}Total"] = visits[name]
    return columns
