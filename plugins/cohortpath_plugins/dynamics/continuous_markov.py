"""A Markov chain in continuous time: P(gap) = expm(Q gap)."""

from functools import cached_property

import attrs
import numpy as np
import xarray as xr
from scipy.linalg import expm

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import FitError
from cohortpath.model.discrete.posterior import Transitions
from cohortpath.model.layout import Layout
from cohortpath.model.parts import Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.dynamics.chain import PSEUDO_COUNT, Chain, Intervals
from cohortpath_plugins.maths import rates, series
from cohortpath_plugins.maths.matrices import diagonal

# At strength 1, the years spent in each state before any data.
_PSEUDO_YEARS = 1.0
# A move a day. It bounds the work that one wild covariate value can cause.
_FASTEST = 365.0
_LONGEST_GAP = 500


@attrs.frozen(kw_only=True, slots=False)
class ContinuousMarkov(Chain):
    """A Markov chain in continuous time, for irregular gaps.

    Attributes:
        exact_death: Whether a death happened at the time of its row, not just by then.
    """

    exact_death: bool = True

    @cached_property
    def moves(self) -> tuple[Ints, Ints]:
        origin, destination = np.nonzero(self.allowed)
        return origin, destination

    def lengths(self, data: Visits) -> Floats:
        if data.gap.max() > _LONGEST_GAP:
            raise FitError(f"There is a gap of {data.gap.max():,.0f} years. Check the time unit.")
        return data.gap

    def first_moves(self, data: Visits) -> Floats:
        gap = np.median(data.gap[data.later]) if len(data.later) else 1.0
        return np.log(0.4 / gap / self.allowed.sum(axis=1)[self.moves[0]])

    def transitions(self, params: Params, data: Visits) -> Transitions:
        intervals = self.intervals(data)
        generator = self._generator(params, intervals.design)
        tables = series.mix_powers(*_uniformised(generator, intervals)[1])
        if len(exact := self._exact(intervals)):
            # Alive in some state until the last moment, and then the move to death.
            dying = generator[..., -1][:, intervals.group[exact]]
            tables[..., -1][:, exact] = np.einsum("bgik,bgk->bgi", tables[:, exact], dying)
        return Transitions(self.agreeing_with_deaths(tables, intervals), intervals.of_visit)

    def move_statistics(self, params: Params, data: Visits, gradient: Floats) -> Statistics:
        """The expected number of each move, and the expected years spent in its origin."""
        intervals = self.intervals(data)
        generator = self._generator(params, intervals.design)
        pace, given = _uniformised(generator, intervals)
        gradient = self.agreeing_with_deaths(gradient, intervals)
        jumps = np.zeros(generator.shape)
        if len(exact := self._exact(intervals)):
            group = intervals.group[exact]
            gradient[:, exact] = gradient[:, exact][..., -1:] * generator[:, group, None][..., -1]
            starts = np.searchsorted(group, np.arange(len(intervals.starts)))
            before = series.mix_powers(given[0], starts, given[2][:, exact].copy(), True)
            deaths = jumps[..., -1].swapaxes(0, 1)
            np.add.at(deaths, group, (gradient[:, exact] * before).sum(axis=2).swapaxes(0, 1))
        years = series.pull_back(*given, gradient) / pace[..., None, None]
        counts = (jumps + generator * years)[..., *self.moves]
        return {"counts": counts, "years": diagonal(years)[..., self.moves[0]]}

    def update_moves(self, params: Params, design: Floats, statistics: Statistics) -> Floats:
        counts = self.with_prior(statistics["counts"], PSEUDO_COUNT)
        years = self.with_prior(statistics["years"], _PSEUDO_YEARS)
        return rates.fit_rates(params["moves"], design, counts, years, self.prior)

    def moves_prior(self, params: Params) -> Floats:
        intercepts = params["moves"][..., 0]
        return (PSEUDO_COUNT * intercepts - _PSEUDO_YEARS * np.exp(intercepts)).sum(axis=1)

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        """Intensities are a year, and the transition matrix is for one year."""
        generator = self._generator(params, np.eye(1, params["moves"].shape[2]))[:, 0]
        dims = "cluster", "state", "to_state"
        own = {"intensity": (dims, generator), "transition_matrix": (dims, expm(generator))}
        return super().describe(params, layout).assign(own)

    def _generator(self, params: Params, design: Floats) -> Floats:
        generator = self.as_matrices(np.minimum(rates.rates(params["moves"], design), _FASTEST))
        diagonal(generator)[:] = -generator.sum(axis=-1)
        return generator

    def _exact(self, intervals: Intervals) -> Ints:
        return np.flatnonzero((intervals.dead == 1) & self.exact_death)


def _uniformised(
    generator: Floats, intervals: Intervals
) -> tuple[Floats, tuple[Floats, Ints, Floats, bool]]:
    """The rate of a Poisson clock that is fast enough for every state, and its series."""
    pace = np.maximum(-diagonal(generator).min(axis=-1), 1e-6)
    matrices = np.eye(generator.shape[-1]) + generator / pace[..., None, None]
    steps = np.ascontiguousarray(pace[:, intervals.group] * intervals.length)
    return pace, (matrices, intervals.starts, steps, True)
