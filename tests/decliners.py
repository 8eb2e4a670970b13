"""A simulated cohort whose decline and dementia follow a known severity, and fits to its folds."""

from functools import cache

import numpy as np
import pandas as pd

import cohortpath
from cohortpath.study.evaluator import Study
from cohortpath.study.section import plain_data
from folds import cross_validated

PRESETS = {
    "mtm": {"n_clusters": 2, "states": ["volume"], "observations": ["memory", "score"]},
    "personalized-hmm": {"n_states": 3},
    "latent-course": {"n_clusters": 1, "covariates": ["age"]},
}


def visits(subjects=240, seed=0):
    """Four yearly visits each. The sicker decline faster and reach dementia sooner."""
    rng = np.random.default_rng(seed)
    person, years = np.repeat(np.arange(subjects), 4), np.tile(np.arange(4.0), subjects)
    severity = rng.normal(size=subjects)
    now = severity[person] + years * (0.25 + 0.15 * severity[person])
    onset, last = rng.exponential(6 * np.exp(-1.5 * severity)), rng.uniform(3, 7, subjects)
    noise = rng.normal(size=(3, len(person)))
    return pd.DataFrame(
        {
            "id": [f"person-{each:04}" for each in person],
            "years": years,
            "volume": 8 - now + 0.3 * noise[0],
            "memory": -now + 0.5 * noise[1],
            "score": np.round(20 + 3 * now + 2 * noise[2]),
            "age": rng.uniform(60, 80, subjects)[person] + years,
            "dx": np.select([years >= onset[person], now > 0], ["Dementia", "MCI"], "CN"),
            "event": 1 * (onset <= last)[person],
            "event_time": np.minimum(onset, last)[person],
        }
    )


def cohort_from(frame, **options):
    layout = {
        "modalities": {"scan": ["volume"], "cognition": ["memory", "score"]},
        "covariates": ["age"],
        "diagnosis": "dx",
        "event": "event",
        "event_time": "event_time",
    }
    return cohortpath.Cohort.from_frame(frame, subject="id", time="years", **layout | options)


@cache
def cohort():
    return cohort_from(visits())


def model(name):
    return cohortpath.preset(name, **PRESETS[name], n_starts=2, max_iter=30)


@cache
def run(name):
    return cross_validated(model(name), cohort(), folds=3)


def evaluated(evaluator, name="latent-course", data=None, **rest):
    """The result for fits to the usual cohort, scored on `data` if given."""
    data, own = cohort() if data is None else data, run(name) if isinstance(name, str) else name
    evaluator.check(data)
    result = evaluator.evaluate(Study(data, {"model": own}, **rest), own)
    assert "nan" not in repr([result.metrics, result.findings]), "a result is silently missing"
    assert "person-" not in repr([plain_data(result.metrics), result.findings, result.skipped])
    return result
