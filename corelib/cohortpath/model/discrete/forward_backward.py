"""The scaled forward-backward pass, a block of subjects at a time.

Work arrays are (batch, visits * states): each block's part is (length, states, lanes).
"""

import numpy as np

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.compiled import aligned, kernel
from cohortpath.model.lanes import Lanes

# Past this, what underflowed on the way forward could matter on the way back.
_TRUSTED = 1e250


@kernel
def shifted_evidence(evidence: Floats, lanes: Lanes) -> tuple[Floats, Floats]:
    """The evidence less each visit's maximum, in blocks, and each subject's sum of the maxima."""
    n_batch, n_visits, n_states = evidence.shape
    shifted = aligned(evidence.size).reshape(n_batch, n_visits * n_states)
    maxima = np.zeros((n_batch, len(lanes.subjects)))
    for member in range(n_batch):
        position = 0
        for block in range(len(lanes.lengths)):
            start, length = lanes.starts[block], lanes.lengths[block]
            width = lanes.starts[block + 1] - start
            own = _block(shifted[member], position, length, n_states, width)
            position += own.size
            for lane in range(width):
                total = 0.0
                for t in range(length):
                    row, top = np.uint64(lanes.first_rows[start + lane] + t), -1e300
                    for state in range(n_states):
                        value = evidence[member, row, state]
                        top = value if value > top else top
                    for state in range(n_states):
                        own[t, state, lane] = evidence[member, row, state] - top
                    total += top
                maxima[member, lanes.subjects[start + lane]] = total
    return shifted, maxima


@kernel
def forward_backward(
    initial: Floats, table: Floats, index: Ints, likelihood: Floats, total: Floats, lanes: Lanes
) -> tuple[Floats, Floats, Bools]:
    """The smoothed and the filtered probabilities, and the subjects who need log space.

    Adds each log-likelihood to `total`. Overwrites `likelihood` with the backward messages, so
    that a move i to j has probability filtered[t - 1, i] table[i, j] likelihood[t, j].
    """
    n_batch, n_states = len(table), table.shape[2]
    smoothed = np.empty((n_batch, len(index), n_states))
    filtered = aligned(likelihood.size).reshape(likelihood.shape)
    doubtful = np.zeros(total.shape, dtype=np.bool_)
    for member in range(n_batch):
        position = 0
        for block in range(len(lanes.lengths)):
            start, stop, length = lanes.starts[block], lanes.starts[block + 1], lanes.lengths[block]
            width, rows, subjects = (
                stop - start,
                lanes.first_rows[start:stop],
                lanes.subjects[start:stop],
            )
            alpha = _block(filtered[member], position, length, n_states, width)
            message = _block(likelihood[member], position, length, n_states, width)
            position += alpha.size
            inverse, beta = np.zeros((length, width)), np.ones((n_states, width))
            largest = np.zeros(width)
            for lane in range(width):
                source = min(subjects[lane], initial.shape[1] - 1)
                for state in range(n_states):
                    alpha[0, state, lane] = initial[member, source, state]
            for t in range(length):
                if t:
                    _move(table[member], index, rows, t, alpha[t - 1], alpha[t], np.False_)
                for state in range(n_states):
                    for lane in range(width):
                        alpha[t, state, lane] *= message[t, state, lane]
                        inverse[t, lane] += alpha[t, state, lane]
                for lane in range(width):
                    inverse[t, lane] = 1 / max(inverse[t, lane], 0.1 / _TRUSTED)
                    largest[lane] = max(largest[lane], inverse[t, lane])
                for state in range(n_states):
                    for lane in range(width):
                        alpha[t, state, lane] *= inverse[t, lane]
            for t in range(length - 1, -1, -1):
                for lane in range(width):
                    row = np.uint64(rows[lane] + t)
                    for state in range(n_states):
                        smoothed[member, row, state] = alpha[t, state, lane] * beta[state, lane]
                for state in range(n_states):
                    for lane in range(width):
                        gain = beta[state, lane] * inverse[t, lane]
                        gain = gain if gain < _TRUSTED else _TRUSTED
                        largest[lane] = gain if gain > largest[lane] else largest[lane]
                        message[t, state, lane] *= gain
                if t:
                    _move(table[member], index, rows, t, message[t], beta, np.True_)
            for lane in range(width):
                doubtful[member, subjects[lane]] = largest[lane] >= _TRUSTED
                product = 1.0
                for t in range(length):
                    product *= inverse[t, lane]
                    if t == length - 1 or not 1e-50 < product < 1e50:
                        total[member, subjects[lane]] -= np.log(product)
                        product = 1.0
    return smoothed, filtered, doubtful


@kernel
def table_gradient(
    filtered: Floats, messages: Floats, index: Ints, weights: Floats, lanes: Lanes, gradient: Floats
) -> None:
    """Add the weighted log-likelihood's derivative in each transition table to `gradient`."""
    n_states = gradient.shape[2]
    for member in range(len(weights)):
        position = 0
        for block in range(len(lanes.lengths)):
            start, stop, length = lanes.starts[block], lanes.starts[block + 1], lanes.lengths[block]
            width, rows = stop - start, lanes.first_rows[start:stop]
            alpha = _block(filtered[member], position, length, n_states, width)
            message = _block(messages[member], position, length, n_states, width)
            position += alpha.size
            weight = np.empty(width)
            for lane in range(width):
                weight[lane] = weights[member, lanes.subjects[start + lane]]
            for t in range(1, length):
                if _shared(index, rows, t):
                    for i in range(n_states):
                        for j in range(n_states):
                            total = 0.0
                            for lane in range(width):
                                total += weight[lane] * alpha[t - 1, i, lane] * message[t, j, lane]
                            gradient[member, index[rows[0] + t], i, j] += total
                    continue
                for lane in range(width):
                    entry = np.uint64(index[rows[lane] + t])
                    for i in range(n_states):
                        before = weight[lane] * alpha[t - 1, i, lane]
                        for j in range(n_states):
                            gradient[member, entry, i, j] += before * message[t, j, lane]


@kernel
def _block(work: Floats, position: int, length: int, n_states: int, width: int) -> Floats:
    return work[position : position + length * n_states * width].reshape(length, n_states, width)


@kernel
def _shared(index: Ints, rows: Ints, t: int) -> bool:
    """Whether every lane uses the same table to reach visit t."""
    differing = 0
    for row in rows:
        differing += index[row + t] != index[rows[0] + t]
    return differing == 0


@kernel
def _move(
    table: Floats, index: Ints, rows: Ints, t: int, source: Floats, out: Floats, backwards: np.bool_
) -> None:
    """`out` = each lane of `source` through its table for visit t."""
    n_states, width = source.shape
    if _shared(index, rows, t):
        entry = index[rows[0] + t]
        for j in range(n_states):
            for lane in range(width):
                out[j, lane] = 0.0
            # Two states at a time, which halves the traffic to `out`; an odd last one counts once.
            for i in range(0, n_states, 2):
                k = min(i + 1, n_states - 1)
                one = table[entry, j, i] if backwards else table[entry, i, j]
                other = (table[entry, j, k] if backwards else table[entry, k, j]) * (k > i)
                for lane in range(width):
                    out[j, lane] += one * source[i, lane] + other * source[k, lane]
        return
    for lane in range(width):
        own = np.uint64(index[rows[lane] + t])
        for j in range(n_states):
            total = 0.0
            for i in range(n_states):
                total += (table[own, j, i] if backwards else table[own, i, j]) * source[i, lane]
            out[j, lane] = total
