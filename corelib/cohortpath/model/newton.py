"""Newton's method by finite differences, on many small problems of unknown scale at once."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.ascent import step_uphill

_MOST_STEPS = 50
_WIDTH = 1e-2  # of a nudge, in units that give each coordinate a curvature of one
_SMALL_GAIN = 1e-5  # after which about its square is left


def maximise(objective: Callable[[Ints, Floats], Floats], point: Floats, reach: Floats) -> Floats:
    """Each row of `point` moved to a maximum of its objective, a mean log-density.

    `objective` takes some rows' positions and their points. `reach` is shaped like `point`, and
    is about the furthest that one step should go.
    """
    point, units, rows = point.copy(), reach / 16, np.arange(len(point))
    with np.errstate(all="ignore"):
        value = objective(rows, point)
        for _ in range(_MOST_STEPS):
            own = partial(objective, rows)
            slope, curvature = _differences(own, point[rows], value, _WIDTH * units[rows])
            strengths, axes = np.linalg.eigh(curvature)
            along = np.einsum("sij,si->sj", axes, slope) / (np.abs(strengths) + 1e-12)
            step = units[rows] * np.einsum("sij,sj->si", axes, along)
            step /= np.maximum(np.abs(step / reach[rows]).max(axis=1, keepdims=True) / 2, 1)
            # A step that promises only rounding would be halved to no purpose.
            promise = (slope * step / units[rows]).sum(axis=1, keepdims=True)
            point[rows] = step_uphill(own, point[rows], step * (promise > 1e-10))
            reached, sharpness = own(point[rows]), np.sqrt(np.abs(np.einsum("sii->si", curvature)))
            units[rows] = np.minimum(units[rows] / np.clip(sharpness, 1e-2, 1e4), reach[rows])
            going = (sharpness.max(axis=1) > 4) | (reached - value > _SMALL_GAIN)
            rows, value = rows[going], reached[going]
            if not len(rows):
                break
    return point


def _differences(
    objective: Callable[[Floats], Floats], point: Floats, value: Floats, widths: Floats
) -> tuple[Floats, Floats]:
    """The slopes and curvatures, by central differences, in units of `widths / _WIDTH`."""
    size = point.shape[1]
    nudges = [widths * axis for axis in np.eye(size)]
    up = np.column_stack([objective(point + nudge) - value for nudge in nudges])
    down = np.column_stack([objective(point - nudge) - value for nudge in nudges])
    bend = up + down
    curvature = bend[:, :, None] * np.eye(size)
    for i, j in combinations(range(size), 2):
        both = nudges[i] + nudges[j]
        joint = objective(point + both) + objective(point - both) - 2 * value
        curvature[:, i, j] = curvature[:, j, i] = (joint - bend[:, i] - bend[:, j]) / 2
    # A nudge that overflows was too wide: a steep wall makes the next one narrower.
    sound = np.isfinite(curvature.sum(axis=(1, 2)))
    slope = np.where(sound[:, None], (up - down) / (2 * _WIDTH), 0)
    return slope, np.where(sound[:, None, None], curvature / _WIDTH**2, -1e4 * np.eye(size))
