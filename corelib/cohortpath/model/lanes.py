"""Subjects in blocks of equal length, so that a recursion runs on a whole block at once.

Kernels keep the block's subjects (its lanes) on the last axis, where the compiler can use
vector instructions whatever the size of the state.
"""

from typing import NamedTuple

import numpy as np

from cohortpath.arrays import Ints

# Subjects who share their covariances need less memory each, so their blocks are wider.
_WIDTH, _SHARED_WIDTH = 128, 2048


class Lanes(NamedTuple):
    """Block b holds `subjects[starts[b]:starts[b + 1]]`, each with `lengths[b]` visits."""

    subjects: Ints
    first_rows: Ints
    starts: Ints
    lengths: Ints


def into_lanes(offsets: Ints, alike: Ints | None = None) -> Lanes:
    """Blocks for these subjects. Those with the same `alike`, unless -1, get their own blocks."""
    counts = np.diff(offsets)
    alike = np.full(len(counts), -1) if alike is None else alike
    kind = counts * (alike.max() + 2) + alike
    subjects = np.argsort(kind, kind="stable")
    rank = np.arange(len(kind)) - np.searchsorted(kind[subjects], kind[subjects])
    starts = np.flatnonzero(rank % np.where(alike[subjects] < 0, _WIDTH, _SHARED_WIDTH) == 0)
    return Lanes(
        subjects, offsets[subjects], np.append(starts, len(kind)), counts[subjects[starts]]
    )
