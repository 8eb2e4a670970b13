"""Each visit by itself, through the covariance of its measured cells."""

import numpy as np
import pytest
from scipy import stats

from cohortpath.model.fitting import set_up
from cohortpath_plugins.maths import missing
from compositions import compose
from simulated import declining, read

N_FEATURES, N_INPUTS, N_STATES = 5, 3, 2
BLANKS = {
    "none": lambda frame, rng: np.zeros((len(frame), N_FEATURES), dtype=bool),
    "scattered": lambda frame, rng: rng.random((len(frame), N_FEATURES)) < 0.4,
    "in blocks": lambda frame, rng: (rng.random((len(frame), 1)) < 0.6) & (np.arange(5) % 2 == 0),
}


def covariances(rng, *shape):
    root = rng.normal(size=(*shape, shape[-1] + 2))
    return root @ root.mT / shape[-1]


@pytest.mark.parametrize("corner", [None, 1, N_INPUTS], ids=["certain", "in u", "in y"])
@pytest.mark.parametrize("blanks", BLANKS)
def test_densities_pulls_and_moments(blanks, corner):
    rng, frame = np.random.default_rng(0), declining(70, N_FEATURES)
    names = [f"x{number}" for number in range(N_FEATURES)]
    frame[names] = frame[names].mask(BLANKS[blanks](frame, rng))
    data = set_up(compose("markov", "gaussian"), read(frame))[2].data
    n_visits, size = data.n_visits, N_INPUTS + N_FEATURES
    inputs, weights = rng.normal(size=(2, n_visits, N_INPUTS)), rng.random((2, n_visits, N_STATES))
    slopes = rng.normal(size=(2, N_STATES, N_FEATURES, N_INPUTS))
    noise, spread = covariances(rng, 2, N_STATES, N_FEATURES), None
    whole = np.zeros((2, n_visits, size, size))
    if corner:
        part = slice(corner, N_INPUTS if corner < N_INPUTS else size)
        shared = covariances(rng, 2, 7, part.stop - part.start)
        spread = missing.Spread(shared, rng.integers(0, 7, n_visits), corner)
        whole[..., part, part] = shared[:, spread.slots]
    cells = missing.Cells.of(data, (inputs, data.values), slopes, noise, spread)

    densities, moments = np.zeros(weights.shape), np.zeros((2, N_STATES, size, size))
    precisions = np.zeros((2, n_visits, N_FEATURES, N_FEATURES))
    pulls = np.zeros((2, n_visits, N_FEATURES))
    for b, v, k in np.ndindex(weights.shape):
        seen, own, weight = data.observed[v], noise[b, k], weights[b, v, k]
        row = np.r_[inputs[b, v], np.nan_to_num(data.values[v])]
        to_error, precision = np.c_[-slopes[b, k], np.eye(N_FEATURES)], np.zeros(own.shape)
        precision[np.ix_(seen, seen)] = np.linalg.inv(own[np.ix_(seen, seen)])
        error = to_error @ row
        if seen.any():
            densities[b, v, k] = stats.multivariate_normal.logpdf(
                error[seen], cov=own[np.ix_(seen, seen)]
            ) - np.sum(precision * whole[b, v, N_INPUTS:, N_INPUTS:] / 2)
        precisions[b, v] += weight * precision
        pulls[b, v] += weight * precision @ error
        completion = np.eye(size)
        completion[N_INPUTS:] += (own @ precision - np.eye(N_FEATURES)) @ to_error
        square = completion @ (np.outer(row, row) + whole[b, v]) @ completion.T
        square[N_INPUTS:, N_INPUTS:] += own - own @ precision @ own
        moments[b, k] += weight * square

    np.testing.assert_allclose(missing.completed_moments(cells, weights), moments, atol=1e-9)
    if corner != 1:
        np.testing.assert_allclose(missing.log_densities(cells), densities, atol=1e-9)
    for found, expected in zip(missing.pulls(cells, weights), (precisions, pulls), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)
