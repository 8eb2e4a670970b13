"""How far the groups hold: under less data, across folds and sizes, and in other cohorts."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cohortpath.figures.style import GREY, INK, new_figure
from cohortpath_plugins.evaluators.figures.layout import (
    label_axes,
    palette,
    panels,
    side_legend,
    wrapped,
)
from cohortpath_plugins.evaluators.figures.makeup import stack_shares
from cohortpath_plugins.evaluators.figures.paths import plot_mean_path


def draw_agreement(agreement: pd.DataFrame, votes: pd.DataFrame, kind: str = "cluster") -> Figure:
    """The share in the "same" group for each reduced "data", and the folds' votes."""
    size = (4.3, max(2.8, 1.0 + 0.3 * len(agreement)))
    figure, (left, right) = panels(2, 2, size, margin=0)
    bars = left.barh(range(len(agreement)), agreement["same"], color=GREY)
    left.bar_label(bars, [f"{share:.0%}" for share in agreement["same"]], padding=3, fontsize=8)
    left.set_yticks(range(len(agreement)), [wrapped(name, 24) for name in agreement["data"]])
    left.set(xlim=(0, 1.14), xticks=[0, 0.5, 1], ylim=(len(agreement) - 0.4, -0.6))
    left.xaxis.set_major_formatter(PercentFormatter(1))
    label_axes(left, f"Same {kind} as with all data", title="With less data")
    right.bar(votes["other folds that agree"], votes["share"], color=GREY)
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    label_axes(
        right, f"Other folds' fits that give the same {kind}", "Subjects", "Across folds", 48
    )
    return figure


def draw_selection(selection: pd.DataFrame, criterion: str = "Criterion") -> Figure:
    """The curve in `fitted.selection`, with the chosen size ringed."""
    sizes = [name for name in selection if name.startswith("n_")]
    along = max(sizes, key=lambda name: selection[name].nunique())
    others = [name for name in sizes if name != along and selection[name].nunique() > 1]
    figure, [[axes]] = new_figure(size=(5.5, 3.2))
    curves = selection.groupby(others) if others else [((), selection)]
    for number, (values, curve) in enumerate(curves):
        label = ", ".join(
            f"{_noun(name)}: {value}" for name, value in zip(others, values, strict=True)
        )
        _plot_curve(axes, curve.sort_values(along), along, label, number)
    chosen = selection[selection["chosen"]]
    ring = {"markersize": 12, "markerfacecolor": "none", "color": INK}
    axes.plot(chosen[along], chosen["criterion"], "o", label="Chosen", **ring)
    axes.set_xticks(selection[along].unique())
    axes.margins(0.08)
    axes.legend(frameon=False, fontsize=9)
    label_axes(axes, f"Number of {_noun(along)}", criterion)
    return figure


def draw_transfer(
    cohorts: Mapping[str, tuple[pd.DataFrame | None, pd.DataFrame | None]], kind: str = "cluster"
) -> Figure:
    """For each cohort, its counts of groups by diagnosis and its `mean_path`, where it has them."""
    drawn = [(name, at) for name, pair in cohorts.items() for at in (0, 1) if pair[at] is not None]
    paths = [path for _, path in cohorts.values() if path is not None]
    keys = palette(list(dict.fromkeys(group for path in paths for group in path["group"])))
    rows = max((len(counts) for counts, _ in cohorts.values() if counts is not None), default=0)
    figure, grid = panels(len(drawn), 2, (4.0, max(2.9, 1.9 + 0.26 * rows)))
    for axes, (name, at) in zip(grid, drawn, strict=True):
        counts, path = cohorts[name]
        if at == 0:
            stack_shares(axes, counts, f"{name}: final diagnosis", kind)
        elif path is not None:
            plot_mean_path(axes, path, keys)
            label_axes(axes, "Years since the first visit", path["feature"].iloc[0], name)
    if keys:
        side_legend(figure, keys, kind.capitalize())
    return figure


def _plot_curve(axes: Axes, curve: pd.DataFrame, along: str, label: str, number: int) -> None:
    marker = "osD^v<>"[number % 7]
    axes.plot(curve[along], curve["criterion"], marker=marker, color=GREY, label=label or None)


def _noun(size: str) -> str:
    return size.removeprefix("n_")
