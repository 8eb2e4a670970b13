"""What each group is made of, and which groups differ."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cohortpath.figures.style import plain
from cohortpath_plugins.evaluators.figures.layout import (
    ink_on,
    label_axes,
    name_cells,
    palette,
    panels,
    side_legend,
    wrapped,
)

_Q_BANDS = {"below 0.001": "#08306b", "below 0.01": "#3d8dc4", "below 0.05": "#abd0e6"}
_Q_BANDS["0.05 or more"] = "#ececec"


def draw_makeup(counts: Mapping[str, pd.DataFrame], kind: str = "cluster") -> Figure:
    """A panel of stacked shares for each titled table of counts, groups by categories."""
    height = 1.9 + 0.26 * max(len(table) for table in counts.values())
    figure, grid = panels(len(counts), 3, (3.6 if len(counts) > 1 else 6, height), margin=0)
    for axes, (title, table) in zip(grid, counts.items(), strict=True):
        stack_shares(axes, table, title, kind)
    return figure


def stack_shares(axes: Axes, counts: pd.DataFrame, title: str, kind: str) -> None:
    """Draw one panel of `draw_makeup`."""
    totals = counts.sum(axis=1)
    shares = counts.div(totals.clip(lower=1), axis=0)
    starts = shares.cumsum(axis=1) - shares
    for category, colour in palette(list(counts.columns)).items():
        share, start = shares[category].to_numpy(), starts[category].to_numpy()
        axes.barh(range(len(counts)), share, 0.8, start, color=colour, label=wrapped(category, 16))
        for row in np.flatnonzero(share >= 0.15).tolist():
            middle, text = start[row] + share[row] / 2, f"{share[row]:.0%}"
            style = {"ha": "center", "va": "center", "fontsize": 8, "color": ink_on(colour)}
            axes.text(middle, row, text, style, in_layout=False)
    axes.set_yticks(range(len(counts)), [plain(f"{name} ({n:,})") for name, n in totals.items()])
    axes.set(xlim=(0, 1), ylim=(len(counts) - 0.5, -0.5), xticks=[0, 0.5, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    label_axes(axes, y=f"{kind.capitalize()} (n)", title=title)
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.35 / (0.9 + 0.26 * len(counts))),
        ncols=4 if sum(len(str(name)) for name in counts.columns) <= 18 else 2,
        frameon=False,
        fontsize=8,
        handlelength=1,
        handletextpad=0.4,
        columnspacing=0.9,
    )


def draw_pairwise(pairs: pd.DataFrame, groups: list[str], kind: str = "cluster") -> Figure:
    """A triangle of corrected p-values for each variable in the pairs from `rank_tests`."""
    variables = pairs.groupby("variable", sort=False)
    side = 1.9 + 0.13 * len(groups)
    figure, grid = panels(len(variables), 4 if len(groups) <= 6 else 2, (side, side), margin=1.4)
    position = pd.Index(groups).get_indexer
    for axes, (variable, own) in zip(grid, variables, strict=True):
        bands = np.full((len(groups), len(groups)), np.nan)
        cells = position(own["against"]), position(own["group"])
        bands[cells] = np.digitize(own["q"], [0.001, 0.01, 0.05])
        centres = np.arange(len(groups)) - 0.5
        shades = ListedColormap(list(_Q_BANDS.values()))
        axes.pcolormesh(
            centres, centres, bands[1:, :-1], cmap=shades, vmin=0, vmax=3, edgecolors="white"
        )
        axes.invert_yaxis()
        name_cells(axes, groups[1:], groups[:-1])
        label_axes(axes, kind.capitalize(), kind.capitalize(), variable, 22)
    side_legend(figure, _Q_BANDS, "Corrected p")
    return figure
