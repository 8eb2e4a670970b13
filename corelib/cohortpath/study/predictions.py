"""A model's predictions as tables: the only outputs, beside the cache, that name subjects."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Array
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import CohortpathError
from cohortpath.model.fitted import FittedModel
from cohortpath.parallel import Executor, gather
from cohortpath.study.evaluator import Fold, Study
from cohortpath.study.notices import noticing
from cohortpath.study.progress import Watched


@attrs.frozen(eq=False)
class Predictions:
    """One model's predictions for the study's cohort, out of fold, or for an external cohort.

    Attributes:
        subjects: One row a subject, or None if the model cannot be applied.
        visits: One row a visit, for a model with discrete states.
    """

    model: str
    external: str | None
    subjects: pd.DataFrame | None
    visits: pd.DataFrame | None
    warnings: list[str]


def predict_study(study: Study, executor: Executor) -> list[Predictions]:
    tasks = [(model, external) for model in study.models for external in (None, *study.external)]
    return gather(Watched(executor, "Predicting"), _predict, study, tasks)


def look_ahead(
    fitted: FittedModel, cohort: Cohort, horizons: Sequence[float], at: float | None = None
) -> pd.DataFrame:
    """One row a subject: groups and indices, then forecasts and, if calibrated, risks."""
    predicted = fitted.predict(cohort, at=at)
    columns = _subject_columns(predicted, fitted.clusters)
    if horizons:
        forecast = fitted.forecast(cohort, horizons=list(horizons), at=at)
        for feature in forecast["feature"].values:
            for place, years in enumerate(horizons):
                one = forecast.sel(feature=feature).isel(horizon=place)
                for suffix, part in (("", "estimate"), ("_lower", "lower"), ("_upper", "upper")):
                    columns[f"{feature}_{years:g}y{suffix}"] = one[part].values
    if horizons and fitted.calibrated:
        risk = fitted.risk(cohort, horizons=list(horizons), at=at)
        for place, years in enumerate(horizons):
            columns[f"dementia_risk_{years:g}y"] = risk.isel(horizon=place).values
    return pd.DataFrame(columns)


def _predict(study: Study, task: tuple[str, str | None]) -> Predictions:
    model, external = task
    run, refused = study.models[model], []
    subjects = visits = None
    with noticing() as warned:
        try:
            if external is None:
                subjects, visits = _out_of_fold(run.folds, study.cohort)
            else:
                subjects, visits = _tables(run.fitted, study.external[external])
        except CohortpathError as reason:
            refused = [f"No predictions were written. {reason}"]
    return Predictions(model, external, subjects, visits, warned + refused)


def _out_of_fold(folds: list[Fold], cohort: Cohort) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    parts = [_tables(fold.fitted, cohort.select(fold.test), fold.matched) for fold in folds]

    def pooled(frames: Sequence[pd.DataFrame | None]) -> pd.DataFrame:
        frame = pd.concat(frames, keys=range(len(folds)), names=["fold"]).reset_index("fold")
        frame.insert(0, "subject", frame.pop("subject"))
        places = cohort.data.indexes["subject"].get_indexer(frame["subject"])
        return frame.iloc[np.argsort(places, kind="stable")].reset_index(drop=True)

    subjects, visits = zip(*parts, strict=True)
    return pooled(subjects), None if all(each is None for each in visits) else pooled(visits)


def _tables(
    fitted: FittedModel, cohort: Cohort, matched: FittedModel | None = None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    predicted = fitted.predict(cohort)
    pooled = matched.predict(cohort) if matched else xr.Dataset()
    subjects = _subject_columns(predicted, fitted.clusters) | {
        "log_likelihood": fitted.score(cohort).values
    }
    for name in ("cluster", "last_state"):
        if name in pooled:
            subjects[f"matched_{name}"] = pooled[name].values
    if "state" not in predicted:
        return pd.DataFrame(subjects), None
    return pd.DataFrame(subjects), pd.DataFrame(_visit_columns(predicted, pooled))


def _subject_columns(predicted: xr.Dataset, clusters: list[str]) -> dict[str, Array]:
    columns = {"subject": predicted["subject"].values}
    if len(clusters) > 1:
        columns["cluster"] = predicted["cluster"].values
        for label, values in zip(clusters, predicted["cluster_probability"].values.T, strict=True):
            columns[f"cluster_probability_{label}"] = values
    names = ("last_state", "health_index", "prognostic_index")
    return columns | {name: predicted[name].values for name in names if name in predicted}


def _visit_columns(predicted: xr.Dataset, pooled: xr.Dataset) -> dict[str, Array]:
    subject, visit = np.nonzero(predicted["state"].values >= 0)
    columns = {"subject": predicted["subject"].values[subject]}
    columns |= {name: predicted[name].values[subject, visit] for name in ("time", "state")}
    probability = predicted["state_probability"].values[subject, visit]
    if "cluster_probability" in predicted:
        own = predicted["cluster_probability"].values.argmax(axis=1)[subject]
        probability = probability[np.arange(len(own)), own]
        probability /= probability.sum(axis=1, keepdims=True)
    columns |= {f"state_probability_{state}": each for state, each in enumerate(probability.T)}
    if "state" in pooled:
        columns["matched_state"] = pooled["state"].values[subject, visit]
    return columns
