"""Paired bootstrap intervals, with each resample written as a weight for every subject.

A statistic maps weights (subjects, resamples) to values (..., resamples), so whatever depends on
the data alone, such as sorting, is done once. In its *draws*, the last axis holds the value on the
data themselves and then the replicates. The difference of two rows of draws is paired.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np

from cohortpath.arrays import Floats

Statistic = Callable[[Floats], Floats]
# Weights are made in blocks of about this many cells, which bounds the memory.
BLOCK_CELLS = 4_000_000


@attrs.frozen
class Estimate:
    """A value with its 95% percentile interval."""

    value: float
    lower: float
    upper: float

    @classmethod
    def of(cls, draws: Floats) -> "Estimate":
        """From one row of draws. Replicates in which the statistic is undefined do not count."""
        replicates = draws[1:][~np.isnan(draws[1:])]
        if not len(replicates):
            return cls(float(draws[0]), -math.inf, math.inf)
        # No interpolation, since replicates may be infinite.
        lower, upper = np.quantile(replicates, [0.025, 0.975], method="inverted_cdf")
        return cls(float(draws[0]), float(lower), float(upper))

    def __format__(self, spec: str) -> str:
        value, lower, upper = (
            format(number, spec) if math.isfinite(number) else "no limit"
            for number in attrs.astuple(self)
        )
        return f"{value} (95% interval {lower} to {upper})"

    def columns(self, name: str) -> dict[str, float]:
        """As three cells of a table's row."""
        return {name: self.value, f"{name} lower": self.lower, f"{name} upper": self.upper}

    def metric(self) -> dict[str, float]:
        return attrs.asdict(self)

    def verdict(self, above: str, below: str, neither: str, than: float = 0.0) -> str:
        """The words that fit where the interval lies."""
        return above if self.lower > than else below if self.upper < than else neither


def observed(statistic: Statistic, n_subjects: int) -> Floats:
    """The statistic on the data as they are."""
    return statistic(np.ones((n_subjects, 1)))[..., 0]


def draw(statistic: Statistic, n_subjects: int, replicates: int, seed: int) -> Floats:
    """The statistic's draws. One seed gives the same resamples to every statistic."""
    rng = np.random.default_rng(seed)

    def resampled(count: int) -> Floats:
        cells = rng.integers(n_subjects, size=(count, n_subjects)) * count
        cells += np.arange(count)[:, None]
        return np.bincount(cells.ravel(), minlength=cells.size).reshape(-1, count).astype(float)

    parts = [statistic(resampled(count)) for count in blocks(n_subjects, replicates)]
    return np.concatenate([observed(statistic, n_subjects)[..., None], *parts], axis=-1)


def blocks(n_subjects: int, replicates: int) -> list[int]:
    """How many replicates to take at a time."""
    size = max(1, BLOCK_CELLS // n_subjects)
    return [min(size, replicates - done) for done in range(0, replicates, size)]


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """A quotient that is NaN, without a warning, in a resample with nothing to count."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return numerator / denominator
