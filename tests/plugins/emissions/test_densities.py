"""Each emission's score against scipy.stats, and its parameters against a known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import brute_force as slow
from compositions import compose, part
from simulated import features, measured, read, schedule

MEANS, SDS = np.array([[10.0, 200.0], [16.0, 260.0]]), np.array([[1.0, 20.0], [2.0, 10.0]])
CHANCES = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
LIMITS = {"x0": (9.5, 17.0), "x1": (185.0, 265.0)}
DIRECTIONS = {"x0": 1, "x1": 1}


def two_groups(draw, n_subjects=1500, **options):
    """`draw` takes a generator and each row's group."""
    rng = np.random.default_rng(0)
    frame = schedule(rng, n_subjects, visits=(3, 5))
    frame = measured(frame, draw(rng, frame["number"].to_numpy() % 2), rng, missing=0.3)
    return frame, read(frame, directions=DIRECTIONS, **options)


def fit(emission, cohort):
    return compose("static", emission, 2, max_iter=300).fit(cohort)


def check_scores(fitted, frame, cohort, log_density):
    """`log_density` takes one cluster's parameters and the cells, and gives each cell's."""
    values = frame[features(frame)].to_numpy()

    def of_cluster(parameters):
        cells = np.where(np.isnan(values), 0, log_density(parameters.sel(state=0), values))
        return np.bincount(frame["number"], cells.sum(axis=1))

    assert_allclose(fitted.score(cohort), slow.mixed(fitted, of_cluster), rtol=0, atol=1e-8)


def normal(rng, group):
    return rng.normal(MEANS[group], SDS[group])


def levels(rng, chances):
    return (chances.cumsum(axis=1)[:, :-1, None] < rng.random((len(chances), 1, 2))).sum(axis=1)


def by_level(parameters, values):
    return np.log(parameters["probability"].values[[0, 1], np.nan_to_num(values).astype(int)])


def censored(parameters, values):
    distribution = stats.norm(parameters["mean"], parameters["sd"])
    lower, upper = np.transpose(list(LIMITS.values()))
    tails = distribution.logcdf(values), distribution.logsf(values)
    return np.select([values <= lower, values >= upper], tails, distribution.logpdf(values))


def test_gaussian():
    frame, cohort = two_groups(normal)
    fitted = fit("gaussian", cohort)
    check_scores(fitted, frame, cohort, lambda it, x: stats.norm.logpdf(x, it["mean"], it["sd"]))
    assert_allclose(fitted.parameters["mean"][:, 0], MEANS, rtol=0.01)
    assert_allclose(fitted.parameters["sd"][:, 0], SDS, rtol=0.05)


@pytest.mark.parametrize("covariance", ["tied", "full"])
def test_correlated_noise_and_a_covariates_effect(covariance):
    rng, truth = np.random.default_rng(0), np.array([[1, 0.6, -0.3], [0.6, 2, 0], [-0.3, 0, 0.5]])
    frame = schedule(rng, 1500, visits=(3, 5))
    frame["dose"] = rng.normal(5, 2, len(frame))
    values = rng.multivariate_normal(np.zeros(3), truth, len(frame))
    values += 6.0 * (frame[["number"]].to_numpy() % 2) + frame[["dose"]].to_numpy() * [0.5, 0, -1]
    emission = part("gaussian", covariance=covariance, covariates=["dose"])
    model = compose(part("markov", n_states=2), emission, max_iter=100, tol=1e-5)
    found = model.fit(read(measured(frame, values, rng, 0.3))).parameters.sel(cluster="A")
    assert_allclose(found["covariance"], [truth, truth], atol=0.13)
    assert_allclose(found["covariate_effect"][:, 0], [0.5, 0, -1], atol=0.03)


def test_student_t():
    frame, cohort = two_groups(
        lambda rng, group: MEANS[group] + SDS[group] * rng.standard_t(3, (len(group), 2))
    )
    fitted = fit(part("student-t", dof=3), cohort)
    check_scores(fitted, frame, cohort, lambda it, x: stats.t.logpdf(x, 3, it["mean"], it["scale"]))
    assert_allclose(fitted.parameters["mean"][:, 0], MEANS, rtol=0.01)
    assert_allclose(fitted.parameters["scale"][:, 0], SDS, rtol=0.07)


def test_censored_gaussian():
    bounds = np.transpose(list(LIMITS.values()))
    frame, cohort = two_groups(lambda *given: normal(*given).clip(*bounds), ranges=LIMITS)
    fitted = fit("censored-gaussian", cohort)
    check_scores(fitted, frame, cohort, censored)
    assert_allclose(fitted.parameters["mean"][:, 0], MEANS, rtol=0.01)
    assert_allclose(fitted.parameters["sd"][:, 0], SDS, rtol=0.06)


def test_a_cell_written_as_beyond_a_limit_is_censored():
    frame, _ = two_groups(normal)
    written = frame["x0"].astype(object).mask(frame["x0"] > 17, ">17")
    fitted = fit("censored-gaussian", read(frame.assign(x0=written), directions=DIRECTIONS))
    assert_allclose(fitted.parameters["mean"][:, 0], MEANS, rtol=0.01)
    assert_allclose(fitted.parameters["sd"][:, 0], SDS, rtol=0.06)


def test_categorical():
    declared = dict.fromkeys(DIRECTIONS, (0, 1, 2))
    frame, cohort = two_groups(lambda rng, group: levels(rng, CHANCES[group]), levels=declared)
    fitted = fit("categorical", cohort)
    check_scores(fitted, frame, cohort, by_level)
    for feature in DIRECTIONS:
        found = fitted.parameters["probability"].sel(state=0, feature=feature)
        assert_allclose(found, CHANCES, atol=0.035)


def test_ordinal():
    chances = np.diff(expit([-1, 0.5, 2] - np.array([[-1], [2]])), prepend=0, append=1)
    frame, cohort = two_groups(lambda rng, group: levels(rng, chances[group]))
    fitted = fit("ordinal", cohort)
    check_scores(fitted, frame, cohort, by_level)
    for feature in DIRECTIONS:
        found = fitted.parameters["probability"].sel(state=0, feature=feature)
        assert_allclose(found, chances, atol=0.035)


def test_ordinal_states_differ_by_one_shift_in_the_logits():
    _, cohort = two_groups(lambda rng, group: levels(rng, CHANCES[group]), 200)
    found = compose(part("markov", n_states=2), "ordinal").fit(cohort).parameters["probability"]
    shifts = np.diff(stats.logistic.ppf(found.values[0].cumsum(axis=2)[..., :-1]), axis=0)[0]
    assert_allclose(shifts[:, 0], shifts[:, 1])
    assert (shifts < -1).all()


def test_by_feature():
    def draw(rng, group):
        values = normal(rng, group)
        return np.column_stack([values[:, 0], levels(rng, CHANCES[group])[:, 0], values[:, 1]])

    def log_density(parameters, values):
        first, second, third = (parameters.isel(feature=column) for column in range(3))
        return np.transpose(
            [
                stats.t.logpdf(values[:, 0], 4, first["mean"], first["scale"]),
                np.log(second["probability"].values[np.nan_to_num(values[:, 1]).astype(int)]),
                stats.norm.logpdf(values[:, 2], third["mean"], third["sd"]),
            ]
        )

    frame, cohort = two_groups(draw, levels={"x1": (0, 1, 2)})
    fitted = fit(part("by-feature", emissions={"x0": "student-t", "x1": "categorical"}), cohort)
    check_scores(fitted, frame, cohort, log_density)
    found = fitted.parameters.sel(state=0).sortby(fitted.parameters["mean"][:, 0, 0])
    assert_allclose(found["mean"][:, [0, 2]], MEANS, rtol=0.01)
    assert_allclose(found["probability"][:, 1], CHANCES, atol=0.035)


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_offsets_and_responses(covariance):
    rng = np.random.default_rng(0)
    frame = schedule(rng, 800, visits=(5, 8))
    number, state = frame["number"].to_numpy(), (frame["visit"] > 2).to_numpy()[:, None]
    frame["dose"] = rng.uniform(0, 4, len(frame))
    offset, response = rng.normal(0, [1, 0.5], (800, 2)), rng.normal(0, [0.2, 0.4], (800, 2))
    slope = np.where(state, [0.5, 0], [0, -0.3]) + response[number]
    values = 12 * state + offset[number] + slope * frame[["dose"]].to_numpy()
    cohort = read(measured(frame, values + rng.normal(0, 0.5, values.shape), rng, missing=0.2))
    emission = part("personalized-gaussian", input="dose", covariance=covariance)
    fitted = compose(part("markov", n_states=2), emission, max_iter=300, tol=1e-4).fit(cohort)
    found, prediction = fitted.parameters.sel(cluster="A"), fitted.predict(cohort)
    assert_allclose(found["mean"], [[0, 0], [12, 12]], atol=0.15)
    assert_allclose(found["input_effect"], [[0, -0.3], [0.5, 0]], atol=0.06)
    assert_allclose(found["offset_sd"], [1, 0.5], rtol=0.12)
    assert_allclose(found["response_sd"], [0.2, 0.4], rtol=0.12)
    assert_allclose(found["sd"], 0.5, rtol=0.08)
    assert np.corrcoef(prediction["offset"][:, 0], offset[:, 0])[0, 1] > 0.9
    assert np.corrcoef(prediction["response"][:, 1], response[:, 1])[0, 1] > 0.85
