"""Mixtures of a transition matrix's powers, and their derivatives.

A whole number of steps picks one power. Continuous time, by uniformisation, takes a Poisson
number of steps, so the powers are shared by every gap and no gap needs a matrix exponential.
Intervals `starts[h]` to `starts[h + 1]` use matrix h, and `steps` is each one's (mean) number.
"""

import math

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import kernel


@kernel
def mix_powers(matrices: Floats, starts: Ints, steps: Floats, poisson: bool) -> Floats:
    """(batch, intervals, states, states) from (batch, groups, states, states) matrices."""
    n_batch, n_groups, size, _ = matrices.shape
    mixed = np.zeros((n_batch, steps.shape[1], size * size))
    for member in range(n_batch):
        for group in range(n_groups):
            if starts[group] == starts[group + 1]:
                continue
            longest = steps[member, starts[group] : starts[group + 1]].max()
            powers = _powers(matrices[member, group], longest, poisson)
            weights, flat = np.empty(len(powers)), powers.reshape(len(powers), size * size)
            for interval in range(starts[group], starts[group + 1]):
                low, high = _weights(steps[member, interval], poisson, size, weights)
                for n in range(low, high):
                    for cell in range(size * size):
                        mixed[member, interval, cell] += weights[n] * flat[n, cell]
    return mixed.reshape(n_batch, steps.shape[1], size, size)


@kernel
def pull_back(
    matrices: Floats, starts: Ints, steps: Floats, poisson: bool, gradient: Floats
) -> Floats:
    """The derivative in `matrices` of whatever has `gradient` in the result of `mix_powers`."""
    n_batch, n_groups, size, _ = matrices.shape
    found = np.zeros(matrices.shape)
    flat = gradient.reshape(n_batch, steps.shape[1], size * size)
    for member in range(n_batch):
        for group in range(n_groups):
            longest = steps[member, starts[group] : starts[group + 1]].max()
            powers = _powers(matrices[member, group], longest, poisson)
            weights, by_power = np.empty(len(powers)), np.zeros(powers.shape)
            cells = by_power.reshape(len(powers), size * size)
            for interval in range(starts[group], starts[group + 1]):
                low, high = _weights(steps[member, interval], poisson, size, weights)
                for n in range(low, high):
                    for cell in range(size * size):
                        cells[n, cell] += weights[n] * flat[member, interval, cell]
            for n in range(len(powers) - 1, 0, -1):
                for i in range(size):
                    for k in range(size):
                        for j in range(size):
                            found[member, group, k, j] += powers[n - 1, i, k] * by_power[n, i, j]
                            by_power[n - 1, i, k] += (
                                by_power[n, i, j] * matrices[member, group, k, j]
                            )
    return found


@kernel
def _powers(matrix: Floats, longest: float, poisson: bool) -> Floats:
    size = len(matrix)
    longest = 0.0 if math.isnan(longest) else longest
    n_powers = int(longest + 9 * math.sqrt(longest)) + 12 + size if poisson else int(longest) + 1
    powers = np.zeros((n_powers, size, size))
    for i in range(size):
        powers[0, i, i] = 1.0
    for n in range(1, n_powers):
        for i in range(size):
            for k in range(size):
                for j in range(size):
                    powers[n, i, j] += powers[n - 1, i, k] * matrix[k, j]
    return powers


@kernel
def _weights(steps: float, poisson: bool, size: int, weights: Floats) -> tuple[int, int]:
    """Set the weights of the powers that matter, outwards from the mode. Returns their range."""
    if math.isnan(steps):
        weights[0] = np.nan
        return 0, 1
    low = high = int(steps)
    if not poisson or steps == 0:
        weights[low] = 1.0
        return low, high + 1
    weights[low] = math.exp(low * math.log(steps) - steps - math.lgamma(low + 1))
    # At least `size` terms, so that a far state keeps its small chance over a short gap.
    while high + 1 < len(weights) and (weights[high] > 1e-15 or high < size):
        high += 1
        weights[high] = weights[high - 1] * (steps / high)
    while low > 0:
        low -= 1
        weights[low] = weights[low + 1] * ((low + 1) / steps)
    return low, high + 1
