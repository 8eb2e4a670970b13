"""A Gaussian state that takes linear steps: z' = A z + B u + noise."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import ConfigError
from cohortpath.model.gaussian.posterior import GaussianPosterior, Moves
from cohortpath.model.layout import Column, Layout, Space, variance_floor
from cohortpath.model.options import MAX_STATES, between, names
from cohortpath.model.parts import Generators, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.dynamics import steps
from cohortpath_plugins.dynamics.first_state import NormalStart
from cohortpath_plugins.maths import matrices, units
from cohortpath_plugins.maths.regression import Regression, quadratic_form


@attrs.frozen(kw_only=True)
class LinearGaussian(NormalStart):
    """A Gaussian state that moves linearly in fixed steps.

    Attributes:
        states: Features that are the state itself, measured without noise.
        n_latent: Coordinates of the state that are never measured. By default 2 if there are no
            `states`, and else none.
        step: Years in a step; by default the median gap. "visit" is one step a visit.
        intercept: Whether a step adds a constant.
        ridge: A penalty on the step's coefficients, in place of their prior.
    """

    states: tuple[str, ...] = attrs.field(default=(), converter=names)
    n_latent: int | None = attrs.field(default=None, validator=between(0, MAX_STATES))
    step: steps.Step = attrs.field(default=None, validator=steps.valid_step)
    intercept: bool = True
    ridge: float = attrs.field(default=0.0, validator=between(0, 1e6))

    @property
    def monotone(self) -> bool:
        return not self.ridge

    def measured_features(self) -> tuple[str, ...]:
        return self.states

    def space(self, features: Sequence[Column], measured: Sequence[Column]) -> Space:
        n_latent = (0 if self.states else 2) if self.n_latent is None else self.n_latent
        if not (self.states or n_latent):
            raise ConfigError("The state is empty. Give `states`, or `n_latent` of at least 1.")
        if categorical := [column.name for column in measured if column.feature.levels]:
            raise ConfigError(f"{categorical[0]!r} is categorical, so cannot be a Gaussian state.")
        return Space((*self.states, *(f"latent {number + 1}" for number in range(n_latent))))

    def prepare(self, data: Visits) -> Self:
        return attrs.evolve(self, step=steps.default_step(self.step, data))

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        size, n_inputs, known = data.layout.space.size, self.n_inputs(data.layout), len(self.states)
        identity = np.tile(np.eye(size), (len(rngs), 1, 1))
        initial = np.zeros((len(rngs), size, n_inputs))
        move = np.concatenate([initial, 0.85 * identity], axis=2)
        for own, rng in zip(move, rngs, strict=True) if size > known else ():
            own[known:, n_inputs + known :] += rng.normal(0, 0.1 / size, (size - known,) * 2)
        return {
            "initial": initial,
            "initial noise": identity,
            "move": move,
            "move noise": 0.3 * identity,
        }

    def transitions(self, params: Params, data: Visits) -> Moves:
        lengths, index, _ = self._lengths(data)
        reach, noise = _repeated(params["move"], params["move noise"], lengths.max())
        n_inputs = self.n_inputs(data.layout)
        reach, noise = reach[:, lengths], noise[:, lengths]
        if not self.covariates:
            shift = reach[..., 0][:, index] if len(lengths) > 1 else reach[..., 0]
        else:
            on_inputs = reach[:, index, :, :n_inputs]
            shift = np.einsum("bvij,vj->bvi", on_inputs, self.interval_inputs(data))
        return Moves(reach[..., n_inputs:], shift, noise, index)

    def statistics(
        self, params: Params, data: Visits, posterior: GaussianPosterior, weights: Floats
    ) -> Statistics:
        lengths, _, groups = self._lengths(data)
        total = np.zeros(1)
        for length, rows in zip(lengths, groups, strict=True):
            moments = self.pair_moments(
                data, posterior, rows, weights.take(data.subject.take(rows), axis=1)
            )
            if length > 1:
                moments = _bridged(moments, params["move"], params["move noise"], length)
            total = total + moments
        return {"initial": self.first_moments(data, posterior, weights), "move": total}

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        updated = {}
        for name, (regression, n_inputs) in self._regressions(layout).items():
            updated[name], updated[f"{name} noise"] = regression.fit(statistics[name], n_inputs)
        return updated

    def log_prior(self, params: Params, layout: Layout) -> Floats | float:
        prior = Regression(self.prior).log_prior
        return sum(prior(params[name], params[f"{name} noise"]) for name in ("initial", "move"))

    def n_free(self, layout: Layout) -> int:
        fits, size = self._regressions(layout).values(), layout.space.size
        # Latent coordinates can be mixed, rescaled and shifted without changing the likelihood.
        unidentified = (size - len(self.states)) * (size + self.intercept)
        return sum(each.n_free(n_inputs, size) for each, n_inputs in fits) - unidentified

    def design(self, data: Visits) -> Floats | None:
        if data.layout.space.size > len(self.states):
            return None
        first = np.hstack([self.first_inputs(data), data.state[data.first]])
        pairs = np.hstack([self.interval_inputs(data), np.roll(data.state, 1, axis=0), data.state])
        pairs[steps.count_steps(self.step, data) > 1] = np.nan
        pairs[data.first] = 0
        later = data.by_subject(matrices.outer_products(pairs))
        return np.hstack([matrices.outer_products(first), later])

    def coefficients(self, params: Params, layout: Layout) -> Floats:
        forms = (
            quadratic_form(params[name], params[f"{name} noise"]) for name in ("initial", "move")
        )
        return np.hstack(list(forms))

    def design_statistics(self, totals: Floats, layout: Layout) -> Statistics:
        size = self.n_inputs(layout) + layout.space.size
        later = totals[:, size * (size + 1) // 2 :]
        return {
            "initial": matrices.unfolded(totals, size),
            "move": matrices.unfolded(later, size + layout.space.size),
        }

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        state = [*layout.measured, *[None] * (layout.space.size - len(self.states))]
        regressors, n = layout.regressors_of(self.covariates), self.n_inputs(layout) - 1
        mean, on_first = units.regression_in_units(params["initial"], state, regressors)
        intercept, slopes = units.regression_in_units(params["move"], state, [*regressors, *state])
        vector, matrix = ("cluster", "state"), ("cluster", "state", "other_state")
        spread = units.covariance_in_units(params["initial noise"], state)
        noise = units.covariance_in_units(params["move noise"], state)
        variables = {
            "initial_mean": (vector, mean),
            "initial_covariance": (matrix, spread),
            "transition": (matrix, slopes[..., n:]),
            "transition_intercept": (vector, intercept),
            "transition_covariance": (matrix, noise),
        }
        coords = {dim: list(layout.space.names) for dim in matrix[1:]}
        if regressors:
            variables["initial_effect"] = (*vector, "transition_covariate"), on_first
            variables["transition_effect"] = (*vector, "transition_covariate"), slopes[..., :n]
            coords["transition_covariate"] = [each.label for each in regressors]
        return xr.Dataset(variables, coords)

    def notes(self, params: Params, data: Visits, statistics: Statistics) -> list[str]:
        return steps.distortion_notes(self.step, data, "linear-sde")

    def _regressions(self, layout: Layout) -> dict[str, tuple[Regression, int]]:
        floor = None
        if self.states:
            n_latent = layout.space.size - len(self.states)
            floor = np.r_[variance_floor(layout.measured), [1e-10] * n_latent]
        move = Regression(self.prior, self.ridge, self.intercept, floor)
        return {
            "initial": (Regression(self.prior, floor=floor), self.n_inputs(layout)),
            "move": (move, self.n_inputs(layout) + layout.space.size),
        }

    def _lengths(self, data: Visits) -> tuple[Ints, Ints, list[Ints]]:
        """The distinct numbers of steps, each visit's position among them, and their rows."""

        def find() -> tuple[Ints, Ints, list[Ints]]:
            counts = steps.count_steps(self.step, data)
            lengths = np.unique(counts[data.later]) if len(data.later) else np.ones(1, np.int64)
            groups = [data.later[counts[data.later] == length] for length in lengths]
            return lengths, np.searchsorted(lengths, counts), groups

        return data.remember("lengths", find)


def _repeated(move: Floats, noise: Floats, most: int) -> tuple[Floats, Floats]:
    """For 0 to `most` steps: the state's mean in terms of (inputs, first state), and its noise."""
    n_batch, size, width = move.shape
    reach = np.zeros((n_batch, most + 1, size, width))
    total = np.zeros((n_batch, most + 1, size, size))
    reach[:, 0, :, -size:] = np.eye(size)
    matrix = move[..., -size:]
    for n in range(most):
        reach[:, n + 1] = matrix @ reach[:, n]
        reach[:, n + 1, :, :-size] += move[..., :-size]
        total[:, n + 1] = matrix @ total[:, n] @ matrix.mT + noise
    return reach, total


def _bridged(ends: Floats, move: Floats, noise: Floats, length: int) -> Floats:
    """The moments of the single steps inside gaps of `length` steps, from those of their ends.

    Given the ends, each pair of neighbouring states is Gaussian, and its mean is linear in them.
    """
    n_batch, size, width = move.shape
    reach, total = _repeated(move, noise, length)
    matrix, n_inputs = move[:, None, :, -size:], width - size
    carried = matrix @ total[:, :-1]
    prior = np.block([[total[:, :-1], carried.mT], [carried, total[:, 1:]]])
    with_end = prior[..., size:] @ reach[:, -2::-1, :, -size:].mT
    gain = with_end @ matrices.invert(total[:, -1:])[0]
    linear = np.zeros((n_batch, length, width + size, width + size))
    linear[..., :n_inputs, :n_inputs] = np.eye(n_inputs)
    pairs = np.concatenate([reach[:, :-1], reach[:, 1:]], axis=2)
    linear[..., n_inputs:, :width] = pairs - gain @ reach[:, -1:]
    linear[..., n_inputs:, width:] = gain
    moments = (linear @ ends[:, None] @ linear.mT).sum(axis=1)
    moments[:, n_inputs:, n_inputs:] += ends[:, :1, :1] * (prior - gain @ with_end.mT).sum(axis=1)
    return moments
