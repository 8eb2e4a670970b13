"""Markov chains against msm, scipy's matrix exponential and known truths."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.special import logsumexp, softmax

import brute_force as slow
from cohortpath import Cohort, Model
from compositions import compose, part
from simulated import declining, measured, read, schedule, walk

RATES = np.array([[0, 0.3, 0.05], [0.15, 0, 0.25], [0, 0, 0]])
SETTLED = {"max_iter": 2000, "tol": 1e-10}
READING = part("categorical", reads_state="x0")


def generator(rates):
    return rates - rates.sum(axis=-1, keepdims=True) * np.eye(rates.shape[-1])


def illness_and_death(seed, n_subjects, misread=0.0):
    """Well, ill and dead. A unit of dose multiplies the rate of falling ill by exp(0.5)."""
    rng = np.random.default_rng(seed)
    frame = schedule(rng, n_subjects, visits=(2, 6), gaps=None)
    frame["dose"] = rng.normal(size=n_subjects)[frame["number"]]
    rates = np.tile(RATES, (len(frame), 1, 1))
    rates[:, 0, 1] *= np.exp(0.5 * frame["dose"])
    tables = expm(generator(rates) * frame["gap"].to_numpy()[:, None, None])
    state = walk(frame, rng, [0.7, 0.3, 0], tables)
    wrong = (state < 2) & (rng.random(len(frame)) < misread)
    frame["x0"] = np.where(wrong, 1 - state, state)
    return frame[(frame["x0"].shift() != 2) | (frame["visit"] == 0)]


def read_states(frame, n_states=3):
    return read(frame, levels={"x0": range(n_states)})


@pytest.mark.parametrize(
    ("exact", "deviance", "intensities"),
    [
        (False, 3986.087, [0.12607, 0.04864, 0.23789, 0.30506, 0.07589, 0.15064, 0.33439]),
        (True, 3968.798, [0.12787, 0.04249, 0.22510, 0.34259, 0.04027, 0.13062, 0.30646]),
    ],
)
def test_msms_fit_of_cav(real_data, exact, deviance, intensities):
    """The reference values are from R's msm 1.7."""
    cohort = Cohort.from_frame(
        pd.read_csv(real_data / "cav.csv"),
        subject="PTNUM",
        time="years",
        modalities={"grade": ["state"]},
        levels={"state": [1, 2, 3, 4]},
    )
    moves = [[0, 1], [0, 3], [1, 0], [1, 2], [1, 3], [2, 1], [2, 3]]
    options = {"structure": moves, "death": "state", "exact_death": exact, "prior": 0}
    emission = part("categorical", reads_state="state", prior=0)
    dynamics = part("continuous-markov", **options)
    by_default = Model(dynamics=dynamics, emission=emission).fit(cohort)
    assert -2 * by_default.score(cohort).sum() == pytest.approx(deviance, abs=0.01)
    settled = compose(dynamics, emission, **SETTLED).fit(cohort)
    intensity = settled.parameters["intensity"].values[0]
    assert_allclose(intensity[*np.transpose(moves)], intensities, atol=1e-4)
    if exact:
        assert_allclose(expm(5 * intensity)[0], [0.51968, 0.13852, 0.09120, 0.25060], atol=1e-4)


@pytest.mark.parametrize("exact", [False, True])
def test_likelihood_with_covariates_death_and_misreading(exact):
    training, new = illness_and_death(0, 150, 0.1), illness_and_death(1, 25, 0.1)
    options = {"covariates": ["dose"], "initial_covariates": ["dose"], "exact_death": exact}
    dynamics = part("continuous-markov", n_states=3, death="x0", **options)
    fitted = compose(dynamics, READING | {"misclassified": True}).fit(read_states(training))
    parameters, expected = fitted.parameters.sel(cluster="A"), []
    for own in slow.subjects(new):
        tables = slow.chain_tables(parameters, own, training)
        if exact and own["x0"].iloc[-1] == 2:
            dying = slow.generators(parameters, own, training)[-1] * [0, 0, 1]
            tables[-1] = tables[-1] @ dying
        paths, prior = slow.all_paths(slow.first_state(parameters, own, training), tables)
        chances = parameters["probability"].values[paths, 0, own["x0"].to_numpy()]
        expected.append(logsumexp(prior, b=chances.prod(axis=1)))
    assert (new["x0"] == 2).sum() > 5
    assert_allclose(fitted.score(read_states(new)), expected, rtol=0, atol=1e-8)


def test_intensities_a_covariates_effect_and_misreading_are_recovered():
    dynamics = part(
        "continuous-markov", n_states=3, death="x0", exact_death=False, covariates=["dose"]
    )
    model = compose(dynamics, READING | {"misclassified": True}, max_iter=300, tol=1e-5)
    found = model.fit(read_states(illness_and_death(0, 2000, 0.08))).parameters.sel(cluster="A")
    assert_allclose(found["intensity"], generator(RATES), atol=0.04)
    assert_allclose(found["transition_effect"].values[0, 1], 0.5, atol=0.1)
    assert_allclose(found["probability"].values[[0, 1], 0, [1, 0]], 0.08, atol=0.03)
    assert_allclose(found["initial_probability"], [0.7, 0.3, 0], atol=0.04)


def test_exact_deaths_are_fitted_to_a_maximum():
    """No small change to an intensity or to an effect raises the likelihood."""
    cohort = read_states(illness_and_death(0, 150))
    dynamics = part("continuous-markov", n_states=3, death="x0", covariates=["dose"], prior=0)
    fitted = compose(dynamics, READING, **SETTLED).fit(cohort)
    best, moves = fitted.score(cohort).sum(), fitted.estimate.batch.dynamics_params["moves"]
    for cell in np.ndindex(moves.shape):
        for change in (0.02, -0.02):
            moves[cell] += change
            assert fitted.score(cohort).sum() < best + 1e-5
            moves[cell] -= change


def test_single_steps_are_recovered_from_gaps_of_several():
    rng = np.random.default_rng(0)
    matrix = np.array([[0.8, 0.15, 0.05], [0.1, 0.7, 0.2], [0.02, 0.08, 0.9]])
    frame = schedule(rng, 2000, visits=(3, 6), gaps=(1, 2, 3, 5))
    powers = np.array([np.linalg.matrix_power(matrix, n) for n in range(6)])
    state = walk(frame, rng, [0.5, 0.3, 0.2], powers[frame["gap"].astype(int)])
    cohort = read_states(measured(frame, state[:, None], rng, missing=0.3))
    fitted = compose(part("markov", n_states=3, step=1.0), READING, max_iter=300).fit(cohort)
    assert_allclose(fitted.parameters["transition_matrix"][0], matrix, atol=0.025)


def test_effects_on_the_first_state_and_on_steps_are_recovered():
    rng = np.random.default_rng(0)
    frame = schedule(rng, 2500, visits=(3, 5))
    dose = rng.normal(size=2500)
    frame["dose"] = dose[frame["number"]]
    odds = np.log([[0.8, 0.2], [0.3, 0.7]]) + frame["dose"].to_numpy()[:, None, None] * [
        [0, 0.8],
        [-0.4, 0],
    ]
    frame["x0"] = walk(frame, rng, softmax(dose[:, None] * [0, 1], axis=1), softmax(odds, axis=2))
    dynamics = part("markov", n_states=2, covariates=["dose"], initial_covariates=["dose"])
    fitted = compose(dynamics, READING, max_iter=300).fit(read_states(frame, 2))
    found = fitted.parameters.sel(cluster="A")
    assert_allclose(found["transition_effect"].values[[0, 1], [1, 0], 0], [0.8, -0.4], atol=0.12)
    assert_allclose(found["initial_effect"].diff("state"), 1, atol=0.12)


@pytest.mark.parametrize("chain", ["markov", "continuous-markov"])
def test_a_recorded_death_ends_a_hidden_chain(chain):
    frame = declining(gaps=None)
    frame["end"] = frame.groupby("number")["time"].transform("max") + 0.5
    cohort = read(frame, death="group", death_time="end").as_feature("death")
    fitted = compose(part(chain, n_states=3, death="death"), "personalized-gaussian").fit(cohort)
    assert not fitted.label_free
    assert ((fitted.predict(cohort)["last_state"] == 2) == np.arange(60) % 2).all()
    assert (fitted.parameters["mean"].isnull().any("feature") == [False, False, True]).all()


def test_samples_follow_the_fitted_chain_and_stop_at_death():
    dynamics = part("continuous-markov", n_states=3, death="x0")
    fitted = compose(dynamics, READING).fit(read_states(illness_and_death(0, 150)))
    found = fitted.parameters.sel(cluster="A")
    drawn = fitted.sample(8000, [0, 2, 3]).to_frame()
    expected = found["initial_probability"].values @ expm(2 * found["intensity"].values)
    shares = drawn.query("time == 2")["x0"].value_counts(normalize=True, sort=False)
    assert_allclose(shares, expected, atol=0.02)
    assert (drawn["time"] == 3).sum() == (drawn.query("time == 2")["x0"] != "2").sum()
