"""Checks of how a state starts and moves."""

import numpy as np

from cohortpath.arrays import Floats
from cohortpath.model.discrete.parts import DiscreteDynamics
from cohortpath.testing.case import Case
from cohortpath.testing.expect import require, same
from cohortpath.testing.trial import Trial


def gives_valid_distributions(case: Case) -> None:
    trial = Trial.of(case).stepped()
    part, params, data = trial.part, trial.params, trial.data
    initial, moves = part.initial(params, data), part.transitions(params, data)
    if not isinstance(part, DiscreteDynamics):
        require_covariances(initial.covariance, "initial")
        require_covariances(moves.noise, "transitions")
        return
    require(
        (initial >= 0).all() and np.allclose(initial.sum(axis=-1), 1),
        "`initial` must give probabilities that sum to 1 over the states.",
    )
    # A recorded death is evidence, so intervals that have one need not sum to 1.
    pairs = data.ahead(data.later - 1, data.gap[data.later])
    table, index = part.transitions(params, pairs)
    rows = table[:, index[pairs.last]]
    require(
        (rows >= -1e-12).all() and np.allclose(rows.sum(axis=-1), 1),
        "`transitions` must give probabilities that sum to 1 over the last axis (to state).",
    )


def a_gap_of_zero_moves_nobody(case: Case) -> None:
    trial = Trial.of(case)
    pairs = trial.data.ahead(trial.data.first, np.zeros(trial.data.n_subjects))
    moves = trial.part.transitions(trial.params, pairs)
    own, identity = moves.index[pairs.last], np.eye(pairs.layout.space.size)
    still = np.allclose(moves[0][:, own], identity)
    if not isinstance(trial.part, DiscreteDynamics):
        shift = moves.shift[:, np.minimum(pairs.last, moves.shift.shape[1] - 1)]
        still = still and np.allclose(shift, 0) and np.allclose(moves.noise[:, own], 0)
    require(
        still,
        "Where `data.gap` is 0, `transitions` must give the identity, with no shift or noise. "
        "A forecast at the horizon 0 asks for it.",
    )


def require_covariances(matrices: Floats, method: str) -> None:
    require(
        same(matrices, matrices.mT) and (np.linalg.eigvalsh(matrices) > -1e-9).all(),
        f"`{method}` must give covariances: symmetric, with no negative eigenvalue.",
    )


CHECKS = [gives_valid_distributions, a_gap_of_zero_moves_nobody]
