"""An adapter written in a script, for a clinic that keeps its visits in SQLite.

The database here is simulated. `cohortpath.register` gives the adapter a name with no packaging.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import attrs
import numpy as np
import pandas as pd

import cohortpath

QUERY = """
    SELECT patient, month, month / 12.0 + entry_age AS age, mmse, fluency
    FROM visits JOIN patients USING (patient) WHERE site = coalesce(?, site)
"""


@attrs.frozen(kw_only=True)
class Clinic(cohortpath.Adapter):
    """A database with the tables `patients` and `visits`.

    Attributes:
        site: Read this site alone.
    """

    site: str | None = None

    def read(self, path):
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            visits = pd.read_sql(QUERY, database, params=[self.site])
        return cohortpath.Cohort.from_frame(
            visits,
            subject="patient",
            time="month",
            time_unit="months",
            modalities={"cognition": ["mmse", "fluency"]},
            covariates=["age"],
        )


def simulate_database(path, n_patients=80):
    rng = np.random.default_rng(0)
    patient, year = np.divmod(np.arange(4 * n_patients), 4)
    loss = rng.exponential(1, n_patients)[patient] * year
    patients = {
        "patient": range(n_patients),
        "entry_age": rng.integers(60, 85, n_patients),
        "site": np.resize(["north", "south"], n_patients),
    }
    visits = {
        "patient": patient,
        "month": 12 * year,
        "mmse": rng.normal(27 - loss, 1).round().clip(0, 30),
        "fluency": rng.poisson(18 * np.exp(-loss / 10)),
    }
    with closing(sqlite3.connect(path)) as database:
        pd.DataFrame(patients).to_sql("patients", database)
        pd.DataFrame(visits).to_sql("visits", database)


cohortpath.register("clinic", Clinic)

with TemporaryDirectory() as folder:
    simulate_database(Path(folder, "clinic.db"))
    cohort = cohortpath.read("clinic", Path(folder, "clinic.db"), site="north")
print(cohort)
