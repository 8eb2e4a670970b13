"""The MTM paper's nonlinear read-out."""

from typing import ClassVar

import attrs

from cohortpath.arrays import Floats
from cohortpath.errors import ConfigError
from cohortpath.model.gaussian.posterior import GaussianPosterior, Readout
from cohortpath.model.layout import Layout
from cohortpath.model.options import between
from cohortpath.model.parts import Dynamics, Generators, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.emissions.linear import LinearReadout
from cohortpath_plugins.maths import neighbours


@attrs.frozen(kw_only=True)
class NeighbourReadout(LinearReadout):
    """Features as they were at the nearest measured states in the training data.

    Attributes:
        n_neighbours: How many are averaged.
    """

    holds_training_rows: ClassVar[bool] = True

    n_neighbours: int = attrs.field(default=10, validator=between(1, 1000))

    def __attrs_post_init__(self) -> None:
        if self.covariates or self.covariance != "full":
            raise ConfigError("Neighbours take no `covariates`, and their `covariance` is full.")

    @property
    def monotone(self) -> bool:
        return False

    def refuses_dynamics(self, dynamics: Dynamics) -> str | None:
        if dynamics.measured_features() and not getattr(dynamics, "n_latent", 0):
            return None
        return "it needs a wholly measured state, as 'linear-gaussian' dynamics with `states` have"

    def design(self, data: Visits) -> None:
        return None

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        linear = super().start(data, weights, rngs)
        return linear | neighbours.no_rows(data.state.shape[1], linear["noise"])

    def readout(self, params: Params, data: Visits) -> Readout:
        linear = super().readout(params, data)
        bend = neighbours.correction(params, params["read"], data.state, self.n_neighbours)
        return Readout(linear.loading, linear.offset + bend, params["near noise"], linear.noise)

    def statistics(
        self, params: Params, data: Visits, posterior: GaussianPosterior, weights: Floats
    ) -> Statistics:
        rows = neighbours.training_rows(data.state, data.values, weights[:, data.subject])
        return super().statistics(params, data, posterior, weights) | rows

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        linear = super().update(params, statistics, layout)
        return linear | neighbours.fit_neighbours(statistics, linear["noise"], self.n_neighbours)
