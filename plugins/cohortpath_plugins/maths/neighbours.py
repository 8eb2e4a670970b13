"""Nearest-neighbour regression, as a correction to a linear one.

Where the state is measured the mean is the neighbours', with their "near noise". Where it is not,
the linear regression and its noise stand in, so the smoother still marginalises missing cells
exactly. Parameters hold each batch member's training rows: "inputs", "outputs" and which of them
are its "members".
"""

import numpy as np
from sklearn.neighbors import KDTree

from cohortpath.arrays import Floats
from cohortpath.model.parts import Joined, Params, Statistics
from cohortpath_plugins.maths.regression import PRIOR_VARIANCE


def no_rows(n_inputs: int, noise: Floats) -> Params:
    shapes = {"inputs": (n_inputs,), "outputs": noise.shape[2:], "members": ()}
    rows = {name: np.zeros((len(noise), 0, *shape)) for name, shape in shapes.items()}
    return rows | {"near noise": noise}


def training_rows(inputs: Floats, outputs: Floats, weights: Floats) -> Statistics:
    whole = ~np.isnan(np.hstack([inputs, outputs])).any(axis=1)
    rows = {
        "inputs": inputs[None, whole],
        "outputs": outputs[None, whole],
        "weights": weights[:, whole],
    }
    return {name: Joined(values) for name, values in rows.items()}


def fit_neighbours(statistics: Statistics, noise: Floats, k: int) -> Params:
    """The rows to keep and their leave-one-out errors' covariance, or with too few `noise`."""
    inputs, outputs = statistics["inputs"].rows[0], statistics["outputs"].rows[0]
    members, noise = statistics["weights"].rows > 0.5, noise.copy()
    members[members.sum(axis=1) <= k + outputs.shape[1]] = False
    for own, covariance in zip(members, noise, strict=True):
        if own.any():
            others = KDTree(inputs[own]).query(inputs[own], k + 1, return_distance=False)[:, 1:]
            errors = outputs[own] - outputs[own][others].mean(axis=1)
            covariance[:] = (errors.T @ errors + PRIOR_VARIANCE * np.eye(len(covariance))) / (
                own.sum() + 1
            )
    rows = {
        name: np.tile(each, (len(members), 1, 1))
        for name, each in (("inputs", inputs), ("outputs", outputs))
    }
    return rows | {"members": members * 1.0, "near noise": noise}


def correction(params: Params, linear: Floats, queries: Floats, k: int) -> Floats:
    """(batch, queries, outputs) the neighbours' mean less that of the (intercept, slopes).

    `queries` is (queries, inputs), with or without a leading batch axis.
    """
    queries = np.broadcast_to(queries, (len(linear), *queries.shape[-2:]))
    found = np.zeros((*queries.shape[:2], linear.shape[1]))
    for member, own in enumerate(params["members"] > 0):
        known = ~np.isnan(queries[member]).any(axis=1)
        if own.any() and known.any():
            points = queries[member, known]
            nearest = KDTree(params["inputs"][member, own]).query(points, k, return_distance=False)
            straight = linear[member, :, 0] + points @ linear[member, :, 1:].T
            found[member, known] = params["outputs"][member, own][nearest].mean(axis=1) - straight
    return found
