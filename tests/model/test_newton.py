import numpy as np
from scipy import stats

from cohortpath.model.newton import maximise


def test_a_plateau_in_one_coordinate_traps_neither():
    """A negative binomial is flat in a large size, and its best mean is the sample's at any."""
    rng, values, n = np.random.default_rng(0), np.arange(60.0), 300
    sizes = np.where(np.arange(n) % 2, 3, 1e6)
    means = rng.uniform(0.05, 6, n)
    draws = rng.negative_binomial(sizes, sizes / (sizes + means), (500, n))
    shares = (draws == values[:, None, None]).mean(axis=1)

    def objective(rows, free):
        mean, size = np.exp(free).T
        logs = stats.nbinom.logpmf(values[:, None], size, size / (size + mean))
        return (shares[:, rows] * logs).sum(axis=0)

    best_mean, rows = np.log(values @ shares), np.arange(n)
    start = np.c_[best_mean + rng.normal(0, 0.2, n), rng.uniform(9, 15, n)]
    found = maximise(objective, start, np.ones((n, 2)))
    grid = [objective(rows, np.c_[best_mean, np.full(n, size)]) for size in np.arange(-4, 12, 0.2)]
    np.testing.assert_allclose(found[:, 0], best_mean, atol=2e-3)
    assert (objective(rows, found) > np.max(grid, axis=0) - 1e-4).all()
