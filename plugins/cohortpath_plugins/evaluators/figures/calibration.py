"""Observed against predicted risk."""

import pandas as pd
from matplotlib.figure import Figure

from cohortpath.figures.style import GREY, PALETTE
from cohortpath_plugins.evaluators.figures.layout import label_axes, panels

_LOOKS = {"model": (PALETTE[0], "o"), "Cox model": (PALETTE[2], "s")}


def draw_calibration(calibration: pd.DataFrame) -> Figure:
    """A panel for each "horizon", from the rows of `RiskAccuracy.calibration`."""
    horizons = calibration.groupby("horizon")
    figure, grid = panels(len(horizons), columns=4, size=(2.9, 3.3), margin=0.4)
    keys = {}
    for axes, (horizon, rows) in zip(grid, horizons, strict=True):
        top = 105 * max(rows["predicted"].max(), rows["observed upper"].max(), 0.01)
        axes.plot([0, top], [0, top], color=GREY, linestyle=":", linewidth=1)
        for name, own in rows.groupby("predictor"):
            (shade, marker), x = _LOOKS[name], 100 * own["predicted"]
            ends = 100 * own["observed lower"], 100 * own["observed upper"]
            axes.vlines(x, *ends, color=shade, linewidth=1)
            line = axes.plot(x, 100 * own["observed"], marker=marker, ms=4, lw=1, color=shade)
            keys[name[0].upper() + name[1:]] = line[0]
        axes.set(xlim=(-0.03 * top, top), ylim=(-0.03 * top, top))
        label_axes(axes, "Predicted risk (%)", "Observed (%)", f"{horizon:.3g}-year risk")
    figure.legend(
        keys.values(), keys, loc="outside lower center", ncols=2, frameon=False, fontsize=9
    )
    return figure
