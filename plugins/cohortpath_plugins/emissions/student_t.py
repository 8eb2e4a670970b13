"""Heavy-tailed features: a normal whose precision is redrawn for every cell."""

import attrs
import numpy as np
import xarray as xr
from scipy import special

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous, kernel
from cohortpath.model.discrete.posterior import StatePosterior
from cohortpath.model.layout import Layout
from cohortpath.model.marginals import Draws, Marginal
from cohortpath.model.options import between
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.emissions.location_scale import LocationScale

_GRID = (np.arange(501) + 0.5) / 501


@attrs.frozen(kw_only=True)
class StudentT(LocationScale):
    """Heavy-tailed features, independent in each state, for data with outliers.

    Attributes:
        dof: The degrees of freedom; fewer give heavier tails.
    """

    dof: float = attrs.field(default=4.0, validator=between(1, 1000))

    def evidence(self, params: Params, data: Visits, local: Local) -> Floats:
        dof = self.dof
        constant = -special.betaln(dof / 2, 0.5) - np.log(dof * params["noise"]) / 2
        tails = _log_tails(data.values, *self._kernel_arguments(params))
        return data.observed @ constant.mT - (dof + 1) / 2 * tails

    def statistics(
        self, params: Params, data: Visits, posterior: StatePosterior, weights: Floats
    ) -> Statistics:
        weighted = contiguous(posterior.weighted(data, weights))
        sums = _weighted_sums(data.values, *self._kernel_arguments(params), weighted)
        total, cross, squares = sums * (self.dof + 1) / self.dof
        count = weighted.mT @ data.observed
        return {
            "inputs": total[..., None, None],
            "cross": cross[..., None],
            "squares": squares,
            "count": count,
        }

    def sample(self, params: Params, data: Visits, state: Ints, rng: np.random.Generator) -> Floats:
        scale = np.sqrt(params["noise"][0, state])
        return self.means(params, data, state) + scale * rng.standard_t(self.dof, scale.shape)

    def marginals(self, params: Params, data: Visits, local: Local) -> list[Marginal]:
        standard = special.stdtrit(self.dof, _GRID)
        values = params["mean"] + np.sqrt(params["noise"])[..., None] * standard
        return [Draws(own[:, None]) for own in np.moveaxis(values, 2, 0)]

    def describe(self, params: Params, layout: Layout) -> xr.Dataset:
        return super().describe(params, layout).rename(sd="scale")

    def _kernel_arguments(self, params: Params) -> tuple[Floats, Floats]:
        return contiguous(params["mean"][..., 0]), 1 / (self.dof * params["noise"])


@kernel
def _log_tails(values: Floats, mean: Floats, narrowness: Floats) -> Floats:
    """(batch, visits, states) the sum over measured cells of log(1 + z^2 / dof)."""
    found = np.zeros((len(mean), len(values), mean.shape[1]))
    for b in range(len(mean)):
        for row in range(len(values)):
            for state in range(mean.shape[1]):
                # A running product spares all but a few of the logarithms.
                product = 1.0
                for f in range(values.shape[1]):
                    excess = (values[row, f] - mean[b, state, f]) ** 2 * narrowness[b, state, f]
                    product *= 1.0 if np.isnan(excess) else 1 + excess
                    if product > 1e100:
                        found[b, row, state] += np.log(product)
                        product = 1.0
                found[b, row, state] += np.log(product)
    return found


@kernel
def _weighted_sums(values: Floats, mean: Floats, narrowness: Floats, weights: Floats) -> Floats:
    """(3, batch, states, features) sums of 1, y and y^2, each over 1 + z^2 / dof."""
    sums = np.zeros((3, *mean.shape))
    for b in range(len(mean)):
        for row in range(len(values)):
            for state in range(mean.shape[1]):
                for f in range(values.shape[1]):
                    seen = not np.isnan(values[row, f])
                    value = values[row, f] if seen else 0.0
                    excess = (value - mean[b, state, f]) ** 2 * narrowness[b, state, f]
                    weight = seen * weights[b, row, state] / (1 + excess)
                    sums[0, b, state, f] += weight
                    sums[1, b, state, f] += weight * value
                    sums[2, b, state, f] += weight * value * value
    return sums
