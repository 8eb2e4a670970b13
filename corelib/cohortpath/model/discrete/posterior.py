"""The posterior over discrete state paths."""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from cohortpath import packs
from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous
from cohortpath.model.discrete import forward_backward as scaled
from cohortpath.model.discrete import log_space
from cohortpath.model.lanes import lanes_of
from cohortpath.model.parts import Local
from cohortpath.model.visits import Visits


class Transitions(NamedTuple):
    """The interval that ends at row v uses `table[:, index[v]]`; a first visit's is ignored.

    Attributes:
        table: (batch, distinct intervals, from state, to state).
        index: (visits,).
    """

    table: Floats
    index: Ints  # type: ignore[assignment]


@attrs.frozen(eq=False)
class StatePosterior:
    """What parts compute their statistics from.

    Attributes:
        probability: (batch, visits, states), smoothed.
        local: The subjects' random effects.
        log_likelihood: (batch, subjects), or its bound.
        transitions: The tables that were used.
        gradient: Given (batch, subjects) weights, the derivative of the weighted log-likelihood
            in `transitions.table`. Times the table, it is the expected number of each move.
    """

    probability: Floats
    local: Local
    log_likelihood: Floats
    transitions: Transitions
    gradient: Callable[[Floats], Floats]

    @classmethod
    def given(cls, probability: Floats, local: Local | None = None) -> "StatePosterior":
        """Chosen state probabilities, with no dynamics behind them, for an emission to use."""
        nothing = np.empty(0)
        return cls(probability, local or {}, nothing, Transitions(nothing, np.arange(0)), np.copy)

    def weighted(self, data: Visits, weights: Floats) -> Floats:
        """(batch, visits, states) the probabilities times each subject's weight."""
        if (weights == 1).all():
            return self.probability
        return self.probability * weights.take(data.subject, axis=1)[..., None]


def smooth(
    initial: Floats, transitions: Transitions, evidence: Floats, data: Visits
) -> StatePosterior:
    initial, table, index, evidence = map(contiguous, (initial, *transitions, evidence))
    lanes, (n_batch, _, n_states) = lanes_of(data), evidence.shape
    entries, n_steps = np.zeros(lanes.rows.shape, np.int64), len(lanes.rows)
    work, spare = packs.empty(n_batch, 2, n_steps, n_states), packs.empty(n_steps + n_states)
    (total, largest), probability = np.empty((2, n_batch, data.n_subjects)), np.empty_like(evidence)
    if table.shape[1] > 1:
        scaled.choose_tables(index, lanes, entries)
    scaled.forward_backward(
        initial, table, entries, evidence, lanes, work, spare, total, largest, probability
    )
    doubtful = largest >= scaled.TRUSTED

    def in_log_space(weights: Floats, gradient: Floats) -> None:
        given = _log(initial), _log(table), index, evidence, data.offsets
        cases = np.ascontiguousarray(np.argwhere(doubtful))
        log_space.smooth(cases, *given, weights, total, probability, gradient)

    def gradient(weights: Floats) -> Floats:
        result, pending = np.zeros(table.shape), packs.zeros(n_states, n_states)
        scaled.table_gradient(work, entries, weights * ~doubtful, lanes, pending, result)
        if doubtful.any():
            in_log_space(contiguous(weights), result)
        return result

    if doubtful.any():
        in_log_space(np.zeros(total.shape), np.zeros(table.shape))
    return StatePosterior(probability, {}, total, transitions, gradient)


def decode(
    initial: Floats, transitions: Transitions, evidence: Floats, data: Visits
) -> tuple[Ints, Floats]:
    """The Viterbi paths (batch, visits) and their log probabilities (batch, subjects)."""
    table, index = _log(transitions.table), contiguous(transitions.index)
    return log_space.viterbi(_log(initial), table, index, contiguous(evidence), data.offsets)


def _log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return contiguous(np.log(probabilities))
