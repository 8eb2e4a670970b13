"""The graph of discrete states, in their stages and along their routes."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch

from cohortpath.arrays import Array, Floats
from cohortpath.figures.style import GREY, INK, colour, new_figure, plain
from cohortpath.model.stages import DEATH
from cohortpath_plugins.evaluators.figures.layout import ink_on

# An arrow is drawn if it takes this share of those who leave a state, and is this likely.
LEAST_SHARE, LEAST_PROBABILITY = 0.2, 0.01
_RADIUS, _STAGE_GAP, _LANE_GAP = 0.25, 0.35, 1.7
_MARGIN = np.array([0.6, 1.05])
_RISES = np.array([0.2, 0.35, 0.5, 0.65, 0.8, -0.2, -0.35, -0.5, -0.65, -0.8])
_LABEL_PLACES = np.array([30, 26, 34, 22, 38, 18, 42, 14, 46])


def draw_state_graph(
    matrix: pd.DataFrame,
    stages: Mapping[str, Sequence[str]],
    routes: Sequence[Sequence[str]],
    names: Mapping[str, str] | None = None,
) -> Figure:
    """States in their stages, laid out along the routes, with the main moves between them.

    `matrix` has states' names on both axes, `stages` lists each stage's states in order, and
    `names` may give stages longer names.
    """
    where = _positions(stages, routes)
    corners = np.array(list(where.values()))
    low, high = corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN
    inch = min(1.25, 13 / (high - low)[0])
    width, height = inch * (high - low)
    figure, [[axes]] = new_figure(size=(max(width, 5.5), height + 0.6))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()
    for stage, states in stages.items():
        corner, length = where[states[0]] - 0.3, len(states) - 0.4
        box = FancyBboxPatch(tuple(corner), length, 0.6, "round,pad=0.14", lw=0, alpha=0.12)
        axes.add_patch(box).set_color(colour(stage))
    nodes = {}
    for state, centre in where.items():
        nodes[state] = axes.add_patch(Circle(tuple(centre), _RADIUS, color=colour(state), zorder=3))
        size = 8.5 * min(inch, 5 * inch / len(state), 1.1)
        ink = ink_on(colour(state))
        axes.text(*centre, plain(state), ha="center", va="center", size=size, color=ink, zorder=4)
    _plot_moves(axes, matrix, where, nodes, inch)
    keys: list[Artist] = [
        Circle((0, 0), color=colour(stage), label=plain(_stage_title(stage, names or {})))
        for stage in stages
    ]
    keys += [Line2D([], [], color=INK, label="Onward"), Line2D([], [], color=GREY, label="Back")]
    longest = max(len(str(key.get_label())) for key in keys)
    columns = max(1, int(figure.get_figwidth() / (0.7 + 0.07 * longest)))
    figure.set_figheight(height + 0.2 + 0.22 * -(-len(keys) // columns))
    figure.legend(
        handles=keys, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )
    return figure


def _stage_title(stage: str, names: Mapping[str, str]) -> str:
    title = stage if stage == DEATH else f"Stage {stage}"
    return f"{title}: {names[stage]}" if stage in names else title


def _positions(
    stages: Mapping[str, Sequence[str]], routes: Sequence[Sequence[str]]
) -> dict[str, Floats]:
    """Each state's centre. A stage is a row of states, to the right of all that lead to it."""
    steps = {step for route in routes for step in pairwise(route)}
    depth: dict[str, int] = {}
    for stage in stages:
        depth[stage] = max((depth[each] + 1 for each in depth if (each, stage) in steps), default=0)
    where, left = {}, 0.0
    for level in sorted(set(depth.values())):
        parallel = [stages[stage] for stage in stages if depth[stage] == level]
        right = left + max(map(len, parallel))
        for lane, states in enumerate(parallel):
            y = _LANE_GAP * ((len(parallel) - 1) / 2 - lane)
            for position, state in enumerate(states):
                where[state] = np.array([right - len(states) + position, y])
        left = right + _STAGE_GAP
    return where


def _plot_moves(
    axes: Axes,
    matrix: pd.DataFrame,
    where: dict[str, Floats],
    nodes: dict[str, Circle],
    inch: float,
) -> None:
    moves = matrix.to_numpy() * (1 - np.eye(len(matrix)))
    shown = (moves >= LEAST_SHARE * moves.sum(axis=1, keepdims=True)) & (moves >= LEAST_PROBABILITY)
    centres = np.array([complex(*where[state]) for state in matrix.index])
    router, labels = _Router(centres), []
    for row, column in sorted(np.argwhere(shown), key=lambda move: abs(np.diff(centres[move]))):
        chance, ink = moves[row, column], INK if column > row else GREY
        bend, spots = router.route(row, column)
        arrow = FancyArrowPatch(
            tuple(where[matrix.index[row]]),
            tuple(where[matrix.index[column]]),
            connectionstyle=f"arc3,rad={bend}",
            patchA=nodes[matrix.index[row]],
            patchB=nodes[matrix.index[column]],
            arrowstyle="-|>",
            mutation_scale=10 * inch,
            lw=0.6 + 2.2 * inch * chance / moves.max(),
            color=ink,
            in_layout=False,
        )
        axes.add_artist(arrow)
        labels.append((chance, ink, spots))
    style = {"ha": "center", "va": "center", "size": 6.5 * inch**0.5}
    for chance, ink, spots in labels:
        if (spot := router.place(spots)) is not None:
            axes.text(spot.real, spot.imag, f"{chance:.2f}", style, color=ink)


class _Router:
    """Bends arrows, then places labels, clear of what is there. Points are complex numbers."""

    def __init__(self, centres: Array) -> None:
        self.centres, self.lines, self.labels = centres, centres, centres

    def route(self, source: int, target: int) -> tuple[float, Array]:
        """The arrow's curvature as matplotlib counts it, and the places for its label."""
        start, along = self.centres[source], self.centres[target] - self.centres[source]
        left, t = 1j * along / abs(along), np.linspace(0, 1, 61)
        curves = start + t * along + _RISES[:, None] * 4 * t * (1 - t) * left
        others = np.delete(self.centres, [source, target])
        # By a little, bowing to the left wins: onward moves then pass above a row, others below.
        cost = 0.02 * np.abs(_RISES) + 0.015 * (_RISES < 0)
        cost += 3 * _intrusion(curves, others, _RADIUS + 0.25).max(axis=1)
        cost += _intrusion(curves[:, 12:49], self.lines, 0.25).mean(axis=1)
        best = cost.argmin()
        self.lines = np.append(self.lines, curves[best])
        spots = curves[best, _LABEL_PLACES] + 0.13 * np.sign(_RISES[best]) * left
        return -2 * _RISES[best] / abs(along), spots

    def place(self, spots: Array) -> complex | None:
        """The first of `spots` that is clear. The transition matrix has what is left unlabelled."""
        crowding = _intrusion(spots, self.centres, _RADIUS + 0.12)
        crowding += _intrusion(spots, self.lines, 0.09) + _intrusion(spots, self.labels, 0.24)
        if crowding.min() > 0:
            return None
        self.labels = np.append(self.labels, spots[crowding.argmin()])
        return self.labels[-1]


def _intrusion(points: Array, obstacles: Array, clearance: float) -> Floats:
    """How far within `clearance` of the nearest obstacle each point is."""
    return clearance - np.abs(points[..., None] - obstacles).min(axis=-1, initial=clearance)
