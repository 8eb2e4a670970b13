import numpy as np
import pytest
from scipy.special import ndtr

from cohortpath.model import normal_mixture


@pytest.mark.parametrize("n_components", [1, 3, 8, 21])
@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_each_quantile_has_its_probability(n_components, unit):
    rng, probabilities = np.random.default_rng(0), np.array([1e-6, 0.05, 0.5, 0.9, 1 - 1e-6])
    weights = rng.dirichlet(np.full(n_components, 0.3), 400)
    mean, sd = rng.normal(0, 3, weights.shape), rng.lognormal(-1, 1, weights.shape)
    found = normal_mixture.quantiles(weights, mean * unit, sd * unit, probabilities) / unit
    reached = (weights * ndtr((found.T[..., None] - mean) / sd)).sum(axis=2).T
    np.testing.assert_allclose(reached, np.tile(probabilities, (400, 1)), rtol=0, atol=1e-8)


def test_points_without_spread_and_queries_without_weight():
    weights = np.array([[0.3, 0.7], [np.nan, np.nan]])
    mean, sd = np.array([[1.0, 4.0]] * 2), np.zeros((2, 2))
    found = normal_mixture.quantiles(weights, mean, sd, np.array([0.1, 0.5]))
    np.testing.assert_allclose(found, [[1, 4], [np.nan, np.nan]], atol=1e-9)
