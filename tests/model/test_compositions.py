"""Every built-in dynamics with every emission and engine: it works, or it is refused."""

from functools import cache
from itertools import product

import numpy as np
import pytest

import cohortpath
from cohortpath.catalogue import registry
from cohortpath.errors import ConfigError
from cohortpath.model.storage import from_json, to_json
from compositions import (
    DISCRETE_DYNAMICS,
    DISCRETE_EMISSIONS,
    GAUSSIAN_DYNAMICS,
    GAUSSIAN_EMISSIONS,
    compose,
    part,
    suited,
)
from simulated import declining, read

DYNAMICS = DISCRETE_DYNAMICS | GAUSSIAN_DYNAMICS
EMISSIONS = DISCRETE_EMISSIONS | GAUSSIAN_EMISSIONS
ENGINES = ["em", "hard-em", "variational-em"]
COMBINATIONS = list(product(DYNAMICS, EMISSIONS, ENGINES))


@cache
def cohort_for(emission):
    return suited(declining(30, missing=0.1, visits=(2, 4), gaps=None), emission)


def objection(dynamics, emission, engine):
    if dynamics in DISCRETE_DYNAMICS and emission in GAUSSIAN_EMISSIONS:
        return "discrete state.*needs a Gaussian one.*student-t.*linear-sde"
    if dynamics in GAUSSIAN_DYNAMICS and emission in DISCRETE_EMISSIONS:
        return "Gaussian state.*needs a discrete one.*linear-gaussian.*continuous-markov"
    if (dynamics, emission) == ("linear-sde", "nearest-neighbours"):
        return "needs a wholly measured state"
    if emission == "personalized-gaussian" and engine != "variational-em":
        return "random effects.*Engines that can: variational-em"
    return None


@pytest.mark.parametrize(
    ("kind", "names"), [("dynamics", DYNAMICS), ("emission", EMISSIONS), ("engine", ENGINES)]
)
def test_no_built_in_is_left_out(kind, names):
    entries = registry.entries(kind)
    assert {each.name for each in entries if each.distribution == "cohortpath"} == set(names)


@pytest.mark.parametrize("n_clusters", [1, 2])
@pytest.mark.parametrize(
    ("dynamics", "emission", "engine"), [each for each in COMBINATIONS if not objection(*each)]
)
def test_compatible_parts_do_everything(dynamics, emission, engine, n_clusters):
    cohort = cohort_for(emission)
    model = compose(DYNAMICS[dynamics], EMISSIONS[emission], n_clusters, engine, max_iter=3)
    fitted = model.fit(cohort)
    assert fitted.summary().status in ("converged", "out of iterations")
    loaded = from_json(to_json(fitted, include_training_rows=True))
    assert loaded.score(cohort).sum() == pytest.approx(fitted.summary().log_likelihood, abs=1e-9)
    assert loaded.parameters["weight"].sum() == pytest.approx(1)
    prediction, forecast = loaded.predict(cohort), loaded.forecast(cohort, [1.5])
    assert np.isfinite(prediction["prognostic_index"]).all()
    assert ("cluster" in prediction) == (n_clusters > 1)
    assert (np.diff([forecast[name] for name in ("lower", "estimate", "upper")], axis=0) >= 0).all()
    drawn = loaded.sample(5, [0, 1, 3])
    assert drawn.rows.measurements.shape == (15, 3)
    assert np.isfinite(fitted.score(drawn)).all()


@pytest.mark.parametrize(
    ("dynamics", "emission", "engine"), [each for each in COMBINATIONS if objection(*each)]
)
def test_incompatible_parts_are_refused_with_the_reason(dynamics, emission, engine):
    with pytest.raises(ConfigError, match=objection(dynamics, emission, engine)):
        compose(DYNAMICS[dynamics], EMISSIONS[emission], engine=engine)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: compose("markow", "gaussian"), "'markow'.*Did you mean 'markov'"),
        (lambda: compose("markov", "gausian"), "'gausian'.*Did you mean 'gaussian'"),
        (lambda: compose("markov", "gaussian", engine="hardem"), "Did you mean 'hard-em'"),
        (lambda: compose(part("markov", nstates=3), "gaussian"), "'nstates'.*'n_states'"),
        (lambda: compose("markov", part("gaussian", covariance="ful")), "'ful'.*'full'"),
        (
            lambda: compose("markov", "gaussian", model={"n_cluster": 2}),
            "'n_cluster'.*'n_clusters'",
        ),
        (lambda: compose("markov", "gaussian", 2.5), "'n_clusters' must be a whole number"),
        (lambda: compose("markov", "gaussian", model={"visits": "frist"}), "'frist'.*'first'"),
        (lambda: cohortpath.Model(dynamics="markov"), "'emission' is required"),
        (lambda: cohortpath.preset("personalised-hmm"), "Did you mean 'personalized-hmm'"),
        (lambda: cohortpath.preset("mtm", state=["x0"]), "'state'.*Did you mean 'states'"),
        (lambda: cohortpath.preset("mtm"), "'states' is required"),
        (lambda: cohortpath.preset("gmm-baseline", select={"clusters": [2]}), "'n_clusters'"),
        (lambda: cohortpath.preset("gmm-baseline", n_clusters=0), "'n_clusters' must be from 1"),
        (lambda: cohortpath.preset("personalized-hmm", step=0), "`step` is a positive"),
        (lambda: cohortpath.preset("mtm", states=["x0"], step=0, paper=True), "`step` is a posi"),
        (lambda: cohortpath.preset("mtm", states=["x00"]), "no feature 'x00'.*'x0'"),
        (lambda: cohortpath.preset("latent-course", covariates=["Age"]), "covariate 'Age'.*'age'"),
        (lambda: cohortpath.preset("gmm-baseline", features=["x11"]), "'x11'.*'x1'"),
        (lambda: cohortpath.preset("gmm-baseline", index_features=["x11"]), "'x11'.*'x1'"),
        (lambda: compose("markov", "categorical", model={"features": ["x0"]}), "'x0'.*`levels`"),
        (lambda: compose(part("markov", structure=[[0, 4]]), "gaussian"), "no state 4"),
    ],
)
def test_a_mistake_is_named_before_any_fitting(make, message):
    with pytest.raises(ConfigError, match=message):
        make().check(read(declining(10)))
