"""Past a stated limit the refusal is clear, and comes before any large array."""

import tracemalloc

import numpy as np
import pytest

import cohortpath
from cohortpath.errors import CohortpathError
from compositions import compose, part
from simulated import declining, measured, read, schedule


def wide(n_features, n_subjects=5):
    rng = np.random.default_rng(0)
    frame = schedule(rng, n_subjects)
    return read(measured(frame, rng.normal(size=(len(frame), n_features))))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: compose(part("markov", n_states=10**6), "gaussian"), "from 1 to 200"),
        (lambda: compose(part("linear-gaussian", n_latent=10**6), "linear-gaussian"), "to 200"),
        (lambda: compose("static", "gaussian", n_starts=10**9), "from 1 to 100,000"),
        (lambda: compose("static", "gaussian", 10**6), "from 1 to 100,"),
        (lambda: cohortpath.preset("gmm-baseline", select={"n_clusters": [2, 500]}), "to 100,"),
        (lambda: compose("static", "gaussian", 6).fit(wide(2)), "5 subjects are too few"),
        (lambda: compose(part("markov", step=1e-9), "gaussian").fit(wide(2)), "over 5,000 steps"),
    ],
)
def test_sizes(make, message):
    with pytest.raises(CohortpathError, match=message):
        make()


def test_features():
    with pytest.raises(CohortpathError, match="1,001 features is past the limit of 1,000"):
        compose("static", "gaussian").fit(wide(1001))


@pytest.mark.parametrize(
    ("model", "n_features"),
    [
        (lambda: compose("linear-sde", "linear-gaussian", 100), 300),
        (lambda: compose(part("markov", n_states=200), "personalized-gaussian", 100), 3),
        (
            lambda: compose(part("markov", n_states=200), part("gaussian", covariance="full"), 50),
            300,
        ),
    ],
)
def test_sizes_that_are_allowed_alone_but_would_fill_the_memory_together(model, n_features):
    cohort = wide(n_features, 300)
    tracemalloc.start()
    try:
        with pytest.raises(CohortpathError, match="past the limit"):
            model().check(cohort)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_an_identifier_given_as_a_covariate():
    cohort = read(declining(1500, visits=(1, 2)).eval("site = subject"), covariates=["site"])
    with pytest.raises(CohortpathError, match=r"'site'.*1,500 levels"):
        cohortpath.preset("latent-course", covariates=["site"]).check(cohort)
