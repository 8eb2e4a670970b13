"""The Kalman smoother, a block of subjects at a time. Matrices are (rows, columns, lanes).

The backward pass is de Jong's, which inverts no state covariance, so exact readings of the state
and dynamics with no noise in some directions need no special case. Covariances do not depend on
the values, so a block whose subjects share their gaps and missing cells needs one lane of them.
"""

import math

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import kernel
from cohortpath.model.lanes import Lanes

# numpy booleans, since numba would compile `_add` afresh for each mix of literal ones.
_AS_IS, _FLIPPED = np.False_, np.True_
_GENERAL, _SYMMETRIC = np.False_, np.True_


@kernel
def smoother(
    initial_mean: Floats,
    initial_covariance: Floats,
    matrices: Floats,
    shift: Floats,
    noises: Floats,
    index: Ints,
    loading: Floats,
    offset: Floats,
    noise: Floats,
    values: Floats,
    lanes: Lanes,
    slots: Ints,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Log-likelihoods without the 2 pi, means by visit, (lagged) covariances by slot."""
    (n_batch, _, size), n_slots = loading.shape, slots.max() + 1
    total, mean = np.empty((n_batch, len(lanes.subjects))), np.empty((n_batch, len(values), size))
    covariance, lagged = (
        np.empty((n_batch, n_slots, size, size)),
        np.zeros((n_batch, n_slots, size, size)),
    )
    for b in range(n_batch):
        for block in range(len(lanes.lengths)):
            start, stop, length = lanes.starts[block], lanes.starts[block + 1], lanes.lengths[block]
            subjects, rows = lanes.subjects[start:stop], lanes.first_rows[start:stop]
            distinct = rows[:1] if slots[rows[0]] == slots[rows[-1]] else rows
            move = _by_lane(matrices[b], index, distinct, length)
            prior = _by_lane(noises[b], index, distinct, length)
            for lane in range(len(distinct)):
                _put(prior[0], initial_covariance[b], lane)
            read, root = _masked(loading[b], noise[b], values, distinct, length)
            white, gain, filtered, constant = _filter_covariances(move, prior, read, root)
            _smooth_covariances(
                move, prior, white, gain, filtered, distinct, slots, covariance[b], lagged[b]
            )
            state = _shifts(initial_mean[b], shift[b], subjects, rows, length)
            error = _errors(values, offset[b], rows, length)
            squares = _smooth_means(move, read, root, white, gain, filtered, state, error)
            for lane in range(len(rows)):
                total[b, subjects[lane]] = (
                    constant[min(lane, len(constant) - 1)] - squares[lane] / 2
                )
                for t in range(length):
                    row = np.uint64(rows[lane] + t)
                    for i in range(size):
                        mean[b, row, i] = state[t, i, 0, lane]
    return total, mean, covariance, lagged


@kernel
def _filter_covariances(
    move: Floats, prior: Floats, read: Floats, root: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Turn `prior` from process noise into P, and `root` from R into L, where LL' = ZPZ' + R.

    Returns W = inverse(L) Z, G = W P, the filtered covariances P - G'G and -log det L.
    """
    length, _, size, width = read.shape
    white, gain, filtered = read.copy(), np.zeros(read.shape), np.empty(prior.shape)
    constant, moved = np.zeros(width), np.empty((size, size, width))
    for t in range(length):
        if t:
            _clear(moved)
            _add(moved, 1.0, move[t], _AS_IS, filtered[t - 1], _AS_IS, _GENERAL)
            _add(prior[t], 1.0, move[t], _AS_IS, moved, _FLIPPED, _SYMMETRIC)
        _add(gain[t], 1.0, read[t], _AS_IS, prior[t], _AS_IS, _GENERAL)
        _add(root[t], 1.0, read[t], _AS_IS, gain[t], _FLIPPED, _SYMMETRIC)
        _cholesky(root[t], constant)
        _solve(root[t], white[t])
        _solve(root[t], gain[t])
        _copy(filtered[t], prior[t])
        _add(filtered[t], -1.0, gain[t], _FLIPPED, gain[t], _AS_IS, _SYMMETRIC)
    return white, gain, filtered, constant


@kernel
def _smooth_covariances(
    move: Floats,
    prior: Floats,
    white: Floats,
    gain: Floats,
    filtered: Floats,
    rows: Ints,
    slots: Ints,
    covariance: Floats,
    lagged: Floats,
) -> None:
    """With N the information from later visits, the smoothed covariance is F - F N F."""
    length, _, size, width = white.shape
    later, here = np.zeros((size, size, width)), np.empty((size, size, width))
    first, second = np.empty((size, size, width)), np.empty((size, size, width))
    for t in range(length - 1, -1, -1):
        _clear(first)
        _add(first, 1.0, later, _AS_IS, filtered[t], _AS_IS, _GENERAL)
        _copy(second, filtered[t])
        _add(second, -1.0, first, _FLIPPED, filtered[t], _AS_IS, _SYMMETRIC)
        _get(second, covariance, slots, rows, t)
        if t == 0:
            break
        # N gains this visit: W'W + M'NM, where M = I - G'W.
        _clear(second)
        for i in range(size):
            for lane in range(width):
                second[i, i, lane] = 1.0
        _add(second, -1.0, gain[t], _FLIPPED, white[t], _AS_IS, _GENERAL)
        _clear(first)
        _add(first, 1.0, later, _AS_IS, second, _AS_IS, _GENERAL)
        _clear(here)
        _add(here, 1.0, white[t], _FLIPPED, white[t], _AS_IS, _SYMMETRIC)
        _add(here, 1.0, first, _FLIPPED, second, _AS_IS, _SYMMETRIC)
        # Cov(z[t], z[t - 1]) = (I - P N) A F[t - 1].
        _clear(first)
        _add(first, 1.0, move[t], _AS_IS, filtered[t - 1], _AS_IS, _GENERAL)
        _clear(second)
        _add(second, 1.0, here, _AS_IS, first, _AS_IS, _GENERAL)
        _add(first, -1.0, prior[t], _AS_IS, second, _AS_IS, _GENERAL)
        _get(first, lagged, slots, rows, t)
        _clear(first)
        _add(first, 1.0, move[t], _FLIPPED, here, _AS_IS, _GENERAL)
        _clear(later)
        _add(later, 1.0, move[t], _FLIPPED, first, _FLIPPED, _SYMMETRIC)


@kernel
def _smooth_means(
    move: Floats,
    read: Floats,
    root: Floats,
    white: Floats,
    gain: Floats,
    filtered: Floats,
    state: Floats,
    error: Floats,
) -> Floats:
    """Turn `state` from shifts into smoothed means. Returns the squared whitened innovations."""
    (length, size, _, width), n_seen = state.shape, error.shape[1]
    squares = np.zeros(width)
    for t in range(length):
        if t:
            _add(state[t], 1.0, move[t], _AS_IS, state[t - 1], _AS_IS, _GENERAL)
        _add(error[t], -1.0, read[t], _AS_IS, state[t], _AS_IS, _GENERAL)
        _solve(root[t], error[t])
        _add(state[t], 1.0, gain[t], _FLIPPED, error[t], _AS_IS, _GENERAL)
        for i in range(n_seen):
            for lane in range(width):
                squares[lane] += error[t, i, 0, lane] ** 2
    pull, later = np.zeros((size, 1, width)), np.zeros((size, 1, width))
    for t in range(length - 1, 0, -1):
        _add(error[t], -1.0, gain[t], _AS_IS, later, _AS_IS, _GENERAL)
        _copy(pull, later)
        _add(pull, 1.0, white[t], _FLIPPED, error[t], _AS_IS, _GENERAL)
        _clear(later)
        _add(later, 1.0, move[t], _FLIPPED, pull, _AS_IS, _GENERAL)
        _add(state[t - 1], 1.0, filtered[t - 1], _AS_IS, later, _AS_IS, _GENERAL)
    return squares


@kernel
def _by_lane(table: Floats, index: Ints, rows: Ints, length: int) -> Floats:
    """(length, size, size, lanes) each interval's matrix; zeros at the first visit."""
    out = np.zeros((length, table.shape[1], table.shape[2], len(rows)))
    for t in range(1, length):
        for lane in range(len(rows)):
            _put(out[t], table[index[rows[lane] + t]], lane)
    return out


@kernel
def _masked(
    loading: Floats, noise: Floats, values: Floats, rows: Ints, length: int
) -> tuple[Floats, Floats]:
    """A missing cell reads nothing, with independent unit noise, and so changes nothing."""
    (n_seen, size), width = loading.shape, len(rows)
    read, root = np.empty((length, n_seen, size, width)), np.empty((length, n_seen, n_seen, width))
    seen = np.empty((n_seen, width))
    for t in range(length):
        for lane in range(width):
            for i in range(n_seen):
                seen[i, lane] = not math.isnan(values[rows[lane] + t, i])
        for i in range(n_seen):
            for j in range(size):
                for lane in range(width):
                    read[t, i, j, lane] = loading[i, j] * seen[i, lane]
            for j in range(n_seen):
                for lane in range(width):
                    both = seen[i, lane] * seen[j, lane]
                    root[t, i, j, lane] = noise[i, j] * both + (i == j) * (1 - both)
    return read, root


@kernel
def _shifts(first: Floats, shift: Floats, subjects: Ints, rows: Ints, length: int) -> Floats:
    """(length, size, 1, lanes) the first state's mean, and then what each interval adds."""
    out = np.empty((length, first.shape[1], 1, len(rows)))
    for t in range(length):
        source, positions = (shift, rows) if t else (first, subjects)
        for i in range(first.shape[1]):
            for lane in range(len(rows)):
                out[t, i, 0, lane] = source[np.uint64(min(positions[lane] + t, len(source) - 1)), i]
    return out


@kernel
def _errors(values: Floats, offset: Floats, rows: Ints, length: int) -> Floats:
    """(length, features, 1, lanes) the values less their offsets; zero where missing."""
    out = np.empty((length, values.shape[1], 1, len(rows)))
    for t in range(length):
        for i in range(values.shape[1]):
            for lane in range(len(rows)):
                row = rows[lane] + t
                error = values[np.uint64(row), i] - offset[np.uint64(min(row, len(offset) - 1)), i]
                out[t, i, 0, lane] = 0.0 if math.isnan(values[np.uint64(row), i]) else error
    return out


@kernel
def _add(
    out: Floats,
    sign: float,
    left: Floats,
    flip_left: np.bool_,
    right: Floats,
    flip_right: np.bool_,
    symmetric: np.bool_,
) -> None:
    """out += sign left right, each transposed if flipped. `left` may have one lane for all."""
    n_rows, n_columns, width = out.shape
    for i in range(n_rows):
        for k in range(left.shape[0] if flip_left else left.shape[1]):
            a, b = (k, i) if flip_left else (i, k)
            factor = sign * left[a, b, 0]
            # Most of a move or a read-out can be zeros, which then cost nothing.
            if factor == 0:
                largest = 0.0
                for lane in range(left.shape[2]):
                    largest += abs(left[a, b, lane])
                if largest == 0:
                    continue
            for j in range(i + 1 if symmetric else n_columns):
                c, d = (j, k) if flip_right else (k, j)
                if left.shape[2] == 1:
                    for lane in range(width):
                        out[i, j, lane] += factor * right[c, d, lane]
                else:
                    for lane in range(width):
                        out[i, j, lane] += sign * left[a, b, lane] * right[c, d, lane]
        for j in range(i if symmetric else 0):
            for lane in range(width):
                out[j, i, lane] = out[i, j, lane]


@kernel
def _cholesky(matrix: Floats, constant: Floats) -> None:
    """The lower factor in place, with reciprocals on its diagonal, whose logs join `constant`."""
    size, _, width = matrix.shape
    for i in range(size):
        for j in range(i + 1):
            for k in range(j):
                for lane in range(width):
                    matrix[i, j, lane] -= matrix[i, k, lane] * matrix[j, k, lane]
            if j < i:
                for lane in range(width):
                    matrix[i, j, lane] *= matrix[j, j, lane]
        for lane in range(width):
            matrix[i, i, lane] = 1 / np.sqrt(matrix[i, i, lane])
        for lane in range(width):
            constant[lane] += np.log(matrix[i, i, lane])


@kernel
def _solve(root: Floats, right: Floats) -> None:
    """Forward substitution in place, with a factor from `_cholesky`."""
    size, n_columns, width = right.shape
    for i in range(size):
        for j in range(n_columns):
            for k in range(i + 1):
                if k == i and root.shape[2] == 1:
                    factor = root[i, i, 0]
                    for lane in range(width):
                        right[i, j, lane] *= factor
                elif k == i:
                    for lane in range(width):
                        right[i, j, lane] *= root[i, i, lane]
                elif root.shape[2] == 1:
                    factor = root[i, k, 0]
                    for lane in range(width):
                        right[i, j, lane] -= factor * right[k, j, lane]
                else:
                    for lane in range(width):
                        right[i, j, lane] -= root[i, k, lane] * right[k, j, lane]


@kernel
def _put(matrices: Floats, matrix: Floats, lane: int) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrices[i, j, lane] = matrix[i, j]


@kernel
def _get(matrices: Floats, out: Floats, slots: Ints, rows: Ints, t: int) -> None:
    for lane in range(len(rows)):
        slot = np.uint64(slots[rows[lane] + t])
        for i in range(matrices.shape[0]):
            for j in range(matrices.shape[1]):
                out[slot, i, j] = matrices[i, j, lane]


@kernel
def _copy(out: Floats, source: Floats) -> None:
    target, origin = out.ravel(), source.ravel()
    for position in range(len(target)):
        target[position] = origin[position]


@kernel
def _clear(out: Floats) -> None:
    out.ravel()[:] = 0.0
