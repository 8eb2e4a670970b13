"""Normal noise that is independent across features. A missing cell is a zero weight.

The log-likelihood is linear in a short vector of products for each visit, so the evidence is one
matrix product with them and the statistics are another.

Means are (batch, states, features, inputs) coefficients on (visits, inputs) inputs. A subject's
effects, (effects, features), enter through the leading inputs: an offset, then a response.
"""

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import aligned, contiguous, kernel
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.maths.matrices import invert
from cohortpath_plugins.maths.products import ALIGNMENT, padded, row_products, weighted_sums
from cohortpath_plugins.maths.regression import LOG_2PI

# With many covariates and missing cells the products are too many to keep, or to make at once.
_WIDEST_KEPT, _NUMBERS_AT_ONCE = 128, 1_000_000


def evidence(params: Params, data: Visits, inputs: Floats, local: Local) -> Floats:
    mean, precision = params["mean"].mT, 1 / params["noise"][:, :, None]
    n_batch, n_states, _, n_features = mean.shape
    constant = -(mean[:, :, :, None] * (mean * precision)[:, :, None]) / 2
    constant[:, :, 0, 0] += (np.log(precision[:, :, 0]) - LOG_2PI) / 2
    constant = constant.reshape(n_batch, n_states, -1, n_features)
    terms = mean * precision, -precision / 2, constant.sum(axis=-1) if data.complete else constant
    coefficients = np.concatenate([each.reshape(n_batch, n_states, -1) for each in terms], axis=2)
    blocks = [
        row_products(table, padded(coefficients))
        for _, table in _tables(params, data, inputs, local)
    ]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)


def moments(
    params: Params, data: Visits, inputs: Floats, local: Local, weights: Floats
) -> Statistics:
    tables = _tables(params, data, inputs, local)
    totals = reduce(
        np.add, (weighted_sums(table, contiguous(weights[:, rows])) for rows, table in tables)
    )
    n_batch, n_states, n_features, n_inputs = params["mean"].shape
    split = n_inputs * n_features
    cross = totals[..., :split].reshape(n_batch, n_states, n_inputs, n_features).mT
    own = totals[..., split + n_features :][..., : n_inputs**2 * _n_masks(data)]
    own = own.reshape(n_batch, n_states, n_inputs, n_inputs, -1)
    own = np.broadcast_to(own.transpose(0, 1, 4, 2, 3), (*cross.shape, n_inputs))
    squares = totals[..., split : split + n_features]
    return {"inputs": own, "cross": cross, "squares": squares, "count": own[..., 0, 0]}


def effects(
    params: Params, data: Visits, inputs: Floats, probability: Floats, prior: Floats
) -> Local:
    """The effects' posterior, given their (batch, effects, features) prior variances."""
    precision = 1 / params["noise"][:, :, None]
    by_state = np.concatenate([precision, params["mean"].mT * precision], axis=2)
    averaged = probability @ by_state.reshape(*by_state.shape[:2], -1)
    averaged = averaged.reshape(*averaged.shape[:2], *by_state.shape[2:])
    total, pull = _normal_equations(averaged, data.values, inputs, data.offsets, 1 / prior)
    if prior.shape[1] == 1:
        covariance, log_determinant = 1 / total, -np.log(total[:, :, 0, 0])
        mean = covariance[:, :, 0] * pull
    else:
        inverse, log_determinant = invert(np.moveaxis(total, 4, 2))
        covariance, log_determinant = contiguous(np.moveaxis(inverse, 2, 4)), -log_determinant
        mean = np.einsum("bnijf,bnjf->bnif", covariance, pull)
    return {
        "mean": contiguous(mean),
        "covariance": covariance,
        "variance": np.einsum("bniif->bnif", covariance),
        "log determinant": log_determinant @ np.ones(log_determinant.shape[2]),
    }


def _n_masks(data: Visits) -> int:
    """With no cell missing, every feature has the same mask."""
    return 1 if data.complete else data.values.shape[1]


def _tables(
    params: Params, data: Visits, inputs: Floats, local: Local
) -> Iterator[tuple[slice, Floats]]:
    """Rows, and their (batch or 1, rows, columns): y u, y squared, and u u where y is measured."""
    n_features, n_masks = data.values.shape[1], _n_masks(data)
    if local:
        effects = contiguous(local["mean"]), contiguous(local["covariance"])
    else:
        effects = np.zeros((1, 1, 1, n_features)), np.zeros((1, 1, 1, 1, n_features))

    def table(rows: slice) -> Floats:
        return _expand(data.values[rows], inputs[rows], data.subject[rows], *effects, n_masks)

    width = (inputs.shape[1] + 1) * n_features + inputs.shape[1] ** 2 * n_masks
    # Random effects change the table at every iteration, so there is none to keep.
    if "effects" not in params and width <= _WIDEST_KEPT:
        yield slice(None), data.remember("diagonal products", lambda: table(slice(None)))
        return
    n_rows = max(_NUMBERS_AT_ONCE // width, 4)
    for first in range(0, data.n_visits, n_rows):
        yield slice(first, first + n_rows), table(slice(first, first + n_rows))


@kernel
def _expand(
    values: Floats, inputs: Floats, subject: Ints, mean: Floats, covariance: Floats, n_masks: int
) -> Floats:
    (n_visits, n_features), n_inputs, n_effects = values.shape, inputs.shape[1], mean.shape[2]
    squares, masks = np.uint64(n_inputs * n_features), np.uint64((n_inputs + 1) * n_features)
    width = (n_inputs + 1) * n_features + n_inputs**2 * n_masks
    stride = width + -width % ALIGNMENT
    out = aligned(len(mean) * n_visits * stride).reshape(len(mean), n_visits, stride)
    for b in range(len(mean)):
        for row in range(n_visits):
            # The first input is 1 and the first effect the offset; most models have no others.
            own = np.uint64(min(subject[row], mean.shape[1] - 1))
            for f in range(n_features):
                seen = 0.0 if math.isnan(values[row, f]) else 1.0
                error = values[row, f] - mean[b, own, 0, f]
                spread = covariance[b, own, 0, 0, f]
                if n_effects > 1:
                    dose = inputs[row, 1]
                    error -= dose * mean[b, own, 1, f]
                    spread += dose * (
                        2 * covariance[b, own, 0, 1, f] + dose * covariance[b, own, 1, 1, f]
                    )
                error = error if seen else 0.0
                out[b, row, f], out[b, row, squares + np.uint64(f)] = (
                    error,
                    error**2 + seen * spread,
                )
            for i in range(1, n_inputs):
                for f in range(n_features):
                    out[b, row, np.uint64(i * n_features + f)] = inputs[row, i] * out[b, row, f]
            for pair in range(n_inputs**2):
                start = masks + np.uint64(pair * n_masks)
                product = (
                    inputs[row, pair // n_inputs] * inputs[row, pair % n_inputs] if pair else 1.0
                )
                for f in range(n_masks):
                    out[b, row, start + np.uint64(f)] = (
                        0.0 if math.isnan(values[row, f]) else product
                    )
            for column in range(width, out.shape[2]):
                out[b, row, np.uint64(column)] = 0.0
    return out


@kernel
def _normal_equations(
    averaged: Floats, values: Floats, inputs: Floats, offsets: Ints, prior_precision: Floats
) -> tuple[Floats, Floats]:
    """`averaged` is (batch, visits, 1 + inputs, features): precision, then precision times mean."""
    n_batch, n_effects, n_features = prior_precision.shape
    total = np.zeros((n_batch, len(offsets) - 1, n_effects, n_effects, n_features))
    pull = np.zeros((n_batch, len(offsets) - 1, n_effects, n_features))
    weight, error = np.empty(n_features), np.empty(n_features)
    for b in range(n_batch):
        for subject in range(len(offsets) - 1):
            for i in range(n_effects):
                for f in range(n_features):
                    total[b, subject, i, i, f] = prior_precision[b, i, f]
            for row in range(np.uint64(offsets[subject]), np.uint64(offsets[subject + 1])):
                for f in range(n_features):
                    error[f] = averaged[b, row, 0, f] * values[row, f]
                for i in range(inputs.shape[1]):
                    for f in range(n_features):
                        error[f] -= inputs[row, i] * averaged[b, row, i + 1, f]
                for f in range(n_features):
                    weight[f] = 0.0 if math.isnan(error[f]) else averaged[b, row, 0, f]
                    error[f] = 0.0 if math.isnan(error[f]) else error[f]
                for i in range(n_effects):
                    for f in range(n_features):
                        pull[b, subject, i, f] += inputs[row, i] * error[f]
                    for j in range(n_effects):
                        for f in range(n_features):
                            total[b, subject, i, j, f] += (
                                inputs[row, i] * inputs[row, j] * weight[f]
                            )
    return total, pull
