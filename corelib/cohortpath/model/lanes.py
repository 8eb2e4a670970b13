"""Subjects in blocks of equal length, so that a recursion runs on a whole block at once.

Kernels keep the block's subjects (its lanes) on the last axis, where the compiler can use
vector instructions whatever the size of the state.
"""

from typing import NamedTuple

import numpy as np

from cohortpath.arrays import Ints

WIDTH = 64


class Lanes(NamedTuple):
    """Block b holds `subjects[starts[b]:starts[b + 1]]`, each with `lengths[b]` visits."""

    subjects: Ints
    first_rows: Ints
    starts: Ints
    lengths: Ints


def into_lanes(offsets: Ints, alike: Ints | None = None) -> Lanes:
    """Blocks for these subjects, with those who share a value of `alike` side by side."""
    counts = np.diff(offsets)
    subjects = np.lexsort((counts,) if alike is None else (alike, counts))
    ordered = counts[subjects]
    rank = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    starts = np.flatnonzero(rank % WIDTH == 0)
    return Lanes(subjects, offsets[subjects], np.append(starts, len(ordered)), ordered[starts])
