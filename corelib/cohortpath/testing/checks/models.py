"""Checks of a whole model that has the component in it."""

import attrs
import numpy as np

from cohortpath.model.engine import Status
from cohortpath.model.storage import from_json, to_json
from cohortpath.testing.case import Case
from cohortpath.testing.expect import require, same
from cohortpath.testing.sample import reversed_subjects, with_gaps

_ON_ITS_OWN = (
    "Compute a subject's result from the parameters and that subject's rows alone, not from a "
    "mean, a maximum or a position in the data."
)


def fits_and_describes_itself(case: Case) -> None:
    summary = case.fitted.summary()
    require(
        summary.status != Status.DECREASED,
        "The objective fell during the fit. Make each update raise it, or declare that the part "
        "is not `monotone`.",
    )
    require(np.isfinite(summary.bic), "The fit's likelihood or number of parameters is not finite.")
    require(
        case.fitted.parameters.sizes["cluster"] == len(case.fitted.clusters),
        "`describe` must name the batch's dimension `cluster`.",
    )


def one_seed_gives_one_answer(case: Case) -> None:
    remedy = "Draw only from the generators that you are given, and keep nothing between calls."
    again = case.model.fit(reversed_subjects(case.cohort), seed=0)
    require(same(again.history, case.fitted.history), f"Two fits with one seed differ. {remedy}")
    first, second = (case.fitted.sample(20, [0, 1], seed=1).data for _ in range(2))
    require(same(first, second), f"Two samples with one seed differ. {remedy}")


def row_order_does_not_matter(case: Case) -> None:
    backwards = case.fitted.score(reversed_subjects(case.cohort)).values[::-1]
    require(
        same(backwards, case.fitted.score(case.cohort).values),
        f"Scores change with the order of the subjects. {_ON_ITS_OWN}",
    )


def one_subject_scores_as_in_a_batch(case: Case) -> None:
    together, counts = case.fitted.score(case.cohort).values, np.bincount(case.cohort.rows.subject)
    for position in (counts.argmin(), counts.argmax()):
        alone = case.fitted.score(case.cohort.select([case.cohort.subjects[position]])).item()
        require(
            same(alone, together[position]),
            f"A subject with {counts[position]} visit(s) scores {alone:.6g} alone and "
            f"{together[position]:.6g} among the others. {_ON_ITS_OWN}",
        )


def fits_with_missing_cells(case: Case) -> None:
    cohort = with_gaps(case.cohort)
    require(
        np.isfinite(case.model.fit(cohort, seed=0).score(cohort).values),
        "Scores are not finite when cells are missing. Leave NaN cells out of every sum.",
    )


def forecasts_are_finite_and_ordered(case: Case) -> None:
    found = case.fitted.quantiles(case.cohort, [0, 1, 5], [0.05, 0.5, 0.95])
    numeric = [name for name in found["feature"].values if not _has_levels(case, name)]
    values = found.sel(feature=numeric).values
    require(
        np.isfinite(values).all() and (np.diff(values) >= -1e-9).all(),
        "Forecasts are not finite and increasing in the quantile. They use visits with nothing "
        "measured, after gaps of any length, even zero.",
    )


def survives_save_and_load(case: Case) -> None:
    loaded = from_json(to_json(case.fitted, include_training_rows=True))
    require(
        same(loaded.score(case.cohort).values, case.fitted.score(case.cohort).values, 1e-12),
        "The model scores differently once saved and loaded. Keep all that is learned in the "
        "parameters, or in the options that `prepare` returns.",
    )


def honours_the_shared_options(case: Case) -> None:
    model = attrs.evolve(case.component, n_clusters=3, index_horizon=2.5, select=None).model()
    require(
        model.n_clusters == 3 and not (model.select or {}).get("n_clusters"),
        "The preset ignores the user's `n_clusters`. Build the model with `self.compose`.",
    )
    require(
        model.index_horizon == 2.5,
        "The preset ignores the options that all models have. Build it with `self.compose`.",
    )


def _has_levels(case: Case, name: str) -> bool:
    return bool(case.fitted.pipeline.layout.columns[name].feature.levels)


CHECKS = [
    fits_and_describes_itself,
    one_seed_gives_one_answer,
    row_order_does_not_matter,
    one_subject_scores_as_in_a_batch,
    fits_with_missing_cells,
    forecasts_are_finite_and_ordered,
    survives_save_and_load,
]
