"""Checks of reading a download. They work on copies of it."""

import csv
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cohortpath.cohort.adapter import Adapter
from cohortpath.cohort.cohort import DIAGNOSES, Cohort
from cohortpath.errors import CohortpathError
from cohortpath.testing.case import Case
from cohortpath.testing.expect import Failure, Inapplicable, require, same
from cohortpath.testing.sample import sample_frame

_N_SUBJECTS = 30

Lines = list[list[str]]

_DAMAGE: dict[str, Callable[[Lines], Lines]] = {
    "nothing in it": lambda lines: [],
    "only a header": lambda lines: lines[:1],
    "one row": lambda lines: lines[:2],
    "other columns": lambda lines: [["colour", "shape"], ["red", "round"]],
    "blank cells": lambda lines: [
        [cell * (number % len(line) != place or not number) for place, cell in enumerate(line)]
        for number, line in enumerate(lines)
    ],
}


def reads_a_valid_cohort(case: Case) -> None:
    with _download(case) as path:
        cohort = case.component.read(path)
    require(isinstance(cohort, Cohort) and len(cohort), "`read` must return a `Cohort` of people.")
    rows, remedy = cohort.rows, "`Cohort.from_frame` sees to that."
    later = np.diff(rows.subject, prepend=-1) == 0
    require(
        all(isinstance(each, str) for each in cohort.subjects)
        and len(set(cohort.subjects)) == len(cohort),
        f"Identifiers must be distinct strings. {remedy}",
    )
    require(
        np.where(later, np.diff(rows.time, prepend=0) > 0, rows.time == 0),
        f"Each subject's times must rise from 0 at their first visit. {remedy}",
    )
    require(~np.isinf(rows.measurements), f"A missing value must be NaN, not infinite. {remedy}")
    require(
        rows.diagnosis is None or set(rows.diagnosis) <= {"", *DIAGNOSES},
        f"Diagnoses must be among {DIAGNOSES}. {remedy}",
    )


def leaves_the_files_alone(case: Case) -> None:
    with _download(case) as path:
        before = _contents(path.parent)
        case.component.read(path)
        require(_contents(path.parent) == before, "`read` must not change or add any file.")


def row_order_does_not_matter(case: Case) -> None:
    with _download(case) as path:
        first = case.component.read(path)
        _rewrite(path, lambda lines: lines[:1] + lines[:0:-1])
        second = case.component.read(path)
    require(
        set(first.subjects) == set(second.subjects)
        and same(first.data, second.select(first.subjects).data),
        "The cohort changes when the file's rows are reversed. Find first visits and duplicates "
        "by their times, not by their position.",
    )


def bad_files_get_clear_errors(case: Case) -> None:
    for damage, change in _DAMAGE.items():
        with _download(case) as path:
            _rewrite(path, change)
            try:
                with suppress(CohortpathError):
                    case.component.read(path)
            except Exception as error:
                raise Failure(
                    f"A file with {damage} raises {error!r}. Read it, or raise "
                    "`cohortpath.DataError` with the cause and the remedy."
                ) from error


def cohort_survives_save_and_load(case: Case) -> None:
    with _download(case) as path:
        cohort, saved = case.component.read(path), path.parent / "saved.nc"
        cohort.save(saved)
        require(
            same(Cohort.load(saved).data, cohort.data, 0),
            "The cohort changes when saved and loaded. Build it with `Cohort.from_frame`.",
        )


def simulates_one_download_for_one_seed(case: Case) -> None:
    if not _simulates(case):
        raise Inapplicable("The adapter has no simulator.")
    found = []
    for seed in (0, 0, 1):
        with TemporaryDirectory() as folder:
            case.component.simulate(Path(folder, "download.csv"), _N_SUBJECTS, seed)
            found.append(_contents(Path(folder)))
    require(
        found[0] == found[1] != found[2],
        "`simulate` must write the same files for one seed, and others for another.",
    )


def _simulates(case: Case) -> bool:
    return case.component_class.simulate is not Adapter.simulate  # type: ignore[attr-defined]


@contextmanager
def _download(case: Case) -> Iterator[Path]:
    """The sample, by itself in a scratch folder."""
    if not (case.path or _simulates(case) or case.component.general):
        raise Inapplicable("There is nothing to read. Give a `path`, or the adapter a `simulate`.")
    with TemporaryDirectory() as folder:
        path = Path(folder, case.path.resolve().name if case.path else "download.csv")
        if case.path is None and _simulates(case):
            case.component.simulate(path, _N_SUBJECTS, 0)
        elif case.path is None:
            sample_frame().to_csv(path, index=False)
        elif case.path.is_dir():
            shutil.copytree(case.path, path, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(case.path, path)
        yield path


def _contents(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def _rewrite(path: Path, change: Callable[[Lines], Lines]) -> None:
    """Change each CSV file of a download. Latin-1 carries any encoding's bytes through."""
    tables = [each for each in path.parent.rglob("*.csv") if each.is_file()]
    if not tables:
        raise Inapplicable("The sample has no CSV file to rearrange.")
    for table in tables:
        with table.open(encoding="latin-1", newline="") as file:
            lines = [line for line in csv.reader(file) if line]
        with table.open("w", encoding="latin-1", newline="") as file:
            csv.writer(file).writerows(change(lines))


CHECKS = [
    reads_a_valid_cohort,
    leaves_the_files_alone,
    row_order_does_not_matter,
    bad_files_get_clear_errors,
    cohort_survives_save_and_load,
    simulates_one_download_for_one_seed,
]
