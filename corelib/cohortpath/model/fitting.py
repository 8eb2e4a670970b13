"""One fit at one size: set the problem up, run the engine, keep and describe the best start."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import ConfigError, FitError, FitWarning, listing
from cohortpath.model import labels
from cohortpath.model.arrangement import arrange
from cohortpath.model.diagnostics import data_notes
from cohortpath.model.engine import Run, Status
from cohortpath.model.fitted import FittedModel
from cohortpath.model.inference import Insight, examine
from cohortpath.model.limits import check_sizes
from cohortpath.model.partition import standard_values
from cohortpath.model.parts import batch_size, merge
from cohortpath.model.pipeline import Pipeline
from cohortpath.model.problem import Estimate, Problem
from cohortpath.model.record import Record, Start, Summary
from cohortpath.model.returners import MOST_ORIGINS, learn_adjustment
from cohortpath.model.visits import Visits, evenly
from cohortpath.parallel import Executor, single_threaded_blas

if TYPE_CHECKING:
    from cohortpath.model.model import Model

_SAMPLE = 5000  # subjects, which is plenty for ordering labels and writing notes
_VISITS_AT_ONCE = 4000
_N_COMPARED = 10
_SAME_OPTIMUM = 1e-3  # in the objective for each visit


def set_up(model: "Model", cohort: Cohort) -> tuple["Model", Pipeline, Problem, list[str]]:
    """The model with its defaults filled in, its pipeline, what it is to fit, and notes."""
    if len(cohort) < model.n_clusters:
        raise FitError(f"{len(cohort)} subjects are too few for {model.n_clusters} cluster(s).")
    pipeline, notes = arrange(model, cohort)
    view = pipeline.view(cohort)
    data = view.data.take(_by_identifier(cohort))
    parts = {"dynamics": model.dynamics.prepare(data), "emission": model.emission.prepare(data)}
    n_starts = getattr(model.engine, "n_starts", 1)
    check_sizes(**parts, layout=data.layout, n_clusters=model.n_clusters, n_starts=n_starts)
    model = attrs.evolve(model, **parts)
    log_jacobian = float(view.log_jacobian(model.emission).sum())
    problem = Problem(model.dynamics, model.emission, model.n_clusters, data, log_jacobian)
    return model, pipeline, problem, [*notes, *data_notes(view, model.emission)]


def fit(model: "Model", cohort: Cohort, seed: int, executor: Executor) -> FittedModel:
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise ConfigError(f"The seed must be a whole number, zero or more, not {seed!r}.")
    with single_threaded_blas():
        model, pipeline, problem, notes = set_up(model, cohort)
        data = problem.data
        runs = _ranked(model.engine.fit(problem, seed, executor), data.n_visits)
        best = runs[0]
        sample = data.take(evenly(data.n_subjects, _SAMPLE))
        joint, score = labels.membership(best.estimate, sample), standard_values(sample)
        order = labels.order_by(joint, score, score, labels.n_sortable(best.estimate, sample))
        sizes, occupancy = _usage(joint, sample)
        shared, own = _part_notes(best.estimate, sample, joint)
        notes += [*_run_notes(best), *shared]
        record = Record(
            summary=_summary(runs, problem, notes),
            cluster_notes=(*_usage_notes(sizes, occupancy, sample), *own),
            history=best.history,
            starts=_starts(runs, sample),
            effective_clusters=int(_used(sizes).sum()),
            effective_states=int(_used(occupancy).sum(axis=1).max()),
        )
    if best.status in (Status.DECREASED, Status.COLLAPSED):
        warnings.warn(next(_run_notes(best)), FitWarning, stacklevel=4)
    used = {*data.layout.columns, *(each.covariate for each in data.layout.regressors)}
    # A transform may carry an outcome into other features, as imputation does.
    seen = [name for name in cohort.outcome_features if name in used or model.transforms]
    return FittedModel(model, pipeline, best.estimate, order, record, tuple(seen))


def with_returners(fitted: FittedModel, cohort: Cohort) -> FittedModel:
    first_only = fitted.pipeline.first_visit_only
    subjects = _by_identifier(cohort)
    subjects = subjects[np.bincount(cohort.rows.subject)[subjects] > 1]
    if not len(subjects):
        return fitted
    returned = np.array(cohort.subjects, dtype=object)[
        subjects[evenly(len(subjects), MOST_ORIGINS)]
    ]
    view = attrs.evolve(fitted.pipeline, first_visit_only=False).view(cohort.select(returned))
    with single_threaded_blas():
        adjustment = learn_adjustment(fitted.estimate, view, first_only)
    return attrs.evolve(fitted, adjustment=adjustment)


def _by_identifier(cohort: Cohort) -> Ints:
    """One order of subjects, whatever the order of the rows."""
    return np.argsort(np.array(cohort.subjects, dtype=object), kind="stable")


def _ranked(runs: list[Run], n_visits: int) -> list[Run]:
    """Best first. Starts that differ only by rounding keep their order, whatever the units."""
    values = np.nan_to_num([run.history[-1] for run in runs], nan=-np.inf, neginf=-np.inf)
    if not np.isfinite(values).any():
        raise FitError(
            "Every start collapsed with no finite likelihood. Try fewer clusters or states, keep "
            "the priors on, and look for constant or collinear features."
        )
    unsound = [run.status is Status.COLLAPSED for run in runs] | ~np.isfinite(values)
    shortfall = ((values.max() - values) / n_visits).round(9)
    return [runs[position] for position in np.lexsort((shortfall, unsound, np.isinf(values)))]


def _summary(runs: list[Run], problem: Problem, notes: list[str]) -> Summary:
    best, data = runs[0], problem.data
    scores = examine(best.estimate, data, lambda insight: {"score": insight.log_likelihood})
    log_likelihood = float(scores["score"].sum()) + problem.log_jacobian
    each = problem.dynamics.n_free(data.layout) + problem.emission.n_free(data.layout)
    n_free = int(problem.n_clusters * (each + 1) - 1)
    gaps = np.array([run.history[-1] for run in runs]) - best.history[-1]
    return Summary(
        status=str(best.status),
        iterations=len(best.history),
        n_starts=len(runs),
        n_best=int((np.abs(gaps) <= _SAME_OPTIMUM * data.n_visits).sum()),
        n_collapsed=sum(run.status is Status.COLLAPSED for run in runs),
        objective=float(best.history[-1]),
        log_likelihood=log_likelihood,
        n_free=n_free,
        bic=float(n_free * np.log(data.n_subjects) - 2 * log_likelihood),
        n_subjects=data.n_subjects,
        n_visits=data.n_visits,
        notes=tuple(dict.fromkeys(notes)),
    )


def _starts(runs: list[Run], data: Visits) -> tuple[Start, ...]:
    from sklearn.metrics import adjusted_rand_score

    data = data.take(evenly(data.n_subjects, 600))

    def groups(insight: Insight) -> dict[str, Ints]:
        cluster = insight.cluster_probability.argmax(axis=1)
        return {"group": insight.path if insight.discrete and len(insight.share) == 1 else cluster}

    sound = [run for run in runs[:_N_COMPARED] if np.isfinite(run.history[-1])]
    found = [examine(run.estimate, data, groups)["group"] for run in sound if len(sound) > 1]
    agreement = dict(enumerate([1.0] + [adjusted_rand_score(found[0], own) for own in found[1:]]))
    return tuple(
        Start(
            float(run.history[-1]), str(run.status), len(run.history), agreement.get(rank, np.nan)
        )
        for rank, run in enumerate(runs)
    )


def _usage(joint: Floats, data: Visits) -> tuple[Ints, Ints]:
    """How many subjects each cluster owns, and how many visits each of its states."""
    sizes = np.bincount(joint[data.first].sum(axis=2).argmax(axis=1), minlength=joint.shape[1])
    owners = joint.reshape(len(joint), -1).argmax(axis=1)
    return sizes, np.bincount(owners, minlength=joint[0].size).reshape(joint.shape[1:])


def _used(counts: Ints) -> np.ndarray:
    return counts >= min(max(4, 0.005 * counts.sum()), counts.max())


def _usage_notes(sizes: Ints, occupancy: Ints, data: Visits) -> Iterator[tuple[int, str]]:
    living = _used(occupancy)[:, : occupancy.shape[1] - data.layout.space.mortal]
    for cluster, used in enumerate(_used(sizes)):
        if not used:
            yield cluster, "It is empty or nearly so. Try fewer clusters."
        elif living.shape[1] > 1 and not living[cluster].all():
            states = listing(f"{{state:{state}}}" for state in np.flatnonzero(~living[cluster]))
            yield cluster, f"State {states} is empty or nearly so. Try fewer states."


def _run_notes(run: Run) -> Iterator[str]:
    if run.status is Status.OUT_OF_ITERATIONS:
        yield "The best start had not converged. Raise `max_iter`."
    if run.status is Status.DECREASED:
        yield "The objective fell, so a part's `update` does not match its likelihood."
    if run.status is Status.COLLAPSED:
        yield "Every start lost a cluster, and this is the best of them. Try fewer clusters."


def _part_notes(
    estimate: Estimate, data: Visits, joint: Floats
) -> tuple[list[str], list[tuple[int, str]]]:
    """The parts' notes that hold for every cluster, and the rest with their clusters."""
    notes: dict[str, list[int]] = {}
    n_clusters = batch_size(estimate.batch.dynamics_params)
    chunks = [(own, data.take(own)) for own in data.split(_VISITS_AT_ONCE, _VISITS_AT_ONCE)]
    for cluster in range(n_clusters):
        batch = estimate.batch.take([cluster])
        weights = joint[data.first, cluster].sum(axis=1)[None]
        infer = batch.dynamics.family.infer
        statistics = merge(
            [
                batch.statistics(each, infer(batch, each, {}), weights[:, own])
                for own, each in chunks
            ]
        )
        for part, params in batch.parts():
            for note in part.notes(params, data, statistics[part.kind]):
                notes.setdefault(note, []).append(cluster)
    shared = [
        note for note, own in notes.items() if len(own) == n_clusters and "{state:" not in note
    ]
    return shared, [
        (each, note) for note, own in notes.items() if note not in shared for each in own
    ]
