"""Safeguarded steps uphill on many small, independent problems at once."""

from collections.abc import Callable

import numpy as np

from cohortpath.arrays import Floats

_MOST_HALVINGS = 12


def step_uphill(objective: Callable[[Floats], Floats], point: Floats, step: Floats) -> Floats:
    """Each (..., size) point moved by as much of its step as does not lower its (...) objective."""
    with np.errstate(all="ignore"):
        before = objective(point)
        # A fall within rounding is no reason to keep halving.
        enough = before - 1e-13 * np.abs(before)
        moved, waiting = point.copy(), np.ones(before.shape, dtype=bool)
        for halving in range(_MOST_HALVINGS):
            trial = point + step / 2**halving
            accepted = waiting & (objective(trial) >= enough)
            moved[accepted] = trial[accepted]
            waiting &= ~accepted
            if not waiting.any():
                break
    return moved
