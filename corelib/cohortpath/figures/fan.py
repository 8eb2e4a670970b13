"""One subject's history with their forecast fan."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import column
from cohortpath.errors import ConfigError, suggest
from cohortpath.figures.style import GREY, INK, PALETTE, new_figure, plain

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel

_PROBABILITIES = (0.05, 0.25, 0.5, 0.75, 0.95)
_COLUMNS = 3


def plot_forecast(
    fitted: "FittedModel",
    cohort: Cohort,
    subject: str,
    features: Sequence[str] | None = None,
    years: float = 5,
    at: float | None = None,
) -> Figure:
    """A panel for each feature: what was measured, the median forecast and its 50% and 90% bands.

    The forecast runs for `years` from `at`, by default the last visit. It ignores later values,
    which are drawn hollow. The figure shows one person's data, so keep it as private as the data.
    """
    if not 0 < years < math.inf:
        raise ConfigError(f"'years' must be a positive number, not {years!r}.")
    person = cohort.select([subject])
    times = person.rows.time
    at = float(times.max(initial=0)) if at is None else at
    horizons = np.linspace(0, years, 41)[1:]
    quantiles = fitted.quantiles(person, horizons.tolist(), _PROBABILITIES, at=at)
    quantiles = quantiles.isel(subject=0).transpose("feature", "probability", "horizon")
    names = _chosen(features, quantiles["feature"].values.tolist(), person)

    rows = math.ceil(len(names) / _COLUMNS)
    columns = math.ceil(len(names) / rows)
    figure, grid = new_figure(rows, columns, (max(6.4, 3.2 * columns), 0.8 + 2.4 * rows))
    for unused in grid.flat[len(names) :]:
        unused.remove()
    history = person.until(at)
    for axes, name in zip(grid.flat, names, strict=False):
        _draw_fan(axes, at + horizons, quantiles.sel(feature=name).values)
        axes.axvline(at, color=GREY, linestyle=":", linewidth=1)
        if name in (*person.features, *person.covariates):
            if times.max(initial=0) > at:
                axes.plot(times, column(person, name), "o", color=INK, mfc="white", label="Later")
            axes.plot(history.rows.time, column(history, name), "o", color=INK, label="History")
        _label(axes, person, name)
    keys = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        keys.values(), keys, loc="outside upper center", ncols=5, frameon=False, fontsize=9
    )
    return figure


def _chosen(features: Sequence[str] | None, forecast: list[str], person: Cohort) -> list[str]:
    if not features:
        return [name for name in forecast if name in person.features] or forecast
    names = [features] if isinstance(features, str) else list(features)
    for name in names:
        if name not in forecast:
            raise ConfigError(f"The model does not forecast {name!r}. {suggest(name, forecast)}")
    return names


def _draw_fan(axes: Axes, times: Floats, quantiles: Floats) -> None:
    lowest, low, median, high, highest = quantiles
    axes.plot(times, median, color=PALETTE[0], label="Median")
    axes.fill_between(times, low, high, color="#99c7e0", linewidth=0, zorder=1, label="50%")
    axes.fill_between(times, lowest, highest, color="#d9eaf3", linewidth=0, zorder=0, label="90%")


def _label(axes: Axes, person: Cohort, name: str) -> None:
    feature = person.features.get(name)
    unit = f" ({feature.unit})" if feature and feature.unit else ""
    axes.set_title(plain(name + unit), fontsize=10, loc="left", wrap=True)
    axes.set_xlabel("Years since the first visit", fontsize=9)
    if feature and feature.levels:
        axes.set_yticks(range(len(feature.levels)), [plain(level) for level in feature.levels])
