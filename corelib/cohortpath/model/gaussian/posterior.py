"""The posterior over Gaussian state paths, and the linear pieces it is computed from."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.compiled import contiguous, kernel
from cohortpath.model.gaussian.kalman import Plan, Work, smoother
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
        unmeasured_noise: Optional. What replaces `noise` where a measured state cell is unknown,
            for an `offset` that depends on those cells.
    """

    loading: Floats
    offset: Floats
    noise: Floats
    unmeasured_noise: Floats | None = None

    @property
    def noises(self) -> Floats:
        """(batch, 1 or 2, features, features), with the one for an unknown state last."""
        if self.unmeasured_noise is None:
            return self.noise[:, None]
        return np.stack([self.noise, self.unmeasured_noise], axis=1)


@attrs.frozen(eq=False)
class GaussianPosterior:
    """What parts compute their statistics from. Visits with equal covariances share a slot.

    Attributes:
        log_likelihood: (batch, subjects).
        mean: (batch, visits, size), smoothed.
        covariance: (batch, slots, size, size).
        lagged: (batch, slots, size, size) the covariance with the previous visit's state, for
            a visit that has one.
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
        return _weighted_total(self.covariance, self.slots, rows, contiguous(weights))

    def pair_spread(self, rows: Ints, weights: Floats) -> Floats:
        """The same for the previous state and this one, joined: (batch, 2 size, 2 size)."""
        size = self.mean.shape[2]
        total = np.empty((len(weights), 2 * size, 2 * size))
        total[:, :size, :size] = self.spread(rows - 1, weights)
        total[:, size:, size:] = self.spread(rows, weights)
        total[:, size:, :size] = _weighted_total(self.lagged, self.slots, rows, contiguous(weights))
        total[:, :size, size:] = total[:, size:, :size].mT
        return total


def smooth(initial: Initial, moves: Moves, readout: Readout, data: Visits) -> GaussianPosterior:
    """`readout` covers the measured state cells and then the features."""
    lanes, plan, slots, constant = data.remember("plan", lambda: _plan(data, moves.index))
    (n_batch, n_readings, size), n_slots = readout.loading.shape, plan.slots.max() + 1
    total, mean = np.empty((n_batch, data.n_subjects)), np.empty((n_batch, data.n_visits, size))
    covariance, lagged = np.empty((2, n_batch, n_slots, size, size))
    parameters = *initial, *moves[:3], *readout[:2], readout.noises
    given: list[Any] = [*map(contiguous, parameters), lanes, plan]
    given += Work.of(lanes.starts[1], size, n_readings), total, mean, covariance, lagged
    smoother(*given)
    return GaussianPosterior(total + constant, mean, covariance, lagged, slots)


def _plan(data: Visits, index: Ints) -> tuple[Lanes, Plan, Ints, Floats]:
    """Lanes that keep like subjects together, the plan, each visit's slot and the 2 pi terms."""
    seen = data.readings_seen
    kind = distinct_rows(seen)[1] * (index.max() + 2)
    kind[data.later] += index[data.later] + 1
    lanes = into_lanes(data, _commonest_first(kind, data))
    live, lengths = lanes.live > 0, np.diff(lanes.starts)
    kinds, back = np.where(live, kind[lanes.rows], -1), np.repeat(lengths, lengths)
    same = (kinds == kinds[np.arange(len(kinds)) - back]).all(axis=1)
    repeats = np.logical_and.reduceat(same, lanes.starts[:-1]) & (np.diff(lengths, prepend=0) == 0)
    # A repeated step takes the slots of its place in the last block that was computed.
    computed = ~np.repeat(repeats, lengths)
    origin = np.maximum.accumulate(np.where(repeats, 0, lanes.starts[:-1]))
    source = np.arange(len(kinds)) + np.repeat(origin - lanes.starts[:-1], lengths)
    numbers = np.cumsum(live & computed[:, None]).reshape(live.shape) - 1
    by_step, slots = (
        np.where(live, numbers[source], numbers[source, :1]),
        np.empty(data.n_visits, dtype=np.int64),
    )
    slots[lanes.rows[live]] = by_step[live]
    values = lanes.arrange(np.where(seen, np.hstack([data.state, data.values]), 0))
    entries = np.where(lanes.follows, index[lanes.rows], 0)
    unmeasured = np.where(np.isnan(data.state[lanes.rows]).any(axis=2), 1, 0)
    plan = Plan(values, lanes.arrange(seen.astype(float)), unmeasured, entries, by_step, repeats)
    return lanes, plan, slots, -np.log(2 * np.pi) / 2 * data.by_subject(seen.sum(axis=1))


def _commonest_first(kind: Ints, data: Visits) -> Ints:
    """(subjects,) a rank that is the same for those whose visits are of the same kinds."""
    rank = np.empty(data.n_subjects, dtype=np.int64)
    for length in np.unique(data.counts):
        subjects = np.flatnonzero(data.counts == length)
        pattern = distinct_rows(kind[data.first[subjects, None] + np.arange(length)])[1]
        rank[subjects] = pattern - np.bincount(pattern)[pattern] * len(pattern)
    return rank


@kernel
def _weighted_total(matrices: Floats, slots: Ints, rows: Ints, weights: Floats) -> Floats:
    n_batch, n_slots, size, _ = matrices.shape
    total, by_slot = np.zeros((n_batch, size * size)), np.zeros((n_batch, n_slots))
    cells = matrices.reshape(n_batch, n_slots, size * size)
    for b in range(n_batch):
        for position in range(len(rows)):
            by_slot[b, np.uint64(slots[np.uint64(rows[position])])] += weights[b, position]
        for slot in range(n_slots):
            weight = by_slot[b, slot]
            for cell in range(size * size if weight else 0):
                total[b, cell] += weight * cells[b, slot, cell]
    return total.reshape(n_batch, size, size)
