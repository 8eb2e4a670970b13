"""Groups' mean paths: over time, and in the plane of two features."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from cohortpath.figures.style import GREY
from cohortpath_plugins.evaluators.figures.layout import label_axes, palette, panels, side_legend

_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 49)).view(float).reshape(-1, 2).T


def draw_mean_paths(
    paths: pd.DataFrame, kind: str = "cluster", labels: Mapping[str, str] | None = None
) -> Figure:
    """A panel for each feature in tables from `mean_path`. `labels` renames features' axes."""
    features = paths.groupby("feature", sort=False)
    keys = palette(paths["group"].unique().tolist())
    figure, grid = panels(len(features), 3 if len(features) != 4 else 2, (3.3, 2.7))
    for axes, (feature, own) in zip(grid, features, strict=True):
        plot_mean_path(axes, own, keys)
        name = (labels or {}).get(feature, feature)
        label_axes(axes, "Years since the first visit", name, width=30)
    side_legend(figure, keys, kind.capitalize())
    return figure


def plot_mean_path(axes: Axes, path: pd.DataFrame, keys: Mapping[str, str]) -> None:
    """Draw one feature's means and intervals, each group in its colour from `keys`."""
    for group, own in path.groupby("group", sort=False):
        years, colour = own["years"].to_numpy(), keys[group]
        axes.plot(years, own["mean"].to_numpy(), "o-", color=colour, markersize=3.5)
        if len(own) > 1:
            axes.fill_between(years, own["lower"], own["upper"], color=colour, alpha=0.2, lw=0)
        else:
            axes.vlines(years, own["lower"], own["upper"], color=colour, alpha=0.4)


def draw_joint_paths(
    paths: Sequence[pd.DataFrame],
    kind: str = "cluster",
    labels: Mapping[str, str] | None = None,
    spread: bool = False,
) -> Figure:
    """A panel for each table from `joint_path`, with an ellipse at each time.

    An ellipse is the 95% confidence region of the mean, or with `spread` the region that holds
    half of the subjects under a Gaussian.
    """
    keys = palette(pd.concat(paths)["group"].unique().tolist())
    figure, grid = panels(len(paths), 2, (4.2, 3.7), margin=1.3)
    for axes, path in zip(grid, paths, strict=True):
        for group, own in path.groupby("group", sort=False):
            _plot_joint_path(axes, own, keys[group], spread)
        x, y = ((labels or {}).get(name, name) for name in path.iloc[0][["x", "y"]])
        axes.locator_params("x", nbins=5)
        label_axes(axes, x, y)
    start = Line2D([], [], marker="o", color=GREY, markerfacecolor="white", label="First time")
    later = Line2D([], [], marker=".", color=GREY, label="Later times")
    side_legend(figure, keys, kind.capitalize(), [start, later])
    return figure


def _plot_joint_path(axes: Axes, path: pd.DataFrame, colour: str, spread: bool) -> None:
    means = path[["x mean", "y mean"]].to_numpy()
    moments = path[["x sd", "y sd", "covariance", "subjects"]].to_numpy()
    for mean, (x_sd, y_sd, covariance, n) in zip(means, moments, strict=True):
        # Hotelling's T-squared gives the region of a mean.
        of_mean = 2 * (n - 1) / (n - 2) * stats.f.ppf(0.95, 2, n - 2) / n
        radius = np.sqrt(stats.chi2.ppf(0.5, 2) if spread else of_mean)
        slope = covariance / x_sd if x_sd else 0.0
        root = np.array([[x_sd, 0], [slope, np.sqrt(max(y_sd**2 - slope**2, 0))]])
        axes.fill(*(mean[:, None] + radius * root @ _CIRCLE), color=colour, alpha=0.13, lw=0)
    axes.plot(*means.T, ".-", color=colour)
    axes.plot(*means[0], "o", color=colour, markerfacecolor="white")
