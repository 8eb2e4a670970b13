"""Faulty transforms, adapters and evaluators."""

import attrs
import numpy as np
import pandas as pd
import pytest

import cohortpath
from cohortpath.testing.checks import components
from cohortpath.testing.suite import CHECKS
from cohortpath_plugins.transforms.normalise import Normalise
from faults import altered, assert_caught, calls, checks_shown, each, frozen


def with_attribute(base, **values):
    return frozen(type("Faulty", (base,), {**values, "__doc__": "Faulty."}))


@frozen
class Centre(cohortpath.Transform):
    """Subtracts the training means, and cannot undo that."""

    def fit(self, cohort):
        return {"mean": np.nanmean(cohort.rows.measurements[:, 0]).round(9)}

    def apply(self, learned, cohort):
        return shifted(cohort, learned["mean"])


def shifted(cohort, by):
    values = cohort.rows.measurements.copy()
    values[:, 0] -= by
    return cohort.with_rows(attrs.evolve(cohort.rows, measurements=values))


def scribble(result, cohort):
    cohort.rows.measurements[:] += 1
    return result


@frozen
class Clinic(cohortpath.Adapter):
    """Lets pandas' own errors through."""

    def read(self, path):
        visits = pd.read_csv(path)[["id", "years", "score"]]
        return cohortpath.Cohort.from_frame(
            visits, subject="id", time="years", modalities={"tests": ["score"]}
        )

    def simulate(self, path, n_subjects, seed):
        path.write_text(f"id,years,score\na,0,{seed}\na,1,5\nb,0,7\n")


def retimed(cohort, _):
    return cohort.with_rows(attrs.evolve(cohort.rows, time=cohort.rows.time + 70))


def caching(cohort, path):
    path.with_suffix(".cache").touch()
    return cohort


@frozen
class Count(cohortpath.Evaluator):
    """Assumes that there are diagnoses."""

    def evaluate(self, study, run):
        count = (study.cohort.rows.diagnosis == "MCI").sum()
        return cohortpath.Result(findings=[f"{count} visits are MCI."], method="A count.")


def reporting(**fields):
    def change(result, study, run):
        return attrs.evolve(result, **{name: make(study) for name, make in fields.items()})

    return altered(Count, "evaluate", change)


FAULTS = [
    ("learns_plain_values_that_name_nobody", altered(Centre, "fit", each(np.array)), "tolist"),
    (
        "learns_plain_values_that_name_nobody",
        altered(Centre, "fit", lambda own, cohort: own | {"seen": cohort.subjects}),
        "identifiers",
    ),
    ("learns_plain_values_that_name_nobody", with_attribute(Centre, learns=False), "held-out"),
    ("leaves_the_cohort_alone", altered(Centre, "fit", scribble), "in place"),
    (
        "fits_alike_in_any_order",
        altered(Centre, "fit", lambda _, cohort: {"mean": cohort.rows.time[:9].sum()}),
        "another order",
    ),
    (
        "fits_without_outcomes",
        altered(Centre, "fit", lambda _, cohort: {"mean": np.mean(cohort.rows.diagnosis == "CN")}),
        "label-free",
    ),
    (
        "treats_one_subject_as_in_a_batch",
        altered(Centre, "apply", lambda own, *_: shifted(own, len(own))),
        "leaks",
    ),
    (
        "keeps_visits_if_it_says_so",
        altered(Centre, "apply", lambda own, *_: own.until(2)),
        "keeps_visits",
    ),
    (
        "copes_with_missing_cells",
        altered(Centre, "fit", lambda _, cohort: {"mean": cohort.rows.measurements.mean()}),
        "nanmean",
    ),
    ("can_be_undone", Centre, "`invert` does not undo"),
    ("can_be_undone", altered(Normalise, "log_jacobian", lambda own, *_: own + 1), "log slope"),
    (
        "survives_save_and_load",
        altered(
            Centre, "apply", lambda own, learned, _: shifted(own, type(learned["mean"]) is float)
        ),
        "once saved",
    ),
    ("reads_a_valid_cohort", altered(Clinic, "read", retimed), "rise from 0"),
    ("leaves_the_files_alone", altered(Clinic, "read", caching), "any file"),
    (
        "row_order_does_not_matter",
        altered(Clinic, "read", lambda own, path: shifted(own, pd.read_csv(path)["score"][0])),
        "reversed",
    ),
    ("bad_files_get_clear_errors", Clinic, "EmptyDataError"),
    (
        "cohort_survives_save_and_load",
        altered(
            Clinic,
            "read",
            lambda own, _: attrs.evolve(
                own, data=own.data.assign(note=("subject", np.array(["seen", None])))
            ),
        ),
        "saved and loaded",
    ),
    (
        "simulates_one_download_for_one_seed",
        altered(Clinic, "simulate", lambda _, path, *__: path.write_text(str(next(calls)))),
        "same files",
    ),
    ("gives_a_result_for_the_report", reporting(tables=lambda _: {"t": pd.DataFrame()}), "Table"),
    ("names_no_subject", reporting(warnings=lambda study: study.cohort.subjects[:1]), "names"),
    (
        "one_seed_gives_one_answer_in_any_order",
        reporting(metrics=lambda study: {"first": study.cohort.rows.time[:9].sum()}),
        "another order",
    ),
    ("leaves_the_cohort_alone", reporting(metrics=lambda s: scribble({}, s.cohort)), "in place"),
    ("says_when_it_does_not_apply", Count, "NotEstimable"),
]


@pytest.mark.parametrize(("name", "component", "advice"), FAULTS, ids=[row[0] for row in FAULTS])
def test_the_fault_is_caught_and_explained(name, component, advice):
    assert_caught(name, component, advice)


def test_every_check_is_shown_a_fault():
    own = {check for kind in ("transform", "adapter", "evaluator") for check in CHECKS[kind]}
    assert checks_shown(FAULTS) == own - set(components.CHECKS)
