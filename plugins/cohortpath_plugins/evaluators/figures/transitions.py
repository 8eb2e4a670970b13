"""Discrete states: their transition matrix, and their occupancy over time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cohortpath.figures.style import INK, new_figure, plain
from cohortpath_plugins.evaluators.figures.layout import (
    label_axes,
    name_cells,
    palette,
    panels,
    side_legend,
)

_MOST_ANNOTATED = 20


def draw_transition_matrix(matrix: pd.DataFrame, interval: str = "one step") -> Figure:
    """The chance of each move in `interval`, from a table with states' names on both axes."""
    side = min(2.4 + 0.36 * len(matrix), 10)
    figure, [[axes]] = new_figure(size=(side + 1, side))
    edges, values = np.arange(len(matrix) + 1) - 0.5, matrix.to_numpy()
    mesh = axes.pcolormesh(edges, edges, values, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    axes.invert_yaxis()
    name_cells(axes, list(matrix.index), list(matrix.columns))
    label_axes(axes, "To", "From")
    if len(matrix) <= _MOST_ANNOTATED:
        for row, column in np.argwhere(values >= 0.005):
            value = values[row, column]
            style = {"ha": "center", "va": "center", "size": 8}
            ink = "white" if value > 0.3 else INK
            axes.text(column, row, f"{value:.2f}", style, color=ink, in_layout=False)
    bar = figure.colorbar(mesh, shrink=0.8, ticks=[0, 0.05, 0.2, 0.5, 1])
    bar.set_label(plain(f"Probability in {interval}"), size=9)
    return figure


def draw_occupancy(shares: Mapping[str, pd.DataFrame], kind: str = "state") -> Figure:
    """A titled panel of stacked shares over time for each table from `occupancy`."""
    keys = palette(list(next(iter(shares.values())).columns.drop(["years", "subjects"])))
    size = (3.3, 2.7) if len(shares) > 1 else (5.5, 3.4)
    figure, grid = panels(len(shares), 3 if len(shares) != 4 else 2, size)
    for axes, (title, table) in zip(grid, shares.items(), strict=True):
        layers = table[list(keys)].to_numpy().T
        axes.stackplot(table["years"], layers, colors=list(keys.values()), lw=0.4, ec="white")
        axes.margins(0)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        label_axes(axes, "Years since the first visit", "Share of those seen", title)
    side_legend(figure, dict(reversed(keys.items())), kind.capitalize())
    return figure
