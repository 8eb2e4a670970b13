"""Normal noise that is correlated across features, with `diagonal_noise`'s three functions.

Complete visits with no random effects take one matrix product; the rest are swept cell by cell.
"""

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous
from cohortpath.model.lanes import lanes_of
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits
from cohortpath_plugins.maths import matrices, missing, products
from cohortpath_plugins.maths.regression import quadratic_form


def evidence(params: Params, data: Visits, inputs: Floats, local: Local) -> Floats:
    if data.complete and not local:
        forms = quadratic_form(params["mean"], params["noise"])
        return products.combinations(data, *_table(data, inputs), forms)
    (precision, log_determinant), patterns = (
        matrices.invert(params["noise"]),
        missing.patterns_of(data),
    )
    return np.array(
        [
            missing.log_densities(
                *_rows(data, inputs, local, b), mean, precision[b], log_determinant[b], patterns
            )
            for b, mean in enumerate(contiguous(params["mean"]))
        ]
    )


def moments(
    params: Params, data: Visits, inputs: Floats, local: Local, weights: Floats
) -> Statistics:
    n_inputs = inputs.shape[1]
    if data.complete and not local:
        sums = products.totals(data, *_table(data, inputs), weights)
        total = matrices.unfolded(sums, n_inputs + data.values.shape[1])
    else:
        precision, slots = matrices.invert(params["noise"])[0], np.arange(data.n_visits)
        total = np.array(
            [
                missing.completed_moments(
                    *_rows(data, inputs, local, b),
                    slots,
                    n_inputs,
                    contiguous(weights[b]),
                    mean,
                    precision[b],
                    missing.patterns_of(data),
                )
                for b, mean in enumerate(contiguous(params["mean"]))
            ]
        )
    return {
        "inputs": total[:, :, None, :n_inputs, :n_inputs],
        "cross": total[..., n_inputs:, :n_inputs],
        "squares": total[..., n_inputs:, n_inputs:],
        "count": total[..., :1, :1],
    }


def effects(
    params: Params, data: Visits, inputs: Floats, probability: Floats, prior: Floats
) -> Local:
    n_batch, n_effects, n_features = prior.shape
    precision, size = matrices.invert(params["noise"])[0], n_effects * n_features
    rows, own = np.hstack([inputs, data.values]), inputs[:, :n_effects]
    totals, pulls = (
        np.empty((n_batch, data.n_subjects, size, size)),
        np.empty((n_batch, data.n_subjects, size)),
    )
    for b, mean in enumerate(contiguous(params["mean"])):
        total, pull = missing.pulls(
            rows, contiguous(probability[b]), mean, precision[b], missing.patterns_of(data)
        )
        total = np.einsum("vi,vj,vfg->vifjg", own, own, total).reshape(-1, size, size)
        totals[b] = data.by_subject(total) + np.diag(1 / prior[b].ravel())
        pulls[b] = data.by_subject((own[:, :, None] * pull[:, None]).reshape(-1, size))
    covariance, log_determinant = matrices.invert(totals)
    shape = n_batch, data.n_subjects, n_effects, n_features
    return {
        "mean": (covariance @ pulls[..., None]).reshape(shape),
        "covariance": covariance.reshape(*shape, n_effects, n_features),
        "variance": matrices.diagonal(covariance).reshape(shape),
        "log determinant": -log_determinant,
    }


def _table(data: Visits, inputs: Floats) -> tuple[Floats, Ints]:
    """Columns and pairs for the upper triangle of the outer product of (u, y)."""

    def arranged() -> tuple[Floats, Ints]:
        columns = lanes_of(data).arrange(np.hstack([inputs, data.values]))
        return columns[None], np.column_stack(np.triu_indices(columns.shape[1]))

    return data.remember("full columns", arranged)


def _rows(data: Visits, inputs: Floats, local: Local, member: int) -> tuple[Floats, Floats]:
    """The rows (u, y less the subject's effects), and the covariance of those effects."""
    if not local:
        return np.hstack([inputs, data.values]), np.empty((0, 0, 0))
    own = inputs[:, : local["mean"].shape[2]]
    shift = np.einsum("vi,vif->vf", own, local["mean"][member, data.subject])
    spread = np.einsum("vi,vj,vifjg->vfg", own, own, local["covariance"][member, data.subject])
    return np.hstack([inputs, data.values - shift]), contiguous(spread)
