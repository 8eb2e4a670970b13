"""Guesses what a table's columns mean, for `cohortpath init` and `inspect` to show the user."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cohortpath.cohort import diagnoses, vocabulary
from cohortpath.cohort.frame import FLAGS
from cohortpath.cohort.opening import file_options, open_table
from cohortpath.cohort.spelling import column_key
from cohortpath.cohort.table import Table
from cohortpath.cohort.wide import VISIT_COLUMN, unfolded
from cohortpath.errors import DataError

_SUBJECTS = ("subject", "subject_id", "participant_id", "patient_id", "rid", "ptid", "id", "ptnum")
# Patterns for the whole of a header's key, the likeliest first.
_SUBJECT = (*_SUBJECTS, r"(subj|part|pat|pers).*", r".*_?id")
_TIME = (
    r"(visit|exam|vis|assessment)?_?date",
    r"(time|t|follow_?up)(_(years?|months?|weeks?|days?))?",
    r"(years?|yrs|months?|weeks?|days?)(_(bl|since|from|to_visit).*)?",
    r"(?!.*(birth|dob|death|died|event|dem|diag|dx|_bl|stamp)).*(date|datum).*",
    r"vis(it_?)?code2?|session(_id)?",
    r"age(_at_visit)?",
    r"visit.*|wave|time_?point",
)
_DIAGNOSIS = (r"diagnosis|dx|diag",)
_OUTCOMES = {
    "event": (r"event|converted|conversion|dem|dementia", r"(event|conv|dem)"),
    "death": (r"death|died|dead", r"(death|died)"),
}
_COVARIATE = r"age|sex|gender|(is_)?female|male|edu.*|apoe.*|site|cent(re|er)|treatment|arm"
# An outcome, a baseline copy or a counter must never be drafted as a feature.
_NOT_A_FEATURE = (
    r".*(event|conver|death|died|dementia|diag|outcome|censor|date|_bl$|_id$).*"
    r"|dx.*|dem|age.*|visit.*|wave|synthetic|unnamed.*|index|"
)


def guess_layout(path: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """Options for the `table` adapter. Those in `given` are built on, and not returned."""
    named = [str(given["subject"])] if "subject" in given else _SUBJECTS
    table = open_table(path, file_options(given), named)
    options = dict(given)
    if "subject" not in options:
        options["subject"] = _first(table, _SUBJECT) or next(filter(None, table.frame.columns), "")
    subject = table.require(str(options["subject"]))
    table = table.without_stray_rows(subject)
    if not table.frame[subject].dropna().duplicated().any():
        table = _unfolded_if_wide(table, options)
    if "time" not in options:
        options["time"] = _first(table, _TIME, ("dates", "numbers", "visits"))
    if options["time"] is None:
        raise DataError(
            f"Cannot tell which column of {table.name} is the time. "
            "Name it with --option time=COLUMN."
        )
    time = table.require(str(options["time"]))
    if table.holds(time) == "numbers" and (unit := re.search("month|week|day", column_key(time))):
        options.setdefault("time_unit", f"{unit[0]}s")
    if column := _first(table, _DIAGNOSIS):
        with suppress(DataError):
            diagnoses.harmonised(table, column, options.get("diagnoses", {}))
            options.setdefault("diagnosis", column)
    _guess_outcomes(table, options)
    _guess_measures(table, options)
    return {key: value for key, value in options.items() if key not in given}


def _first(table: Table, patterns: tuple[str, ...], kinds: tuple[str, ...] = ()) -> str | None:
    for pattern in patterns:
        for column in table.frame.columns:
            if re.fullmatch(pattern, column_key(column)) and (
                not kinds or table.holds(column) in kinds
            ):
                return str(column)
    return None


def _unfolded_if_wide(table: Table, options: dict[str, Any]) -> Table:
    parts = [
        re.fullmatch(r"(.+)[_. ]([a-z]{0,5}\d+|bl)", name, re.IGNORECASE) for name in table.frame
    ]
    stems = [
        stem for stem, count in Counter(part[1] for part in parts if part).items() if count > 1
    ]
    if not stems:
        return table
    fixed = [
        name
        for name, part in zip(table.frame, parts, strict=True)
        if not (part and part[1] in stems)
    ]
    long = unfolded(table, options.setdefault("wide", "{column}_{visit}"), [*fixed, *stems])
    times = [stem for stem in stems if any(re.fullmatch(each, column_key(stem)) for each in _TIME)]
    options.setdefault("time", times[0] if times else VISIT_COLUMN)
    return long


def _guess_outcomes(table: Table, options: dict[str, Any]) -> None:
    time = str(options["time"])
    for outcome, (flags, stem) in _OUTCOMES.items():
        flag = _first(table, (flags,))
        # The outcome's time has the origin of the time column, so an age goes only with an age.
        clock = "age" if column_key(time).startswith("age") else "(time|years|months|days|date)"
        when = _first(table, (f".*{stem}.*{clock}|{clock}.*{stem}.*",), (table.holds(time),))
        if flag and when and not {outcome, f"{outcome}_time"} & set(options):
            with suppress(DataError):
                table.coded(flag, FLAGS)
                options |= {outcome: flag, f"{outcome}_time": when}


def _guess_measures(table: Table, options: dict[str, Any]) -> None:
    roles = ("subject", "time", "event", "event_time", "death", "death_time", "diagnosis")
    taken = {column_key(options[role]) for role in roles if role in options}
    subject = table.identifiers(options["subject"])
    repeated = len(set(subject)) < len(subject)
    modalities: dict[str, list[str]] = {}
    covariates = []
    for column in table.frame.columns:
        key = column_key(column)
        if re.fullmatch(_COVARIATE, key) and table.holds(column) in ("numbers", "text"):
            covariates.append(column)
        elif key in taken or re.fullmatch("|".join([_NOT_A_FEATURE, *_TIME, *_SUBJECTS]), key):
            continue
        elif known := vocabulary.named(key):
            modalities.setdefault(known.modality, []).append(column)
        elif table.holds(column) == "numbers" and (not repeated or _varies(table, column, subject)):
            modalities.setdefault("measurements", []).append(column)
    if not modalities and "modalities" not in options:
        raise DataError(f"{table.name} has no column of numbers that change between visits.")
    options.setdefault("modalities", modalities)
    if covariates:
        options.setdefault("covariates", covariates)


def _varies(table: Table, column: str, subject: np.ndarray) -> bool:
    """Whether a column is a measurement at visits, and not one fact repeated on every row."""
    groups = table.frame[column].groupby(subject)
    return bool(groups.nunique().max() > 1 or groups.count().max() == 1)
