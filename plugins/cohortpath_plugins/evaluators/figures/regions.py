"""Regional differences drawn as heat maps and on the cortex.

Each takes a table of regions by groups, with NaN where nothing was estimated, and a like table
that says which cells pass the threshold.
"""

import math
from collections.abc import Mapping

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from cohortpath.arrays import Array, Floats
from cohortpath.figures.style import new_figure, plain
from cohortpath_plugins.evaluators.figures.atlas import VIEWS, Parcellation, view
from cohortpath_plugins.evaluators.figures.layout import ink_on, label_axes, name_cells, wrapped

_ROWS_IN_A_BLOCK = 50
_MOST_PRINTED = 240
_SIDES = {"lh": "Left", "rh": "Right"}
_WEAK, _UNKNOWN = (0.86, 0.86, 0.86, 1.0), (0.6, 0.6, 0.6, 1.0)


def draw_heat_map(values: pd.DataFrame, passes: pd.DataFrame, label: str, kind: str) -> Figure:
    """Regions down and groups across, in blocks side by side when there are many regions."""
    scale, printed = _scale(values), values.size <= _MOST_PRINTED and len(values) <= 30
    blocks = np.array_split(np.arange(len(values)), math.ceil(len(values) / _ROWS_IN_A_BLOCK))
    names = [name if len(name) <= 44 else f"{name[:43]}…" for name in map(str, values.index)]
    cell = (0.55, 0.3) if printed else (0.2, 0.14)
    width = cell[0] * values.shape[1] + 0.06 * max(map(len, names)) + 0.3
    size = max(5.0, len(blocks) * width + 1.2), max(2.6, cell[1] * len(blocks[0]) + 1.4)
    figure, grid = new_figure(1, len(blocks), size)
    for axes, block in zip(grid.flat, blocks, strict=True):
        numbers = values.to_numpy()[block]
        colours = _colours(scale, numbers, passes.to_numpy()[block])
        axes.imshow(colours, aspect="auto", interpolation="none")
        name_cells(axes, [names[at] for at in block], list(values.columns))
        axes.tick_params(axis="x", labelrotation=90 * (not printed or _long(values.columns)))
        label_axes(axes, kind.capitalize())
        for row, column in np.argwhere(printed & ~np.isnan(numbers)):
            ink = ink_on(tuple(colours[row, column]))
            text = f"{numbers[row, column]:.1f}"
            axes.text(column, row, text, ha="center", va="center", fontsize=8, color=ink)
    _key(figure, grid, scale, label)
    return figure


def draw_surfaces(
    values: pd.DataFrame,
    passes: pd.DataFrame,
    atlas: Mapping[str, Parcellation],
    label: str,
    kind: str,
) -> Figure:
    """A row of views for each group. The tables' index is (hemisphere, region)."""
    scale = _scale(values)
    views = [each for each in VIEWS if each[0] in atlas and each[0] in values.index]
    size = 1.7 * len(views) + 1.6, max(2.4, 1.2 * values.shape[1] + 0.4)
    figure, grid = new_figure(values.shape[1], len(views), size)
    for group, row in zip(values, grid, strict=True):
        for (hemisphere, side), axes in zip(views, row, strict=True):
            painted, strong = (
                atlas[hemisphere].paint(each[group].loc[hemisphere]) for each in (values, passes)
            )
            vertex, light = view(hemisphere, side)
            image = _colours(scale, painted, strong == 1)[vertex]
            image[..., :3] *= light[..., None]
            image[vertex < 0] = 1
            axes.imshow(image, interpolation="none")
            axes.set(xticks=[], yticks=[], frame_on=False)
        row[0].set_ylabel(wrapped(f"{kind.capitalize()} {group}", 14), fontsize=10)
    for (hemisphere, side), axes in zip(views, grid[0], strict=True):
        axes.set_title(f"{_SIDES[hemisphere]} {side}", fontsize=9)
    _key(figure, grid, scale, label)
    return figure


def _long(names: pd.Index) -> bool:
    return max(len(str(name)) for name in names) > 7


def _scale(values: pd.DataFrame) -> ScalarMappable:
    """Red for loss. Losses set the range, or swollen ventricles would wash them out."""
    limit = max(-np.nanmin(values), np.nanmedian(values.abs())) or 1.0
    return ScalarMappable(Normalize(-limit, limit), mpl.colormaps["RdYlBu"])


def _colours(scale: ScalarMappable, values: Floats, passes: Array) -> Floats:
    colours = scale.to_rgba(values)
    colours[~passes] = _WEAK
    colours[np.isnan(values)] = _UNKNOWN
    return colours


def _key(figure: Figure, grid: Array, scale: ScalarMappable, label: str) -> None:
    shrink = min(1.0, 3 / figure.get_figheight())
    bar = figure.colorbar(scale, ax=list(grid.flat), extend="max", shrink=shrink)
    bar.set_label(plain(label), fontsize=9)
    bar.ax.tick_params(labelsize=8)
