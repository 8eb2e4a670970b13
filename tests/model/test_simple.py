from typing import ClassVar

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import gammaln

import cohortpath
from cohortpath.errors import FitError, PluginError


def emission(parameters, density, closed_form=None):
    @attrs.frozen
    class Family(cohortpath.SimpleEmission):
        def log_density(self, values, **own):
            return density(values, **own)

        def draw(self, rng, **own):
            return np.zeros_like(next(iter(own.values())))

        def estimate(self, values, weights):
            return closed_form and closed_form(values, weights)

    Family.parameters = parameters
    return Family()


def mean_rate(values, weights):
    return {"rate": values @ weights / weights.sum(axis=0)}


def poisson(closed_form=None):
    return emission(
        {"rate": "positive"}, lambda x, rate: stats.poisson.logpmf(x, rate), closed_form
    )


NORMAL = emission(
    {"mean": "real", "sd": "positive"}, lambda x, mean, sd: stats.norm.logpdf(x, mean, sd)
)
LOG_NORMAL = emission(
    {"mu": "real", "sigma": "positive"},
    lambda x, mu, sigma: stats.lognorm.logpdf(x, sigma, scale=np.exp(mu)),
)
GAMMA = emission(
    {"shape": "positive", "scale": "positive"},
    lambda x, shape, scale: stats.gamma.logpdf(x, shape, scale=scale),
)
BETA = emission({"a": "positive", "b": "positive"}, lambda x, a, b: stats.beta.logpdf(x, a, b))
EXPONENTIAL = emission({"rate": "positive"}, lambda x, rate: np.log(rate) - rate * x)
BINOMIAL = emission({"p": "probability"}, lambda x, p: stats.binom.logpmf(x, 30, p))


def moments(x):
    return x.mean(), x.std()


def gamma_fit(x):
    return stats.gamma.fit(x, floc=0)[::2]


FAMILIES = {
    "poisson": (poisson(), stats.poisson(3), lambda x: [x.mean()]),
    "poisson near 1e6": (poisson(), stats.poisson(1e6), lambda x: [x.mean()]),
    "binomial": (BINOMIAL, stats.binom(30, 0.95), lambda x: [x.mean() / 30]),
    "exponential near 1e6": (EXPONENTIAL, stats.expon(scale=1e6), lambda x: [1 / x.mean()]),
    "normal": (NORMAL, stats.norm(-2, 3), moments),
    "normal near 1e6": (NORMAL, stats.norm(1e6, 1e5), moments),
    "narrow normal near 1e6": (NORMAL, stats.norm(1e6, 1), moments),
    "normal near 1e-6": (NORMAL, stats.norm(1e-6, 1e-7), moments),
    "log-normal near 1e6": (
        LOG_NORMAL,
        stats.lognorm(0.1, scale=1e6),
        lambda x: moments(np.log(x)),
    ),
    "gamma": (GAMMA, stats.gamma(0.5, scale=3), gamma_fit),
    "gamma near 1e6": (GAMMA, stats.gamma(400, scale=2500), gamma_fit),
    "beta": (BETA, stats.beta(40, 3), lambda x: stats.beta.fit(x, floc=0, fscale=1)[:2]),
}


def cohort_of(values):
    person, years = np.divmod(np.arange(len(values)), 4)
    frame = pd.DataFrame({"id": person, "years": years, "tally": values})
    return cohortpath.Cohort.from_frame(
        frame, subject="id", time="years", modalities={"all": ["tally"]}, directions={"tally": 1}
    )


def fit(part, values, n_states=1, **engine):
    dynamics = {"name": "markov", "n_states": n_states}
    model = cohortpath.Model(
        dynamics=dynamics, emission=part, engine={"name": "em", "n_starts": 1, **engine}
    )
    return model.fit(cohort_of(values))


@pytest.mark.parametrize(("part", "truth", "optimum"), FAMILIES.values(), ids=FAMILIES)
def test_the_numerical_update_reaches_the_known_optimum(part, truth, optimum):
    values = truth.rvs(400, random_state=0).astype(float)
    values[::7] = np.nan
    seen = values[~np.isnan(values)]
    best = dict(zip(part.parameters, optimum(seen), strict=True))
    fitted = fit(part, values, max_iter=1)
    assert {name: fitted.parameters[name].item() for name in best} == pytest.approx(best, rel=1e-3)
    assert fitted.summary().log_likelihood == pytest.approx(
        part.log_density(seen, **best).sum(), abs=1e-4
    )


def test_states_match_the_closed_form_and_the_truth():
    values = np.random.default_rng(0).poisson(np.repeat([1, 12], 400))
    numerical, closed = (fit(poisson(form), values, 2) for form in (None, mean_rate))
    np.testing.assert_allclose(numerical.parameters["rate"], closed.parameters["rate"], rtol=1e-4)
    np.testing.assert_allclose(closed.parameters["rate"].values.ravel(), [1, 12], rtol=0.15)


def test_tight_states_far_apart_are_found():
    values = np.random.default_rng(0).normal(np.repeat([1e6, 2e6], 200), 1)
    found = fit(NORMAL, values, 2).parameters.squeeze()
    halves = values.reshape(2, -1)
    np.testing.assert_allclose(found["mean"], halves.mean(axis=1), rtol=0, atol=1e-3)
    np.testing.assert_allclose(found["sd"], halves.std(axis=1), rtol=1e-3)


@pytest.mark.parametrize("form", [None, mean_rate])
def test_a_state_of_zeros_has_a_rate_near_zero(form):
    values = np.random.default_rng(0).poisson(np.repeat([0, 9], 200))
    fitted = fit(poisson(form), values, 2)
    assert fitted.summary().status == "converged"
    assert 0 < fitted.parameters["rate"].min() < 1e-4


def test_a_state_that_starts_on_one_outlier_is_still_near_the_data():
    values = np.r_[np.random.default_rng(0).lognormal(10, 0.3, 199), 1e7]
    assert fit(LOG_NORMAL, values, 2).parameters["mu"].max() < 17


def test_a_ceiling_does_not_collapse_a_density():
    values = np.r_[np.full(200, 30), np.random.default_rng(0).normal(22, 3, 200).round()]
    fitted = fit(NORMAL, values, 2)
    assert fitted.summary().status == "converged"
    assert fitted.parameters["sd"].min() > 0.05


@pytest.mark.parametrize(
    ("part", "wrong"),
    [
        (poisson(), -1),
        (poisson(), 2.5),
        (poisson(mean_rate), -999),
        (
            emission(
                {"rate": "positive"}, lambda x, rate: x * np.log(rate) - rate - gammaln(x + 1)
            ),
            -2,
        ),
        (LOG_NORMAL, 0),
        (GAMMA, -3),
    ],
)
def test_a_value_outside_the_support_is_named(part, wrong):
    values = 1.0 + np.random.default_rng(0).poisson(3, 80)
    fitted = fit(part, values)
    values[5] = wrong
    for attempt in (fitted.model.check, fitted.model.fit, fitted.score, fitted.predict):
        with pytest.raises(FitError, match=f"'tally' has 1 value.* such as {wrong}"):
            attempt(cohort_of(values))


def test_a_misspelt_constraint_is_refused():
    with pytest.raises(PluginError, match="Did you mean 'positive'"):

        class Misspelt(cohortpath.SimpleEmission):
            parameters: ClassVar = {"rate": "postive"}
