"""A simulated cohort of three known groups, and cross-validated fits to it."""

from functools import cache

import numpy as np
import pandas as pd

import cohortpath
from cohortpath.study.evaluator import Study
from cohortpath.study.section import plain_data
from folds import cross_validated

# For each group, from the healthiest: MMSE points lost a year.
DECLINE = (0.0, 0.5, 1.5)
FEATURES = ["Amyloid", "volume", "memory"]
_HMM = {"dynamics": {"name": "markov", "n_states": 4}, "emission": "gaussian"}
_ENGINE = {"name": "em", "n_starts": 4}
MODELS = {
    "clusters": {"dynamics": "static", "emission": "gaussian", "n_clusters": 3},
    "states": _HMM,
    "mixture": _HMM | {"dynamics": {"name": "markov", "n_states": 2}, "n_clusters": 2},
    "ungrouped": {"dynamics": "static", "emission": "gaussian"},
}


def visits(subjects=150, seed=0):
    """Four yearly visits each. A third of the middle group moves on to look like the last."""
    rng = np.random.default_rng(seed)
    number, years = np.repeat(np.arange(subjects), 4), np.tile(np.arange(4.0), subjects)
    group = number % 3
    onset = np.where(group == 2, 1 + number % 2, np.where(number % 9 == 1, 3, np.inf))
    level = np.where(years >= onset, 2.4, group)
    noise = rng.normal(size=(5, len(number)))
    return pd.DataFrame(
        {
            "id": [f"person-{each:04}" for each in number],
            "years": years,
            "group": group,
            "Amyloid": 40 * level + 9 * noise[0],
            "ptau": 20 + 6 * level + 4 * noise[1],
            "volume": 8 - level + 0.2 * noise[2],
            "memory": -level + 0.25 * noise[3],
            "MMSE": 27 - np.take(DECLINE, group) * years + 0.5 * noise[4],
            "Age": rng.uniform(60, 80, subjects)[number] + years,
            "site": np.take(["north", "south"], number % 2),
            "dx": np.where(years >= onset, "AD", np.take(["CN", "EMCI", "LMCI"], group)),
        }
    )


def cohort_from(frame, **options):
    layout = {
        "modalities": {"scan": ["Amyloid", "volume", "ptau"], "cognition": ["memory", "MMSE"]},
        "covariates": ["Age", "site"],
        "diagnosis": "dx",
        "directions": {"Amyloid": 1, "volume": -1, "memory": -1},
    }
    return cohortpath.Cohort.from_frame(frame, subject="id", time="years", **layout | options)


@cache
def cohort():
    return cohort_from(visits())


@cache
def run(name):
    model = cohortpath.Model(**MODELS[name], engine=_ENGINE, features=FEATURES)
    return cross_validated(model, cohort(), folds=2, name=name)


def evaluated(evaluator, name="clusters", data=None, **rest):
    """The evaluator's result for a model fitted to the usual cohort, on `data` if given."""
    data = cohort() if data is None else data
    evaluator.check(data)
    result = evaluator.evaluate(Study(data, {name: run(name)}, **rest), run(name))
    assert "None" not in repr(plain_data(result.metrics)), "a metric is not finite"
    return result
