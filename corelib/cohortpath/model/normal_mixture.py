"""Quantiles of mixtures of normal distributions, with a pack of components at a time."""

import math

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx, ndtri

from cohortpath import packs
from cohortpath.arrays import Floats
from cohortpath.compiled import contiguous, inlined, inner, loop
from cohortpath.pack_maths import exp, lane_sum, polynomial
from cohortpath.packs import WIDTH, Packs, filled, packed, where

_NEGLIGIBLE = 1e-9
_HINGE = 5.0


def _tail_factor(u: Floats) -> Floats:
    """The tail beyond z, over exp(-z z / 2) / (z + hinge), for u = (z - hinge) / (z + hinge)."""
    z = _HINGE * (1 + u) / (1 - u)
    return (z + _HINGE) * erfcx(z / math.sqrt(2)) / 2


# It is so smooth in u that 20 terms give 12 digits for every z.
_NODES = chebyshev.chebpts1(20)
_TAIL_SERIES = chebyshev.cheb2poly(chebyshev.chebfit(_NODES, _tail_factor(_NODES), 19))


def quantiles(weights: Floats, mean: Floats, sd: Floats, probabilities: Floats) -> Floats:
    """(queries, probabilities) from (queries, components). NaN where no component has weight."""
    found = np.empty((len(weights), len(probabilities)))
    live = packs.empty(3, -(-weights.shape[1] // WIDTH))
    _quantiles(weights, mean, sd, contiguous(probabilities), ndtri(probabilities), live, found)
    return found


@loop
def _quantiles(
    weights: Floats,
    mean: Floats,
    sd: Floats,
    probabilities: Floats,
    scores: Floats,
    live: Floats,
    found: Floats,
) -> None:
    """The components' own quantiles bracket the answer, and their mean is the first guess."""
    for query in range(len(weights)):
        n_live, total, finest = 0, 0.0, np.inf
        for component in range(weights.shape[1]):
            if weights[query, component] > _NEGLIGIBLE:
                spread = max(sd[query, component], 1e-12)
                _put(live, n_live, weights[query, component], mean[query, component], spread)
                n_live, total = n_live + 1, total + weights[query, component]
                finest = min(finest, spread)
        n_packs = -(-n_live // WIDTH)
        for spare in range(n_live, n_packs * WIDTH):
            _put(live, spare, 0.0, live[1, 0, 0], live[2, 0, 0])
        own = packed(live)[:, :n_packs]
        for which in range(len(probabilities)):
            lows, highs, guess = filled(np.inf), filled(-np.inf), filled(0.0)
            for n in range(n_packs):
                each = own[1, n] + own[2, n] * scores[which]
                lows, highs = where(each < lows, each, lows), where(each > highs, each, highs)
                guess += own[0, n] * each
            low, high = lows[0], highs[0]
            for lane in range(1, WIDTH):
                low, high = min(low, lows[lane]), max(high, highs[lane])
            wanted = probabilities[which] * total
            found[query, which] = _solve(own, wanted, low, high, lane_sum(guess) / total, finest)


@inlined
def _put(live: Floats, position: int, weight: float, mean: float, sd: float) -> None:
    n, lane = divmod(np.uint64(position), np.uint64(WIDTH))
    live[0, n, lane], live[1, n, lane], live[2, n, lane] = weight, mean, sd


@inner
def _solve(
    components: Packs, wanted: float, low: float, high: float, value: float, finest: float
) -> float:
    """Halley's method on the distribution function, with bisection where it leaves the bracket."""
    for _ in range(100):
        if not high - low > 1e-12:
            break
        below = densities = slopes = filled(0.0)
        for n in range(components.shape[1]):
            weight, precision = components[0, n], 1 / components[2, n]
            z = (value - components[1, n]) * precision
            size, bell = where(z < 0, -1 * z, z), weight * exp(-0.5 * z * z)
            near = 1 / (size + _HINGE)
            tail = bell * near * polynomial(_TAIL_SERIES, (size - _HINGE) * near)
            below += where(z < 0, tail, weight - tail)
            densities += bell * precision
            slopes -= bell * precision * precision * z
        excess, density = lane_sum(below) - wanted, lane_sum(densities) + 1e-300
        step = excess * math.sqrt(2 * math.pi) / density
        bend = step * lane_sum(slopes) / density / 2
        step = step / (1 - bend) if abs(bend) < 0.5 else step
        low, high = (low, value) if excess > 0 else (value, high)
        if abs(step) < 1e-4 * finest:
            return value - step
        value = value - step if low < value - step < high else (low + high) / 2
    return value
