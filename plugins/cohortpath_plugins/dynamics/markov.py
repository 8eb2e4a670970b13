"""A Markov chain that moves in fixed steps."""

from functools import cached_property
from typing import Self

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats, Ints
from cohortpath.model.discrete.posterior import Transitions
from cohortpath.model.layout import Layout
from cohortpath.model.parts import Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.dynamics import steps
from cohortpath_plugins.dynamics.chain import PSEUDO_COUNT, Chain
from cohortpath_plugins.maths import rates, series


@attrs.frozen(kw_only=True, slots=False)
class Markov(Chain):
    """A Markov chain that moves in fixed steps.

    Attributes:
        step: Years in a step; by default the median gap. "visit" is one step a visit.
    """

    step: steps.Step = attrs.field(default=None, validator=steps.valid_step)

    def prepare(self, data: Visits) -> Self:
        return attrs.evolve(self, step=steps.default_step(self.step, data))

    @cached_property
    def moves(self) -> tuple[Ints, Ints]:
        origin, destination = np.nonzero(self.allowed | np.eye(self.n_states, dtype=bool))
        return origin, destination

    def lengths(self, data: Visits) -> Floats:
        return steps.count_steps(self.step, data).astype(float)

    def first_moves(self, data: Visits) -> Floats:
        origin, destination = self.moves
        leaving = 0.3 / np.maximum(self.allowed.sum(axis=1), 1)
        return np.log(np.where(origin == destination, 0.7, leaving[origin]))

    def transitions(self, params: Params, data: Visits) -> Transitions:
        intervals = self.intervals(data)
        tables = series.mix_powers(*self._series(params, data))
        return Transitions(self.agreeing_with_deaths(tables, intervals), intervals.of_visit)

    def move_statistics(self, params: Params, data: Visits, gradient: Floats) -> Statistics:
        given = self._series(params, data)
        gradient = self.agreeing_with_deaths(gradient, self.intervals(data))
        return {"counts": (given[0] * series.pull_back(*given, gradient))[..., *self.moves]}

    def update_moves(self, params: Params, design: Floats, statistics: Statistics) -> Floats:
        counts = self.with_prior(statistics["counts"], self._pseudo_counts)
        return rates.fit_shares(params["moves"], design, counts, self.moves[0], self.prior)

    def moves_prior(self, params: Params) -> Floats:
        return np.log(self._at_mean(params)) @ self._pseudo_counts

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        matrix = ("cluster", "state", "to_state"), self.as_matrices(self._at_mean(params))
        return super().describe(params, layout).assign(transition_matrix=matrix)

    def notes(self, params: Params, data: Visits, statistics: Statistics) -> list[str]:
        distorted = steps.distortion_notes(self.step, data, "continuous-markov")
        return distorted + super().notes(params, data, statistics)

    @cached_property
    def _pseudo_counts(self) -> Floats:
        """A state with no data is expected to persist."""
        return np.where(self.moves[0] == self.moves[1], 1.0, PSEUDO_COUNT)

    def _at_mean(self, params: Params) -> Floats:
        """(batch, moves) probabilities with every covariate at its training mean."""
        return rates.shares(params["moves"][..., :1], np.ones((1, 1)), self.moves[0])[:, 0]

    def _series(self, params: Params, data: Visits) -> tuple[Floats, Ints, Floats, bool]:
        intervals = self.intervals(data)
        matrices = self.as_matrices(rates.shares(params["moves"], intervals.design, self.moves[0]))
        return matrices, intervals.starts, intervals.length[None].repeat(len(matrices), 0), False
