"""Times the adapters beside `pandas.read_csv` of the same simulated file.

    python tests/benchmarks/reading.py [--nacc-rows 200000] [--repeats 5]

The goal is a ratio of at most 2. At the full size, `read_csv` of the NACC file needs about 4 GB.
"""

import argparse
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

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
    others = [",".join(row) for row in codes]
    header, *rows = pd.DataFrame(columns).to_csv(index=False).splitlines()
    with path.open("w", encoding="utf-8") as file:
        print(header, *(f"ITEM{number}" for number in range(n_other)), sep=",", file=file)
        for number, row in enumerate(rows):
            print(row, others[number % len(others)], sep=",", file=file)


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(adapter, path, repeats):
    """Alternates the two readers, so that both meet the same load on the machine."""
    n_rows = cohortpath.read(adapter, path).audit.sources[0].rows_read
    pairs = [
        (
            cpu_seconds(lambda: cohortpath.read(adapter, path)),
            cpu_seconds(lambda: pd.read_csv(path)),
        )
        for _ in range(repeats)
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(one / other for one, other in pairs)
    print(
        f"{adapter}: {n_rows:,} x {pd.read_csv(path, nrows=0).shape[1]:,} (simulated), median CPU "
        f"time of {repeats} pairs: adapter {ours:.3f} s, read_csv {theirs:.3f} s, ratio {ratio:.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--nacc-rows", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    with tempfile.TemporaryDirectory() as folder:
        merged, uds = Path(folder, "ADNIMERGE.csv"), Path(folder, "nacc.csv")
        write_adnimerge(merged)
        compare("adni", merged, 3 * arguments.repeats)
        write_nacc(uds, arguments.nacc_rows)
        compare("nacc", uds, arguments.repeats)


if __name__ == "__main__":
    main()
