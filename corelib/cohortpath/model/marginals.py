"""One feature's predictive distribution: a mixture of normal or of sampled components.

Arrays are (batch, queries or 1, components), and so are the mixture's weights, which sum to 1
over the batch and the components.
"""

from collections.abc import Callable

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.compiled import kernel
from cohortpath.model import normal_mixture

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_NEGLIGIBLE = 1e-9


@attrs.frozen(eq=False)
class Normal:
    mean: Floats
    variance: Floats

    def expectation(self, weights: Floats, change: Callable[[Floats], Floats] | None) -> Floats:
        """(queries,) the mean, after `change` of (queries, any) values if one is given."""
        if change is None:
            return (weights * self.mean).sum(axis=(0, 2))
        nodes = self.mean[..., None] + np.sqrt(self.variance)[..., None] * _NODES
        return _average(nodes, _NODE_WEIGHTS / _NODE_WEIGHTS.sum(), weights, change)

    def quantiles(self, weights: Floats, probabilities: Floats) -> Floats:
        """(queries, probabilities)."""
        mean, sd = (_by_query(each, weights) for each in (self.mean, np.sqrt(self.variance)))
        return normal_mixture.quantiles(_by_query(weights, weights), mean, sd, probabilities)


@attrs.frozen(eq=False)
class Draws:
    """Equally likely values along a last axis."""

    values: Floats

    def expectation(self, weights: Floats, change: Callable[[Floats], Floats] | None) -> Floats:
        if change is None:
            return (weights * self.values.mean(axis=-1)).sum(axis=(0, 2))
        size = self.values.shape[-1]
        return _average(self.values, np.full(size, 1 / size), weights, change)

    def quantiles(self, weights: Floats, probabilities: Floats) -> Floats:
        values = np.sort(self.values, axis=-1).swapaxes(0, 1)
        values = np.ascontiguousarray(values.reshape(len(values), -1, values.shape[-1]))
        grid = np.sort(values.reshape(len(values), -1), axis=1)
        return _drawn_quantiles(_by_query(weights, weights), values, grid, probabilities)


Marginal = Normal | Draws


def _by_query(array: Floats, weights: Floats) -> Floats:
    whole = np.broadcast_to(array, weights.shape).swapaxes(0, 1)
    return np.array(whole, order="C").reshape(weights.shape[1], -1)


def _average(
    nodes: Floats, shares: Floats, weights: Floats, change: Callable[[Floats], Floats]
) -> Floats:
    n_queries = weights.shape[1]
    nodes = np.broadcast_to(nodes, weights.shape + shares.shape).swapaxes(0, 1)
    means = change(nodes.reshape(n_queries, -1)).reshape(n_queries, -1, len(shares)) @ shares
    return (means * _by_query(weights, weights)).sum(axis=1)


@kernel
def _drawn_quantiles(
    weights: Floats, values: Floats, grid: Floats, probabilities: Floats
) -> Floats:
    """The least value in `grid` whose cumulative probability is enough, by bisection."""
    found = np.empty((len(weights), len(probabilities)))
    for query in range(len(weights)):
        row = min(query, len(values) - 1)
        for which in range(len(probabilities)):
            low, high, below = 0, grid.shape[1] - 1, 0.0
            while low < high:
                middle, below = (low + high) // 2, 0.0
                for component in range(weights.shape[1]):
                    count = np.searchsorted(values[row, component], grid[row, middle], side="right")
                    below += weights[query, component] * count / values.shape[2]
                enough = below >= probabilities[which] - _NEGLIGIBLE
                low, high = (low, middle) if enough else (middle + 1, high)
            found[query, which] = np.nan if np.isnan(below) else grid[row, low]
    return found
