"""Grids of panels, legends and labelled cells, as the descriptive figures use them."""

import math
import textwrap
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cohortpath.figures.style import INK, colours, new_figure, plain


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.4, 3.2), margin: float = 1.0
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels of `size` inches, and `margin` inches for a legend."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure, grid = new_figure(rows, columns, (size[0] * columns + margin, size[1] * rows))
    for unused in grid.flat[count:]:
        unused.remove()
    return figure, list(grid.flat[:count])


def label_axes(axes: Axes, x: str = "", y: str = "", title: str = "", width: int = 36) -> None:
    """Label a panel with users' text, wrapped at `width` characters."""
    axes.set_xlabel(wrapped(x, width), fontsize=9)
    axes.set_ylabel(wrapped(y, width), fontsize=9)
    axes.set_title(wrapped(title, width), fontsize=10, loc="left")


def wrapped(text: object, width: int) -> str:
    return plain(textwrap.fill(str(text), width, max_lines=3, placeholder="…"))


def palette(labels: Sequence[str]) -> dict[str, str]:
    return dict(zip(labels, colours(labels), strict=True))


def side_legend(
    figure: Figure, keys: dict[str, str], title: str = "", extra: Sequence[Artist] = ()
) -> None:
    """One legend to the right of all the panels, from labels and their colours."""
    handles = [Patch(color=colour, label=wrapped(label, 22)) for label, colour in keys.items()]
    fitting = max(1, int(figure.get_figheight() / 0.22) - 2)
    figure.legend(
        handles=[*handles, *extra],
        title=plain(title),
        loc="outside right center",
        ncols=math.ceil((len(handles) + len(extra)) / fitting),
        frameon=False,
        fontsize=9,
        title_fontsize=9,
        alignment="left",
    )


def ink_on(colour: str | tuple[float, float, float, float]) -> str:
    """A text colour that can be read on `colour`."""
    red, green, blue = to_rgb(colour)
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 0.55 else "white"


def name_cells(axes: Axes, rows: Sequence[str], columns: Sequence[str]) -> None:
    """Name the rows and columns of a grid of cells."""
    size = 8 if len(rows) <= 16 else 6
    upright = sum(len(name) + 1 for name in columns) > 30
    axes.set_yticks(range(len(rows)), [plain(name) for name in rows], fontsize=size)
    axes.set_xticks(
        range(len(columns)), [plain(name) for name in columns], fontsize=size, rotation=90 * upright
    )
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
