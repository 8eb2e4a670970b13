"""A trial's size against how selective it is."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from cohortpath.figures.style import PALETTE, new_figure
from cohortpath_plugins.evaluators.figures.layout import label_axes


def draw_trial_sizes(sizes: pd.DataFrame) -> Figure:
    """People "to screen" and "to randomise" for each "share", with their intervals.

    An interval with no upper limit runs off the top.
    """
    figure, grid = new_figure(size=(6.4, 3.8))
    axes, places = grid[0, 0], np.arange(len(sizes))
    numbers = sizes.filter(like="to ").to_numpy(float)
    finite = numbers[np.isfinite(numbers)].clip(1)
    bottom, top = finite.min() / 1.3, finite.max() * 1.3
    looks = {"to screen": (0.07, PALETTE[2], "s"), "to randomise": (-0.07, PALETTE[0], "o")}
    for name, (shift, shade, marker) in looks.items():
        ends = sizes[f"{name} lower"], sizes[f"{name} upper"].clip(upper=top)
        axes.vlines(places + shift, *ends, color=shade, linewidth=1)
        axes.plot(places + shift, sizes[name], marker=marker, color=shade, label=name.capitalize())
    axes.set(yscale="log", ylim=(bottom, top))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if top < 1e3 * bottom else (1,)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    names = ["Everyone" if share == 1 else f"Worst {share:.0%}" for share in sizes["share"]]
    axes.set_xticks(places, names)
    label_axes(axes, "Enrolled, by prognostic index", "People")
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure
