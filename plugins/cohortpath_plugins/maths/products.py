"""Sums over a table of products of columns, the two hot spots of a normal emission.

The table has a column for each of (n, 2) `pairs` of positions in `columns`, which are (batch or 1,
steps, columns, lanes). It is made a few steps at a time, so it never leaves the processor's cache.
"""

import numpy as np

from cohortpath import packs
from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous, inlined, loop
from cohortpath.model.lanes import lanes_of
from cohortpath.model.visits import Visits
from cohortpath.pack_maths import GENERAL, gather, multiply, scatter
from cohortpath.packs import Packs, packed

STEPS_AT_ONCE = 16


def combinations(data: Visits, columns: Floats, pairs: Ints, coefficients: Floats) -> Floats:
    """(batch, visits, k) the table times (batch, k, n) coefficients."""
    n_batch, size, _ = coefficients.shape
    found, work = np.empty((n_batch, data.n_visits, size)), _work(pairs, size)
    _combine(columns, pairs, contiguous(coefficients), lanes_of(data).rows, *work, found)
    return found


def totals(data: Visits, columns: Floats, pairs: Ints, weights: Floats) -> Floats:
    """(batch, k, n) the table's sums with (batch, visits, k) weights."""
    n_batch, _, size = weights.shape
    found, work = packs.zeros(n_batch, size, len(pairs)), _work(pairs, size)
    _total(columns, pairs, contiguous(weights), lanes_of(data).rows, *work, found)
    return found @ np.ones(packs.WIDTH)


def _work(pairs: Ints, size: int) -> tuple[Floats, Floats]:
    # An odd width, so that a column does not fall on one set of cache lines.
    return packs.empty(STEPS_AT_ONCE, len(pairs) | 1), packs.empty(STEPS_AT_ONCE, size)


@loop
def _combine(
    columns: Floats,
    pairs: Ints,
    coefficients: Floats,
    rows: Ints,
    table: Floats,
    spare: Floats,
    found: Floats,
) -> None:
    for first in range(0, len(rows), STEPS_AT_ONCE):
        own = packed(rows)[first : first + STEPS_AT_ONCE]
        products, sums = packed(table)[: len(own), : len(pairs)], packed(spare)[: len(own)]
        for b in range(len(found)):
            if b < len(columns):
                _fill(products, packed(columns)[b, first:], pairs)
            multiply(sums, 0.0, 1.0, products, coefficients[b].T, GENERAL)
            for t in range(len(own)):
                row = own[t]
                for k in range(sums.shape[1]):
                    scatter(found[b, :, k], row, sums[t, k])


@loop
def _total(
    columns: Floats,
    pairs: Ints,
    weights: Floats,
    rows: Ints,
    table: Floats,
    spare: Floats,
    found: Floats,
) -> None:
    for first in range(0, len(rows), STEPS_AT_ONCE):
        own = packed(rows)[first : first + STEPS_AT_ONCE]
        products, shares = packed(table)[: len(own), : len(pairs)], packed(spare)[: len(own)]
        for b in range(len(found)):
            if b < len(columns):
                _fill(products, packed(columns)[b, first:], pairs)
            for t in range(len(own)):
                row = own[t]
                for k in range(shares.shape[1]):
                    shares[t, k] = gather(weights[b, :, k], row)
            multiply(packed(found)[b].T, 1.0, 1.0, products.T, shares, GENERAL)


@inlined
def _fill(products: Packs, columns: Packs, pairs: Ints) -> None:
    for t in range(len(products)):
        for n in range(len(pairs)):
            products[t, n] = columns[t, np.uint64(pairs[n, 0])] * columns[t, np.uint64(pairs[n, 1])]
