"""Normal features in each discrete state."""

from types import ModuleType
from typing import Literal

import attrs

from cohortpath.arrays import Floats
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.options import names
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.emissions import diagonal_noise, full_noise
from cohortpath_plugins.emissions.location_scale import LocationScale


@attrs.frozen(kw_only=True)
class Gaussian(LocationScale):
    """Normal features, with a mean and a covariance in each state.

    Attributes:
        covariance: "diagonal" and "full" are each state's own; "tied" is one full matrix for all.
        covariates: Covariates that shift the means, by the same amount in every state.
    """

    covariance: Literal["diagonal", "tied", "full"] = attrs.field(
        default="diagonal", validator=attrs.validators.in_(("diagonal", "tied", "full"))
    )
    covariates: tuple[str, ...] = attrs.field(default=(), converter=names)

    @property
    def noise_kind(self) -> str:
        return self.covariance

    @property
    def noise(self) -> ModuleType:
        return diagonal_noise if self.covariance == "diagonal" else full_noise

    def evidence(self, params: Params, data: Visits, local: Local) -> Floats:
        return self.noise.evidence(params, data, self.inputs(data), local)

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        weighted = posterior.weighted(data, weights)
        return self.noise.moments(params, data, self.inputs(data), posterior.local, weighted)
