"""Recovery of the personalized HMM paper's chain. Run this file to try all ten seeds."""

import attrs
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import cohortpath
from simulated import TABLE_ONE, read, table_one


def with_true_parameters(fitted, means):
    layout, batch = fitted.pipeline.layout, fitted.estimate.batch
    dynamics = {
        "initial": np.zeros((1, 10, 1)),
        "moves": np.log(TABLE_ONE + 1e-12).reshape(1, -1, 1),
    }
    emission = {
        "mean": ((means - layout.center) / layout.scale)[None, ..., None],
        "noise": np.tile(layout.scale**-2, (1, 10, 1)),
        "effects": np.tile(0.25 * layout.scale**-2, (1, 1, 1)),
    }
    batch = attrs.evolve(batch, dynamics_params=dynamics, emission_params=emission)
    return attrs.evolve(fitted, estimate=attrs.evolve(fitted.estimate, batch=batch))


def recovery(seed, shape):
    """The adjusted Rand index of the fit and of the truth, and the matrix's mean absolute error."""
    frame, means = table_one(seed, shape)
    cohort = read(frame)
    fitted = cohortpath.preset("personalized-hmm", n_states=10, returners=False).fit(cohort)

    def agreement(model):
        states = model.predict(cohort)["state"].values
        return adjusted_rand_score(frame["state"], states[states >= 0])

    found = fitted.parameters.sel(cluster="A")
    order = linear_sum_assignment(cdist(means, found["mean"].values))[1]
    error = np.abs(found["transition_matrix"].values[np.ix_(order, order)] - TABLE_ONE).mean()
    return agreement(fitted), agreement(with_true_parameters(fitted, means)), error


@pytest.mark.parametrize(("seed", "shape"), [(0, "line"), (1, "walk")])
def test_default_settings_recover_the_states_and_the_matrix(seed, shape):
    fitted, best_possible, error = recovery(seed, shape)
    assert best_possible > 0.9
    assert fitted > best_possible - 0.03
    assert error < 0.02


if __name__ == "__main__":
    for shape in ("line", "walk"):
        for seed in range(10):
            print(shape, seed, *(f"{each:.4f}" for each in recovery(seed, shape)), flush=True)
