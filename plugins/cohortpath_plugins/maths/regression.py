"""Gaussian regression y = C u + noise, from the weighted sum of outer products of (u, y)."""

import attrs
import numpy as np

from cohortpath.arrays import Floats
from cohortpath.compiled import contiguous
from cohortpath_plugins.maths.matrices import at_least, diagonal, invert
from cohortpath_plugins.maths.products import row_products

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
        strength, skipped = max(self.prior, JITTER), int(not self.intercept)
        inputs, outputs = slice(skipped, n_inputs), slice(n_inputs, None)
        penalty = (self.ridge or strength * PRIOR_PRECISION) * np.eye(n_inputs - skipped)
        cross = moments[..., outputs, inputs]
        slopes = cross @ invert(moments[..., inputs, inputs] + penalty)[0]
        explained = cross + self.ridge * slopes if self.ridge else cross
        residual = moments[..., outputs, outputs] - slopes @ explained.mT
        residual = (residual + residual.mT) / 2
        identity = np.eye(residual.shape[-1])
        noise = (residual + strength * PRIOR_VARIANCE * identity) / (count + strength)[
            ..., None, None
        ]
        if self.independent:
            noise = noise * identity
        if self.floor is not None and self.prior:
            noise = at_least(noise, self.floor)
        if skipped:
            slopes = np.concatenate([np.zeros((*slopes.shape[:-1], 1)), slopes], axis=-1)
        return slopes, noise

    def log_prior(self, coefficients: Floats, noise: Floats) -> Floats | float:
        if not self.prior:
            return 0.0
        precision, log_determinant = invert(noise)
        size = PRIOR_PRECISION * ((precision @ coefficients) * coefficients).sum(axis=(-2, -1))
        return (
            -self.prior
            / 2
            * (size + PRIOR_VARIANCE * diagonal(precision).sum(-1) + log_determinant)
        )

    def n_free(self, n_inputs: int, n_outputs: int) -> int:
        n_noise = n_outputs if self.independent else n_outputs * (n_outputs + 1) // 2
        return n_outputs * (n_inputs - (not self.intercept)) + n_noise


def quadratic_form(coefficients: Floats, noise: Floats) -> Floats:
    """Q such that the log-density is x'Qx for x = (u, y), where u starts with 1."""
    n_outputs, n_inputs = coefficients.shape[-2:]
    precision, log_determinant = invert(noise)
    pulled = precision @ coefficients
    form = np.empty((*noise.shape[:-2], n_inputs + n_outputs, n_inputs + n_outputs))
    form[..., :n_inputs, :n_inputs] = coefficients.mT @ pulled
    form[..., n_inputs:, :n_inputs], form[..., :n_inputs, n_inputs:] = -pulled, -pulled.mT
    form[..., n_inputs:, n_inputs:] = precision
    form[..., 0, 0] += log_determinant + n_outputs * LOG_2PI
    form *= -0.5
    return form


def with_ones(columns: Floats) -> Floats:
    return np.column_stack([np.ones(len(columns)), columns])


def side_by_side(*blocks: Floats) -> Floats:
    """(batch, rows, columns) from blocks that are like that, or (rows, columns) for everyone."""
    n_batch = max(len(block) for block in blocks if block.ndim == 3)
    # Stored column by column, since a few long copies are quicker than many short ones.
    rows = np.empty((n_batch, sum(block.shape[-1] for block in blocks), blocks[0].shape[-2])).mT
    start = 0
    for block in blocks:
        rows[..., start : start + block.shape[-1]] = block
        start += block.shape[-1]
    return rows


def weighted_moments(rows: Floats, weights: Floats) -> Floats:
    """(batch, columns, columns) from (batch, rows, columns) and (batch, rows)."""
    columns = contiguous(rows.mT)
    return row_products(columns, columns if (weights == 1).all() else columns * weights[:, None])
