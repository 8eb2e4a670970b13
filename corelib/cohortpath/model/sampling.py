"""Simulated cohorts from a fitted model."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.dataset import MAX_CELLS, Rows, take_rows
from cohortpath.errors import ConfigError, suggest
from cohortpath.model.layout import AGE, Layout
from cohortpath.model.packing import pack
from cohortpath.model.pipeline import Pipeline
from cohortpath.model.problem import Estimate


def sample(
    estimate: Estimate,
    pipeline: Pipeline,
    n_subjects: int,
    times: Sequence[float],
    covariates: Mapping[str, Any],
    seed: int,
) -> Cohort:
    layout, rng = pipeline.layout, np.random.default_rng(seed)
    rows = _empty_rows(pipeline, n_subjects, np.asarray(times, dtype=float), covariates)
    data = pack(Cohort.from_rows(rows), layout)
    weights = np.exp(estimate.log_weights[0])
    cluster = rng.choice(len(weights), n_subjects, p=weights / weights.sum())
    names, seen = list(layout.columns), np.zeros(data.n_visits, dtype=bool)
    values = rows.measurements.copy()
    for own in np.unique(cluster):
        batch, chosen = estimate.batch.take([own]), np.flatnonzero(cluster[data.subject] == own)
        drawn, kept = batch.dynamics.family.sample(
            batch, data.take(np.flatnonzero(cluster == own)), rng
        )
        values[chosen, : len(layout.measured)] = drawn.state
        for name, column in zip(layout.names, drawn.values.T, strict=True):
            position = names.index(name)
            values[chosen, position] = np.where(np.isnan(column), values[chosen, position], column)
        seen[chosen[kept]] = True
    assert rows.covariates is not None
    known = dict(zip(rows.covariate_levels, rows.covariates.T[..., None], strict=True))
    values = np.hstack(
        [pipeline.restore(name, values[:, [i]], known) for i, name in enumerate(names)]
    )
    # Draws are the model's own, unclipped, so a range that they leave is not declared.
    features = [
        attrs.evolve(feature, lower=-np.inf, upper=np.inf)
        if ((column < feature.lower) | (column > feature.upper)).any()
        else feature
        for feature, column in zip(rows.features, values.T, strict=True)
    ]
    rows = attrs.evolve(rows, features=features, measurements=values)
    return Cohort.from_rows(take_rows(rows, seen), synthetic=True)


def _empty_rows(
    pipeline: Pipeline, n_subjects: int, times: Floats, covariates: Mapping[str, Any]
) -> Rows:
    layout = pipeline.layout
    if (
        times.ndim != 1
        or not len(times)
        or not np.isfinite(times).all()
        or (np.diff(times) <= 0).any()
    ):
        raise ConfigError("`times` must be a list of increasing years.")
    if not 0 < n_subjects * len(times) * len(layout.columns) <= MAX_CELLS:
        raise ConfigError(f"`n_subjects` must be at least 1, and give at most {MAX_CELLS:,} cells.")
    names = list(dict.fromkeys(regressor.covariate for regressor in layout.regressors))
    for name in covariates:
        if name not in names and not pipeline.inverts:
            raise ConfigError(f"The model has no covariate {name!r}. {suggest(name, names)}")
    subject = np.repeat(np.arange(n_subjects), len(times))
    time = np.tile(times - times[0], n_subjects)
    columns = {
        name: _covariate(name, covariates, layout, n_subjects)
        for name in {**dict.fromkeys(names), **covariates}
    }
    values = [own[subject] + (name == AGE) * time for name, (own, _) in columns.items()]
    return Rows(
        subjects=[f"simulated-{number:0{len(str(n_subjects))}}" for number in range(n_subjects)],
        subject=subject,
        time=time,
        features=[pipeline.reference[name].feature for name in layout.columns],
        measurements=np.full((len(time), len(layout.columns)), np.nan),
        covariate_levels={name: levels for name, (_, levels) in columns.items()},
        covariates=np.array(values).reshape(-1, len(time)).T,
    )


def _covariate(
    name: str, given: Mapping[str, Any], layout: Layout, n_subjects: int
) -> tuple[Floats, tuple[str, ...]]:
    """Each subject's value at the first visit, and its levels. The default is the training mean."""
    regressors = layout.regressors_of([name])
    categorical = any(regressor.level is not None for regressor in regressors)
    if name not in given:
        return np.full(n_subjects, np.nan if categorical else regressors[0].center), ()
    values = np.asarray(given[name])
    if values.shape not in ((), (n_subjects,)):
        raise ConfigError(
            f"Give {name!r} as one value, or one for each of the {n_subjects} subjects."
        )
    values = np.broadcast_to(values, n_subjects)
    if not categorical:
        return values.astype(float), ()
    levels, codes = np.unique(values.astype(str), return_inverse=True)
    for level in levels.tolist():
        if level not in (trained := regressors[0].levels):
            raise ConfigError(f"{name!r} has no level {level!r}. {suggest(level, trained)}")
    return codes.astype(float), tuple(levels.tolist())
