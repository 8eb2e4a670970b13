"""A synthetic memory-clinic table in the manner of MACC, which has no public schema."""

from pathlib import Path

import numpy as np
import pandas as pd

from cohortpath_plugins.adapters.simulation.output import whole, write_tables
from cohortpath_plugins.adapters.simulation.people import Design, blank, simulate_visits

DESIGN = Design(
    name="macc",
    attendance={0: 1, 24: 1, 48: 1},
    enrolment=("2010-08-01", "2016-12-31"),
    closing="2021-12-31",
    stable=0.5,
    impaired=0.55,
    clock=1.5,
    education=8,
    dropout=0.015,
)


def write(path: Path, n_subjects: int, seed: int) -> None:
    """Write one CSV with a row for each visit."""
    visits = observe(n_subjects, DESIGN.generator(seed))
    label = visits["diagnosis"].map({"CN": "NCI", "MCI": "CIND", "Dementia": "AD"})
    table = {
        "Harmy_ID": visits["id"],
        "visit_date": visits["date"].dt.strftime("%Y-%m-%d"),
        "diagnosis": label.mask((label == "CIND") & visits["vascular"], "VCIND"),
        "age": visits["age"].round(2),
        "is_female": visits["female"].astype(int),
        "edu_yrs": whole(visits["education"]),
        "apoe4_pos": visits["apoe4"].clip(upper=1),
        "mmse": whole(visits["mmse"]),
        "moca": whole(visits["moca"]),
    }
    write_tables({path: pd.DataFrame(table).join(visits[["cdrsb", "amyloid", "hippocampus"]])})


def observe(n_subjects: int, rng: np.random.Generator) -> pd.DataFrame:
    """The visits as the clinic recorded them: the truth that the file should read back to."""
    visits = simulate_visits(DESIGN, n_subjects, rng)
    person = visits["person"]
    visits["id"] = "SYN" + (person + 1).astype(str).str.zfill(4)
    visits["vascular"] = (rng.random(n_subjects)[person] < 0.5) & (visits["route"] == "stable")
    lot = pd.Series(rng.random(len(visits)))
    blank(visits, ["amyloid"], lot == lot.groupby(person).transform("max"))
    blank(visits, ["hippocampus"], (visits["month"] == 0) | (rng.random(len(visits)) < 0.87))
    for name in ("mmse", "moca", "cdrsb"):
        blank(visits, [name], rng.random(len(visits)) < 0.97)
    return visits
