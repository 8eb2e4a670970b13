"""Poisson counts."""

from typing import ClassVar

import attrs
from scipy import stats

import cohortpath


@attrs.frozen(kw_only=True)
class Poisson(cohortpath.SimpleEmission):
    """Counts, with a rate for each feature in each state."""

    parameters: ClassVar = {"rate": "positive"}

    def log_density(self, values, rate):
        return stats.poisson.logpmf(values, rate)

    def draw(self, rng, rate):
        return rng.poisson(rate)

    def estimate(self, values, weights):
        """Optional: without this closed form, the same rates are found numerically."""
        return {"rate": values @ weights / weights.sum(axis=0)}
