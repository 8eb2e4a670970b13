"""The contracts for dynamics and emissions with discrete states."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.discrete.family import DISCRETE
from cohortpath.model.discrete.posterior import StatePosterior, Transitions
from cohortpath.model.family import Family
from cohortpath.model.layout import Layout
from cohortpath.model.marginals import Draws, Marginal
from cohortpath.model.partition import partition_visits
from cohortpath.model.parts import Dynamics, Emission, Generators, Local, Params, batch_size, take
from cohortpath.model.visits import Visits, distinct_rows

_N_DRAWS, _N_KEPT = 4096, 256


class DiscreteDynamics(Dynamics):
    """A chain over a finite set of states. `statistics` gets a `StatePosterior`."""

    family: ClassVar[Family] = DISCRETE

    @abstractmethod
    def initial(self, params: Params, data: Visits) -> Floats:
        """(batch, subjects or 1, states) the probabilities at the first visit."""

    @abstractmethod
    def transitions(self, params: Params, data: Visits) -> Transitions:
        """The probabilities across each interval. A gap of zero must move nobody."""


class DiscreteEmission(Emission):
    """A distribution of the features in each state. `statistics` gets a `StatePosterior`."""

    family: ClassVar[Family] = DISCRETE

    @abstractmethod
    def neutral(self, n_batch: int, layout: Layout) -> Params:
        """Valid parameters that need no data; `start` updates them once."""

    @abstractmethod
    def evidence(self, params: Params, data: Visits, local: Local) -> Floats:
        """(batch, visits, states) the log-likelihood of the measured cells, in a new array."""

    @abstractmethod
    def sample(self, params: Params, data: Visits, state: Ints, rng: np.random.Generator) -> Floats:
        """(visits, features) drawn by a batch of one, given each visit's state."""

    def state_reading(self, data: Visits) -> Floats | None:
        """(visits,) the feature that names the state, if there is one; NaN where missing."""
        return None

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        """Parameters fitted to a k-means partition of the visits, or to the state's reading."""
        states = np.arange(data.layout.space.size)
        if (reading := self.state_reading(data)) is None:
            probability = (partition_visits(data, weights, rngs)[..., None] == states) * 1.0
        else:
            # With some doubt, or a rate of misreading would start at zero and stay there.
            doubted = 0.9 * (reading[:, None] == states) + 0.1 / len(states)
            probability = np.repeat(doubted[None], len(rngs), axis=0)
        params = self.neutral(len(rngs), data.layout)
        statistics = self.statistics(params, data, StatePosterior.given(probability), weights)
        return self.update(params, statistics, data.layout)

    def marginals(self, params: Params, data: Visits, local: Local) -> list[Marginal]:
        """Each feature's distribution in each state at empty visits. By default it is sampled."""
        examples, index = distinct_rows(data.covariates(self.covariate_names()))
        states = np.repeat(np.arange(data.layout.space.size), _N_DRAWS)
        stride = _N_DRAWS // _N_KEPT

        def kept(member: int, row: int) -> Floats:
            # One seed for every query, so that a forecast does not depend on its batch.
            rng, visits = np.random.default_rng(0), data.alone(np.full(len(states), row))
            draws = self.sample(take(params, [member]), visits, states, rng)
            draws = np.sort(draws.T.reshape(draws.shape[1], -1, _N_DRAWS), axis=-1)
            return draws[..., stride // 2 :: stride]

        draws = np.array([[kept(m, row) for row in examples] for m in range(batch_size(params))])
        draws = draws[:, index] if len(examples) > 1 else draws
        return [Draws(values) for values in np.moveaxis(draws, 2, 0)]

    def local_update(self, params: Params, data: Visits, probability: Floats) -> Local:
        """With random effects: their best posterior, given the state probabilities."""
        raise NotImplementedError

    def divergence(self, params: Params, data: Visits, local: Local) -> Floats:
        """With random effects: (batch, subjects) that posterior's divergence from their prior."""
        raise NotImplementedError

    def describe_local(self, local: Local, layout: Layout) -> dict[str, Floats]:
        """With random effects: (batch, subjects, features) arrays by name, in the user's units."""
        return {}
