"""Checks of an evaluator's results, on a small cross-validated study."""

from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from typing import Any

from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import NotEstimable
from cohortpath.model.model import Model
from cohortpath.study.evaluator import Fold, ModelRun, Plot, Result, Study, Table
from cohortpath.study.section import plain_data
from cohortpath.testing.case import Case
from cohortpath.testing.expect import Failure, Inapplicable, require, same
from cohortpath.testing.partners import compositions, quick
from cohortpath.testing.sample import reversed_subjects, without_outcomes


def gives_a_result_for_the_report(case: Case) -> None:
    import pandas as pd
    from matplotlib.figure import Figure

    result = _usual(case)
    require(
        bool(result.findings or result.skipped) and bool(result.method),
        "Give `findings`, a list of sentences, and say what was done in `method`.",
    )
    require(
        [
            isinstance(each, Table) and isinstance(each.frame, pd.DataFrame)
            for each in result.tables.values()
        ],
        "Each of `tables` must be a `Table(frame, caption)`.",
    )
    require(
        [
            isinstance(each, Plot) and isinstance(each.figure, Figure)
            for each in result.figures.values()
        ],
        "Each of `figures` must be a `Plot(figure, caption)`.",
    )


def names_no_subject(case: Case) -> None:
    text = repr(_contents(_usual(case)))
    # An identifier that is a bare number cannot be told from a count.
    named = [each for each in case.cohort.subjects if not each.isdigit() and each in text]
    require(not named, "The result names subjects. Reports are shared, so give only summaries.")


def one_seed_gives_one_answer_in_any_order(case: Case) -> None:
    usual = _usual(case)
    require(
        same(_contents(_evaluate(case, reversed_subjects(case.cohort))), _contents(usual), 1e-6),
        "The result changes when run again with the subjects in another order. Sort them before "
        "resampling, and draw from `np.random.default_rng(study.seed)`.",
    )


def leaves_the_cohort_alone(case: Case) -> None:
    _usual(case)
    require(
        same(case.memo["cohort"].rows, case.cohort.rows, 0)
        and same(case.memo["cohort"].data, case.cohort.data, 0),
        "The cohort, which other evaluators share, was changed in place. Copy its arrays.",
    )


def says_when_it_does_not_apply(case: Case) -> None:
    """To a cohort with no outcomes, and a model with no clusters or discrete states."""
    cohort = without_outcomes(case.cohort)
    run = _cross_validated(case.cohort, grouped=False)
    try:
        with suppress(NotEstimable):
            case.component.evaluate(Study(cohort, {run.name: run}), run)
    except Exception as error:
        raise Failure(
            f"With no outcomes, and a model that has no groups, `evaluate` raises {error!r}. "
            "Raise `cohortpath.NotEstimable` with the reason."
        ) from error


def _usual(case: Case) -> Result:
    if "result" not in case.memo:
        case.memo["cohort"] = case.cohort.with_rows(deepcopy(case.cohort.rows))
        case.memo["result"] = _evaluate(case, case.memo["cohort"])
    return case.memo["result"]


def _evaluate(case: Case, cohort: Cohort) -> Result:
    case.component.check(cohort)
    run = _cross_validated(case.cohort, grouped=True)
    try:
        result = case.component.evaluate(Study(cohort, {run.name: run}), run)
    except NotEstimable as reason:
        raise Inapplicable(f"{reason} Give a `cohort` that it applies to.") from None
    require(isinstance(result, Result), "`evaluate` must return a `cohortpath.Result`.")
    return result


def _contents(result: Result) -> Any:
    tables = {name: table.frame.to_dict("list") for name, table in result.tables.items()}
    return plain_data([result.findings, result.warnings, result.skipped, result.metrics, tables])


@lru_cache(maxsize=4)
def _cross_validated(cohort: Cohort, grouped: bool) -> ModelRun:
    model = _model(grouped)
    fitted, subjects, folds = model.fit(cohort), sorted(cohort.subjects), []
    halves = subjects[: len(subjects) // 2], subjects[len(subjects) // 2 :]
    for train, test in (halves, halves[::-1]):
        training = cohort.select(train)
        own = model.fit(training)
        folds.append(Fold(train, test, own, own.aligned_to(fitted, training)))
    return ModelRun("model", model, fitted, folds)


def _model(grouped: bool) -> Model:
    """Two clusters with two states each, or else one cluster with no such option."""
    model = next(each for each in compositions() if hasattr(each.dynamics, "n_states") == grouped)
    return quick(model.at_size({"n_clusters": 2, "n_states": 2}) if grouped else model)


CHECKS = [
    gives_a_result_for_the_report,
    names_no_subject,
    one_seed_gives_one_answer_in_any_order,
    leaves_the_cohort_alone,
    says_when_it_does_not_apply,
]
