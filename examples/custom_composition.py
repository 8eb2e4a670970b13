"""A model that no preset names: a one-way chain in continuous time, with a new emission for one
feature and a built-in one for the rest. The data are simulated, so the true values are known.
"""

from typing import ClassVar

import attrs
import numpy as np
import pandas as pd
from scipy import stats

import cohortpath


@attrs.frozen(kw_only=True)
class Gamma(cohortpath.SimpleEmission):
    """Positive, skewed values, such as the time taken over a task."""

    parameters: ClassVar = {"shape": "positive", "scale": "positive"}

    def log_density(self, values, shape, scale):
        return stats.gamma.logpdf(values, shape, scale=scale)

    def draw(self, rng, shape, scale):
        return rng.gamma(shape, scale)


cohortpath.register("gamma", Gamma)

rng = np.random.default_rng(0)
years = np.cumsum(rng.uniform(0.5, 1.5, (200, 5)), axis=1)
stage = (years > rng.exponential(4, (200, 1))).ravel()
visits = pd.DataFrame(
    {
        "id": np.repeat(np.arange(200), 5),
        "years": years.ravel(),
        "seconds": rng.gamma(8, np.where(stage, 120, 40) / 8),
        "memory": rng.normal(np.where(stage, -2, 0), 1),
    }
)
cohort = cohortpath.Cohort.from_frame(
    visits, subject="id", time="years", modalities={"cognition": ["seconds", "memory"]}
)

model = cohortpath.Model(
    dynamics={"name": "continuous-markov", "n_states": 2, "structure": "forward"},
    emission={"name": "by-feature", "emissions": {"seconds": "gamma"}, "rest": "student-t"},
    engine={"name": "em", "n_starts": 2},
)
fitted = model.fit(cohort, seed=0)
print(fitted)

found = fitted.parameters.sel(cluster="A", feature="seconds")
mean_seconds = (found["shape"] * found["scale"]).values
print(f"Mean seconds in each state: {mean_seconds.round()}, simulated as 40 and 120")
