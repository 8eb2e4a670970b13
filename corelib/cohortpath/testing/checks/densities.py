"""Checks that an emission's density, its sampler and its forecasts are one distribution."""

from collections.abc import Iterator
from itertools import pairwise

import attrs
import numpy as np
from scipy.special import softmax

from cohortpath.arrays import Floats, Ints
from cohortpath.model.discrete.parts import DiscreteEmission
from cohortpath.model.visits import Visits
from cohortpath.testing.case import Case
from cohortpath.testing.checks.dynamics import require_covariances
from cohortpath.testing.expect import Inapplicable, require
from cohortpath.testing.trial import Trial

_N_DRAWS, _N_BINS = 20_000, 8
_SIGMAS = 5
_COMMON = 50  # draws of one value, from which on it is taken to have a probability of its own


def density_agrees_with_samples(case: Case) -> None:
    """One feature at a time, which also tests the constants and that the rest are marginalised."""
    trial = Trial.of(case).member(0)
    if not isinstance(trial.part, DiscreteEmission):
        # The family draws from the very matrices that it scores with.
        require_covariances(trial.part.readout(trial.params, trial.data).noises, "readout")
        return
    for state in _end_states(trial):
        draws = _draw(trial, np.full(_N_DRAWS, state))
        for feature, name in enumerate(trial.data.layout.names):
            values, counts = np.unique(draws[:, feature], return_counts=True)
            cells = np.full((len(values), draws.shape[1]), np.nan)
            cells[:, feature] = values
            density = np.exp(_evidence(trial, cells)[:, state])
            for where, expected, count in _shares(values, counts, density):
                require(
                    abs(expected * _N_DRAWS - count) <= _SIGMAS * np.sqrt(count) + 0.02 * count,
                    f"The sampler puts {count / _N_DRAWS:.3f} of {name!r} {where}, and the "
                    f"density {expected:.3f}. Both must read the parameters alike (a variance or "
                    "a standard deviation? a rate or a scale?), and the density needs its "
                    "constant terms, which BIC compares across models.",
                )


def joint_density_agrees_with_samples(case: Case) -> None:
    """If so, the probabilities of the states that drew the samples are calibrated."""
    trial = _discrete(case)
    space = trial.data.layout.space
    n_living = space.size - space.mortal
    state = np.arange(_N_DRAWS) % n_living
    probability = softmax(_evidence(trial, _draw(trial, state))[:, :n_living], axis=1)
    surprise = np.eye(n_living)[state] - probability
    for weight in (np.ones_like(probability), probability - 0.5):
        spread = np.sqrt((weight**2 * probability * (1 - probability)).sum(axis=0))
        require(
            np.abs((weight * surprise).sum(axis=0)) <= _SIGMAS * (spread + 1),
            "`evidence` misjudges which state drew the samples of all the features together. "
            "It must have the same dependence between features as `sample`.",
        )


def forecasts_agree_with_samples(case: Case) -> None:
    trial, levels = _discrete(case), np.array([0.1, 0.5, 0.9])
    empty = _visits(trial, np.full((1, trial.data.values.shape[1]), np.nan))
    for state in _end_states(trial):
        weights = np.eye(empty.layout.space.size)[None, [state]]
        draws = _draw(trial, np.full(_N_DRAWS, state))
        marginals = trial.part.marginals(trial.params, empty, {})
        for name, marginal, own in zip(empty.layout.names, marginals, draws.T, strict=True):
            # Forecasts are brought within the valid range afterwards.
            found = np.clip(marginal.quantiles(weights, levels).T, own.min(), own.max())
            below, up_to = (own < found - 1e-9).mean(axis=1), (own <= found + 1e-9).mean(axis=1)
            require(
                (below < levels + 0.04) & (up_to > levels - 0.04),
                f"The quantiles of {name!r} from `marginals` are not those of `sample`.",
            )


def missing_cells_are_no_evidence(case: Case) -> None:
    trial = Trial.of(case).member(0)
    if not isinstance(trial.part, DiscreteEmission):
        raise Inapplicable("The Gaussian family marginalises missing cells itself.")
    require(
        np.abs(_evidence(trial, np.full((3, trial.data.values.shape[1]), np.nan))) < 1e-9,
        "`evidence` must be 0 at a visit with nothing measured. Leave NaN cells out, rather than "
        "filling them in.",
    )


def _discrete(case: Case) -> Trial:
    trial = Trial.of(case).member(0)
    if not isinstance(trial.part, DiscreteEmission):
        raise Inapplicable("The Gaussian family draws the samples itself.")
    return trial


def _end_states(trial: Trial) -> set[int]:
    space = trial.data.layout.space
    return {0, space.size - 1 - space.mortal}


def _visits(trial: Trial, values: Floats) -> Visits:
    """Subjects with one visit each and the same covariates."""
    visits = trial.data.alone(np.zeros(len(values), dtype=np.int64))
    return attrs.evolve(visits, values=values, censoring=np.zeros_like(visits.censoring))


def _draw(trial: Trial, state: Ints) -> Floats:
    if trial.part.has_random_effects:
        raise Inapplicable("Samples include the random effects, and `evidence` is given them.")
    empty = _visits(trial, np.full((len(state), trial.data.values.shape[1]), np.nan))
    return trial.part.sample(trial.params, empty, state, np.random.default_rng(0))


def _evidence(trial: Trial, values: Floats) -> Floats:
    return trial.part.evidence(trial.params, _visits(trial, values), {})[0]


def _shares(values: Floats, counts: Ints, density: Floats) -> Iterator[tuple[str, float, int]]:
    """Places, each with its probability under the density and its number of draws."""
    common = counts >= _COMMON
    for position in np.flatnonzero(common):
        yield f"at {values[position]:g}", density[position], counts[position]
    # The draws are the knots of the integral, so the thin tails are left out.
    edges = np.searchsorted(counts.cumsum(), np.linspace(0.02, 0.98, _N_BINS + 1) * _N_DRAWS)
    for low, high in pairwise(edges):
        own = slice(low, high + 1)
        if high - low > 10 and not common[own].any():
            area = float(np.trapezoid(density[own], values[own]))
            yield f"from {values[low]:.3g} to {values[high]:.3g}", area, counts[low:high].sum()


CHECKS = [
    density_agrees_with_samples,
    joint_density_agrees_with_samples,
    forecasts_agree_with_samples,
    missing_cells_are_no_evidence,
]
