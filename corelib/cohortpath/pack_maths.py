"""Functions of packs, and of small matrices of them, for kernels to call."""

import math

import numpy as np

from cohortpath.arrays import Array
from cohortpath.compiled import inlined, inner
from cohortpath.packs import WIDTH, Pack, Packs, filled, recast, sqrt, where, with_lane

# Enough packs for `multiply` to run at full speed, and few enough to stay in the cache.
STEPS_AT_ONCE = 16
# numpy booleans, since numba would compile `multiply` afresh for each literal one.
GENERAL, SYMMETRIC = np.False_, np.True_

_EXP_SERIES = np.array([1 / math.factorial(n) for n in range(14)])
_ATANH_SERIES = 1 / np.arange(1.0, 20.0, 2)
# The first has so few digits that its whole multiples are exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds a float to a whole number, which is left in its lowest bits.
_ROUNDER = 1.5 * 2**52
_BITS_OF_ROUNDER, _BITS_OF_ROOT_HALF = np.array([_ROUNDER, 0.5**0.5]).view(np.int64).tolist()


@inlined
def gather(array: Array, positions: Pack) -> Pack:
    """`array[positions]`. If there is only one entry, every lane reads that."""
    found = filled(array[0])
    if len(array) > 1:
        for lane in range(WIDTH):
            found = with_lane(found, lane, array[np.uint64(positions[lane])])
    return found


@inlined
def scatter(array: Array, positions: Pack, values: Pack) -> None:
    """`array[positions] = values`. Where lanes clash the first wins, so idle ones can copy it."""
    for lane in range(WIDTH - 1, -1, -1):
        array[np.uint64(positions[lane])] = values[lane]


@inlined
def lane_sum(pack: Pack) -> float:
    total = 0.0
    for lane in range(WIDTH):
        total += pack[lane]
    return total


@inlined
def larger(first: Pack, second: Pack) -> Pack:
    return where(first > second, first, second)


@inlined
def exp(x: Pack) -> Pack:
    """2 ** n times the series of what is left, for x below 709."""
    rounded = x * (1 / math.log(2)) + _ROUNDER
    n = rounded - _ROUNDER
    total = polynomial(_EXP_SERIES, x - n * _LOG_2_HIGH - n * _LOG_2_LOW)
    return where(x < -708.0, 0.0, total * recast((recast(rounded) + 1023) << 52))


@inlined
def log(x: Pack) -> Pack:
    """n log 2 + 2 atanh((m - 1) / (m + 1)) for x = m 2 ** n. x is positive, or NaN."""
    bits = recast(x) + ((1023 << 52) - _BITS_OF_ROOT_HALF)
    n = recast((bits >> 52) + _BITS_OF_ROUNDER) - (_ROUNDER + 1023)
    mantissa = recast((bits & (2**52 - 1)) + _BITS_OF_ROOT_HALF)
    ratio = (mantissa - 1) / (mantissa + 1)
    return n * math.log(2) + 2 * ratio * polynomial(_ATANH_SERIES, ratio * ratio) + 0 * x


@inlined
def add_log(total: Pack, product: Pack, n_left: int) -> tuple[Pack, Pack]:
    """A sum of logs, and the product that waits to join it. Four factors share one logarithm."""
    return (total, product) if n_left % 4 else (total + log(product), filled(1.0))


@inlined
def polynomial(coefficients: Array, x: Pack) -> Pack:
    """Of an even number of coefficients. Even and odd terms go apart, so neither has to wait."""
    even, odd = filled(coefficients[-2]), filled(coefficients[-1])
    for power in range(len(coefficients) - 4, -1, -2):
        even, odd = even * (x * x) + coefficients[power], odd * (x * x) + coefficients[power + 1]
    return even + odd * x


@inner
def multiply(
    out: Packs, kept: float, sign: float, left: Packs, right: Packs, symmetric: np.bool_
) -> None:
    """out = kept out + sign left right, where `kept` is 0 or 1. `right` may hold plain numbers.

    Two rows and two columns at a time, which stay in registers. An odd last one is done twice.
    """
    n_rows, n_columns = out.shape
    for i in range(0, n_rows, 2):
        j = min(i + 1, n_rows - 1)
        for p in range(0, i + 1 if symmetric else n_columns, 2):
            q = min(p + 1, n_columns - 1)
            ip = iq = jp = jq = filled(0.0)
            for k in range(left.shape[1]):
                ip += left[i, k] * right[k, p]
                iq += left[i, k] * right[k, q]
                jp += left[j, k] * right[k, p]
                jq += left[j, k] * right[k, q]
            ip, iq, jp, jq = sign * ip, sign * iq, sign * jp, sign * jq
            if kept:
                ip, iq, jp, jq = ip + out[i, p], iq + out[i, q], jp + out[j, p], jq + out[j, q]
            out[i, p], out[i, q], out[j, p], out[j, q] = ip, iq, jp, jq
            if symmetric:
                out[p, i], out[q, i], out[p, j], out[q, j] = ip, jp if p == i else iq, jp, jq


@inner
def copy(out: Packs, source: Packs) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = source[i, j]


@inlined
def dot(first: Packs, second: Packs) -> Pack:
    total = filled(0.0)
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@inner
def cholesky(matrix: Packs) -> Pack:
    """The lower factor in place, with reciprocals on its diagonal. Returns their summed logs."""
    total, product = filled(0.0), filled(1.0)
    for i in range(len(matrix)):
        for j in range(i):
            matrix[i, j] = (matrix[i, j] - dot(matrix[i, :j], matrix[j])) * matrix[j, j]
        matrix[i, i] = 1 / sqrt(matrix[i, i] - dot(matrix[i, :i], matrix[i]))
        total, product = add_log(total, product * matrix[i, i], len(matrix) - 1 - i)
    return total


@inner
def substitute(root: Packs, right: Packs) -> None:
    """Forward substitution in place on each column, with a factor from `cholesky`."""
    for i in range(len(right)):
        for j in range(right.shape[1]):
            right[i, j] = (right[i, j] - dot(root[i, :i], right[:, j])) * root[i, i]
