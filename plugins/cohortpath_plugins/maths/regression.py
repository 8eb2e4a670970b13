"""Gaussian regression y = C u + noise, from the weighted sum of outer products of (u, y)."""

import math

import attrs
import numpy as np

from cohortpath import packs
from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous, kernel, loop
from cohortpath.model.lanes import side_by_side
from cohortpath.pack_maths import STEPS_AT_ONCE, SYMMETRIC, multiply
from cohortpath.packs import WIDTH, filled, packed, with_lane
from cohortpath_plugins.maths.matrices import at_least, diagonal, invert

# The weak normal-inverse-Wishart prior at strength 1, on standardised features: one visit's worth
# of a small variance, and a hundredth of a visit's worth of coefficients at zero.
PRIOR_VARIANCE, PRIOR_PRECISION = 0.03, 0.01
# With priors off, still enough to give a group with no data finite parameters.
JITTER = 1e-9
LOG_2PI = np.log(2 * np.pi)


@attrs.frozen(eq=False)
class Regression:
    """How to fit one.

    Attributes:
        prior: The strength of the prior; 0 turns it off.
        ridge: A penalty on the coefficients that takes the prior's place, as in the MTM paper.
        intercept: Whether the first input, which is 1, gets a coefficient.
        floor: The least variance of each output.
        independent: Whether the noise is diagonal.
    """

    prior: float = 1.0
    ridge: float = 0.0
    intercept: bool = True
    floor: Floats | None = None
    independent: bool = False

    def fit(
        self, moments: Floats, n_inputs: int, count: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """(..., outputs, inputs) coefficients and (..., outputs, outputs) noise covariances."""
        count = moments[..., 0, 0] if count is None else count
        strength, shape, size = max(self.prior, JITTER), moments.shape[:-2], moments.shape[-1]
        slopes, residual = _solve(
            contiguous(moments).reshape(-1, size, size),
            int(not self.intercept),
            n_inputs,
            float(self.ridge),
            float(strength),
        )
        noise = residual.reshape(*shape, *residual.shape[1:]) / (count + strength)[..., None, None]
        if self.independent:
            noise = noise * np.eye(size - n_inputs)
        if self.floor is not None and self.prior:
            noise = at_least(noise, self.floor)
        return slopes.reshape(*shape, *slopes.shape[1:]), noise

    def log_prior(self, coefficients: Floats, noise: Floats) -> Floats | float:
        if not self.prior:
            return 0.0
        precision, log_determinant = invert(noise)
        size = PRIOR_PRECISION * ((precision @ coefficients) * coefficients).sum(axis=(-2, -1))
        narrowness = PRIOR_VARIANCE * diagonal(precision).sum(axis=-1)
        return -self.prior / 2 * (size + narrowness + log_determinant)

    def n_free(self, n_inputs: int, n_outputs: int) -> int:
        n_noise = n_outputs if self.independent else n_outputs * (n_outputs + 1) // 2
        return n_outputs * (n_inputs - (not self.intercept)) + n_noise


def quadratic_form(coefficients: Floats, noise: Floats) -> Floats:
    """q such that the log-density is q times `outer_products` of (u, y), where u starts with 1."""
    shape, (precision, log_determinant) = noise.shape[:-2], invert(noise)
    n = math.prod(shape)
    slopes = contiguous(coefficients).reshape(n, *coefficients.shape[-2:])
    forms = _forms(slopes, precision.reshape(n, *noise.shape[-2:]), log_determinant.reshape(n))
    return forms.reshape(*shape, -1)


def with_ones(columns: Floats) -> Floats:
    return np.column_stack([np.ones(len(columns)), columns])


def weighted_moments(weights: Floats, *blocks: tuple[Floats, Ints]) -> Floats:
    """(batch, columns, columns) of the blocks' rows `side_by_side`, with (batch, rows) weights."""
    columns = side_by_side(*blocks)
    width = columns.shape[2]
    sums = packs.zeros(len(weights), width, width)
    _add_moments(columns, contiguous(weights), packs.empty(STEPS_AT_ONCE, width), sums)
    return packs.total(sums)


@loop
def _add_moments(columns: Floats, weights: Floats, spare: Floats, sums: Floats) -> None:
    for b in range(len(weights)):
        for first in range(0, columns.shape[1], STEPS_AT_ONCE):
            own = packed(columns)[b, first : first + STEPS_AT_ONCE]
            weighted = packed(spare)[: len(own)]
            for t in range(len(own)):
                weight, rest = filled(0.0), weights[b, (first + t) * WIDTH :]
                for lane in range(WIDTH):
                    weight = with_lane(weight, lane, rest[lane] if lane < len(rest) else 0.0)
                for column in range(own.shape[1]):
                    weighted[t, column] = weight * own[t, column]
            multiply(packed(sums)[b], 1.0, 1.0, weighted.T, own, SYMMETRIC)


@kernel
def _solve(
    moments: Floats, skipped: int, n_inputs: int, ridge: float, strength: float
) -> tuple[Floats, Floats]:
    """Eliminating the penalised inputs leaves the coefficients and the residual products."""
    size, n_outputs = moments.shape[1], moments.shape[1] - n_inputs
    slopes = np.zeros((len(moments), n_outputs, n_inputs))
    residual, work = np.empty((len(moments), n_outputs, n_outputs)), moments.copy()
    for n in range(len(moments)):
        for k in range(skipped, n_inputs):
            pivot = work[n, k, k] + (ridge if ridge else strength * PRIOR_PRECISION)
            for j in range(k + 1, size):
                work[n, k, j] /= pivot if pivot > 0 else np.nan
            for i in range(skipped, size):
                for j in range(k + 1 if i != k else size, size):
                    work[n, i, j] -= work[n, i, k] * work[n, k, j]
        for i in range(n_outputs):
            for k in range(skipped, n_inputs):
                slopes[n, i, k] = work[n, k, n_inputs + i]
            for j in range(i + 1):
                value = work[n, n_inputs + i, n_inputs + j] + (i == j) * strength * PRIOR_VARIANCE
                # A prior's penalty belongs in the noise; the ridge's does not.
                for k in range(n_inputs):
                    value -= ridge * slopes[n, i, k] * slopes[n, j, k]
                residual[n, i, j] = residual[n, j, i] = value
    return slopes, residual


@kernel
def _forms(slopes: Floats, precision: Floats, log_determinant: Floats) -> Floats:
    """The upper triangle of -B' precision B for B = (-slopes, I), halved on the diagonal."""
    n_outputs, n_inputs = slopes.shape[1], slopes.shape[2]
    size = n_inputs + n_outputs
    forms, pulled = np.empty((len(slopes), size * (size + 1) // 2)), np.empty((n_outputs, size))
    for n in range(len(slopes)):
        for i in range(n_outputs):
            for j in range(n_inputs):
                total = 0.0
                for k in range(n_outputs):
                    total -= precision[n, i, k] * slopes[n, k, j]
                pulled[i, j] = total
            for j in range(n_outputs):
                pulled[i, n_inputs + j] = precision[n, i, j]
        pair = 0
        for i in range(size):
            for j in range(i, size):
                total = pulled[i - n_inputs, j] if i >= n_inputs else 0.0
                for k in range(n_outputs if i < n_inputs else 0):
                    total -= slopes[n, k, i] * pulled[k, j]
                forms[n, pair] = -total / 2 if i == j else -total
                pair += 1
        forms[n, 0] -= (log_determinant[n] + n_outputs * LOG_2PI) / 2
    return forms
