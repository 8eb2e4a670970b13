"""Normal noise that is independent across features. A missing cell is a zero weight.

The log-likelihood is linear in a short vector of products for each visit, so the evidence is one
matrix product with them and the statistics are another.

Means are (batch, states, features, inputs) coefficients on (visits, inputs) inputs. A subject's
effects, (effects, features), enter through the leading inputs: an offset, then a response.
"""

from functools import cache

import numpy as np

from cohortpath import packs
from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous, inlined, loop
from cohortpath.model.lanes import Lanes, lanes_of
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath.pack_maths import GENERAL, STEPS_AT_ONCE, add_log, gather, multiply, scatter
from cohortpath.packs import Pack, Packs, filled, packed, where
from cohortpath_plugins.maths import products
from cohortpath_plugins.maths.regression import LOG_2PI


def evidence(params: Params, data: Visits, inputs: Floats, local: Local) -> Floats:
    mean, precision = params["mean"].mT, 1 / params["noise"][:, :, None]
    n_batch, n_states, _, n_features = mean.shape
    constant = -(mean[:, :, :, None] * (mean * precision)[:, :, None]) / 2
    constant[:, :, 0, 0] += (np.log(precision[:, :, 0]) - LOG_2PI) / 2
    constant = constant.reshape(n_batch, n_states, -1, n_features)
    terms = mean * precision, -precision / 2, constant.sum(axis=-1) if data.complete else constant
    coefficients = np.concatenate([each.reshape(n_batch, n_states, -1) for each in terms], axis=2)
    return products.combinations(data, _table(data, inputs, local), coefficients)


def moments(
    params: Params, data: Visits, inputs: Floats, local: Local, weights: Floats
) -> Statistics:
    totals = products.totals(data, _table(data, inputs, local), weights)
    n_batch, n_states, n_features, n_inputs = params["mean"].shape
    split = n_inputs * n_features
    cross = totals[..., :split].reshape(n_batch, n_states, n_inputs, n_features).mT
    own = totals[..., split + n_features :].reshape(n_batch, n_states, n_inputs, n_inputs, -1)
    own = np.broadcast_to(own.transpose(0, 1, 4, 2, 3), (*cross.shape, n_inputs))
    squares = totals[..., split : split + n_features]
    return {"inputs": own, "cross": cross, "squares": squares, "count": own[..., 0, 0]}


def effects(
    params: Params, data: Visits, inputs: Floats, probability: Floats, prior: Floats
) -> Local:
    """The effects' posterior, given their (batch, effects, features) prior variances."""
    (n_batch, n_effects, n_features), n_states = prior.shape, probability.shape[2]
    precision = 1 / params["noise"][:, :, None]
    by_state = np.concatenate([precision, params["mean"].mT * precision], axis=2)
    by_state = contiguous(by_state.reshape(n_batch, n_states, -1).mT)
    mean = np.empty((n_batch, data.n_subjects, n_effects, n_features))
    covariance = np.empty((*mean.shape[:3], n_effects, n_features))
    log_determinant = np.empty(mean.shape[:2])
    work = (
        packs.empty(n_features + _n_masks(data) + inputs.shape[1] ** 2),
        packs.empty(STEPS_AT_ONCE, n_states),
        packs.empty(STEPS_AT_ONCE, by_state.shape[1]),
        packs.zeros(n_features, 5),
    )
    given = by_state, contiguous(probability), 1 / prior, _columns(data, inputs), lanes_of(data)
    _effects(*given, _n_masks(data), *work, mean, covariance, log_determinant)
    return {
        "mean": mean,
        "covariance": covariance,
        "variance": np.einsum("bniif->bnif", covariance),
        "log determinant": log_determinant,
    }


def _n_masks(data: Visits) -> int:
    """With no cell missing, every feature has the same mask."""
    return 1 if data.complete else data.values.shape[1]


def _columns(data: Visits, inputs: Floats) -> Floats:
    """(steps, columns, lanes): y; a mask of ones if y is complete; and u u, which begins with u."""

    def arranged() -> Floats:
        pairs = (inputs[:, :, None] * inputs[:, None]).reshape(len(inputs), -1)
        mask = np.ones((len(inputs), int(data.complete)))
        return lanes_of(data).arrange(np.hstack([data.values, mask, pairs]))

    return data.remember("diagonal columns", arranged)


def _table(data: Visits, inputs: Floats, local: Local) -> products.Table:
    """y u, y squared, and u u where y is measured."""
    columns, n_masks = _columns(data, inputs), _n_masks(data)
    pairs = _pairs(data.values.shape[1], n_masks, inputs.shape[1], bool(local))
    n_implied = 0 if data.complete else n_masks
    if not local:
        return products.Table(columns, pairs, n_implied=n_implied)
    effects = contiguous(local["mean"]), contiguous(local["covariance"])
    return products.Table(columns, pairs, *effects, n_masks, n_implied)


@cache
def _pairs(n_features: int, n_masks: int, n_inputs: int, squares_given: bool) -> Ints:
    features, one = range(n_features), n_features + n_masks
    pairs = [(one + i, f) for i in range(n_inputs) for f in features]
    pairs += [(one, one + n_inputs**2 + f) if squares_given else (f, f) for f in features]
    pairs += [(one + i, mask) for i in range(n_inputs**2) for mask in range(n_features, one)]
    return np.array(pairs)


@loop
def _effects(
    by_state: Floats,
    probability: Floats,
    prior_precision: Floats,
    columns: Floats,
    lanes: Lanes,
    n_masks: int,
    spare: Floats,
    shares: Floats,
    averages: Floats,
    sums: Floats,
    mean: Floats,
    covariance: Floats,
    log_determinant: Floats,
) -> None:
    """`by_state` is (batch, (1 + inputs) features, states): precision, then it times the mean."""
    responds = prior_precision.shape[1] > 1
    for b in range(len(by_state)):
        for first in range(0, len(columns), STEPS_AT_ONCE):
            rows = packed(lanes.rows)[first : first + STEPS_AT_ONCE]
            share, averaged = packed(shares)[: len(rows)], packed(averages)[: len(rows)]
            for t in range(len(rows)):
                row = rows[t]
                for k in range(share.shape[1]):
                    share[t, k] = gather(probability[b, :, k], row)
            multiply(averaged, 0.0, 1.0, share, by_state[b].T, GENERAL)
            for t in range(first, first + len(rows)):
                given, goes_on = packed(columns)[t], packed(lanes.follows)[t] > 0
                if len(given) < len(spare):
                    products.restore_masks(given, packed(spare))
                    given = packed(spare)
                _add_visit(packed(sums), goes_on, given, averaged[t - first], n_masks, responds)
                if lanes.opens[t + 1]:
                    subject = packed(lanes.subjects)[t]
                    found = _solve(
                        packed(sums), prior_precision[b], subject, mean[b], covariance[b]
                    )
                    scatter(log_determinant[b], subject, found)


@inlined
def _add_visit(
    sums: Packs, goes_on: Pack, given: Packs, averaged: Packs, n_masks: int, responds: bool
) -> None:
    """To each feature's normal equations: w, w e, then with a dose w d, w d e and w d d."""
    n_features = len(sums)
    inputs = given[n_features + n_masks :]
    for f in range(n_features):
        seen, error = given[n_features + min(f, n_masks - 1)], averaged[f] * given[f]
        for i in range(len(averaged) // n_features - 1):
            error -= inputs[i] * averaged[(i + 1) * n_features + f]
        weight, error = seen * averaged[f], seen * error
        sums[f, 0] = where(goes_on, sums[f, 0], 0.0) + weight
        sums[f, 1] = where(goes_on, sums[f, 1], 0.0) + error
        if responds:
            sums[f, 2] = where(goes_on, sums[f, 2], 0.0) + inputs[1] * weight
            sums[f, 3] = where(goes_on, sums[f, 3], 0.0) + inputs[1] * error
            sums[f, 4] = where(goes_on, sums[f, 4], 0.0) + inputs[1] * inputs[1] * weight


@inlined
def _solve(sums: Packs, prior: Floats, subject: Pack, mean: Floats, covariance: Floats) -> Pack:
    """Set these subjects' posteriors, and return the log determinants of their covariances."""
    total, product = filled(0.0), filled(1.0)
    for f in range(len(sums)):
        offset, both = sums[f, 0] + prior[0, f], sums[f, 2]
        response = sums[f, 4] + prior[1, f] if len(prior) > 1 else filled(1.0)
        inverse = 1 / (offset * response - both * both)
        total, product = add_log(total, product * inverse, len(sums) - 1 - f)
        scatter(mean[:, 0, f], subject, inverse * (response * sums[f, 1] - both * sums[f, 3]))
        scatter(covariance[:, 0, 0, f], subject, inverse * response)
        if len(prior) > 1:
            scatter(mean[:, 1, f], subject, inverse * (offset * sums[f, 3] - both * sums[f, 1]))
            scatter(covariance[:, 1, 1, f], subject, inverse * offset)
            for i in range(2):
                scatter(covariance[:, i, 1 - i, f], subject, -1 * inverse * both)
    return total
