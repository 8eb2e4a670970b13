"""Sums over a table of products of columns, the two hot spots of a normal emission.

The table is made a few steps at a time, so that it never leaves the processor's cache.
"""

from typing import NamedTuple

import numpy as np

from cohortpath import packs
from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous, inlined, inner, loop
from cohortpath.model.lanes import Lanes, lanes_of
from cohortpath.model.visits import Visits
from cohortpath.pack_maths import GENERAL, STEPS_AT_ONCE, gather, multiply, scatter
from cohortpath.packs import Pack, Packs, packed, where


class Table(NamedTuple):
    """A product for each of (n, 2) `pairs` of positions in (steps, columns, lanes) `columns`.

    With subjects' effects, the columns begin with y, its `n_masks` masks, 1 and any dose. The
    effects are then taken from y, and the expected squares of what is left follow the columns.

    Attributes:
        mean: (batch, subjects, effects, features), an offset and then any response to the dose.
        covariance: (batch, subjects, effects, effects, features).
        n_implied: How many masks `columns` leaves out, for `restore_masks` to put back.
    """

    columns: Floats
    pairs: Ints
    mean: Floats = np.empty((0,) * 4)
    covariance: Floats = np.empty((0,) * 5)
    n_masks: int = 0
    n_implied: int = 0


class _Work(NamedTuple):
    products: Floats
    by_state: Floats
    effects: Floats
    row: Floats
    adjusted: Floats

    @classmethod
    def of(cls, table: Table, size: int) -> "_Work":
        n_batch, _, _, n_features = table.mean.shape
        width = table.columns.shape[1] + table.n_implied
        return cls(
            # An odd width, so that a column does not fall on one set of cache lines.
            packs.empty(STEPS_AT_ONCE, len(table.pairs) | 1),
            packs.empty(STEPS_AT_ONCE, size),
            packs.empty(n_batch, n_features, 5),
            packs.empty(width),
            packs.empty(width + n_features),
        )


def combinations(data: Visits, table: Table, coefficients: Floats) -> Floats:
    """(batch, visits, k) the table times (batch, k, n) coefficients."""
    n_batch, size, _ = coefficients.shape
    found = np.empty((n_batch, data.n_visits, size))
    _combine(table, contiguous(coefficients), lanes_of(data), _Work.of(table, size), found)
    return found


def totals(data: Visits, table: Table, weights: Floats) -> Floats:
    """(batch, k, n) the table's sums with (batch, visits, k) weights."""
    n_batch, _, size = weights.shape
    found = packs.zeros(n_batch, size, len(table.pairs))
    _total(table, contiguous(weights), lanes_of(data), _Work.of(table, size), found)
    return packs.total(found)


@inlined
def restore_masks(stored: Packs, out: Packs) -> None:
    """y, its masks and the rest, from a row that saves memory by having NaN in y instead."""
    n = len(out) - len(stored)
    for f in range(n):
        seen = stored[f] < np.inf
        out[f], out[n + f] = where(seen, stored[f], 0.0), where(seen, 1.0, 0.0)
    for column in range(n, len(stored)):
        out[n + column] = stored[column]


@loop
def _combine(table: Table, coefficients: Floats, lanes: Lanes, work: _Work, found: Floats) -> None:
    for first in range(0, len(lanes.rows), STEPS_AT_ONCE):
        rows = packed(lanes.rows)[first : first + STEPS_AT_ONCE]
        sums = packed(work.by_state)[: len(rows)]
        products = packed(work.products)[: len(rows), : len(table.pairs)]
        for b in range(len(found)):
            _fill(products, table, b, first, lanes, work)
            multiply(sums, 0.0, 1.0, products, coefficients[b].T, GENERAL)
            for t in range(len(rows)):
                row = rows[t]
                for k in range(sums.shape[1]):
                    scatter(found[b, :, k], row, sums[t, k])


@loop
def _total(table: Table, weights: Floats, lanes: Lanes, work: _Work, found: Floats) -> None:
    for first in range(0, len(lanes.rows), STEPS_AT_ONCE):
        rows = packed(lanes.rows)[first : first + STEPS_AT_ONCE]
        shares = packed(work.by_state)[: len(rows)]
        products = packed(work.products)[: len(rows), : len(table.pairs)]
        for b in range(len(found)):
            _fill(products, table, b, first, lanes, work)
            for t in range(len(rows)):
                row, live = rows[t], packed(lanes.live)[first + t]
                for k in range(shares.shape[1]):
                    shares[t, k] = live * gather(weights[b, :, k], row)
            multiply(packed(found)[b].T, 1.0, 1.0, products.T, shares, GENERAL)


@inner
def _fill(products: Packs, table: Table, b: int, first: int, lanes: Lanes, work: _Work) -> None:
    """Without effects, the first member's products serve the rest."""
    pairs, personal = table.pairs, len(table.mean) > 0
    for t in range(len(products) if personal or b == 0 else 0):
        given = packed(table.columns)[first + t]
        if table.n_implied:
            restore_masks(given, packed(work.row))
            given = packed(work.row)
        if personal:
            effects = packed(work.effects)[b]
            if lanes.opens[first + t]:
                _fetch(
                    effects, table.mean[b], table.covariance[b], packed(lanes.subjects)[first + t]
                )
            _take_away(
                effects, table.mean.shape[2] > 1, given, table.n_masks, packed(work.adjusted)
            )
            given = packed(work.adjusted)
        for n in range(len(pairs)):
            products[t, n] = given[np.uint64(pairs[n, 0])] * given[np.uint64(pairs[n, 1])]


@inlined
def _fetch(effects: Packs, mean: Floats, covariance: Floats, subject: Pack) -> None:
    for f in range(len(effects)):
        effects[f, 0] = gather(mean[:, 0, f], subject)
        effects[f, 1] = gather(covariance[:, 0, 0, f], subject)
    for f in range(len(effects) if mean.shape[1] > 1 else 0):
        effects[f, 2] = gather(mean[:, 1, f], subject)
        effects[f, 3] = gather(covariance[:, 0, 1, f], subject)
        effects[f, 4] = gather(covariance[:, 1, 1, f], subject)


@inlined
def _take_away(effects: Packs, responds: bool, given: Packs, n_masks: int, out: Packs) -> None:
    n_features = len(effects)
    masks, rest, squares = given[n_features:], out[n_features:], out[len(given) :]
    for column in range(len(masks)):
        rest[column] = masks[column]
    for f in range(n_features):
        seen, shift, spread = masks[f if n_masks > 1 else 0], effects[f, 0], effects[f, 1]
        if responds:
            dose = masks[n_masks + 1]
            shift += dose * effects[f, 2]
            spread += dose * (2 * effects[f, 3] + dose * effects[f, 4])
        error = given[f] - seen * shift
        out[f], squares[f] = error, error * error + seen * spread
