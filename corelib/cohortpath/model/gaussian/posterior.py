"""The posterior over Gaussian state paths, and the linear pieces it is computed from."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.compiled import contiguous
from cohortpath.model.gaussian.kalman import smoother
from cohortpath.model.lanes import Lanes, into_lanes
from cohortpath.model.parts import Local
from cohortpath.model.visits import Visits, distinct_rows


class Initial(NamedTuple):
    """The state at the first visit: (batch, subjects or 1, size) and (batch, size, size)."""

    mean: Floats
    covariance: Floats


class Moves(NamedTuple):
    """The state at row v is `matrix[index[v]]` times the last, plus `shift[v]`, plus noise.

    Attributes:
        matrix: (batch, distinct intervals, size, size).
        shift: (batch, visits or 1, size).
        noise: (batch, distinct intervals, size, size) covariances.
        index: (visits,), the same whatever the parameters. A first visit's is ignored.
    """

    matrix: Floats
    shift: Floats
    noise: Floats
    index: Ints  # type: ignore[assignment]


class Readout(NamedTuple):
    """The features are `loading` times the state, plus `offset`, plus noise.

    Attributes:
        loading: (batch, features, size).
        offset: (batch, visits or 1, features).
        noise: (batch, features, features) covariances.
    """

    loading: Floats
    offset: Floats
    noise: Floats


@attrs.frozen(eq=False)
class GaussianPosterior:
    """What parts compute their statistics from. Visits with equal covariances share a slot.

    Attributes:
        log_likelihood: (batch, subjects).
        mean: (batch, visits, size), smoothed.
        covariance: (batch, slots, size, size).
        lagged: (batch, slots, size, size) the covariance with the previous visit's state.
        slots: (visits,).
    """

    log_likelihood: Floats
    mean: Floats
    covariance: Floats
    lagged: Floats
    slots: Ints
    local: Local = attrs.field(factory=dict)

    def spread(self, rows: Ints, weights: Floats) -> Floats:
        """(batch, size, size) the sum over `rows` of (batch, rows) weights times covariances."""
        return self._total(self.covariance, rows, weights)

    def pair_spread(self, rows: Ints, weights: Floats) -> Floats:
        """The same for the previous state and this one, joined: (batch, 2 size, 2 size)."""
        size = self.mean.shape[2]
        total = np.empty((len(weights), 2 * size, 2 * size))
        total[:, :size, :size] = self.spread(rows - 1, weights)
        total[:, size:, size:] = self.spread(rows, weights)
        total[:, size:, :size] = self._total(self.lagged, rows, weights)
        total[:, :size, size:] = total[:, size:, :size].mT
        return total

    def _total(self, matrices: Floats, rows: Ints, weights: Floats) -> Floats:
        n_batch, n_slots, size, _ = matrices.shape
        slots = self.slots[rows]
        by_slot = np.array([np.bincount(slots, own, n_slots) for own in weights])
        return (by_slot[:, None] @ matrices.reshape(n_batch, n_slots, -1)).reshape(-1, size, size)


def smooth(initial: Initial, moves: Moves, readout: Readout, data: Visits) -> GaussianPosterior:
    """`readout` covers the measured state cells and then the features."""
    values = data.remember("readings", lambda: np.column_stack([data.state, data.values]))
    key = "plan", moves.index.tobytes()
    lanes, repeats, slots, constant = data.remember(key, lambda: _plan(data, values, moves.index))
    given: list[Any] = [
        *map(contiguous, (*initial, *moves, *readout, values)),
        lanes,
        repeats,
        slots,
    ]
    total, mean, covariance, lagged = smoother(*given)
    return GaussianPosterior(total + constant, mean, covariance, lagged, slots)


def _plan(data: Visits, values: Floats, index: Ints) -> tuple[Lanes, Bools, Ints, Floats]:
    """The blocks, which of them repeat the last, each visit's slot, and the 2 pi terms."""
    seen = ~np.isnan(values)
    kind = distinct_rows(seen)[1] * (index.max() + 1) + index
    pattern = np.empty(data.n_subjects, dtype=np.int64)
    for length in np.unique(data.counts):
        subjects = np.flatnonzero(data.counts == length)
        pattern[subjects] = distinct_rows(kind[data.first[subjects, None] + np.arange(length)])[1]
    lanes = into_lanes(data.offsets, pattern)
    repeats, slots = np.zeros(len(lanes.lengths), dtype=bool), np.empty(data.n_visits, np.int64)
    n_slots, previous = 0, None
    for block, length in enumerate(lanes.lengths):
        own = slice(lanes.starts[block], lanes.starts[block + 1])
        rows = lanes.first_rows[own, None] + np.arange(length)
        key = length, pattern[lanes.subjects[own]].tobytes()
        repeats[block], previous = key == previous, key
        n_slots += 0 if repeats[block] else rows.size
        slots[rows] = np.arange(n_slots - rows.size, n_slots).reshape(rows.shape)
    return lanes, repeats, slots, -np.log(2 * np.pi) / 2 * data.by_subject(seen.sum(axis=1))
