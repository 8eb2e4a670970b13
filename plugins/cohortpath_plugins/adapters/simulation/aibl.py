"""A synthetic AIBL folder, as LONI gives it, with a table of imaging results beside it."""

from pathlib import Path

import numpy as np
import pandas as pd

from cohortpath_plugins.adapters.simulation.measures import VOLUMES
from cohortpath_plugins.adapters.simulation.output import visit_codes, whole, write_tables
from cohortpath_plugins.adapters.simulation.people import YEAR, Design, blank, simulate_visits

DESIGN = Design(
    name="aibl",
    attendance={0: 1} | dict.fromkeys((18, 36, 54, 72), 0.92),
    enrolment=("2006-11-01", "2012-12-31"),
    closing="2018-05-31",
    stable=0.55,
    impaired=0.08,
    clock=-1.0,
    education=13,
    dropout=0.07,
)
MISSING = -4
_LONI_DATE = "%m/%d/%Y"
_FLAGS = ("DXNORM", "DXMCI", "DXAD")


def write(path: Path, n_subjects: int, seed: int) -> None:
    """Write the LONI tables and `imaging.csv` in the folder `path`."""
    rng = DESIGN.generator(seed)
    visits = observe(n_subjects, rng)
    keys = pd.DataFrame(
        {
            "RID": visits["rid"],
            "SITEID": 1 + visits["rid"] % 2,
            "VISCODE": visit_codes(visits["month"]),
        }
    )
    tables = {
        path / f"aibl_{name}_01-Jun-2018.csv": keys.join(table, how="inner").fillna(MISSING)
        for name, table in _loni_tables(visits, rng).items()
    }
    scans = visits[["amyloid", *VOLUMES]].dropna(how="all")
    dated = keys[["RID", "VISCODE"]].assign(EXAMDATE=visits["scan_date"].dt.strftime("%Y-%m-%d"))
    tables[path / "imaging.csv"] = dated.join(scans, how="inner")
    # Invented rows beside a real download would be read as part of it.
    write_tables(tables, beside=[*path.glob("aibl_*.csv"), *path.glob("*/aibl_*.csv")])


def observe(n_subjects: int, rng: np.random.Generator) -> pd.DataFrame:
    """The visits as the study recorded them: the truth that the files should read back to."""
    visits = simulate_visits(DESIGN, n_subjects, rng)
    first = visits["month"] == 0
    visits["rid"] = visits["person"] + 1
    visits["scan_date"] = visits["date"] + pd.to_timedelta(
        rng.integers(0, 45, len(visits)) * ~first, unit="D"
    )
    for name in ("mmse", "cdr_global", "logical_immediate", "logical_delayed", "diagnosis"):
        blank(visits, [name], first | (rng.random(len(visits)) < 0.97))
    blank(visits, VOLUMES, first | (rng.random(len(visits)) < 0.7))
    blank(visits, ["amyloid"], first | (rng.random(len(visits)) < 0.6))
    return visits


def _loni_tables(visits: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    date = visits["date"].dt.strftime(_LONI_DATE)
    scan_date = visits["scan_date"].dt.strftime(_LONI_DATE)
    code = whole(visits["diagnosis"].map({"CN": 1, "MCI": 2, "Dementia": 3}))
    flags = {flag: code.where(code == value).clip(upper=1) for value, flag in enumerate(_FLAGS, 1)}
    people = visits[visits["month"] == 0]
    born = people["date"] - pd.to_timedelta((people["age"] * YEAR).round(), unit="D")
    other_allele = rng.choice([2, 3], len(people), p=[0.1, 0.9])
    tables = {
        "pdxconv": {"DXCURREN": code} | flags,
        "ptdemog": {"PTGENDER": 1 + people["female"], "PTDOB": born.dt.strftime("/%Y")},
        "apoeres": {
            "APGEN1": 3 + (people["apoe4"] > 0),
            "APGEN2": np.where(people["apoe4"] == 2, 4, other_allele),
        },
        "mmse": {
            "EXAMDATE": date.where(visits["mmse"].notna(), str(MISSING)),
            "MMSCORE": whole(visits["mmse"]),
        },
        "cdr": {"EXAMDATE": date, "CDGLOBAL": visits["cdr_global"]},
        "neurobat": {
            "EXAMDATE": date,
            "LIMMTOTAL": whole(visits["logical_immediate"]),
            "LDELTOTAL": whole(visits["logical_delayed"]),
        },
        "mri3meta": {"EXAMDATE": scan_date[visits["hippocampus"].notna()], "MMCONDCT": 1},
        "pibmeta": {"EXAMDATE": scan_date[visits["amyloid"].notna()], "PBCONDCT": 1},
    }
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}
