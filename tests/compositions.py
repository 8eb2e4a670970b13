"""Quick fits, and the compositions and presets that many tests run through."""

import numpy as np

import cohortpath
from simulated import features, graded, read

PRESETS = {
    "mtm": {"states": ["x0"]},
    "personalized-hmm": {},
    "gmm-baseline": {},
    "latent-course": {},
}


def compose(dynamics, emission, n_clusters=1, engine=None, model=None, **engine_options):
    """A model that by default runs one start for a few iterations."""
    personal = "personalized" in str(emission)
    defaults = {"name": engine or ("variational-em" if personal else "em")}
    return cohortpath.Model(
        dynamics=dynamics,
        emission=emission,
        engine=defaults | {"n_starts": 1, "max_iter": 4} | engine_options,
        n_clusters=n_clusters,
        **{"returners": False} | (model or {}),
    )


def sized(preset, size=2, **options):
    """A preset with `size` groups: states for the HMM, and clusters for the rest."""
    key = "n_states" if preset == "personalized-hmm" else "n_clusters"
    return cohortpath.preset(preset, **PRESETS[preset] | {key: size, "n_starts": 2} | options)


def groups(prediction):
    """Each subject's cluster, or else their last state."""
    return prediction["cluster" if "cluster" in prediction else "last_state"].values


def part(name, **options):
    return {"name": name, **options}


DISCRETE_DYNAMICS = {
    "static": "static",
    "markov": part("markov", n_states=2),
    "continuous-markov": part("continuous-markov", n_states=2),
}
GAUSSIAN_DYNAMICS = {
    "linear-gaussian": part("linear-gaussian", states=["x0"]),
    "linear-sde": "linear-sde",
    "nearest-neighbours": part("nearest-neighbours", states=["x0"], n_neighbours=3),
}
DISCRETE_EMISSIONS = {
    "gaussian": "gaussian",
    "personalized-gaussian": "personalized-gaussian",
    "student-t": "student-t",
    "censored-gaussian": "censored-gaussian",
    "categorical": "categorical",
    "ordinal": "ordinal",
    "by-feature": part("by-feature", emissions={"x1": "student-t"}),
}
GAUSSIAN_EMISSIONS = {
    "linear-gaussian": "linear-gaussian",
    "nearest-neighbours": part("nearest-neighbours", n_neighbours=3),
}

_MARKOV = part("markov", n_states=3, step=0.8)
_CONTINUOUS = part("continuous-markov", n_states=3)
_DRIVEN = {"covariates": ["age"], "initial_covariates": ["dose"]}
# Between them, these reach every monotone update.
MONOTONE = {
    "plain mixture": ("static", part("gaussian", covariance="full")),
    "diagonal": (_MARKOV | _DRIVEN, part("gaussian", covariates=["dose"])),
    "tied": (_CONTINUOUS | _DRIVEN, part("gaussian", covariance="tied", covariates=["dose"])),
    "full": (_MARKOV, part("gaussian", covariance="full", covariates=["age", "dose"])),
    "offsets": (_MARKOV, part("personalized-gaussian", offset_variance="shared")),
    "responses": (_CONTINUOUS, part("personalized-gaussian", input="dose", covariates=["age"])),
    "full responses": (_MARKOV, part("personalized-gaussian", input="dose", covariance="full")),
    "student-t": (_MARKOV | {"structure": "forward"}, "student-t"),
    "censored": (_CONTINUOUS | {"absorbing": [2]}, "censored-gaussian"),
    "categorical": (_MARKOV, "categorical"),
    "ordinal": (_CONTINUOUS, "ordinal"),
    "by feature": (
        _MARKOV,
        part("by-feature", emissions={"x0": "student-t"}, rest="personalized-gaussian"),
    ),
    "measured": (part("linear-gaussian", states=["x0"], step=0.8), "linear-gaussian"),
    "latent": (
        part("linear-gaussian", covariates=["age"], intercept=False),
        part("linear-gaussian", covariance="diagonal", covariates=["dose"], intercept=False),
    ),
    "mixed": (part("linear-gaussian", states=["x0"], n_latent=1, step=0.8), "linear-gaussian"),
    "sde": (
        part("linear-sde", covariates=["age"], rank=2),
        part("linear-gaussian", covariates=["dose"]),
    ),
}


def suited(frame, emission):
    """The table as a cohort with what this emission is for: levels, or floors and ceilings."""
    if emission in ("categorical", "ordinal"):
        frame, options = graded(frame)
        return read(frame, **options)
    if emission != "censored-gaussian":
        return read(frame)
    ranges = frame[features(frame)].quantile([0.15, 0.85]).to_dict("list")
    return read(
        frame.assign(**{name: frame[name].clip(*ranges[name]) for name in ranges}), ranges=ranges
    )


def notes(fitted):
    return " ".join(fitted.summary().notes)


def assert_sound(fitted, cohort):
    """Every number that the fit gives for this cohort is finite."""
    prediction = fitted.predict(cohort)
    names = {"prognostic_index", "health_index", "cluster_probability", "offset"} & {*prediction}
    results = [fitted.history, fitted.score(cohort), fitted.forecast(cohort, [1]).to_array()]
    results += [*fitted.parameters.values(), *(prediction[name] for name in names)]
    assert all(np.isfinite(each).all() for each in results)
    if "state" in prediction:
        totals = np.nansum(prediction["state_probability"].values, axis=-1)
        totals = totals.reshape(*totals.shape[:2], -1).sum(axis=2)
        np.testing.assert_allclose(totals, prediction["state"].values >= 0)
