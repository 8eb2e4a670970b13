"""Fits that break similar tools. Each test starts with the number of its kind."""

import signal
import threading
import time

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from cohortpath.errors import FitError, FitWarning
from cohortpath.parallel import limit_cores
from cohortpath_plugins.emissions.gaussian import Gaussian
from compositions import PRESETS, assert_sound, compose, groups, notes, part, sized
from simulated import declining, features, hidden_chain, read

every_preset = pytest.mark.parametrize("preset", PRESETS)
may_lose_a_cluster = pytest.mark.filterwarnings("ignore:Every start lost a cluster")


@pytest.mark.parametrize("prior", [0.0, 1.0])
@pytest.mark.parametrize("chain", ["markov", "continuous-markov"])
def test_01_a_state_seen_only_at_last_visits(chain, prior):
    frame = declining(40, n_groups=1, visits=(3, 3))
    frame.loc[frame["visit"] == 2, features(frame)] *= 2
    dynamics = part(chain, n_states=2, prior=prior)
    fitted = compose(dynamics, "personalized-gaussian", max_iter=30).fit(read(frame))
    assert (fitted.predict(read(frame))["state"] == [0, 0, 1]).all()
    assert_allclose(fitted.parameters["transition_matrix"].sum("to_state"), 1)


@every_preset
@may_lose_a_cluster
def test_02_fewer_visits_than_a_full_covariance_needs(preset):
    cohort = read(declining(4, 8, visits=(3, 3)))
    options = {"covariance": "full"} if preset == "personalized-hmm" else {}
    assert_sound(sized(preset, 3, **options).fit(cohort), cohort)


@every_preset
def test_02_a_column_that_is_the_sum_of_two_others(preset):
    frame = declining(60, 4)
    cohort = read(frame.assign(x4=frame["x1"] + frame["x2"]))
    fitted = sized(preset).fit(cohort)
    assert_sound(fitted, cohort)
    assert "collinear, so one of them adds nothing: x1, x2, x4." in notes(fitted)


@every_preset
@pytest.mark.parametrize("column", ["x0", "x1"])
@may_lose_a_cluster
def test_03_too_many_groups_and_a_value_of_9999(preset, column):
    frame = declining(80, apart=8)
    frame.loc[0, column] = 9999
    cohort = read(frame)
    fitted = sized(preset, 5).fit(cohort)
    assert_sound(fitted, cohort)
    assert f"'{column}' has 1 value(s) far from all the rest" in notes(fitted)
    prediction = fitted.predict(cohort)
    owners = prediction["cluster" if "cluster" in prediction else "state"].values.ravel()
    counts = np.unique(owners[owners != -1], return_counts=True)[1]
    assert ("empty or nearly so" in notes(fitted)) == (len(counts) < 5 or counts.min() < 4)


@every_preset
def test_04_converged_and_out_of_iterations_differ(preset):
    cohort = read(declining())
    stopped, finished = (sized(preset, max_iter=most).fit(cohort) for most in (1, 2000))
    assert (stopped.summary().status, stopped.summary().iterations) == ("out of iterations", 1)
    assert "Raise `max_iter`" in notes(stopped)
    assert finished.summary().status == "converged"


def test_04_an_update_that_lowers_the_objective():
    @attrs.frozen(kw_only=True)
    class Drifting(Gaussian):
        def update(self, params, statistics, layout):
            return params | {"mean": params["mean"] + 1}

    with pytest.warns(FitWarning, match="objective fell"):
        fitted = compose("static", Drifting()).fit(read(declining()))
    assert fitted.summary().status == "decreased"


@pytest.mark.parametrize("emission", ["gaussian", "personalized-gaussian"])
@pytest.mark.parametrize("chain", ["markov", "continuous-markov"])
def test_05_a_forward_chain_with_tight_emissions(chain, emission):
    forward = np.array([[0.6, 0.4, 0], [0, 0.6, 0.4], [0, 0, 1]])
    frame = hidden_chain(0, 60, forward, np.arange(3)[:, None] * np.full(35, 100), visits=(3, 5))
    fitted = compose(part(chain, n_states=3, structure="forward"), emission).fit(read(frame))
    states = fitted.predict(read(frame))["state"].values
    np.testing.assert_array_equal(states[states >= 0], frame["state"])
    assert_sound(fitted, read(frame.assign(time=-frame["time"])))


@every_preset
def test_06_half_the_cohort_at_the_ceiling(preset):
    frame = declining(100, visits=(2, 4))
    scores = np.random.default_rng(0).normal(24, 3, len(frame)).round().clip(0, 30)
    cohort = read(frame.assign(x1=np.where(frame["group"], scores, 30)), ranges={"x1": (0, 30)})
    fitted = sized(preset).fit(cohort)
    assert "'x1' is at its ceiling of 30" in notes(fitted)
    # A collapsed variance would give a whole-number score a probability above 1.
    with pytest.warns(match="lacks"):
        assert fitted.score(cohort.until(0).select(features=["x1"])).max() < 0.1


@every_preset
@pytest.mark.parametrize("column", ["x0", "x1"])
def test_06_a_constant_column(preset, column):
    frame = declining(60, 4, apart=8)
    cohort = read(frame.assign(**{column: 0.7}))
    fitted = sized(preset).fit(cohort)
    assert_sound(fitted, cohort)
    assert f"'{column}' is constant" in notes(fitted)
    assert adjusted_rand_score(np.arange(60) % 2, groups(fitted.predict(cohort))) == 1


@pytest.mark.parametrize("offset_sd", [0, 1])
def test_08_no_subject_effect(offset_sd):
    matrix, means = np.array([[0.8, 0.2], [0.2, 0.8]]), [[0, 0], [8, 8]]
    cohort = read(hidden_chain(0, 300, matrix, means, offset_sd, visits=(4, 6)))
    fitted = sized("personalized-hmm").fit(cohort)
    assert_allclose(fitted.parameters["offset_sd"], offset_sd, atol=0.2)
    assert ("variance is at or near zero for x0, x1" in notes(fitted)) == (not offset_sd)


@pytest.mark.parametrize("chain", ["markov", "continuous-markov"])
def test_10_transitions_that_lack_data_are_named(chain):
    frame = declining(20, n_groups=3, apart=20, visits=(2, 2))
    rising = (frame["number"] < 3) & (frame["group"] == 0) & (frame["visit"] == 1)
    frame.loc[rising, features(frame)] *= 2
    fitted = compose(part(chain, n_states=3), "gaussian", max_iter=30).fit(read(frame))
    assert "no move from state 0 to 2, 1 to 0, 1 to 2, 2 to 0, 2 to 1," in notes(fitted)


@pytest.mark.parametrize("n_clusters", [1, 2])
@pytest.mark.parametrize("chain", ["markov", "continuous-markov"])
def test_11_an_impossible_subject_is_named(chain, n_clusters):
    frame = declining(20, 1, visits=(3, 3))
    frame["x0"] = (frame["visit"] > frame["group"]) * 1
    wrong = frame.assign(x0=frame["x0"].mask(frame["number"] == 7, 1 - frame["x0"]))
    valid, wrong = (read(each, levels={"x0": (0, 1)}) for each in (frame, wrong))
    dynamics = part(chain, n_states=2, structure="forward")
    model = compose(dynamics, part("categorical", reads_state="x0"), n_clusters)
    for attempt in (model.fit, model.fit(valid).score, model.fit(valid).predict):
        with pytest.raises(FitError, match="subject 's000007' are impossible"):
            attempt(wrong)


def test_11_someone_dead_at_their_first_visit_is_named():
    frame = declining(20, visits=(3, 3))
    frame["x0"] = (frame["visit"] == 2) * frame["group"]
    frame = frame[(frame["number"] != 7) | (frame["visit"] == 2)]
    model = compose(part("continuous-markov", n_states=3, death="x0"), "gaussian")
    with pytest.raises(FitError, match="s000007"):
        model.fit(read(frame, levels={"x0": (0, 1)}))


@every_preset
def test_12_the_selection_table_shows_the_effective_size(preset):
    cohort = read(declining(150, n_groups=3, apart=12, visits=(2, 3)))
    key = "n_states" if preset == "personalized-hmm" else "n_clusters"
    model = sized(preset, select={key: [3, 4, 5]}, returners=False, n_starts=4, max_iter=60)
    fits = [model.fit_size(size, cohort) for size in model.sizes()]
    table = model.choose(fits, cohort).selection
    for fitted, effective in zip(fits, table["effective"], strict=True):
        owners = fitted.predict(cohort)["state" if fitted.n_states else "cluster"].values.ravel()
        assert effective == (np.unique(owners[owners != -1], return_counts=True)[1] >= 4).sum()
    assert table["effective"][0] == 3


@every_preset
def test_13_one_seed_gives_one_answer(preset):
    cohort, model = read(declining(missing=0.1, apart=1)), sized(preset, 3, max_iter=15)
    first, second = model.fit(cohort, seed=5), model.fit(cohort, seed=5)
    assert first.parameters.identical(second.parameters)
    assert first.starts.equals(second.starts)
    assert not first.starts.equals(model.fit(cohort, seed=6).starts)


@every_preset
def test_15_a_half_blanked_feature_keeps_its_variance(preset):
    frame = declining(600, n_groups=1, visits=(2, 4))
    kept = frame["x1"].where(np.random.default_rng(0).random(len(frame)) < 0.5)
    drawn = (
        sized(preset, 1, returners=False).fit(read(each)).sample(20_000, [0]).to_frame()["x1"]
        for each in (frame, frame.assign(x1=kept))
    )
    assert next(drawn).var() == pytest.approx(next(drawn).var(), rel=0.15)


@every_preset
def test_18_only_single_visits(preset):
    cohort = read(declining(apart=8, visits=(1, 1)))
    fitted = sized(preset).fit(cohort)
    assert ("dynamics cannot be learned" in notes(fitted)) == (preset != "gmm-baseline")
    assert_sound(fitted, cohort)
    assert adjusted_rand_score(np.arange(60) % 2, groups(fitted.predict(cohort))) == 1
    assert_sound(fitted, read(declining(10, seed=1)))


@pytest.mark.parametrize("preset", sorted({*PRESETS} - {"gmm-baseline"}))
def test_18_a_feature_measured_at_first_visits_only(preset):
    frame = declining()
    cohort = read(frame.assign(x0=frame["x0"].where(frame["visit"] == 0)))
    assert "Nobody has two values of x0," in notes(sized(preset, max_iter=5).fit(cohort))


@pytest.mark.parametrize("cores", [1, 2])
def test_24_ctrl_c_stops_a_long_fit(cores):
    updates, main = [], threading.main_thread().ident

    @attrs.frozen(kw_only=True)
    class Interrupted(Gaussian):
        def update(self, params, statistics, layout):
            updates.append(mine := object())
            if len(updates) >= 5 and updates[4] is mine:
                signal.pthread_kill(main, signal.SIGINT)
            assert len(updates) < 200
            time.sleep(0.005)
            return super().update(params, statistics, layout)

    model = compose("markov", Interrupted(), 4, n_starts=200, max_iter=2000, tol=0)
    # A process that was started in the background ignores the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with limit_cores(cores), pytest.raises(KeyboardInterrupt):
        model.fit(read(declining(200)))
    signal.signal(signal.SIGINT, handler)
    assert len(updates) < 200
    assert not [each for each in threading.enumerate() if "ThreadPoolExecutor" in each.name]
