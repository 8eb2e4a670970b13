"""Visits dealt into the lanes of packs, so that a recursion runs on eight subjects at once.

A block is as long as its longest history. Shorter ones follow each other down a lane, so one long
history keeps no lane waiting.
"""

from typing import NamedTuple

import numpy as np

from cohortpath import packs
from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.compiled import contiguous, loop
from cohortpath.model.visits import Visits
from cohortpath.pack_maths import gather
from cohortpath.packs import WIDTH, filled, packed, recast, with_lane


class Lanes(NamedTuple):
    """Which visit each lane holds at each step.

    Attributes:
        rows: (steps, lanes). An idle lane has the first lane's row.
        subjects: The same for the visits' subjects.
        live: (steps, lanes) 0 where a lane is idle, else 1.
        follows: The same, but also 0 at a subject's first visit.
        opens: (steps + 1,) whether any lane does not follow.
        starts: (blocks + 1,) each block's first step.
    """

    rows: Ints
    subjects: Ints
    live: Floats
    follows: Floats
    opens: Bools
    starts: Ints

    def arrange(self, columns: Floats) -> Floats:
        """(visits, columns) as (steps, columns, lanes)."""
        return side_by_side((columns, self.rows.ravel()))[0]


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
    live = rows >= 0
    rows = np.where(live, rows, rows[:, :1])
    follows = live & (visit_number[rows] > 0)
    return Lanes(
        rows,
        data.subject[rows],
        live.astype(float),
        follows.astype(float),
        np.append(~follows.all(axis=1), True),
        np.append(np.unique(block_start), n_steps),
    )


def side_by_side(*blocks: tuple[Floats, Ints]) -> Floats:
    """(batch or 1, steps, columns, lanes) from pairs of a table and the rows to take from it.

    A table is (batch, rows, columns), or (rows, columns) for everyone. The last row taken fills
    the last pack.
    """
    tables = [contiguous(table if table.ndim == 3 else table[None]) for table, _ in blocks]
    n_steps, width = -(-len(blocks[0][1]) // WIDTH), sum(table.shape[2] for table in tables)
    columns, start = packs.empty(max(map(len, tables)), n_steps, width), 0
    for table, (_, rows) in zip(tables, blocks, strict=True):
        _place(table, rows, columns, start)
        start += table.shape[2]
    return columns


@loop
def _place(table: Floats, rows: Ints, columns: Floats, start: int) -> None:
    for b in range(len(columns)):
        source, out = table[min(b, len(table) - 1)], packed(columns)[b, :, start:]
        for t in range(len(out)):
            row = recast(filled(0.0))
            for lane in range(WIDTH):
                row = with_lane(row, lane, rows[np.uint64(min(t * WIDTH + lane, len(rows) - 1))])
            for column in range(source.shape[1]):
                out[t, column] = gather(source[:, column], row)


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
