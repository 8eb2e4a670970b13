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
_FAR, _N_RETREATS = 4, 4

Objective = Callable[[Ints, Floats], Floats]


def maximise(objective: Objective, point: Floats, reach: Floats) -> Floats:
    """Each row of `point` moved to a maximum of its objective, a mean log-density.

    `objective` takes some rows' positions and their points. `reach` is shaped like `point`, and
    is about the furthest that one step should go.
    """
    point, units, rows = point.copy(), reach / 16, np.arange(len(point))
    with np.errstate(all="ignore"):
        value = objective(rows, point)
        _retreat(objective, point, value, reach)
        for _ in range(_MOST_STEPS):
            own = partial(objective, rows)
            slope, curvature = _differences(own, point[rows], value, _WIDTH * units[rows])
            step = _step(slope, curvature, units[rows] / reach[rows])
            point[rows] = step_uphill(own, point[rows], step * units[rows])
            reached, sharpness = own(point[rows]), np.sqrt(np.abs(np.einsum("sii->si", curvature)))
            fitting = np.minimum(units[rows] / np.clip(sharpness, 1e-2, 1e4), reach[rows])
            # Differences at the wrong width are mostly rounding, or not local, so prove nothing.
            misjudged = (np.abs(np.log(fitting / units[rows])) > np.log(4)).any(axis=1)
            units[rows], going = fitting, misjudged | (reached - value > _SMALL_GAIN)
            rows, value = rows[going], reached[going]
            if not len(rows):
                break
    return point


def _retreat(objective: Objective, point: Floats, value: Floats, reach: Floats) -> None:
    """Pull far coordinates towards zero where that is better: a plateau has no slope to follow."""
    for axis in range(point.shape[1]):
        rows = np.flatnonzero(np.abs(point[:, axis]) > _FAR * reach[:, axis])
        trial = point[rows]
        for _ in range(_N_RETREATS if len(rows) else 0):
            trial[:, axis] *= 0.7
            reached = objective(rows, trial)
            better = reached > value[rows]
            point[rows[better]], value[rows[better]] = trial[better], reached[better]


def _step(slope: Floats, curvature: Floats, of_reach: Floats) -> Floats:
    """Newton's step, held back on each axis alone, so that a flat one does not stall the rest."""
    strengths, axes = np.linalg.eigh(curvature)
    rise = np.einsum("sij,si->sj", axes, slope)
    furthest = 2 / np.abs(axes * of_reach[:, :, None]).max(axis=1)
    along = np.clip(rise / (np.abs(strengths) + 1e-12), -furthest, furthest)
    # A long step for little gain leads out on a plateau, where a density loses its digits. One
    # that promises only rounding would be halved to no purpose.
    worthwhile = rise * along > np.where(np.abs(along) > furthest / 8, _SMALL_GAIN, 1e-10)
    return np.einsum("sij,sj->si", axes, along * worthwhile)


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
