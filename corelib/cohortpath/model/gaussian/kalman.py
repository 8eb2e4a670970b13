"""The Kalman smoother, on packs of subjects, a block of their lanes at a time.

The backward pass is de Jong's, which inverts no state covariance, so exact readings of the state
and dynamics with no noise in some directions need no special case. A first visit is a move that
forgets the lane's last state. Covariances do not depend on the values, so a block with the gaps
and the missing cells of the one before it keeps that one's.
"""

from typing import NamedTuple

from cohortpath import packs
from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.compiled import inlined, inner, loop
from cohortpath.model.lanes import Lanes
from cohortpath.pack_maths import (
    GENERAL,
    SYMMETRIC,
    cholesky,
    copy,
    dot,
    gather,
    lane_sum,
    multiply,
    scatter,
    substitute,
)
from cohortpath.packs import Pack, Packs, filled, packed, where


class Plan(NamedTuple):
    """What the smoother needs of the data.

    Attributes:
        values: (steps, readings, lanes), zero where missing.
        seen: Like `values`: 1 where there is one, else 0.
        unmeasured: (steps, lanes) 1 where a measured state cell is missing, else 0.
        entries: (steps, lanes) each interval's position among the moves.
        slots: (steps, lanes) where each visit's covariances go.
        repeats: (blocks,) whether a block has the covariances of the one before.
    """

    values: Floats
    seen: Floats
    unmeasured: Ints
    entries: Ints
    slots: Ints
    repeats: Bools


class Work(NamedTuple):
    """For each visit in a block, where LL' = ZPZ' + R and F is the filtered covariance.

    Attributes:
        squares: The move A, the predicted covariance P, F, and B = A times the last F.
        readings: W = inverse(L) Z, and G = W P.
        root: L.
        vectors: The state, the whitened innovation, and -log det L.
    """

    squares: Floats
    readings: Floats
    root: Floats
    vectors: Floats
    spare: Floats

    @classmethod
    def of(cls, length: int, size: int, n_readings: int) -> "Work":
        wider = max(size, n_readings)
        return cls(
            packs.empty(4, length, size, size),
            packs.empty(2, length, n_readings, size),
            packs.empty(length, n_readings, n_readings),
            packs.empty(3, length, wider),
            packs.empty(4, size, wider),
        )


@loop
def smoother(
    initial_mean: Floats,
    initial_covariance: Floats,
    matrices: Floats,
    shift: Floats,
    noises: Floats,
    loading: Floats,
    offset: Floats,
    noise: Floats,
    lanes: Lanes,
    plan: Plan,
    work: Work,
    total: Floats,
    mean: Floats,
    covariance: Floats,
    lagged: Floats,
) -> None:
    """Set log-likelihoods without the 2 pi, means by visit, and (lagged) covariances by slot."""
    for b in range(len(loading)):
        for block in range(len(plan.repeats)):
            start, stop = lanes.starts[block], lanes.starts[block + 1]
            follows = packed(lanes.follows)[start:stop]
            if not plan.repeats[block]:
                for t in range(start, stop):
                    entry, goes_on = packed(plan.entries)[t], follows[t - start] > 0
                    given = matrices[b], noises[b], initial_covariance[b]
                    _set_move(work, t - start, entry, goes_on, *given)
                    seen, kind = packed(plan.seen)[t], packed(plan.unmeasured)[t]
                    _set_readout(work, t - start, seen, kind, loading[b], noise[b])
                    _filter_covariance(work, t - start, goes_on)
                slots = packed(plan.slots)[start:stop]
                _smooth_covariances(work, slots, follows, covariance[b], lagged[b])
            _filter_means(
                work, start, stop, lanes, plan, initial_mean[b], shift[b], offset[b], total[b]
            )
            _smooth_means(work, packed(lanes.rows)[start:stop], follows, mean[b])


@inlined
def _set_move(
    work: Work, t: int, entry: Pack, goes_on: Pack, matrices: Floats, noises: Floats, first: Floats
) -> None:
    move, predicted = packed(work.squares)[0, t], packed(work.squares)[1, t]
    for i in range(len(move)):
        for j in range(len(move)):
            move[i, j] = where(goes_on, gather(matrices[:, i, j], entry), 0.0)
        for j in range(i + 1):
            added = where(goes_on, gather(noises[:, i, j], entry), first[i, j])
            predicted[i, j] = predicted[j, i] = added


@inlined
def _set_readout(
    work: Work, t: int, seen: Packs, kind: Pack, loading: Floats, noise: Floats
) -> None:
    """A missing cell reads nothing, with independent unit noise, and so changes nothing."""
    read, root = packed(work.readings)[0, t], packed(work.root)[t]
    for i in range(len(read)):
        for j in range(read.shape[1]):
            read[i, j] = seen[i] * loading[i, j]
        for j in range(i + 1):
            root[i, j] = root[j, i] = seen[i] * seen[j] * gather(noise[:, i, j], kind)
        root[i, i] += 1 - seen[i]


@inner
def _filter_covariance(work: Work, t: int, goes_on: Pack) -> None:
    squares, root = packed(work.squares), packed(work.root)[t]
    move, predicted, filtered, carried = squares[0, t], squares[1, t], squares[2], squares[3, t]
    white, gain = packed(work.readings)[0, t], packed(work.readings)[1, t]
    if t:
        multiply(carried, 0.0, 1.0, move, filtered[t - 1], GENERAL)
        _forget(carried, goes_on)
        multiply(predicted, 1.0, 1.0, carried, move.T, SYMMETRIC)
    multiply(gain, 0.0, 1.0, white, predicted, GENERAL)
    multiply(root, 1.0, 1.0, gain, white.T, SYMMETRIC)
    packed(work.vectors)[2, t, 0] = cholesky(root)
    substitute(root, white)
    substitute(root, gain)
    copy(filtered[t], predicted)
    multiply(filtered[t], 1.0, -1.0, gain.T, gain, SYMMETRIC)


@inner
def _smooth_covariances(
    work: Work, slots: Packs, follows: Packs, covariance: Floats, lagged: Floats
) -> None:
    """With N the information from the next visit on, the smoothed covariance is F - B'NB."""
    squares, spare, size = packed(work.squares), packed(work.spare), covariance.shape[1]
    move, predicted, filtered, carried = squares[0], squares[1], squares[2], squares[3]
    white, gain = packed(work.readings)[0], packed(work.readings)[1]
    later, first, second = spare[0, :, :size], spare[1, :, :size], spare[2, :, :size]
    through, last = spare[3, :, : white.shape[1]], len(slots) - 1
    for t in range(last, -1, -1):
        copy(second, filtered[t])
        if t < last:
            _forget(later, follows[t + 1] > 0)
            multiply(first, 0.0, 1.0, later, carried[t + 1], GENERAL)
            multiply(second, 1.0, -1.0, carried[t + 1].T, first, SYMMETRIC)
            # Cov(z[t + 1], z[t]) = B - PNB.
            multiply(carried[t + 1], 1.0, -1.0, predicted[t + 1], first, GENERAL)
            _store(carried[t + 1], slots[t + 1], lagged)
        _store(second, slots[t], covariance)
        if 0 < t < last:
            # N gains this visit: W'W + M'NM, where M = A - AG'W.
            multiply(through, 0.0, 1.0, move[t + 1], gain[t].T, GENERAL)
            copy(second, move[t + 1])
            multiply(second, 1.0, -1.0, through, white[t], GENERAL)
            multiply(first, 0.0, 1.0, later, second, GENERAL)
            multiply(later, 0.0, 1.0, second.T, first, SYMMETRIC)
        if t:
            multiply(later, 1.0 if t < last else 0.0, 1.0, white[t].T, white[t], SYMMETRIC)


@inner
def _filter_means(
    work: Work,
    start: int,
    stop: int,
    lanes: Lanes,
    plan: Plan,
    first: Floats,
    shift: Floats,
    offset: Floats,
    total: Floats,
) -> None:
    move, root, vectors = packed(work.squares)[0], packed(work.root), packed(work.vectors)
    white, gain = packed(work.readings)[0], packed(work.readings)[1]
    state, error = vectors[0, :, : white.shape[2]], vectors[1, :, : white.shape[1]]
    values, seen, running = packed(plan.values), packed(plan.seen), filled(0.0)
    for t in range(stop - start):
        row, subject = packed(lanes.rows)[start + t], packed(lanes.subjects)[start + t]
        goes_on = packed(lanes.follows)[start + t] > 0
        for i in range(state.shape[1]):
            moved = gather(shift[:, i], row) + dot(move[t, i], state[t - 1]) if t else filled(0.0)
            if lanes.opens[start + t]:
                moved = where(goes_on, moved, gather(first[:, i], subject))
            state[t, i] = moved
        for i in range(error.shape[1]):
            own = values[start + t, i] - seen[start + t, i] * gather(offset[:, i], row)
            error[t, i] = (own - dot(root[t, i, :i], error[t])) * root[t, i, i]
        _apply(error[t], -1.0, white[t], state[t])
        _apply(state[t], 1.0, gain[t].T, error[t])
        running = where(goes_on, running, 0.0) + vectors[2, t, 0] - dot(error[t], error[t]) * 0.5
        if lanes.opens[start + t + 1]:
            scatter(total, subject, running)


@inner
def _smooth_means(work: Work, rows: Packs, follows: Packs, mean: Floats) -> None:
    move, filtered, size = packed(work.squares)[0], packed(work.squares)[2], mean.shape[1]
    white, gain = packed(work.readings)[0], packed(work.readings)[1]
    state, error = packed(work.vectors)[0], packed(work.vectors)[1, :, : white.shape[1]]
    pull, later = packed(work.spare)[0, :, 0], packed(work.spare)[1, :, 0]
    for i in range(size):
        later[i] = filled(0.0)
    for t in range(len(rows) - 1, -1, -1):
        row = rows[t]
        for i in range(size):
            scatter(mean[:, i], row, state[t, i] + dot(filtered[t, i], later))
        if t:
            _apply(error[t], -1.0, gain[t], later)
            for i in range(size):
                pull[i] = later[i] + dot(white[t, :, i], error[t])
            for i in range(size):
                later[i] = where(follows[t] > 0, dot(move[t, :, i], pull), 0.0)


@inner
def _forget(matrix: Packs, goes_on: Pack) -> None:
    """A move of zero would do, but that one subject's NaN would pass through it to the next."""
    if lane_sum(where(goes_on, 0.0, 1.0)):
        for i in range(len(matrix)):
            for j in range(len(matrix)):
                matrix[i, j] = where(goes_on, matrix[i, j], 0.0)


@inlined
def _apply(out: Packs, sign: float, matrix: Packs, vector: Packs) -> None:
    for i in range(len(out)):
        out[i] += sign * dot(matrix[i], vector)


@inner
def _store(matrix: Packs, slot: Pack, out: Floats) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            scatter(out[:, i, j], slot, matrix[i, j])
