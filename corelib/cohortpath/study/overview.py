"""The report's own sections: who is in the cohorts, and how the models' fits went."""

from collections import Counter
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cohortpath.catalogue import registry
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import looks_ahead
from cohortpath.cohort.overview import outcome_counts
from cohortpath.errors import listing
from cohortpath.study.config import ModelSpec
from cohortpath.study.evaluator import ModelRun, Result, Study, Table
from cohortpath.study.inputs import Inputs
from cohortpath.study.predictions import Predictions
from cohortpath.study.section import Section

_FIT_ROWS = {
    "n_clusters": "Clusters",
    "n_states": "Discrete states",
    "n_subjects": "Subjects fitted to",
    "n_visits": "Visits",
    "status": "Status",
    "iterations": "Iterations",
    "n_starts": "Starts",
    "n_best": "Starts that reached the best value",
    "n_collapsed": "Starts that collapsed",
    "n_free": "Free parameters",
    "log_likelihood": "Log-likelihood",
    "bic": "BIC",
    "held_out_log_likelihood": "Held-out log-likelihood, a subject",
    "label_free": "Label-free",
    "calibrated": "Saved model gives risks",
}


def describe_cohorts(inputs: Inputs, warned: list[str]) -> Section:
    cohort = inputs.cohort
    counts = _counts(cohort)
    external = {name: _counts(each) for name, each in inputs.external.items()}
    people = [{"cohort": "study", **counts}]
    people += [{"cohort": f"{name} (external)", **each} for name, each in external.items()]
    flow = "what was read, and what was left out or changed"
    tables = {
        "subjects": Table(pd.DataFrame(people), "Who was analysed. Follow-up is in years."),
        "flow": Table(_flow(cohort), f"The study cohort: {flow}."),
    }
    for name, each in inputs.external.items():
        tables[f"flow {name}"] = Table(_flow(each), f"The external cohort {name}: {flow}.")
    tables["features"] = Table(_features(cohort), "The study cohort's features, over all visits.")
    by_outcome = [
        f"{each.count:,} {each.unit} were left out: {each.reason}."
        for each in cohort.audit.exclusions
        if "retrospective" in each.reason
    ]
    findings = [
        f"The cohort has {len(cohort):,} subjects and {counts['visits']:,} visits, with a "
        f"median follow-up of {counts['median_follow_up']:.1f} years."
    ]
    if "event" in cohort.data:
        findings.append(f"Events: {outcome_counts(cohort, 'event')}.")
    result = Result(
        findings=findings,
        warnings=by_outcome + warned,
        metrics=counts | {"external": external},
        tables=tables,
    )
    return Section.of(result, "cohort", None)


def describe_models(
    inputs: Inputs, study: Study, warned: dict[str, list[str]], predictions: list[Predictions]
) -> list[Section]:
    """A section that sets the models side by side, and one for each."""
    sections = [
        _model(inputs, run, warned[name], [each for each in predictions if each.model == name])
        for name, run in study.models.items()
    ]
    rows = [[label, *(each.metrics[key] for each in sections)] for key, label in _FIT_ROWS.items()]
    table = Table(
        pd.DataFrame(rows, columns=["", *study.models], dtype=object),
        "Each model's fit to all the data. Likelihoods can be compared only between models of "
        "the same features and visits, and with random effects they are lower bounds.",
    )
    return [Section(evaluator="models", model=None, tables={"fits": table}), *sections]


def naming_cohorts(section: Section, predictions: list[Predictions]) -> Section:
    """Say which cohorts a warning is about, where only external ones are known to raise it."""
    own = [each for each in predictions if section.model in (None, each.model)]

    def located(text: str) -> str:
        raised = dict.fromkeys(each.external for each in own if text in each.warnings)
        return text if not raised or None in raised else f"On {listing(raised)}: {text}"

    return attrs.evolve(section, warnings=[located(text) for text in section.warnings])


def _counts(cohort: Cohort) -> dict[str, Any]:
    follow_up = cohort.data["time"].max("visit").values
    counts = {
        "subjects": len(cohort),
        "visits": len(cohort.rows.time),
        "seen_once": int((np.bincount(cohort.rows.subject) == 1).sum()),
        "median_follow_up": float(np.nanmedian(follow_up)),
    }
    for outcome in ("event", "death"):
        if outcome in cohort.data:
            counts[f"{outcome}s"] = int((cohort.data[outcome] == 1).sum())
    return counts | {"simulated": cohort.synthetic}


def _flow(cohort: Cohort) -> pd.DataFrame:
    audit, rows = cohort.audit, []
    for source in audit.sources:
        own = [each for each in audit.exclusions if each.source == source.name]
        rows.append((source.name, "read", source.rows_read, "rows"))
        rows += [(source.name, each.reason, each.count, each.unit) for each in own]
        rows.append((source.name, "kept", source.rows_kept, "rows"))
    files = {source.name for source in audit.sources}
    rest = [each for each in audit.exclusions if each.source not in files]
    rows += [(each.source, each.reason, each.count, each.unit) for each in rest]
    rows.append(("", "analysed", len(cohort), "subjects"))
    return pd.DataFrame(rows, columns=["file", "step", "count", "unit"])


def _features(cohort: Cohort) -> pd.DataFrame:
    features, values = cohort.rows.features, pd.DataFrame(cohort.rows.measurements)
    # The mean of a handful of values is close to being somebody's measurement.
    summarised = np.array([not each.levels for each in features]) & (values.count() >= 5)
    return pd.DataFrame(
        {
            "feature": [each.name for each in features],
            "modality": [each.modality for each in features],
            "unit": [each.unit for each in features],
            "values": values.count(),
            "missing (%)": values.isna().mean() * 100,
            "mean": values.mean().where(summarised),
            "SD": values.std().where(summarised),
        }
    )


def _model(
    inputs: Inputs, run: ModelRun, warned: list[str], predictions: list[Predictions]
) -> Section:
    spec, fitted = inputs.config.models[run.name], run.fitted
    summary = fitted.summary()
    held_out = next(each.subjects for each in predictions if each.external is None)
    result = Result(
        findings=[_what_was_fitted(run)],
        warnings=[*_caveats(spec, run), *summary.notes, *warned],
        method=_method(spec, run),
        metrics={key: value for key, value in attrs.asdict(summary).items() if key != "notes"}
        | {
            "n_clusters": len(fitted.clusters),
            "n_states": fitted.n_states or None,
            "held_out_log_likelihood": (
                None if held_out is None else held_out["log_likelihood"].mean(skipna=False)
            ),
            "label_free": fitted.label_free,
            "calibrated": fitted.calibrated,
            "retrospective": looks_ahead(spec.train_on),
            "fold_sizes": [fold.fitted.size for fold in run.folds],
        },
    )
    result.warnings += [text for each in predictions for text in each.warnings]
    if fitted.selection is not None:
        caption = "The sizes tried on all the data. Each fold made its own choice."
        result.tables["selection"] = Table(fitted.selection, caption)
    return Section.of(result, "models", run.name)


def _what_was_fitted(run: ModelRun) -> str:
    fitted = run.fitted
    parts = [f"{len(fitted.clusters)} clusters"] if len(fitted.clusters) > 1 else []
    if fitted.n_states > 1:
        parts.append(f"{fitted.n_states} states")
    return (
        f"The model has {' of '.join(parts) or 'one cluster'}, fitted to "
        f"{fitted.summary().n_subjects:,} subjects on {listing(fitted.features)}."
    )


def _caveats(spec: ModelSpec, run: ModelRun) -> list[str]:
    caveats = []
    if seen := run.fitted.outcome_features:
        caveats.append(
            f"This model is not label-free: it sees {listing(seen)} as a feature, so its agreement "
            "with that outcome is partly built in."
        )
    if looks_ahead(spec.train_on):
        caveats.append(
            "The training subjects were selected by their outcome, so this model is retrospective."
        )
    for status, count in Counter(fold.fitted.summary().status for fold in run.folds).items():
        if status != "converged":
            caveats.append(f"In {count} of {len(run.folds)} folds the fit ended as: {status}.")
    return caveats


def _method(spec: ModelSpec, run: ModelRun) -> str:
    model = run.fitted.model
    dynamics, emission, engine = map(
        registry.name_of, (model.dynamics, model.emission, model.engine)
    )
    sentences = [
        f"{f'The preset {spec.preset}: ' if spec.preset else 'A composition of '}{dynamics} "
        f"dynamics and a {emission} emission, fitted by {engine}, keeping the best of "
        f"{run.fitted.summary().n_starts:,} starts."
    ]
    if model.transforms:
        names = listing(map(registry.name_of, model.transforms))
        sentences.append(f"Transforms, learnt within each training set: {names}.")
    if run.fitted.selection is not None:
        sentences.append("Its size was chosen within each training set.")
    if spec.train_on:
        sentences.append(
            f"It was fitted to the subjects picked on {listing(spec.train_on)}, and scored on all."
        )
    sentences.append(
        "Labels were ordered by the share of dementia within each training set."
        if spec.relabel
        else "Labels were ordered from healthiest without reading outcomes."
    )
    if run.fitted.calibrated:
        years = listing(f"{landmark:g}" for landmark in spec.calibrate or [0])
        sentences.append(f"The saved model's risks were calibrated at these years: {years}.")
    return " ".join(sentences)
