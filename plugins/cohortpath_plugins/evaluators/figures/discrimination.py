"""The C-index of each predictor, and ROC curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cohortpath.arrays import Floats
from cohortpath.figures.style import GREY, INK, PALETTE, new_figure
from cohortpath_plugins.evaluators.figures.layout import wrapped


def draw_concordance(accuracy: pd.DataFrame, by_fold: pd.DataFrame | None = None) -> Figure:
    """A row for each "predictor": its "C-index" and interval, the model's own in colour.

    `by_fold` has a row a fold and a column for each row of `accuracy`.
    """
    figure, grid = new_figure(size=(6.8, 1.3 + 0.3 * len(accuracy)))
    axes, rows = grid[0, 0], np.arange(len(accuracy))
    shades = np.where(accuracy["kind"] == "index", PALETTE[0], INK)
    axes.hlines(rows, accuracy["C-index lower"], accuracy["C-index upper"], colors=shades)
    axes.scatter(accuracy["C-index"], rows, c=shades, zorder=3, label="Pooled, with 95% interval")
    if by_fold is not None and len(by_fold) > 1:
        below = np.tile(rows + 0.27, len(by_fold))
        axes.plot(by_fold.to_numpy().ravel(), below, "|", color=GREY, label="Within each fold")
    axes.axvline(0.5, color=GREY, linestyle=":", linewidth=1)
    axes.set_yticks(rows, [wrapped(name, 40) for name in accuracy["predictor"]])
    axes.set(xlabel="C-index (0.5 is chance)", ylim=(len(rows) - 0.4, -0.6))
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


def draw_roc(curves: Mapping[str, tuple[Floats, Floats]], horizon: float) -> Figure:
    """Labelled curves, each its false and its true positive rates."""
    figure, grid = new_figure(size=(7.6, 4.2))
    axes = grid[0, 0]
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    for position, (label, rates) in enumerate(curves.items()):
        axes.plot(*rates, color=PALETTE[position % len(PALETTE)], label=wrapped(label, 36))
    axes.set(xlabel="1 - specificity", ylabel=f"Sensitivity for dementia in {horizon:.3g} years")
    axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure
