"""Checks of the statistics and updates of dynamics and emissions."""

from copy import deepcopy

import attrs
import numpy as np

from cohortpath.model.parts import Params, merge
from cohortpath.testing.case import Case
from cohortpath.testing.expect import Inapplicable, require, same
from cohortpath.testing.trial import Trial

# Numerical updates stop near their optimum, not on it.
_CLOSE = 1e-3
_N_STEPS = 5


def parameters_are_finite_arrays(case: Case) -> None:
    trial = Trial.of(case)
    for method, params in (("start", trial.params), ("update", trial.update())):
        require(bool(params), f"`{method}` must return a dictionary of at least one array.")
        for name, values in params.items():
            require(
                isinstance(values, np.ndarray) and values.shape[:1] == (2,),
                f"{name!r} from `{method}` must be an array whose first axis is the batch.",
            )
            require(
                trial.part.holds_training_rows or not np.isnan(values).any(),
                f"{name!r} from `{method}` has NaN. Allow for missing cells and empty states.",
            )


def leaves_its_inputs_alone(case: Case) -> None:
    trial = Trial.of(case)
    inputs = trial.params, trial.data.values, trial.data.state, trial.weights
    before = deepcopy(inputs)
    trial.update()
    require(
        same(before, inputs, 0),
        "The parameters, the data or the weights were changed in place. Return new arrays.",
    )


def members_of_a_batch_are_independent(case: Case) -> None:
    trial = Trial.of(case)
    alone = trial.member(1)
    require(
        same(_scores(alone, alone.update())[0], _scores(trial, trial.update())[1], _CLOSE),
        "A member of the batch updates or scores differently by itself. Members are separate "
        "starts and clusters: never sum or average over the first axis.",
    )


def statistics_add_over_subjects(case: Case) -> None:
    trial = Trial.of(case)
    everyone = np.arange(trial.data.n_subjects)
    groups = np.split(everyone, [1, len(everyone) // 3])
    merged = merge([trial.subjects(group).statistics() for group in groups])
    require(
        same(_scores(trial, trial.update(merged)), _scores(trial, trial.update()), _CLOSE),
        "The statistics of several groups of subjects, merged, give another update than those of "
        "all at once. Return sums, or `Joined` rows, and leave dividing to `update`.",
    )


def statistics_use_the_weights(case: Case) -> None:
    trial = Trial.of(case)
    kept = np.arange(trial.data.n_subjects) % 3 > 0
    weightless = attrs.evolve(trial, weights=trial.weights * kept).update()
    absent = trial.subjects(np.flatnonzero(kept)).update()
    require(
        same(_scores(trial, weightless), _scores(trial, absent), _CLOSE),
        "Subjects of weight zero change the update. Weight each subject's share of every "
        "statistic: that is how clusters get their own parameters.",
    )


def updates_raise_the_objective(case: Case) -> None:
    trial = Trial.of(case)
    if not trial.part.monotone:
        raise Inapplicable("The part declares that it is not monotone.")
    history = [trial.objective()]
    for _ in range(_N_STEPS):
        trial = trial.stepped()
        history.append(trial.objective())
    gains = np.diff(history, axis=0)
    require(
        gains >= -1e-7 * trial.data.n_visits,
        f"An update lowered the objective by {-gains.min():.3g}. It must raise the weighted "
        "log-likelihood plus `log_prior`; put any penalty in both, or set `monotone` to False.",
    )
    require(
        not trial.part.n_free(trial.data.layout) or (gains.sum(axis=0) > 1e-8).all(),
        "Updates never raise the objective, though the part has free parameters.",
    )


def design_agrees_with_the_likelihood(case: Case) -> None:
    trial = Trial.of(case)
    pairs, layout = trial.batch.parts(), trial.data.layout
    designs = [part.design(trial.data) for part, _ in pairs]
    if any(design is None for design in designs):
        raise Inapplicable("The two parts do not both offer a `design`.")
    coefficients = np.hstack([part.coefficients(params, layout) for part, params in pairs])
    direct = coefficients @ np.hstack(designs).T
    covered = ~np.isnan(direct)
    require(
        same(direct[covered], trial.posterior().log_likelihood[covered]),
        "`design` times `coefficients` is not the log-likelihood. Give NaN rows to the subjects "
        "that it does not cover.",
    )


def _scores(trial: Trial, params: Params) -> np.ndarray:
    """Parameters are compared by what they imply, since two forms may mean the same."""
    batch = attrs.evolve(trial.batch, **{f"{trial.kind}_params": params})
    return attrs.evolve(trial, batch=batch).posterior().log_likelihood


CHECKS = [
    parameters_are_finite_arrays,
    leaves_its_inputs_alone,
    members_of_a_batch_are_independent,
    statistics_add_over_subjects,
    statistics_use_the_weights,
    updates_raise_the_objective,
    design_agrees_with_the_likelihood,
]
