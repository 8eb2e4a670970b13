"""Checks of what a transform learns and how it applies it."""

import json
from copy import deepcopy

import numpy as np

from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import column
from cohortpath.testing.case import Case
from cohortpath.testing.checks import models
from cohortpath.testing.expect import Failure, Inapplicable, require, same
from cohortpath.testing.sample import reversed_subjects, with_gaps, without_outcomes


def learns_plain_values_that_name_nobody(case: Case) -> None:
    learned = case.component.fit(case.cohort)
    try:
        text = json.dumps(learned)
    except TypeError as error:
        raise Failure(f"{error}. `fit` must return JSON values: use `.tolist()`.") from None
    require(
        not all(json.dumps(subject) in text for subject in case.cohort.subjects[:5]),
        "`fit` returns subjects' identifiers, which would be saved in the model file.",
    )
    require(
        case.component.learns or not learned,
        "`fit` learns something, so `learns` must be True, or it would see the held-out subjects.",
    )
    saved, direct = (
        case.component.apply(each, case.cohort) for each in (json.loads(text), learned)
    )
    require(
        same(saved.data, direct.data),
        "What `fit` returns acts differently once saved as JSON, where every key is text.",
    )


def leaves_the_cohort_alone(case: Case) -> None:
    cohort = case.cohort.with_rows(deepcopy(case.cohort.rows))
    _prepared(case, cohort)
    require(
        same(cohort.rows, case.cohort.rows, 0) and same(cohort.data, case.cohort.data, 0),
        "The cohort was changed in place. Copy its arrays, and return `cohort.with_rows(...)`.",
    )


def fits_alike_in_any_order(case: Case) -> None:
    learned = case.component.fit(reversed_subjects(case.cohort))
    require(
        same(case.component.apply(learned, case.cohort).data, _prepared(case, case.cohort).data),
        "Two fits differ when the subjects are in another order. Fix any seed, and sort before "
        "taking a sample.",
    )


def fits_without_outcomes(case: Case) -> None:
    if not case.component.learns:
        raise Inapplicable("The transform learns nothing.")
    require(
        same(case.component.fit(without_outcomes(case.cohort)), case.component.fit(case.cohort)),
        "`fit` reads diagnoses or events. Models are label-free, so it must not.",
    )


def treats_one_subject_as_in_a_batch(case: Case) -> None:
    learned = case.component.fit(case.cohort)
    together = case.component.apply(learned, case.cohort)
    for subject in together.subjects[:2] + together.subjects[-2:]:
        alone = case.component.apply(learned, case.cohort.select([subject]))
        require(
            same(alone.rows.measurements, together.select([subject]).rows.measurements),
            "A subject's result depends on who else is in the cohort, which leaks across folds. "
            "Compute whatever needs other subjects in `fit`.",
        )


def keeps_visits_if_it_says_so(case: Case) -> None:
    if not case.component.keeps_visits:
        raise Inapplicable("The transform declares that it drops or moves visits.")
    prepared = _prepared(case, case.cohort)
    require(
        prepared.subjects == case.cohort.subjects
        and same(prepared.rows.time, case.cohort.rows.time),
        "Subjects or visits were dropped or moved. Keep them, or set `keeps_visits` to False.",
    )


def copes_with_missing_cells(case: Case) -> None:
    cohort = with_gaps(case.cohort)
    prepared = case.component.apply(case.component.fit(case.cohort), cohort)
    emptied = np.isnan(prepared.rows.measurements).all(axis=0)
    require(
        not (emptied.any() or np.isinf(prepared.rows.measurements).any()),
        "Missing cells leave a feature empty or infinite. Use `np.nanmean` and the like.",
    )


def can_be_undone(case: Case) -> None:
    """Forecasts and likelihoods are reported in the user's units."""
    if not case.component.keeps_visits:
        raise Inapplicable("The transform cannot be part of a model.")
    cohort, learned = case.cohort, case.component.fit(case.cohort)
    prepared, rows = case.component.apply(learned, cohort), cohort.rows
    columns = np.empty(0) if rows.covariates is None else rows.covariates.T[..., None]
    covariates = dict(zip(cohort.covariates, columns, strict=True))
    log_slopes = case.component.log_jacobian(learned, cohort)
    for position, name in enumerate(cohort.features):
        if name not in prepared.features or cohort.features[name].levels:
            continue
        before, after = column(cohort, name), column(prepared, name)
        seen, width = ~np.isnan(before + after), 1e-6 * np.nanstd(after)
        around = after[:, None] + [0, -width, width]
        back = case.component.invert(learned, name, around, covariates)[seen]
        # Most values rather than all, so that trimming outliers is allowed.
        require(
            np.isclose(back[:, 0], before[seen], 1e-5, 1e-5 * np.nanstd(before)).mean() > 0.75,
            f"`invert` does not undo what `apply` does to {name!r}, so forecasts would not be in "
            "the user's units.",
        )
        # The median, since the slope has two values at a kink.
        slope = (back[:, 2] - back[:, 1]) / (2 * width) * np.exp(log_slopes[seen, position])
        require(
            not width or np.median(np.abs(slope - 1)) < 0.05,
            f"`log_jacobian` is not the log slope of what `apply` does to {name!r}, so "
            "likelihoods would not be in the user's units.",
        )


def survives_save_and_load(case: Case) -> None:
    if not case.component.keeps_visits:
        raise Inapplicable("The transform cannot be part of a model.")
    models.survives_save_and_load(case)


def _prepared(case: Case, cohort: Cohort) -> Cohort:
    return case.component.apply(case.component.fit(cohort), cohort)


CHECKS = [
    learns_plain_values_that_name_nobody,
    leaves_the_cohort_alone,
    fits_alike_in_any_order,
    fits_without_outcomes,
    treats_one_subject_as_in_a_batch,
    keeps_visits_if_it_says_so,
    copes_with_missing_cells,
    can_be_undone,
    survives_save_and_load,
]
