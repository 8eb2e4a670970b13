"""The error and coverage of forecasts, by feature and by horizon."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cohortpath.arrays import Floats
from cohortpath.figures.style import GREY, PALETTE, new_figure
from cohortpath_plugins.evaluators.figures.layout import label_axes, wrapped

_BASELINES = {"last value": (PALETTE[0], "o"), "mixed model": (PALETTE[2], "s")}
_LEVELS = {50: (PALETTE[1], "^"), 90: (PALETTE[4], "D")}
_RATIO = "Model's MAE over the baseline's (under 1 is better)"


def draw_errors_by_feature(errors: pd.DataFrame, intervals: pd.DataFrame) -> Figure:
    """From the two tables of `ForecastErrors.by_feature`."""
    figure, grid = new_figure(1, 2, (8.4, 1.6 + 0.32 * len(errors)))
    (left, right), rows = grid[0], np.arange(len(errors))
    for shift, (baseline, (shade, marker)) in zip((-0.15, 0.15), _BASELINES.items(), strict=True):
        name = f"ratio to {baseline}"
        left.hlines(rows + shift, errors[f"{name} lower"], errors[f"{name} upper"], color=shade)
        left.plot(
            errors[name], rows + shift, marker, ms=5, color=shade, label=f"Against {baseline}"
        )
    left.axvline(1, color=GREY, linestyle=":")
    for level, (shade, marker) in _LEVELS.items():
        covered = 100 * intervals[f"{level}% coverage by PIT"]
        right.plot(covered, rows, marker, ms=5, color=shade, label=f"{level}% interval")
        right.axvline(level, color=shade, linestyle=":")
    left.set_yticks(rows, [wrapped(name, 30) for name in errors["feature"]])
    left.set_ylim(len(rows) - 0.5, -0.5)
    right.set(yticks=[], ylim=left.get_ylim(), xlim=(0, 102))
    label_axes(left, _RATIO)
    label_axes(right, "Later values covered (%)")
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=9)
    return figure


def draw_errors_by_horizon(pooled: pd.DataFrame, histogram: Floats) -> Figure:
    """From `over_features` and `ForecastErrors.histogram`."""
    figure, grid = new_figure(1, 3, (9.6, 3.5))
    (errors, coverage, transform), years = grid[0], pooled["mean years"]
    for baseline, (shade, marker) in _BASELINES.items():
        ratios = pooled[f"ratio to {baseline}"]
        errors.plot(years, ratios, marker=marker, color=shade, label=f"Against {baseline}")
    errors.axhline(1, color=GREY, linestyle=":")
    for level, (shade, marker) in _LEVELS.items():
        covered = 100 * pooled[f"{level}% coverage"]
        coverage.plot(years, covered, marker=marker, color=shade, label=f"{level}% interval")
        coverage.axhline(level, color=shade, linestyle=":")
    errors.set_xlim(0, 1.08 * years.max())
    coverage.set(xlim=errors.get_xlim(), ylim=(0, 102))
    edges = np.linspace(0, 1, len(histogram) + 1)
    transform.stairs(histogram * len(histogram), edges, fill=True, color="#c8c8c8")
    transform.axhline(1, color=GREY, linestyle=":")
    label_axes(errors, "Years ahead", _RATIO)
    label_axes(coverage, "Years ahead", "Later values covered (%)")
    label_axes(transform, "Probability integral transform", "Density (flat if calibrated)")
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=9)
    return figure
