"""The discrete family against hmmlearn, and against a sum over every path."""

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy.special import logsumexp, softmax

import brute_force as slow
from compositions import compose, part
from simulated import declining, features, read

TRAINING = declining(80, missing=0.15, apart=1.5, gaps=None)
NEW = declining(10, seed=1, missing=0.3, apart=1.5, visits=(1, 4), gaps=None)
COHORT = read(TRAINING)
COVARIANCES = ["diagonal", "tied", "full"]
MOVING = {"n_states": 3, "covariates": ["age", "dose"], "initial_covariates": ["dose"]}
CHAINS = {
    "by visit": part("markov", n_states=3, step="visit"),
    "several steps": part("markov", n_states=3, step=0.5),
    "forward": part("markov", n_states=3, structure="forward"),
    "steps with covariates": part("markov", step=0.5, **MOVING),
    "continuous": part("continuous-markov", n_states=3),
    "listed": part("continuous-markov", n_states=3, structure=[[0, 1], [1, 0], [1, 2]]),
    "continuous with covariates": part("continuous-markov", **MOVING),
}


def personal(**options):
    return part("personalized-gaussian", **options)


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_likelihood_and_paths_equal_hmmlearns(covariance):
    frame = declining(150, apart=1.5, visits=(1, 12), gaps=None)
    cohort, emission = read(frame), part("gaussian", covariance=covariance)
    fitted = compose(part("markov", n_states=4, step="visit"), emission).fit(cohort)
    ours = fitted.parameters.sel(cluster="A")
    peer = GaussianHMM(4, covariance_type=covariance.removesuffix("onal"))
    peer.startprob_ = ours["initial_probability"].values
    peer.transmat_, peer.means_ = ours["transition_matrix"].values, ours["mean"].values
    if covariance == "diagonal":
        peer.covars_ = ours["sd"].values ** 2
    else:
        peer.covars_ = ours["covariance"].values[0 if covariance == "tied" else ...]
    given = frame[features(frame)].to_numpy(), frame.groupby("subject").size().to_numpy()
    prediction = fitted.predict(cohort)
    real = prediction["state"].values >= 0
    assert fitted.score(cohort).sum() == pytest.approx(peer.score(*given), abs=1e-8)
    np.testing.assert_array_equal(prediction["state"].values[real], peer.predict(*given))
    smoothed = prediction["state_probability"].values[real]
    np.testing.assert_allclose(smoothed, peer.predict_proba(*given), atol=1e-9)


@pytest.mark.parametrize("n_clusters", [1, 2])
@pytest.mark.parametrize("chain", CHAINS)
def test_likelihood_across_real_gaps(chain, n_clusters):
    fitted = compose(CHAINS[chain], "gaussian", n_clusters).fit(COHORT)
    exact = slow.enumerated(fitted, NEW, TRAINING)
    np.testing.assert_allclose(fitted.score(read(NEW)), exact, rtol=0, atol=1e-8)


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_likelihood_and_paths_with_missing_cells_and_shifted_means(covariance):
    emission = part("gaussian", covariance=covariance, covariates=["age", "dose"])
    fitted = compose(CHAINS["continuous"], emission).fit(COHORT)
    scores, states = fitted.score(read(NEW)).values, fitted.predict(read(NEW))["state"].values
    parameters = fitted.parameters.sel(cluster="A")
    for own, score, path in zip(slow.subjects(NEW), scores, states, strict=True):
        paths, each, _ = slow.scored_paths(fitted, parameters, own, TRAINING)
        assert score == pytest.approx(logsumexp(each), abs=1e-8)
        np.testing.assert_array_equal(path[: len(own)], paths[each.argmax()])


@pytest.mark.parametrize("dose", [None, "dose"])
@pytest.mark.parametrize("covariance", COVARIANCES)
class TestTheBoundWithRandomEffects:
    def shortfall(self, n_states, emission, frame=NEW):
        fitted = compose(part("markov", n_states=n_states), emission, max_iter=8).fit(COHORT)
        return slow.enumerated(fitted, frame, TRAINING) - fitted.score(read(frame)).values

    def test_is_close_below_the_likelihood_and_exact_for_one_visit(self, covariance, dose):
        shortfall = self.shortfall(3, personal(covariance=covariance, input=dose))
        single = NEW.groupby("subject").size().to_numpy() == 1
        assert 0 < single.sum() < len(single)
        np.testing.assert_allclose(shortfall[single], 0, atol=1e-8)
        assert shortfall[~single].min() > 0
        assert shortfall.mean() < 0.2

    def test_is_exact_with_one_state(self, covariance, dose):
        emission = personal(covariance=covariance, input=dose, covariates=["age"])
        np.testing.assert_allclose(self.shortfall(1, emission), 0, atol=1e-8)

    def test_is_exact_with_no_variance(self, covariance, dose):
        none = {"offset_variance": 0.0, "response_variance": 0.0}
        emission = personal(covariance=covariance, input=dose, **none)
        np.testing.assert_allclose(self.shortfall(3, emission), 0, atol=1e-8)


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_the_offset_after_one_visit_is_the_posterior_mean(covariance):
    fitted = compose(CHAINS["by visit"], personal(covariance=covariance)).fit(COHORT)
    first = TRAINING[TRAINING["visit"] == 0].dropna().head(5)
    parameters, offsets = fitted.parameters.sel(cluster="A"), fitted.predict(read(first))["offset"]
    for own, offset in zip(slow.subjects(first), offsets.values, strict=True):
        _, scores, (mean, spread) = slow.scored_paths(fitted, parameters, own, TRAINING)
        pull = np.linalg.solve(spread, (own[fitted.features].to_numpy() - mean)[..., None])[..., 0]
        expected = softmax(scores) @ pull * parameters["offset_sd"].values ** 2
        np.testing.assert_allclose(offset, expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("chain", "emission", "n_visits"),
    [
        ("several steps", part("gaussian", covariance="full", covariates=["age"]), 3),
        ("steps with covariates", "gaussian", 3),
        ("continuous with covariates", "gaussian", 3),
        ("continuous", personal(input="dose"), 1),
        ("forward", personal(input="dose", covariance="full"), 1),
    ],
)
def test_forecasts_are_the_conditional_distribution(chain, emission, n_visits):
    fitted = compose(CHAINS[chain], emission, 2).fit(COHORT)
    frame, names = NEW[(NEW["visit"] < n_visits) & (NEW["number"] < 3)], fitted.features
    found = fitted.quantiles(read(frame), [2.2], [0.2], population="everyone").values[:, 0, :, 0]
    for own, quantile in zip(slow.subjects(frame), found, strict=True):
        longer = slow.with_later_visit(own, 2.2, names)
        values, weights, ends = longer[names].to_numpy().ravel(), [], []
        for cluster in fitted.clusters:
            mine = fitted.parameters.sel(cluster=cluster)
            _, scores, joint = slow.scored_paths(fitted, mine, longer, TRAINING)
            weights += [*scores + np.log(mine["weight"].item())]
            ends += [slow.conditioned(values, *each) for each in zip(*joint, strict=True)]
        means, sds = np.swapaxes(ends, 0, 1)[..., -len(names) :]
        np.testing.assert_allclose(slow.mixture_cdf(quantile, weights, means, sds), 0.2, atol=1e-6)


def test_a_path_that_only_log_space_can_follow():
    """The first visit points hard at the last state, and the later ones harder at the first."""
    training = declining(80, 12, apart=40, visits=(2, 4))
    fitted = compose(part("markov", n_states=2, structure="forward"), "gaussian").fit(
        read(training)
    )
    frame = training[training["visit"] < 3].groupby("number").filter(lambda own: len(own) == 3)
    frame = frame[frame["group"] == 0].head(3).copy()
    frame.loc[frame.index[0], features(frame)] = training.query("group == 1").iloc[0]
    exact = slow.enumerated(fitted, frame, training)
    assert exact < -2000
    np.testing.assert_allclose(fitted.score(read(frame)), exact, rtol=1e-10)
    np.testing.assert_allclose(fitted.predict(read(frame))["state_probability"].sum("state"), 1)
