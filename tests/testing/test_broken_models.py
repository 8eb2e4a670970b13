"""Faulty dynamics, emissions, engines and presets."""

from collections.abc import Callable
from typing import ClassVar

import attrs
import numpy as np
import pytest

import cohortpath
from cohortpath.model.engine import Status
from cohortpath.model.marginals import Normal as NormalMarginal
from cohortpath.testing.sample import BIOMARKERS
from cohortpath.testing.suite import CHECKS
from cohortpath_plugins.dynamics.linear_gaussian import LinearGaussian
from cohortpath_plugins.dynamics.markov import Markov
from cohortpath_plugins.emissions.gaussian import Gaussian
from cohortpath_plugins.emissions.linear import LinearReadout
from cohortpath_plugins.engines.em import EM
from cohortpath_plugins.presets.gmm_baseline import GMMBaseline
from faults import altered, assert_caught, calls, checks_shown, each, frozen


@frozen
class Poisson(cohortpath.SimpleEmission):
    """Counts, without the log-factorial."""

    parameters: ClassVar = {"rate": "positive"}

    def log_density(self, values, rate):
        return values * np.log(rate) - rate

    def draw(self, rng, rate):
        return rng.poisson(rate)


@frozen
class Variance(cohortpath.SimpleEmission):
    """Draws with the variance where the standard deviation should be."""

    parameters: ClassVar = {"mean": "real", "variance": "positive"}

    def log_density(self, values, mean, variance):
        return -((values - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2

    def draw(self, rng, mean, variance):
        return rng.normal(mean, variance)


@attrs.define(kw_only=True)
class Changeable(cohortpath.Transform):
    def apply(self, learned, cohort):
        return cohort


class Undecorated(Gaussian):
    pass


@frozen
class Unexplained(Gaussian):
    """Has an option that says nothing, and is no value."""

    link: Callable = np.exp


@frozen
class Remembering(Gaussian):
    """Keeps what it learns outside its parameters and options."""

    shift: float = attrs.field(default=0.0, init=False)

    def prepare(self, data):
        object.__setattr__(self, "shift", 1.0)
        return self

    def evidence(self, params, data, local):
        return super().evidence(params, data, local) + self.shift


@frozen
class Unweighted(Gaussian):
    def statistics(self, params, data, posterior, weights):
        return super().statistics(params, data, posterior, np.ones_like(weights))


@frozen
class Filling(Gaussian):
    def evidence(self, params, data, local):
        return super().evidence(
            params, attrs.evolve(data, values=np.nan_to_num(data.values)), local
        )


def overwriting(new, params, *_):
    params.update(new)
    return new


def uncorrelated(draws, params, data, state, rng):
    for own in np.unique(state):
        draws[state == own] = rng.permuted(draws[state == own], axis=0)
    return draws


def widened(marginals, *_):
    return [NormalMarginal(own.mean, 4 * own.variance) for own in marginals]


def averaged(statistics, params, data, *_):
    return {name: values / data.n_subjects for name, values in statistics.items()}


def ending_as(status):
    return altered(EM, "fit", lambda runs, *_: [attrs.evolve(run, status=status) for run in runs])


@frozen
class SharedGenerator(EM):
    @np.errstate(all="ignore")
    def fit(self, problem, seed, executor):
        rng = np.random.default_rng(seed)
        found = executor.run(
            lambda _, start: self.run(problem, np.array([start]), int(rng.integers(99))),
            None,
            [1, 2],
        )
        return [runs[0] for _, runs in found]


FAULTS = [
    ("is_a_frozen_attrs_class", Changeable, "must not change"),
    ("is_a_frozen_attrs_class", Undecorated, "Decorate Undecorated"),
    ("documents_its_options", Unexplained, "Describe link"),
    ("options_can_be_saved", Unexplained, "must be typed"),
    ("density_agrees_with_samples", Poisson, "constant terms"),
    ("density_agrees_with_samples", Variance, "standard deviation"),
    (
        "density_agrees_with_samples",
        altered(LinearReadout, "readout", lambda own, *_: own._replace(noise=-own.noise)),
        "covariances",
    ),
    (
        "joint_density_agrees_with_samples",
        altered(Gaussian, "sample", uncorrelated, covariance="full"),
        "dependence",
    ),
    ("forecasts_agree_with_samples", altered(Gaussian, "marginals", widened), "quantiles"),
    ("missing_cells_are_no_evidence", Filling, "Leave NaN cells out"),
    (
        "parameters_are_finite_arrays",
        altered(Markov, "update", each(lambda values: values[0])),
        "first axis is the batch",
    ),
    ("leaves_its_inputs_alone", altered(Markov, "update", overwriting), "in place"),
    (
        "members_of_a_batch_are_independent",
        altered(Gaussian, "update", each(lambda values: 0 * values + values.mean(axis=0))),
        "first axis",
    ),
    ("statistics_add_over_subjects", altered(Gaussian, "statistics", averaged), "Return sums"),
    ("statistics_use_the_weights", Unweighted, "weight zero"),
    (
        "updates_raise_the_objective",
        altered(
            Gaussian, "update", lambda new, *_: new | {"noise": next(calls) % 2 + new["noise"]}
        ),
        "lowered the objective",
    ),
    ("updates_raise_the_objective", altered(Markov, "update", lambda _, old, *__: old), "never"),
    (
        "design_agrees_with_the_likelihood",
        altered(LinearGaussian, "coefficients", lambda own, *_: 2 * own, states=BIOMARKERS),
        "not the log-likelihood",
    ),
    (
        "gives_valid_distributions",
        altered(Markov, "transitions", lambda own, *_: own._replace(table=own.table.mT)),
        "sum to 1",
    ),
    (
        "a_gap_of_zero_moves_nobody",
        altered(Markov, "lengths", lambda steps, *_: np.ones_like(steps)),
        "identity",
    ),
    ("fits_and_describes_itself", ending_as(Status.DECREASED), "objective fell"),
    (
        "one_seed_gives_one_answer",
        altered(Gaussian, "start", lambda own, *_: own | {"mean": own["mean"] + 1 / next(calls)}),
        "Two fits",
    ),
    (
        "one_seed_gives_one_answer",
        altered(Gaussian, "sample", lambda draws, *_: draws + next(calls)),
        "Two samples",
    ),
    (
        "row_order_does_not_matter",
        altered(Gaussian, "evidence", lambda own, *_: own - own[:, :1].max()),
        "order of the subjects",
    ),
    (
        "one_subject_scores_as_in_a_batch",
        altered(Gaussian, "evidence", lambda own, *_: own - own.mean()),
        "alone",
    ),
    (
        "fits_with_missing_cells",
        altered(Gaussian, "evidence", lambda own, _, data, __: own + 0 * data.values[:, :1]),
        "",
    ),
    (
        "forecasts_are_finite_and_ordered",
        altered(
            Gaussian,
            "marginals",
            lambda own, *_: [NormalMarginal(m.mean * np.nan, m.variance) for m in own],
        ),
        "",
    ),
    ("survives_save_and_load", Remembering, "once saved"),
    (
        "honours_the_shared_options",
        altered(GMMBaseline, "model", lambda model: attrs.evolve(model, n_clusters=2)),
        "n_clusters",
    ),
    ("returns_a_run_for_each_start", altered(EM, "fit", lambda runs, *_: runs[:0]), "list of"),
    (
        "improves_on_its_start",
        altered(EM, "fit", lambda runs, *_: [attrs.evolve(r, history=r.history[:1]) for r in runs]),
        "no higher",
    ),
    ("reports_a_falling_objective", ending_as(Status.CONVERGED), "DECREASED"),
    ("reports_running_out_of_iterations", ending_as(Status.CONVERGED), "OUT_OF_ITERATIONS"),
    ("workers_do_not_matter", SharedGenerator, "generator of its own"),
]


@pytest.mark.parametrize(("name", "component", "advice"), FAULTS, ids=[row[0] for row in FAULTS])
def test_the_fault_is_caught_and_explained(name, component, advice):
    assert_caught(name, component, advice)


def test_every_check_is_shown_a_fault():
    kinds = ("dynamics", "emission", "engine", "preset")
    assert checks_shown(FAULTS) == {check for kind in kinds for check in CHECKS[kind]}
