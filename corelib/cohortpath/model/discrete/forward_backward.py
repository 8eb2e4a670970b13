"""The scaled forward-backward pass, on packs of subjects. Work arrays are (steps, states)."""

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import inlined, loop
from cohortpath.model.lanes import Lanes
from cohortpath.pack_maths import dot, exp, gather, larger, log, scatter
from cohortpath.packs import WIDTH, Pack, Packs, filled, packed, where

# Past this, what underflowed on the way forward could matter on the way back.
TRUSTED = 1e250


@loop
def choose_tables(index: Ints, lanes: Lanes, entries: Ints) -> None:
    """Set each step's (steps, lanes) tables. A lane that needs none copies one that does."""
    usual = 0
    for t in range(len(entries)):
        for lane in range(WIDTH):
            if lanes.follows[t, lane]:
                usual = index[lanes.rows[t, lane]]
                break
        for lane in range(WIDTH):
            entries[t, lane] = index[lanes.rows[t, lane]] if lanes.follows[t, lane] else usual


@loop
def forward_backward(
    initial: Floats,
    table: Floats,
    entries: Ints,
    evidence: Floats,
    lanes: Lanes,
    work: Floats,
    spare: Floats,
    total: Floats,
    largest: Floats,
    smoothed: Floats,
) -> None:
    """Set each subject's log-likelihood and largest scale, and the smoothed probabilities.

    `work` is (batch, 2, steps, states, lanes). It is left with the filtered probabilities and the
    messages: a move i to j has probability filtered[t - 1, i] table[i, j] message[t, j].
    `spare` is (steps + states, lanes).
    """
    n_states = evidence.shape[2]
    rows, subjects, follows = packed(lanes.rows), packed(lanes.subjects), packed(lanes.follows)
    beta, scale = packed(spare[:n_states]), packed(spare[n_states:])
    for b in range(len(table)):
        alpha, message = packed(work[b, 0]), packed(work[b, 1])
        for block in range(len(lanes.starts) - 1):
            start, stop, running = lanes.starts[block], lanes.starts[block + 1], filled(0.0)
            for t in range(start, stop):
                row, subject, goes_on = rows[t], subjects[t], follows[t] > 0
                top, mass = filled(-1e300), filled(0.0)
                for state in range(n_states):
                    message[t, state] = gather(evidence[b, :, state], row)
                    top = larger(message[t, state], top)
                if t > start:
                    _move(table[b], packed(entries)[t], alpha[t - 1], alpha[t], np.False_)
                for state in range(n_states if lanes.opens[t] else 0):
                    first = gather(initial[b, :, state], subject)
                    alpha[t, state] = where(goes_on, alpha[t, state], first)
                for state in range(n_states):
                    message[t, state] = exp(message[t, state] - top)
                    alpha[t, state] *= message[t, state]
                    mass += alpha[t, state]
                mass = larger(filled(0.1 / TRUSTED), mass)
                scale[t] = 1 / mass
                for state in range(n_states):
                    alpha[t, state] *= scale[t]
                running = where(goes_on, running, 0.0) + top + log(mass)
                if lanes.opens[t + 1]:
                    scatter(total[b], subject, running)
            goes_on = filled(0.0) > 0
            for t in range(stop - 1, start - 1, -1):
                row, running = rows[t], larger(scale[t], where(goes_on, running, 0.0))
                for state in range(n_states):
                    later = where(goes_on, beta[state], 1.0)
                    scatter(smoothed[b, :, state], row, alpha[t, state] * later)
                    gain = later * scale[t]
                    running = larger(gain, running)
                    message[t, state] *= where(gain < TRUSTED, gain, TRUSTED)
                if lanes.opens[t]:
                    scatter(largest[b], subjects[t], running)
                if t > start:
                    _move(table[b], packed(entries)[t], message[t], beta, np.True_)
                goes_on = follows[t] > 0


@loop
def table_gradient(
    work: Floats, entries: Ints, weights: Floats, lanes: Lanes, pending: Floats, gradient: Floats
) -> None:
    """Add the weighted log-likelihood's derivative in each transition table to `gradient`.

    Sums wait in (states, states, lanes) `pending`, which starts at zero, until a table changes.
    """
    n_states, sums = gradient.shape[2], packed(pending)
    for b in range(len(weights)):
        alpha, message = packed(work[b, 0]), packed(work[b, 1])
        for t in range(1, len(entries)):
            weight = gather(weights[b], packed(lanes.subjects)[t]) * packed(lanes.follows)[t]
            for i in range(n_states):
                before = weight * alpha[t - 1, i]
                for j in range(n_states):
                    sums[i, j] += before * message[t, j]
            for lane in range(WIDTH):
                if t + 1 == len(entries) or entries[t + 1, lane] != entries[t, lane]:
                    for i in range(n_states):
                        for j in range(n_states):
                            gradient[b, np.uint64(entries[t, lane]), i, j] += pending[i, j, lane]
                            pending[i, j, lane] = 0.0


@inlined
def _move(table: Floats, entry: Pack, source: Packs, out: Packs, backwards: np.bool_) -> None:
    """`out` = each lane of `source` through its own table."""
    differing = 0
    for lane in range(WIDTH):
        differing |= entry[lane] ^ entry[0]
    for j in range(len(out)):
        moves = table[:, j, :] if backwards else table[:, :, j]
        if differing:
            total = filled(0.0)
            for i in range(len(out)):
                total += source[i] * gather(moves[:, i], entry)
            out[j] = total
        else:
            out[j] = dot(source, moves[entry[0]])
