"""Users' text in CSV, identifiers in messages, and numbers on the page."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cohortpath.study.formatting import show
from cohortpath.study.privacy import Redactor
from cohortpath.study.spreadsheet import to_csv


def read_back(frame):
    return list(csv.reader(io.StringIO(to_csv(frame).decode(), newline="")))


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_formulas_become_text(dtype):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-1\n=2"]
    rows = read_back(pd.DataFrame({"=name": pd.Series(formulas, dtype=dtype)}))
    assert rows == [[f"'{text}"] for text in ["=name", *formulas]]


def test_numbers_and_ordinary_text_are_untouched():
    frame = pd.DataFrame(
        {"x": [-1.5, np.nan, -1e-20], "mixed": [-3, None, "-0.25"], "id": ["007", "a,b", "é\r=1"]},
        index=[5, 5, 2],
    )
    assert read_back(frame)[1:] == [
        ["-1.5", "-3", "007"],
        ["", "", "a,b"],
        ["-1e-20", "-0.25", "é\n=1"],
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Subject '12' has 12 visits.", "Subject [identifier] has 12 visits."),
        (
            "Impossible: subjects 3, 12 and 007.",
            "Impossible: subjects [identifier], [identifier] and [identifier].",
        ),
        ("See 011_S_0002, then Ann O'Neil.", "See [identifier], then [identifier]."),
        ("The model's fit to '3' failed.", "The model's fit to [identifier] failed."),
        ("3 of 12 folds; cluster A; 0.007", "3 of 12 folds; cluster A; 0.007"),
        ("No file '/home/ann/my data/x.csv'", "No file 'x.csv'"),
        ("In /usr/lib/python/a.py and C:\\Users\\ann\\b.py", "In a.py and b.py"),
        ("CN/MCI/AD at 5 mg/mL/h", "CN/MCI/AD at 5 mg/mL/h"),
    ],
)
def test_identifiers_and_folders_are_hidden_but_counts_are_not(text, expected):
    identifiers = ["3", "12", "007", "A", "011_S_0002", "Ann O'Neil"]
    assert Redactor(identifiers, [Path("/home/ann/my data")]).text(text) == expected


def test_a_crash_is_redacted_word_by_word():
    assert Redactor(["12"]).crash("bad row [12, 0.5]") == "bad row [[identifier], 0.5]"


def test_tables_of_subjects_are_recognised():
    redactor = Redactor(["1", "2", "P-001"])
    assert redactor.lists_subjects(pd.DataFrame({"subject": [1, 2]}))
    assert redactor.lists_subjects(pd.DataFrame({"worst": ["P-001"]}))
    assert not redactor.lists_subjects(pd.DataFrame({"state": ["1", "2"], "n": [1, 2]}))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("n", [1234, 5], ["1,234", "5"]),
        ("auc", [0.83649, 0.5, np.nan], ["0.836", "0.500", "-"]),
        ("mean", [6512.34, 0.012345, -27.66], ["6,512", "0.0123", "-27.7"]),
        ("change", [-0.0001, 1.5, 1.25, 2.0], ["0.00", "1.50", "1.25", "2.00"]),
        ("adjusted p", [1e-9, 0.0153, 1.0], ["<0.001", "0.015", "1.000"]),
        ("p-tau", [0.0004, 0.0005], ["0.000400", "0.000500"]),
        (
            "mixed",
            [4, "converged", True, None, np.inf],
            ["4", "converged", "yes", "-", "\N{INFINITY}"],
        ),
    ],
)
def test_numbers_are_shown_to_a_sensible_precision(name, values, expected):
    cells = [cell for (cell,) in show(pd.DataFrame({name: values})).rows]
    dashes = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
    assert [cell.translate(dashes) for cell in cells] == expected
