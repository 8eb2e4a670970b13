"""Visits dealt into the lanes of packs, so that a recursion runs on eight subjects at once.

A block is as long as its longest history. Shorter ones follow each other down a lane, so one long
history keeps no lane waiting.
"""

from typing import NamedTuple

import numpy as np

from cohortpath import packs
from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.compiled import loop
from cohortpath.model.visits import Visits
from cohortpath.packs import WIDTH


class Lanes(NamedTuple):
    """Which visit each lane holds at each step.

    Attributes:
        rows: (steps, lanes), and -1 where a lane is idle.
        subjects: The same for the visits' subjects.
        follows: (steps, lanes) 1 where the lane held the same subject a step before, else 0.
        opens: (steps + 1,) whether any lane does not follow.
        starts: (blocks + 1,) each block's first step.
    """

    rows: Ints
    subjects: Ints
    follows: Floats
    opens: Bools
    starts: Ints

    def arrange(self, columns: Floats) -> Floats:
        """(visits, columns) as (steps, columns, lanes), with zeros where a lane is idle."""
        arranged = packs.empty(len(self.rows), columns.shape[1])
        arranged[:] = columns[self.rows].mT
        arranged.mT[self.rows < 0] = 0
        return arranged


def lanes_of(data: Visits) -> Lanes:
    return data.remember("lanes", lambda: into_lanes(data, np.zeros(data.n_subjects)))


def into_lanes(data: Visits, rank: Floats | Ints) -> Lanes:
    """The longest histories first, and those of one length in order of `rank`."""
    order = np.lexsort((rank, -data.counts))
    place, block_start = np.empty((2, data.n_subjects), dtype=np.int64)
    n_steps = _deal(order, data.counts, place, block_start)
    rows, visits = np.full((n_steps, WIDTH), -1), np.arange(data.n_visits)
    visit_number = visits - data.first[data.subject]
    rows.ravel()[place[data.subject] + WIDTH * visit_number] = visits
    follows = (rows >= 0) & (visit_number[rows] > 0)
    return Lanes(
        rows,
        np.where(rows >= 0, data.subject[rows], -1),
        follows.astype(float),
        np.append(~follows.all(axis=1), True),
        np.append(np.unique(block_start), n_steps),
    )


@loop
def _deal(order: Ints, counts: Ints, place: Ints, block_start: Ints) -> int:
    """Set where each subject's first visit goes, and their block's. Returns the number of steps."""
    start, length, lane, used = 0, 0, WIDTH - 1, 0
    for subject in order:
        if used + counts[subject] > length:
            lane, used = lane + 1, 0
        if lane == WIDTH:
            start, length, lane = start + length, counts[subject], 0
        place[subject], block_start[subject] = (start + used) * WIDTH + lane, start
        used += counts[subject]
    return start + length
