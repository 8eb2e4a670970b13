"""The mixed models' lines, and an index against the change that followed."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from cohortpath.figures.style import INK
from cohortpath_plugins.evaluators.figures.layout import label_axes, palette, panels, side_legend


def draw_lines(lines: Mapping[tuple[str, str], pd.DataFrame], kind: str = "cluster") -> Figure:
    """A panel for each `GroupSlopes.lines`, under the labels of its x and y axes."""
    keys = palette(pd.concat(lines.values())["group"].unique().tolist())
    figure, grid = panels(len(lines), 3)
    for axes, ((x, y), table) in zip(grid, lines.items(), strict=True):
        for group, own in table.groupby("group", sort=False):
            along, colour = own["x"].to_numpy(), keys[group]
            axes.plot(along, own["estimate"].to_numpy(), color=colour)
            axes.fill_between(along, own["lower"], own["upper"], color=colour, alpha=0.2, lw=0)
        axes.locator_params("x", nbins=4)
        label_axes(axes, x, y)
    side_legend(figure, keys, kind.capitalize())
    return figure


def draw_index_against_change(bins: pd.DataFrame, change: str) -> Figure:
    """A panel for each index in tables from `binned_change`; `change` labels the y axis."""
    indices = bins.groupby("index", sort=False)
    figure, grid = panels(len(indices), 2, (4.2, 3.2), margin=0)
    for axes, (index, own) in zip(grid, indices, strict=True):
        margin = own["upper"] - own["change"]
        axes.errorbar(own["median index"], own["change"], margin, fmt="o", color=INK, markersize=4)
        axes.locator_params("x", nbins=5)
        label_axes(axes, f"{index.replace('_', ' ').capitalize()} (bin median)", change)
    return figure
