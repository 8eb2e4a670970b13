"""Recursions in log space, which cannot underflow: Viterbi, and smoothing for hard cases."""

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import kernel


@kernel
def viterbi(
    log_initial: Floats, log_table: Floats, index: Ints, evidence: Floats, offsets: Ints
) -> tuple[Ints, Floats]:
    """The likeliest paths (batch, visits) and their log probabilities (batch, subjects)."""
    n_batch, n_visits, n_states = evidence.shape
    path = np.zeros((n_batch, n_visits), dtype=np.int64)
    value = np.empty((n_batch, len(offsets) - 1))
    best = np.empty((n_visits, n_states))
    came_from = np.zeros((n_visits, n_states), dtype=np.int64)
    for member in range(n_batch):
        for subject in range(len(offsets) - 1):
            first, last = offsets[subject], offsets[subject + 1] - 1
            for j in range(n_states):
                start = log_initial[member, min(subject, log_initial.shape[1] - 1), j]
                best[first, j] = start + evidence[member, first, j]
            for row in range(first + 1, last + 1):
                for j in range(n_states):
                    top = -np.inf
                    for i in range(n_states):
                        option = best[row - 1, i] + log_table[member, index[row], i, j]
                        if option > top:
                            top, came_from[row, j] = option, i
                    best[row, j] = top + evidence[member, row, j]
            path[member, last] = best[last].argmax()
            value[member, subject] = best[last, path[member, last]]
            for row in range(last, first, -1):
                path[member, row - 1] = came_from[row, path[member, row]]
    return path, value


@kernel
def smooth(
    cases: Ints,
    log_initial: Floats,
    log_table: Floats,
    index: Ints,
    evidence: Floats,
    offsets: Ints,
    weights: Floats,
    total: Floats,
    smoothed: Floats,
    gradient: Floats,
) -> None:
    """For each (member, subject) in `cases`: set `total` and `smoothed`, add to `gradient`."""
    n_states = evidence.shape[2]
    for case in range(len(cases)):
        member, subject = cases[case, 0], cases[case, 1]
        first, length = offsets[subject], offsets[subject + 1] - offsets[subject]
        alpha, beta = np.full((length, n_states), -np.inf), np.full((length, n_states), -np.inf)
        likelihood = -np.inf
        for t in range(length):
            for j in range(n_states):
                if t == 0:
                    alpha[0, j] = log_initial[member, min(subject, log_initial.shape[1] - 1), j]
                for i in range(n_states if t else 0):
                    move = alpha[t - 1, i] + log_table[member, index[first + t], i, j]
                    alpha[t, j] = np.logaddexp(alpha[t, j], move)
                alpha[t, j] += evidence[member, first + t, j]
        for j in range(n_states):
            likelihood = np.logaddexp(likelihood, alpha[-1, j])
            beta[-1, j] = 0.0
        total[member, subject] = likelihood
        if likelihood == -np.inf:
            smoothed[member, first : first + length] = 0.0
            continue
        for t in range(length - 1, -1, -1):
            row = first + t
            for j in range(n_states):
                smoothed[member, row, j] = np.exp(alpha[t, j] + beta[t, j] - likelihood)
                after = evidence[member, row, j] + beta[t, j]
                for i in range(n_states if t else 0):
                    move = log_table[member, index[row], i, j]
                    beta[t - 1, i] = np.logaddexp(beta[t - 1, i], move + after)
                    if move > -600:
                        slope = np.exp(alpha[t - 1, i] + after - likelihood)
                        gradient[member, index[row], i, j] += weights[member, subject] * slope
