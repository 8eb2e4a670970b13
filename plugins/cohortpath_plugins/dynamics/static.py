"""A state that never changes."""

from collections.abc import Sequence

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats
from cohortpath.model.discrete.parts import DiscreteDynamics
from cohortpath.model.discrete.posterior import StatePosterior, Transitions
from cohortpath.model.layout import Column, Layout, Space
from cohortpath.model.parts import Generators, Params, Statistics
from cohortpath.model.visits import Visits


@attrs.frozen(kw_only=True)
class Static(DiscreteDynamics):
    """One state that never changes, so that the clusters are a plain mixture."""

    def space(self, features: Sequence[Column], measured: Sequence[Column]) -> Space:
        return Space(("0",))

    def start(self, data: Visits, weights: Floats, rngs: Generators) -> Params:
        return {"certain": np.ones((len(rngs), 1, 1))}

    def initial(self, params: Params, data: Visits) -> Floats:
        return params["certain"]

    def transitions(self, params: Params, data: Visits) -> Transitions:
        return Transitions(params["certain"][:, None], np.zeros(data.n_visits, dtype=np.int64))

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        return {}

    def update(self, params: Params, statistics: Statistics, layout: Layout) -> Params:
        return params

    def n_free(self, layout: Layout) -> int:
        return 0

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        return xr.Dataset()
