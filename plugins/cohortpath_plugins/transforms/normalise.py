"""Monotone warps that make skewed or bounded scores nearer to normal."""

import math
from collections.abc import Mapping

import attrs
import numpy as np
from scipy.special import boxcox, inv_boxcox

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.feature import Feature
from cohortpath.cohort.groups import column
from cohortpath.model.transform import Learned, Transform
from cohortpath_plugins.transforms.columns import changed, numeric_features

POWERS = np.array([0.0, 0.25, 0.5, 0.75])
# As shares of the range. The smallest keeps the steepest slope within 51 times the flattest.
SHIFTS = np.array([0.02, 0.05, 0.1, 0.2, 0.5, 1.0])
_TRIMMED = 0.005
_MOST_VALUES = 512
_FEWEST_DISTINCT = 5
_LEAST_GAIN = 0.01  # nats a value


@attrs.frozen
class Warp:
    """Box-Cox of the distance from the crowded end, carried on straight beyond both ends.

    It leaves the median where it is, with a slope of one, so values stay near the user's units.

    Attributes:
        start: The end at which values crowd: the floor of a right skew, or a left one's ceiling.
        span: From there to the other end; negative for a left skew.
        shift: Added to the distance, as a share of the span.
        power: Box-Cox's exponent; 0 is the logarithm.
        median: The training median.
    """

    start: float
    span: float
    shift: float
    power: float
    median: float

    def forward(self, values: Floats) -> Floats:
        ratio = self._ratio(values)
        inside = np.clip(ratio, *self._ends)
        warped = boxcox(inside, self.power) + (ratio - inside) * inside ** (self.power - 1)
        return self.median + self._unit * warped

    def inverse(self, values: Floats) -> Floats:
        warped = (values - self.median) / self._unit
        within = np.clip(warped, *boxcox(self._ends, self.power))
        inside = inv_boxcox(within, self.power)
        ratio = inside + (warped - within) * inside ** (1 - self.power)
        return self.median + self._unit * (ratio - 1)

    def log_slope(self, values: Floats) -> Floats:
        return (self.power - 1) * np.log(np.clip(self._ratio(values), *self._ends))

    @property
    def _unit(self) -> float:
        """The shifted distance of the median, signed as the span is."""
        return self.median - self.start + self.shift * self.span

    @property
    def _ends(self) -> tuple[float, float]:
        return self.shift * self.span / self._unit, (1 + self.shift) * self.span / self._unit

    def _ratio(self, values: Floats) -> Floats:
        return 1 + (values - self.median) / self._unit


@attrs.frozen(kw_only=True)
class Normalise(Transform):
    """Warp skewed or bounded scores towards a normal shape, where that clearly fits better.

    Attributes:
        features: The features that may be warped. By default, all the numeric ones.
        only_bounded: Warp only scores that press on a floor or a ceiling. Skew elsewhere is often
            the disease itself, which clusters describe better.
    """

    features: tuple[str, ...] | None = None
    only_bounded: bool = False

    def fit(self, cohort: Cohort) -> Learned:
        warps = {}
        for name in numeric_features(cohort, self.features):
            values = column(cohort, name)
            measured = ~np.isnan(values)
            n_subjects = np.count_nonzero(np.bincount(cohort.rows.subject[measured]))
            ordered = np.sort(values[measured])
            if self.only_bounded and not _presses_on_a_bound(ordered, cohort.features[name]):
                continue
            if warp := _best_warp(ordered, int(n_subjects)):
                warps[name] = attrs.asdict(warp)
        return {"warps": warps}

    def apply(self, learned: Learned, cohort: Cohort) -> Cohort:
        if learned["warps"].keys().isdisjoint(cohort.features):
            return cohort
        return cohort.with_rows(changed(cohort.rows, learned["warps"], _warped))

    def invert(
        self, learned: Learned, feature: str, values: Floats, covariates: Mapping[str, Floats]
    ) -> Floats:
        plain = learned["warps"].get(feature)
        return Warp(**plain).inverse(values) if plain else values

    def log_jacobian(self, learned: Learned, cohort: Cohort) -> Floats:
        values = cohort.rows.measurements
        slopes = np.zeros_like(values)
        for at, name in enumerate(cohort.features):
            if plain := learned["warps"].get(name):
                slopes[:, at] = np.nan_to_num(Warp(**plain).log_slope(values[:, at]))
        return slopes


def _presses_on_a_bound(ordered: Floats, feature: Feature) -> bool:
    """Whether the outer 1% of values are tied, or within a tenth of the range of a valid limit."""
    if len(ordered) < 2:
        return False
    outer = max(len(ordered) // 100, 1)
    low, high = ordered[outer], ordered[-1 - outer]
    near = min(low - feature.lower, feature.upper - high) <= (high - low) / 10
    return bool(near or low == ordered[0] or high == ordered[-1])


def _warped(plain: dict[str, float], feature: Feature, values: Floats) -> tuple[Feature, Floats]:
    # In one call, so that a value at a bound is warped to exactly the new bound.
    warped = Warp(**plain).forward(np.append(values, [feature.lower, feature.upper]))
    return attrs.evolve(feature, lower=float(warped[-2]), upper=float(warped[-1])), warped[:-2]


def _best_warp(ordered: Floats, n_subjects: int) -> Warp | None:
    """The warp under which the sorted values are likeliest as a normal sample, if it is needed."""
    count = len(ordered)
    trimmed = max(2, int(_TRIMMED * count))
    if count < 2 * trimmed + _FEWEST_DISTINCT:
        return None
    low, high = float(ordered[trimmed]), float(ordered[-1 - trimmed])
    size = min(count, _MOST_VALUES)
    lower_half = ((np.arange(size // 2) + 0.5) * count / size).astype(int)
    sample = np.clip(ordered[np.append(lower_half, count - 1 - lower_half[::-1])], low, high)
    steps = np.diff(np.unique(sample)) / (high - low or 1)
    if len(steps) + 1 < _FEWEST_DISTINCT:
        return None
    # A shift finer than the score's own steps would be rewarded just for piling up its ties.
    shifts = np.maximum(SHIFTS, np.median(steps))
    from_low = (sample - low) / (high - low)
    distance = np.stack([from_low, 1 - from_low])[:, None, None] + shifts[:, None, None]
    spread = boxcox(distance, POWERS[:, None]).std(axis=-1)  # (end, shift, power)
    gain = np.log(from_low.std() / spread) + (POWERS - 1) * np.log(distance).mean(axis=-1)
    # BIC for two parameters, counting subjects because their visits are not independent.
    if gain.max() < _LEAST_GAIN + math.log(n_subjects + 1) / n_subjects:
        return None
    end, shift, power = np.unravel_index(gain.round(9).argmax(), gain.shape)
    start, span = (high, low - high) if end else (low, high - low)
    return Warp(start, span, float(shifts[shift]), float(POWERS[power]), float(np.median(ordered)))
