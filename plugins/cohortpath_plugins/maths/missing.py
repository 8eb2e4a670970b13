"""Correlated Gaussian noise with missing cells, marginalised exactly.

With P the precision and Q the inverse of its block for the missing cells, those cells' errors have
mean -QPe and covariance Q, where e is the error with zeros in them. The measured cells' precision
is P - PQP. A pack holds visits that miss equally many cells, and keeps the last one's Q if it can.
"""

import math
from typing import NamedTuple

import numpy as np

from cohortpath import packs
from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.compiled import contiguous, inlined, inner, loop
from cohortpath.model.lanes import side_by_side
from cohortpath.model.visits import Visits, distinct_rows
from cohortpath.pack_maths import (
    GENERAL,
    STEPS_AT_ONCE,
    SYMMETRIC,
    cholesky,
    dot,
    gather,
    multiply,
    scatter,
    substitute,
)
from cohortpath.packs import WIDTH, Pack, Packs, filled, packed, where
from cohortpath_plugins.maths.matrices import invert


class Spread(NamedTuple):
    """`covariance[member, slots[v]]` is that of row v's entries from `corner` on, in u or y."""

    covariance: Floats
    slots: Ints
    corner: int


class _Patterns(NamedTuple):
    """Step t holds the visits `rows[t]`, whose missing cells are `missing[t, :counts[t]]`.

    Attributes:
        live: (steps, lanes) 0 where a lane only copies the first.
        repeats: (steps + 1,) whether each lane misses what it did a step before.
    """

    rows: Ints
    live: Floats
    missing: Ints
    counts: Ints
    repeats: Bools


class Cells(NamedTuple):
    """The rows (u, y) of a regression y = C u + noise, and its parameters.

    Attributes:
        columns: (batch or 1, steps, inputs + features, lanes), NaN where missing.
        spread: (batch, steps, n, n, lanes), where n is 0 if the rows are certain.
        coefficients: (batch, states, features, inputs).
    """

    patterns: _Patterns
    columns: Floats
    spread: Floats
    corner: int
    coefficients: Floats
    precision: Floats
    log_determinant: Floats
    n_visits: int

    @classmethod
    def of(
        cls,
        data: Visits,
        blocks: tuple[Floats, ...],
        coefficients: Floats,
        noise: Floats,
        spread: Spread | None,
    ) -> "Cells":
        """`blocks` hold the rows' columns, as `side_by_side` takes them."""
        patterns = data.remember("patterns", lambda: _patterns(data))
        rows, n_batch = patterns.rows.ravel(), len(noise)
        covariance, slots, corner = spread or (
            np.empty((n_batch, 1, 0, 0)),
            np.zeros(data.n_visits, int),
            0,
        )
        size = covariance.shape[2]
        cells = covariance.reshape(*covariance.shape[:2], size**2), slots[rows]
        arranged = side_by_side(cells).reshape(n_batch, len(patterns.rows), size, size, WIDTH)
        columns = side_by_side(*((block, rows) for block in blocks))
        parameters = contiguous(coefficients), *invert(noise)
        return cls(patterns, columns, arranged, corner, *parameters, data.n_visits)


class _Work(NamedTuple):
    """Rows for a few steps, and matrices for one."""

    error: Floats
    pulled: Floats
    completed: Floats
    weighted: Floats
    squares: Floats

    @classmethod
    def of(cls, cells: Cells) -> "_Work":
        n_features, width = cells.precision.shape[2], cells.columns.shape[2]
        size = max(n_features, cells.spread.shape[2])
        error, pulled = packs.empty(2, STEPS_AT_ONCE, n_features)
        completed, weighted = packs.empty(2, STEPS_AT_ONCE, width)
        return cls(error, pulled, completed, weighted, packs.zeros(7, size, size))


# What each of the work's squares holds.
_ROOT, _INVERSE, _WHOLE, _FIRST, _SECOND, _WAITING, _PICKED = range(7)


def log_densities(cells: Cells) -> Floats:
    """(batch, visits, states) the expected log-densities."""
    n_batch, n_states = cells.log_determinant.shape
    found = np.empty((n_batch, cells.n_visits, n_states))
    _log_densities(cells, _Work.of(cells), found)
    return found


def pulls(cells: Cells, weights: Floats) -> tuple[Floats, Floats]:
    """Each visit's precision, and that times its error, with (batch, visits, states) weights."""
    rows, n_features = cells.patterns.rows, cells.precision.shape[2]
    sums = packs.zeros(len(weights), len(rows), n_features, n_features + 1)
    _pulls(cells, contiguous(weights), _Work.of(cells), sums)
    steps, lanes = np.nonzero(cells.patterns.live)
    order = np.argsort(rows[steps, lanes])
    found = np.moveaxis(sums, 4, 2)[:, steps[order], lanes[order]]
    return found[..., :-1], found[..., -1]


def completed_moments(cells: Cells, weights: Floats) -> Floats:
    """(batch, states, size, size) weighted expected outer products of the whole of (u, y)."""
    size = cells.columns.shape[2]
    sums = packs.zeros(*cells.log_determinant.shape, size, size)
    _completed_moments(cells, contiguous(weights), _Work.of(cells), sums)
    return packs.total(sums)


def _patterns(data: Visits) -> _Patterns:
    absent = ~data.observed
    count, pattern = absent.sum(axis=1), distinct_rows(absent)[1]
    order = np.lexsort((pattern, -np.bincount(pattern)[pattern], count))
    groups = np.split(order, np.flatnonzero(np.diff(count[order])) + 1)
    rows = np.concatenate([np.r_[own, np.full(-len(own) % WIDTH, -1)] for own in groups])
    rows = rows.reshape(-1, WIDTH)
    live, rows = rows >= 0, np.where(rows >= 0, rows, rows[:, :1])
    missing = np.argsort(data.observed, axis=1, kind="stable")[:, : count.max()]
    repeats = np.r_[False, (np.diff(pattern[rows], axis=0) == 0).all(axis=1), False]
    return _Patterns(rows, live.astype(float), missing[rows].mT.copy(), count[rows[:, 0]], repeats)


@loop
def _log_densities(cells: Cells, work: _Work, found: Floats) -> None:
    patterns, squares, n_features = cells.patterns, packed(work.squares), work.error.shape[1]
    for b in range(len(found)):
        for state in range(found.shape[2]):
            constant, spread = filled(0.0), packed(cells.spread)[b]
            for t in range(len(patterns.rows)):
                n, own = patterns.counts[t], _advance(cells, b, state, t, work)
                if not patterns.repeats[t]:
                    constant = cells.log_determinant[b, state] - 2 * _factor(
                        cells, b, state, t, work
                    )
                    constant += (n_features - n) * math.log(2 * math.pi)
                    if spread.shape[1]:
                        _measured_precision(cells, b, state, t, work)
                white = squares[_PICKED, :n, :1]
                substitute(squares[_ROOT], white)
                total = constant + dot(packed(work.error)[own], packed(work.pulled)[own])
                total -= dot(white[:, 0], white[:, 0])
                for i in range(spread.shape[1]):
                    total += dot(spread[t, i], squares[_SECOND, i])
                scatter(found[b, :, state], packed(patterns.rows)[t], -0.5 * total)


@loop
def _pulls(cells: Cells, weights: Floats, work: _Work, sums: Floats) -> None:
    patterns, precision = cells.patterns, packed(work.squares)[_SECOND]
    for b in range(len(weights)):
        for state in range(weights.shape[2]):
            for t in range(len(patterns.rows)):
                error = packed(work.error)[_advance(cells, b, state, t, work)]
                if not patterns.repeats[t]:
                    _factor(cells, b, state, t, work)
                    _measured_precision(cells, b, state, t, work)
                weight, out = (
                    gather(weights[b, :, state], packed(patterns.rows)[t]),
                    packed(sums)[b, t],
                )
                for i in range(len(error)):
                    for j in range(len(error)):
                        out[i, j] += weight * precision[i, j]
                    out[i, len(error)] += weight * dot(error, precision[i])


@loop
def _completed_moments(cells: Cells, weights: Floats, work: _Work, sums: Floats) -> None:
    """Only the lower triangle is added to, until a symmetric product mirrors it."""
    patterns, squares, n_inputs = cells.patterns, packed(work.squares), cells.coefficients.shape[3]
    completed, weighted, waiting = packed(work.completed), packed(work.weighted), squares[_WAITING]
    for b in range(len(weights)):
        for state in range(weights.shape[2]):
            count, spread, total = filled(0.0), packed(cells.spread)[b], sums[b, state]
            for t in range(len(patterns.rows)):
                n, own = patterns.counts[t], _advance(cells, b, state, t, work)
                if not patterns.repeats[t]:
                    _factor(cells, b, state, t, work)
                    _invert(work, n)
                for i in range(n):
                    change = dot(squares[_INVERSE, i, :n], squares[_PICKED, :, 0])
                    for lane in range(WIDTH):
                        cell = np.uint64(n_inputs + patterns.missing[t, i, lane])
                        work.completed[own, cell, lane] -= change[lane]
                weight = (
                    gather(weights[b, :, state], packed(patterns.rows)[t])
                    * packed(patterns.live)[t]
                )
                for column in range(completed.shape[1]):
                    weighted[own, column] = weight * completed[own, column]
                count += weight
                for i in range(spread.shape[1]):
                    for j in range(spread.shape[1]):
                        waiting[i, j] += weight * spread[t, i, j]
                if not patterns.repeats[t + 1]:
                    _add_inverse(total, n_inputs, count, work, patterns.missing[t, :n])
                    count = filled(0.0)
                    if spread.shape[1]:
                        _add_spread(cells, b, state, t, work, packed(total))
                if own == STEPS_AT_ONCE - 1 or t == len(patterns.rows) - 1:
                    multiply(packed(total), 1.0, 1.0, weighted[: own + 1].T, completed, SYMMETRIC)


@inner
def _advance(cells: Cells, b: int, state: int, t: int, work: _Work) -> int:
    """Where step t is in the work's e, Pe, and rows with Cu for missing y. Picks Pe's missing."""
    own, coefficients = t % STEPS_AT_ONCE, cells.coefficients[b, state]
    if own == 0:
        given = packed(cells.columns)[min(b, len(cells.columns) - 1), t : t + STEPS_AT_ONCE]
        error, n_inputs = packed(work.error)[: len(given)], coefficients.shape[1]
        multiply(error, 0.0, 1.0, given[:, :n_inputs], coefficients.T, GENERAL)
        for step in range(len(given)):
            row, values = packed(work.completed)[step], given[step, n_inputs:]
            for i in range(n_inputs):
                row[i] = given[step, i]
            for f in range(len(values)):
                row[n_inputs + f] = value = where(values[f] < np.inf, values[f], error[step, f])
                error[step, f] = value - error[step, f]
        pulled = packed(work.pulled)[: len(given)]
        multiply(pulled, 0.0, 1.0, error, cells.precision[b, state].T, GENERAL)
    missing = cells.patterns.missing[t]
    for i in range(cells.patterns.counts[t]):
        for lane in range(WIDTH):
            work.squares[_PICKED, i, 0, lane] = work.pulled[own, np.uint64(missing[i, lane]), lane]
    return own


@inner
def _factor(cells: Cells, b: int, state: int, t: int, work: _Work) -> Pack:
    """Factorise P's missing block. Returns half the log determinant of Q."""
    n, missing, precision = (
        cells.patterns.counts[t],
        cells.patterns.missing[t],
        cells.precision[b, state],
    )
    for i in range(n):
        for j in range(i + 1):
            for lane in range(WIDTH):
                row, column = np.uint64(missing[i, lane]), np.uint64(missing[j, lane])
                work.squares[_ROOT, i, j, lane] = precision[row, column]
    return cholesky(packed(work.squares)[_ROOT, :n, :n])


@inner
def _invert(work: _Work, n: int) -> None:
    """Q, among the missing cells alone."""
    squares = packed(work.squares)
    root, lower = squares[_ROOT], squares[_FIRST, :n, :n]
    for i in range(n):
        for j in range(i):
            lower[i, j] = -1 * dot(root[i, j:i], lower[j:, j]) * root[i, i]
            lower[j, i] = filled(0.0)
        lower[i, i] = root[i, i]
    multiply(squares[_INVERSE, :n, :n], 0.0, 1.0, lower.T, lower, SYMMETRIC)


@inner
def _add_inverse(out: Floats, corner: int, weight: Pack, work: _Work, missing: Ints) -> None:
    """Add weight times Q to the lower triangle of `out`, whose features begin at `corner`."""
    for i in range(len(missing)):
        for j in range(i + 1):
            added = weight * packed(work.squares)[_INVERSE, i, j]
            for lane in range(WIDTH):
                row, column = corner + missing[i, lane], corner + missing[j, lane]
                out[np.uint64(row), np.uint64(column), lane] += added[lane]


@inner
def _inverse_times_precision(cells: Cells, b: int, state: int, t: int, work: _Work) -> None:
    """QP, in the first square."""
    n_features = work.error.shape[1]
    whole = packed(work.squares)[_WHOLE, :n_features, :n_features]
    _clear(whole)
    missing = cells.patterns.missing[t, : cells.patterns.counts[t]]
    _add_inverse(work.squares[_WHOLE], 0, filled(1.0), work, missing)
    for i in range(n_features):
        for j in range(i):
            whole[j, i] = whole[i, j]
    first = packed(work.squares)[_FIRST, :n_features, :n_features]
    multiply(first, 0.0, 1.0, whole, cells.precision[b, state].T, GENERAL)


@inner
def _measured_precision(cells: Cells, b: int, state: int, t: int, work: _Work) -> None:
    """P - PQP, in the second square."""
    precision, n = cells.precision[b, state].T, work.error.shape[1]
    first, second = packed(work.squares)[_FIRST, :n, :n], packed(work.squares)[_SECOND, :n, :n]
    _invert(work, cells.patterns.counts[t])
    _inverse_times_precision(cells, b, state, t, work)
    for i in range(n):
        for j in range(n):
            second[i, j] = filled(precision[i, j])
    multiply(second, 1.0, -1.0, first.T, precision, SYMMETRIC)


@inner
def _add_spread(cells: Cells, b: int, state: int, t: int, work: _Work, total: Packs) -> None:
    """Add the waiting covariance S as it carries over to the completed y, whose slope in it is J.

    J is QPC where u is uncertain, and I - QP where y is.
    """
    coefficients, squares = cells.coefficients[b, state], packed(work.squares)
    (n_features, n_inputs), size, corner = coefficients.shape, cells.spread.shape[2], cells.corner
    slope, carried = squares[_SECOND, :n_features, :size], squares[_FIRST, :n_features, :size]
    waiting, first = squares[_WAITING, :size, :size], squares[_FIRST, :n_features, :n_features]
    _inverse_times_precision(cells, b, state, t, work)
    if corner < n_inputs:
        multiply(slope, 0.0, 1.0, first, coefficients[:, corner:], GENERAL)
    else:
        for i in range(size):
            for j in range(size):
                slope[i, j] = (1.0 if i == j else 0.0) - first[i, j]
    multiply(carried, 0.0, 1.0, slope, waiting, GENERAL)
    multiply(total[n_inputs:, n_inputs:], 1.0, 1.0, carried, slope.T, SYMMETRIC)
    for j in range(size if corner < n_inputs else 0):
        for i in range(j, size):
            total[corner + i, corner + j] += waiting[i, j]
        for f in range(n_features):
            total[n_inputs + f, corner + j] += carried[f, j]
    _clear(waiting)


@inlined
def _clear(matrix: Packs) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            matrix[i, j] = filled(0.0)
