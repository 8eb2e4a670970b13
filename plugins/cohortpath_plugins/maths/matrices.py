"""Stacks of small symmetric matrices."""

import math
from functools import cache

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous, kernel


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses and log determinants; NaN for a matrix that is not positive definite."""
    size = matrices.shape[-1]
    flat = contiguous(matrices).reshape(math.prod(matrices.shape[:-2]), size, size)
    inverses, log_determinants = _invert(flat)
    return inverses.reshape(matrices.shape), log_determinants.reshape(matrices.shape[:-2])


def at_least(covariances: Floats, floor: Floats) -> Floats:
    """The likeliest covariances that exceed diag(floor), given those likeliest with no floor."""
    low = np.isnan(invert(covariances - np.diag(floor))[1]) & np.isfinite(covariances).all((-2, -1))
    if not low.any():
        return covariances
    units = np.sqrt(np.outer(floor, floor))
    variances, axes = np.linalg.eigh(covariances[low] / units)
    raised = covariances.copy()
    # Only the shortfall is added, so that rounding in the large eigenvalues does no harm.
    raised[low] += (axes * np.maximum(1 - variances, 0)[:, None]) @ axes.mT * units
    return raised


def diagonal(matrices: Floats) -> Floats:
    return np.einsum("...ii->...i", matrices)


def outer_products(rows: Floats) -> Floats:
    """(n, size (size + 1) / 2) the upper triangle of each row's outer product."""
    first, second = np.triu_indices(rows.shape[1])
    return rows[:, first] * rows[:, second]


def unfolded(totals: Floats, size: int) -> Floats:
    """Sums of `outer_products` as whole matrices."""
    return totals.take(_triangle(size), axis=-1)


@cache
def _triangle(size: int) -> Ints:
    """Each cell's position in the upper triangle."""
    first, second = np.triu_indices(size)
    source = np.empty((size, size), dtype=np.int64)
    source[first, second] = source[second, first] = np.arange(len(first))
    return source


@kernel
def _invert(matrices: Floats) -> tuple[Floats, Floats]:
    """Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix."""
    out, size = matrices.copy(), matrices.shape[1]
    log_determinants = np.zeros(len(matrices))
    row = np.empty(size)
    for n in range(len(out)):
        for k in range(size):
            pivot = out[n, k, k] if out[n, k, k] > 0 else np.nan
            log_determinants[n] += np.log(pivot)
            out[n, k, k], reciprocal = 1.0, 1 / pivot
            for j in range(size):
                row[j] = out[n, k, j] * reciprocal
            for i in range(size):
                factor, out[n, i, k] = out[n, i, k], 0.0
                for j in range(size):
                    out[n, i, j] -= factor * row[j]
            for j in range(size):
                out[n, k, j] = row[j]
    return out, log_determinants
