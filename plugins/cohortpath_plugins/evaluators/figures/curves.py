"""Kaplan-Meier curves over their at-risk tables."""

import math
from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cohortpath.figures.style import new_figure
from cohortpath_plugins.evaluators.figures.layout import label_axes, palette, wrapped
from cohortpath_plugins.evaluators.statistics.kaplan_meier import Curves

_CURVE_HEIGHT, _ROW_HEIGHT = 2.3, 0.18
# More bands than this hide the curves.
_MOST_BANDS = 5


def draw_survival(curves: Mapping[str, Curves], outcome: str, origin: str) -> Figure:
    """A titled panel for each result of `kaplan_meier`, two to a row.

    A group named like "B, negative" takes B's colour and a dashed line.
    """
    columns = min(len(curves), 2)
    sizes = [len(each.summary) for each in curves.values()]
    tables = [max(sizes[at : at + columns]) for at in range(0, len(sizes), columns)]
    heights = [part for rows in tables for part in (_CURVE_HEIGHT, _ROW_HEIGHT * rows)]
    size = (5.4 * columns if columns > 1 else 6.6, sum(heights) + 1.2 * len(tables))
    figure, grid = new_figure(2 * math.ceil(len(curves) / columns), columns, size)
    grid[0, 0].get_gridspec().set_height_ratios(heights)
    slots = list(zip(grid[::2].flat, grid[1::2].flat, strict=True))
    for at, (title, own) in enumerate(curves.items()):
        upper, lower = slots[at]
        handles = _plot_curves(upper, own.curves)
        label_axes(upper, f"Years since {origin}", f"Share free of {outcome}", title, 48)
        upper.set_xticks(own.at_risk["years"].unique())
        _plot_at_risk(lower, own.at_risk, handles, tables[at // columns], upper.get_xlim())
    for unused in slots[len(curves) :]:
        unused[0].remove()
        unused[1].remove()
    return figure


def _plot_curves(axes: Axes, curves: pd.DataFrame) -> dict[str, Line2D]:
    groups, handles = curves.groupby("group", sort=False), {}
    keys = palette(curves["group"].str.partition(", ")[0].unique().tolist())
    for group, own in groups:
        years, shade = own["years"].to_numpy(), keys[group.partition(", ")[0]]
        dashes = "--" if group.endswith("negative") else "-"
        [handles[group]] = axes.step(
            years, own["survival"].to_numpy(), dashes, where="post", color=shade
        )
        if len(groups) <= _MOST_BANDS:
            band = years, own["lower"], own["upper"]
            axes.fill_between(*band, step="post", color=shade, alpha=0.15, lw=0)
    end = curves["years"].max()
    axes.set(xlim=(-0.06 * end, 1.04 * end), ylim=(0, 1.03))
    return handles


def _plot_at_risk(
    axes: Axes,
    at_risk: pd.DataFrame,
    handles: dict[str, Line2D],
    rows: int,
    limits: tuple[float, float],
) -> None:
    """The table doubles as the legend: each row starts with its curve's name and line."""
    axes.set_axis_off()
    axes.set(xlim=limits, ylim=(rows - 0.5, -0.5))
    axes.set_title("Number at risk", fontsize=9, loc="left", pad=3)
    beside = axes.get_yaxis_transform()
    for row, (group, own) in enumerate(at_risk.groupby("group", sort=False)):
        key = Line2D([-0.075, -0.01], [row, row], transform=beside, clip_on=False)
        key.set(color=handles[group].get_color(), linestyle=handles[group].get_linestyle())
        axes.add_artist(key)
        axes.text(-0.09, row, wrapped(group, 40), transform=beside, ha="right", va="center", size=8)
        for years, count in zip(own["years"], own["at risk"], strict=True):
            text = f"{count:,}"
            axes.text(years, row, text, ha="center", va="center", size=8, in_layout=False)
