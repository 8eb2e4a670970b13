"""The Gaussian family against one large normal distribution for each subject."""

from functools import cache

import numpy as np
import pytest

import brute_force as slow
from cohortpath_plugins.dynamics.linear_gaussian import LinearGaussian
from compositions import compose, part
from simulated import declining, read

STEPS, READ = "linear-gaussian", "linear-gaussian"
CASES = {
    "measured": (part(STEPS, states=["x0", "x1"], step=1.0), READ),
    "latent": (part(STEPS, n_latent=2, step=0.7), READ),
    "mixed": (part(STEPS, states=["x2"], n_latent=1), part(READ, covariance="diagonal")),
    "by visit": (part(STEPS, states=["x1"], step="visit"), READ),
    "covariates": (
        part(STEPS, states=["x0"], n_latent=1, step=1.0, covariates=["age", "dose"]),
        part(READ, covariates=["age"]),
    ),
    "published": (
        part(STEPS, states=["x0", "x1"], step="visit", intercept=False, ridge=1.0, prior=0.0),
        part(READ, intercept=False, ridge=1.0, prior=0.0, scaling="paper"),
    ),
    "sde": ("linear-sde", READ),
    "sde of low rank": (part("linear-sde", rank=1), part(READ, covariance="diagonal")),
    "sde with no slopes": (part("linear-sde", rank=0), READ),
    "sde with covariates": (
        part("linear-sde", covariates=["age", "dose"]),
        part(READ, covariates=["age"]),
    ),
}
TRAINING = declining(80, 4, missing=0.2, gaps=None)
NEW = declining(10, 4, seed=1, missing=0.4, gaps=None)


@cache
def fit(case, n_clusters):
    return compose(*CASES[case], n_clusters).fit(read(TRAINING))


def joint(fitted, parameters, own):
    dynamics = fitted.model.dynamics
    if isinstance(dynamics, LinearGaussian):
        return slow.joint_stepped(parameters, own, TRAINING, dynamics.step, dynamics.states)
    return slow.joint_continuous(parameters, own, TRAINING)


def exact(fitted, frame):
    def of_cluster(parameters):
        return [
            slow.normal_log_density(
                own[fitted.features].to_numpy().ravel(), *joint(fitted, parameters, own)
            )
            for own in slow.subjects(frame)
        ]

    return slow.mixed(fitted, of_cluster)


@pytest.mark.parametrize("n_clusters", [1, 2])
@pytest.mark.parametrize("case", CASES)
def test_likelihood(case, n_clusters):
    fitted = fit(case, n_clusters)
    np.testing.assert_allclose(fitted.score(read(NEW)), exact(fitted, NEW), rtol=0, atol=1e-8)


def test_likelihood_where_many_subjects_share_their_gaps_and_missing_cells():
    frame = declining(270, 4, seed=2, visits=(3, 3))
    frame.loc[(frame["visit"] == 1) & (frame["number"] % 2 == 0), ["x0", "x2"]] = np.nan
    fitted, some = fit("mixed", 1), frame[frame["number"] % 27 == 0]
    found = fitted.score(read(frame)).sel(subject=some["subject"].unique())
    np.testing.assert_allclose(found, exact(fitted, some), rtol=0, atol=1e-8)


@pytest.mark.parametrize("case", CASES)
def test_forecasts_are_the_conditional_distribution(case):
    fitted, frame = fit(case, 2), NEW[NEW["number"] < 3]
    names, parameters, levels = fitted.features, fitted.parameters, [0.05, 0.5, 0.9]
    found = fitted.quantiles(read(frame), [3.2], levels, population="everyone")
    for own, quantiles in zip(slow.subjects(frame), found.values[:, 0], strict=True):
        longer = slow.with_later_visit(own, 3.2, names)
        values, components = longer[names].to_numpy().ravel(), []
        for cluster in fitted.clusters:
            mine = parameters.sel(cluster=cluster)
            normal = joint(fitted, mine, longer)
            weight = np.log(mine["weight"].item()) + slow.normal_log_density(values, *normal)
            components.append((weight, *np.array(slow.conditioned(values, *normal))[:, -4:]))
        mixture = [np.array(each) for each in zip(*components, strict=True)]
        for level, quantile in zip(levels, quantiles.T, strict=True):
            np.testing.assert_allclose(slow.mixture_cdf(quantile, *mixture), level, atol=1e-7)


@pytest.mark.parametrize("case", ["mixed", "covariates", "sde with covariates"])
def test_samples_have_the_joint_distribution(case):
    fitted, size = fit(case, 1), 6000
    drawn = fitted.sample(size, [0, 1, 3.5], covariates=dict.fromkeys(fitted.covariates, 2.0))
    own = drawn.select(drawn.subjects[:1]).to_frame()
    mean, covariance = joint(fitted, fitted.parameters.sel(cluster="A"), own)
    errors = drawn.data["measurements"].values.reshape(size, -1) - mean
    white = np.linalg.solve(np.linalg.cholesky(covariance), errors.T)
    np.testing.assert_allclose(white.mean(axis=1), 0, atol=0.06)
    np.testing.assert_allclose(np.cov(white), np.eye(len(mean)), atol=0.08)


@pytest.mark.parametrize("engine", ["em", "hard-em"])
def test_the_matrix_product_path_equals_the_smoother(engine, monkeypatch):
    cohort = read(declining(90, 4, missing=0.02, gaps=(1, 1, 1, 1, 2)))
    dynamics = part(STEPS, states=["x0", "x1"], covariates=["age"])
    model = compose(dynamics, part(READ, covariates=["dose"]), 2, engine, max_iter=6, tol=0)
    calls, coefficients = [], LinearGaussian.coefficients
    monkeypatch.setattr(
        LinearGaussian, "coefficients", lambda *given: calls.append(1) or coefficients(*given)
    )
    quick, n_calls = model.fit(cohort), len(calls)
    monkeypatch.setattr(LinearGaussian, "design", lambda *_: None)
    general = model.fit(cohort)
    assert 0 < n_calls == len(calls)
    np.testing.assert_allclose(quick.history, general.history, rtol=1e-10)
    for name, values in general.parameters.items():
        np.testing.assert_allclose(quick.parameters[name], values, rtol=1e-7, atol=1e-10)
