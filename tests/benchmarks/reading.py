"""The adapters beside `pandas.read_csv` of the same simulated file, which needs about 4 GB."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from timing import heading, paired, row, seconds, shown

import cohortpath
from cohortpath_plugins.adapters.nacc import BATTERY
from cohortpath_plugins.adapters.simulation import adni


def write_adnimerge(path, n_rows=16_000):
    adni.write(path, n_rows // 5, seed=0)
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    path.write_text("".join(lines[: n_rows + 1]), encoding="utf-8")


def write_nacc(path, n_rows, n_columns=1000):
    """The columns that the adapter reads, and small codes in the rest, as the real file has."""
    rng = np.random.default_rng(0)
    subject, visit = np.divmod(np.arange(n_rows), 4)

    def by_subject(low, high):
        return rng.integers(low, high, subject[-1] + 1)[subject]

    columns = {
        "NACCID": [f"NACC{number:06}" for number in subject],
        "NACCADC": by_subject(100, 140),
        "VISITYR": by_subject(2005, 2020) + visit,
        "VISITMO": rng.integers(1, 13, n_rows),
        "VISITDAY": rng.integers(1, 29, n_rows),
        "BIRTHYR": by_subject(1920, 1955),
        "BIRTHMO": by_subject(1, 13),
        "SEX": by_subject(1, 3),
        "EDUC": by_subject(8, 21),
        "NACCNE4S": by_subject(0, 3),
        "NACCUDSD": rng.integers(1, 5, n_rows),
        "CDRSUM": rng.integers(0, 37, n_rows) / 2,
    }
    for field in BATTERY.values():
        scores = rng.integers(0, 16, n_rows)
        columns[field.columns[0]] = np.where(rng.random(n_rows) < 0.3, -4, scores)
    n_other = n_columns - len(columns)
    codes = rng.choice(["-4", "0", "1", "8", "9", "88", "888.8", ""], (500, n_other))
    others = [",".join(each) for each in codes]
    header, *rows = pd.DataFrame(columns).to_csv(index=False).splitlines()
    with path.open("w", encoding="utf-8") as file:
        print(header, *(f"ITEM{number}" for number in range(n_other)), sep=",", file=file)
        for number, line in enumerate(rows):
            print(line, others[number % len(others)], sep=",", file=file)


def compare(adapter, path, repeats):
    ours, theirs, ratio = paired(
        lambda: seconds(lambda: cohortpath.read(adapter, path)),
        lambda: seconds(lambda: pd.read_csv(path)),
        repeats,
    )
    row(path.stem, shown(ours), shown(theirs), f"{1 / ratio:.2f}")


def main():
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    heading("Reading", "Simulated file", "Adapter", "`read_csv`", "Ratio (goal: 2 or less)")
    with tempfile.TemporaryDirectory() as folder:
        merged = Path(folder, "ADNIMERGE, 16,000 x 116.csv")
        write_adnimerge(merged)
        compare("adni", merged, 15)
        uds = Path(folder, "NACC, 200,000 x 1,000.csv")
        write_nacc(uds, 200_000)
        compare("nacc", uds, 3)
