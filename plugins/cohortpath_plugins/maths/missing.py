"""Correlated Gaussian noise with missing cells, marginalised exactly.

Sweeping a missing feature out of the precision matrix leaves the precision of the rest. Rows come
grouped by their pattern of missing cells, so each pattern is swept once.
"""

import math
from typing import NamedTuple

import numpy as np

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.compiled import kernel
from cohortpath.model.visits import Visits, distinct_rows

_NEGLIGIBLE = 1e-14


class Patterns(NamedTuple):
    """Pattern p has `missing[p]`, and is that of `rows[starts[p]:starts[p + 1]]`."""

    missing: Bools
    rows: Ints
    starts: Ints


def patterns_of(data: Visits) -> Patterns:
    def find() -> Patterns:
        examples, index = distinct_rows(data.observed)
        starts = np.concatenate([[0], np.cumsum(np.bincount(index))])
        return Patterns(~data.observed[examples], np.argsort(index, kind="stable"), starts)

    return data.remember("patterns", find)


@kernel
def log_densities(
    rows: Floats,
    spread: Floats,
    coefficients: Floats,
    precision: Floats,
    log_determinant: Floats,
    patterns: Patterns,
) -> Floats:
    """(visits, states) expected log-densities of the rows (u, y).

    `spread` is (visits, features, features), the uncertainty in y; or empty.
    """
    n_states, n_features, _ = coefficients.shape
    found = np.empty((len(rows), n_states))
    swept, eliminated, error = precision[0].copy(), precision[0].copy(), np.empty(n_features)
    for pattern in range(len(patterns.missing)):
        missing = patterns.missing[pattern]
        for state in range(n_states):
            constant = log_determinant[state] + _sweep(precision[state], missing, swept, eliminated)
            constant += (n_features - missing.sum()) * math.log(2 * math.pi)
            for row in patterns.rows[patterns.starts[pattern] : patterns.starts[pattern + 1]]:
                _errors(rows[row], coefficients[state], missing, error)
                total = constant
                for i in range(n_features):
                    for j in range(n_features):
                        total += error[i] * swept[i, j] * error[j]
                    for j in range(n_features if len(spread) else 0):
                        total += swept[i, j] * spread[row, i, j]
                found[row, state] = -total / 2
    return found


@kernel
def pulls(
    rows: Floats, weights: Floats, coefficients: Floats, precision: Floats, patterns: Patterns
) -> tuple[Floats, Floats]:
    """Each visit's precision, and its precision times its error, averaged over the states."""
    n_states, n_features, _ = coefficients.shape
    total, pull = np.zeros((len(rows), n_features, n_features)), np.zeros((len(rows), n_features))
    swept, eliminated, error = precision[0].copy(), precision[0].copy(), np.empty(n_features)
    for pattern in range(len(patterns.missing)):
        missing = patterns.missing[pattern]
        for state in range(n_states):
            is_swept = False
            for row in patterns.rows[patterns.starts[pattern] : patterns.starts[pattern + 1]]:
                weight = weights[row, state]
                if weight < _NEGLIGIBLE:
                    continue
                if not is_swept:
                    _sweep(precision[state], missing, swept, eliminated)
                    is_swept = True
                _errors(rows[row], coefficients[state], missing, error)
                for i in range(n_features):
                    for j in range(n_features):
                        total[row, i, j] += weight * swept[i, j]
                        pull[row, j] += weight * swept[i, j] * error[i]
    return total, pull


@kernel
def completed_moments(
    rows: Floats,
    spread: Floats,
    slots: Ints,
    corner: int,
    weights: Floats,
    coefficients: Floats,
    precision: Floats,
    patterns: Patterns,
) -> Floats:
    """(states, size, size) weighted expected outer products of (u, y), missing cells included.

    `spread[slots[v]]` is the covariance of the entries of row v from `corner` on; or empty.
    """
    n_states, n_features, n_inputs = coefficients.shape
    size = n_inputs + n_features
    total, own = np.zeros((n_states, size, size)), np.zeros((size, size))
    swept, eliminated, filled = precision[0].copy(), precision[0].copy(), np.empty(size)
    for pattern in range(len(patterns.missing)):
        missing = patterns.missing[pattern]
        for state in range(n_states):
            count = 0.0
            for row in patterns.rows[patterns.starts[pattern] : patterns.starts[pattern + 1]]:
                weight = weights[row, state]
                if weight < _NEGLIGIBLE:
                    continue
                count += weight
                for i in range(size):
                    filled[i] = 0.0 if math.isnan(rows[row, i]) else rows[row, i]
                for i in range(size):
                    for j in range(size):
                        own[i, j] += weight * filled[i] * filled[j]
                for i in range(spread.shape[1] if len(spread) else 0):
                    for j in range(spread.shape[1]):
                        own[corner + i, corner + j] += weight * spread[slots[row], i, j]
            if count:
                _sweep(precision[state], missing, swept, eliminated)
                _fill(own, count, coefficients[state], eliminated, missing)
                for i in range(size):
                    for j in range(size):
                        total[state, i, j] += own[i, j]
                        own[i, j] = 0.0
    return total


@kernel
def _sweep(precision: Floats, missing: Bools, swept: Floats, eliminated: Floats) -> float:
    """Set `swept` to the measured cells' precision, and keep each row as it is eliminated.

    Returns what this adds to the log determinant of the covariance.
    """
    size, change = len(missing), 0.0
    for i in range(size):
        for j in range(size):
            swept[i, j] = precision[i, j]
    for k in range(size):
        if missing[k]:
            change += math.log(swept[k, k])
            reciprocal = 1 / swept[k, k]
            for j in range(size):
                eliminated[k, j], swept[k, j] = swept[k, j], 0.0
            for i in range(size):
                factor = 0.0 if i == k else eliminated[k, i] * reciprocal
                if factor != 0:
                    for j in range(size):
                        swept[i, j] -= factor * eliminated[k, j]
                swept[i, k] = 0.0
    return change


@kernel
def _fill(
    moments: Floats, count: float, coefficients: Floats, eliminated: Floats, missing: Bools
) -> None:
    """Back-substitution: each missing cell is linear in the inputs and the cells known so far."""
    n_features, n_inputs = coefficients.shape
    size = len(moments)
    recipe, products = np.empty(size), np.empty(size)
    for k in range(n_features - 1, -1, -1):
        if not missing[k]:
            continue
        recipe[:] = 0.0
        for i in range(n_features):
            share = eliminated[k, i] / eliminated[k, k]
            recipe[n_inputs + i] = -share if i != k else 0.0
            for j in range(n_inputs):
                recipe[j] += share * coefficients[i, j]
        square = count / eliminated[k, k]
        for i in range(size):
            product = 0.0
            for j in range(size):
                product += moments[i, j] * recipe[j]
            products[i] = product
            square += product * recipe[i]
        for i in range(size):
            moments[n_inputs + k, i] = moments[i, n_inputs + k] = products[i]
        moments[n_inputs + k, n_inputs + k] = square


@kernel
def _errors(row: Floats, coefficients: Floats, missing: Bools, error: Floats) -> None:
    n_features, n_inputs = coefficients.shape
    for i in range(n_features):
        value = row[n_inputs + i]
        for j in range(n_inputs):
            value -= coefficients[i, j] * row[j]
        error[i] = 0.0 if missing[i] else value
