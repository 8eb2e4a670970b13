"""The MTM paper's nonlinear dynamics."""

from typing import ClassVar

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.errors import ConfigError
from cohortpath.model.gaussian.posterior import GaussianPosterior, Moves
from cohortpath.model.layout import Layout
from cohortpath.model.options import between
from cohortpath.model.parts import Generators, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.dynamics.linear_gaussian import LinearGaussian
from cohortpath_plugins.dynamics.steps import count_steps
from cohortpath_plugins.maths import neighbours


@attrs.frozen(kw_only=True)
class NeighbourDynamics(LinearGaussian):
    """Measured states that move as their nearest neighbours in the training data did.

    Attributes:
        n_neighbours: How many are averaged.
    """

    holds_training_rows: ClassVar[bool] = True

    n_neighbours: int = attrs.field(default=10, validator=between(1, 1000))

    def __attrs_post_init__(self) -> None:
        if not self.states or self.n_latent or self.covariates:
            raise ConfigError(
                "Neighbours need measured `states`, with no `n_latent` or `covariates`."
            )

    @property
    def monotone(self) -> bool:
        return False

    def design(self, data: Visits) -> None:
        return None

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        linear = super().start(data, weights, rngs)
        return linear | neighbours.no_rows(len(self.states), linear["move noise"])

    def transitions(self, params: Params, data: Visits) -> Moves:
        """The mean follows the neighbours, step by step. Their noise is for a first step alone."""
        moves, counts = super().transitions(params, data), count_steps(self.step, data)
        move = params["move"]
        state = np.tile(np.roll(data.state, 1, axis=0), (len(move), 1, 1))
        bend, matrix = np.zeros(state.shape), move[..., 1:].mT
        measured = ~np.isnan(state[0]).any(axis=1)
        for rows in (counts > done for done in range(counts.max())):
            own = neighbours.correction(params, move, state[:, rows], self.n_neighbours)
            state[:, rows] = state[:, rows] @ matrix + move[:, None, :, 0] + own
            bend[:, rows] = bend[:, rows] @ matrix + own
        return Moves(
            np.tile(moves.matrix, (1, 2, 1, 1)),
            moves.shift + bend,
            np.hstack([moves.noise, moves.noise + self._narrowing(params, data)]),
            moves.index + measured * moves.matrix.shape[1],
        )

    def statistics(
        self, params: Params, data: Visits, posterior: GaussianPosterior, weights: Floats
    ) -> Statistics:
        rows = np.flatnonzero(count_steps(self.step, data) == 1)
        pairs = data.state[rows - 1], data.state[rows], weights[:, data.subject[rows]]
        linear = super().statistics(params, data, posterior, weights)
        return linear | neighbours.training_rows(*pairs)

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        linear = super().update(params, statistics, layout)
        near = neighbours.fit_neighbours(statistics, linear["move noise"], self.n_neighbours)
        return linear | near

    def _narrowing(self, params: Params, data: Visits) -> Floats:
        """For each length of gap, how its noise changes when it begins at a measured state."""
        matrix, change = params["move"][..., 1:], params["near noise"] - params["move noise"]
        lengths = self._lengths(data)[0]
        later = np.stack([np.linalg.matrix_power(matrix, max(n - 1, 0)) for n in lengths], axis=1)
        return later @ change[:, None] @ later.mT * (lengths > 0)[:, None, None]
