"""Normal noise that is correlated across features, with `diagonal_noise`'s three functions.

Complete visits with no random effects take one matrix product; the rest go through `missing`.
"""

import numpy as np

from cohortpath.arrays import Floats
from cohortpath.model.lanes import lanes_of
from cohortpath.model.parts import Local, Params, Statistics
from cohortpath.model.visits import Visits, distinct_rows
from cohortpath_plugins.maths import matrices, missing, products
from cohortpath_plugins.maths.regression import quadratic_form


def evidence(params: Params, data: Visits, inputs: Floats, local: Local) -> Floats:
    if data.complete and not local:
        forms = quadratic_form(params["mean"], params["noise"])
        return products.combinations(data, _table(data, inputs), forms)
    return missing.log_densities(_cells(params, data, inputs, local))


def moments(
    params: Params, data: Visits, inputs: Floats, local: Local, weights: Floats
) -> Statistics:
    n_inputs = inputs.shape[1]
    if data.complete and not local:
        sums = products.totals(data, _table(data, inputs), weights)
        total = matrices.unfolded(sums, n_inputs + data.values.shape[1])
    else:
        total = missing.completed_moments(_cells(params, data, inputs, local), weights)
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
    own, size = inputs[:, :n_effects], n_effects * n_features
    total, pull = missing.pulls(_cells(params, data, inputs, {}), probability)
    total = np.einsum("vi,vj,bvfg->bvifjg", own, own, total).reshape(n_batch, -1, size, size)
    totals = data.by_subject(total, axis=1)
    matrices.diagonal(totals)[:] += 1 / prior.reshape(n_batch, 1, size)
    pulls = data.by_subject((own[:, :, None] * pull[:, :, None]).reshape(n_batch, -1, size), axis=1)
    covariance, log_determinant = matrices.invert(totals)
    shape = n_batch, data.n_subjects, n_effects, n_features
    return {
        "mean": (covariance @ pulls[..., None]).reshape(shape),
        "covariance": covariance.reshape(*shape, n_effects, n_features),
        "variance": matrices.diagonal(covariance).reshape(shape),
        "log determinant": -log_determinant,
    }


def _table(data: Visits, inputs: Floats) -> products.Table:
    """The upper triangle of the outer product of (u, y)."""

    def arranged() -> products.Table:
        columns = lanes_of(data).arrange(np.hstack([inputs, data.values]))
        return products.Table(columns, np.column_stack(np.triu_indices(columns.shape[1])))

    return data.remember("full table", arranged)


def _cells(params: Params, data: Visits, inputs: Floats, local: Local) -> missing.Cells:
    """The rows (u, y less the subject's effects), with the covariance of those effects."""
    values, spread = data.values, None
    if local:
        own = inputs[:, : local["mean"].shape[2]]
        values = values - np.einsum("vi,bvif->bvf", own, local["mean"][:, data.subject])
        # Visits share a covariance where they share a subject and a dose.
        rows, slots = data.remember("doses", lambda: distinct_rows(np.c_[data.subject, own]))
        covariance = local["covariance"][:, data.subject[rows]]
        covariance = np.einsum("vi,vj,bvifjg->bvfg", own[rows], own[rows], covariance)
        spread = missing.Spread(covariance, slots, inputs.shape[1])
    return missing.Cells.of(data, (inputs, values), params["mean"], params["noise"], spread)
