"""Known parameters come back from simulated data with 30% of the cells missing."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from compositions import compose, part
from simulated import measured, read, schedule

MOVE, PUSH = np.array([[0.8, 0.2], [-0.1, 0.7]]), np.array([0.5, -0.3])
MOVE_NOISE = np.array([[0.3, 0.1], [0.1, 0.2]])
LOADING, OFFSET = np.array([[1.0, -0.5], [0.3, 2.0]]), np.array([10.0, -4.0])
NOISE = np.array([[0.5, 0.2], [0.2, 0.4]])


def stepped(n_subjects, pushes):
    """Gaps of one to three steps. Subject i has the push `pushes[i % len(pushes)]`."""
    rng = np.random.default_rng(0)
    frame = schedule(rng, n_subjects, visits=(3, 6), gaps=(1, 1, 2, 3))
    push = np.array(pushes)[np.arange(n_subjects) % len(pushes)]
    states = [rng.normal([1, -1], 1, (n_subjects, 2))]
    for _ in range(15):
        noise = rng.multivariate_normal([0, 0], MOVE_NOISE, n_subjects)
        states.append(states[-1] @ MOVE.T + push + noise)
    state = np.array(states)[frame["time"].astype(int), frame["number"]]
    shown = state @ LOADING.T + OFFSET + rng.multivariate_normal([0, 0], NOISE, len(frame))
    return read(measured(frame, np.hstack([state, shown]), rng, missing=0.3))


def fit(cohort, n_clusters=1, **options):
    dynamics = part("linear-gaussian", step=1.0, **options)
    model = compose(dynamics, "linear-gaussian", n_clusters, max_iter=300, tol=1e-4)
    return model.fit(cohort)


def test_measured_states():
    found = fit(stepped(2500, [PUSH]), states=["x0", "x1"]).parameters.sel(cluster="A")
    truth = {
        "initial_mean": [1, -1],
        "initial_covariance": np.eye(2),
        "transition": MOVE,
        "transition_intercept": PUSH,
        "transition_covariance": MOVE_NOISE,
        "loading": LOADING,
        "intercept": OFFSET,
        "noise_covariance": NOISE,
    }
    for name, values in truth.items():
        assert_allclose(found[name], values, atol=0.07, err_msg=name)


def test_latent_states_up_to_a_change_of_basis():
    found = fit(stepped(800, [PUSH]).select(features=["x0", "x2", "x3"]), n_latent=2).parameters
    roots = np.linalg.eigvals(found["transition"].values[0])
    assert_allclose(np.sort_complex(roots), np.sort_complex(np.linalg.eigvals(MOVE)), atol=0.04)


def test_a_mixture():
    cohort = stepped(900, [PUSH, PUSH, -PUSH])
    fitted = fit(cohort, 2, states=["x0", "x1"])
    found = fitted.parameters.sortby("weight")
    assert_allclose(found["weight"], [1 / 3, 2 / 3], atol=0.03)
    assert_allclose(found["transition_intercept"], [-PUSH, PUSH], atol=0.07)
    assert adjusted_rand_score(np.arange(900) % 3 == 2, fitted.predict(cohort)["cluster"]) > 0.85


def test_levels_and_rates_in_continuous_time():
    rng, size = np.random.default_rng(0), 1500
    frame = schedule(rng, size, visits=(4, 7), gaps=None)
    number, time = frame["number"].to_numpy(), frame[["time"]].to_numpy()
    dose = rng.normal(size=(size, 1))
    frame["dose"] = dose[number, 0]
    level = rng.normal([20, 5], [2, 1], (size, 2)) + dose * [1, 0]
    rate = [-0.5, 0.2] + rng.normal(size=(size, 1)) * [0.4, -0.2] + dose * [0, 0.1]
    wander = rng.normal(0, np.sqrt(frame[["gap"]].to_numpy() * [0.3, 0.1]))
    wander = measured(frame, wander).groupby("number")[["x0", "x1"]].cumsum().to_numpy()
    values = level[number] + rate[number] * time + wander + rng.normal(0, [0.8, 0.5], wander.shape)
    dynamics = part("linear-sde", rank=1, covariates=["dose"])
    model = compose(dynamics, "linear-gaussian", max_iter=400, tol=1e-5)
    found = model.fit(read(measured(frame, values, rng, 0.3))).parameters.sel(cluster="A")
    assert_allclose(found["level"], [20, 5], atol=0.15)
    assert_allclose(found["rate"], [-0.5, 0.2], atol=0.04)
    assert_allclose(found["level_effect"], [[1], [0]], atol=0.15)
    assert_allclose(found["rate_effect"], [[0], [0.1]], atol=0.04)
    assert_allclose(found["rate_covariance"], [[0.16, -0.08], [-0.08, 0.04]], atol=0.025)
    assert_allclose(np.diag(found["diffusion"]), [0.3, 0.1], rtol=0.4)
    assert_allclose(np.diag(found["noise_covariance"]), [0.64, 0.25], rtol=0.12)
