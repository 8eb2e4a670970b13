"""One look for every figure: the canvas, the palette, safe text and saving."""

import io
import re
import string
import threading
import zlib
from collections.abc import Iterable
from typing import Any, Literal

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from cohortpath.arrays import Array
from cohortpath.numbering import roman

INK = "#222222"
GREY = "#8c8c8c"
# Okabe and Ito's colours, then Paul Tol's muted ones: both are safe for colour-blind readers.
PALETTE = (
    *("#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#56b4e9", "#332288"),
    *("#999933", "#882255", "#44aa99", "#117733", "#aa4499", "#ddcc77", "#cc6677"),
)
NUMERALS = tuple(map(roman, range(1, 21)))
_NAMED = {
    **dict(zip(string.ascii_uppercase, PALETTE * 2, strict=False)),
    **dict.fromkeys(("CN", "stable CN", "negative"), "#88ccee"),
    **dict.fromkeys(("MCI", "sMCI", "stable MCI"), "#ddcc77"),
    **dict.fromkeys(("pMCI", "MCI to AD"), "#cc6677"),
    **dict.fromkeys(("Dementia", "AD", "stable AD", "positive"), "#882255"),
    **dict.fromkeys(("", "unknown", "Everyone"), GREY),
    "Death": "#444444",
    "CN to MCI": "#44aa99",
}
_SAVING_SETTINGS: dict[Any, Any] = {
    "svg.hashsalt": "cohortpath",
    "svg.fonttype": "none",
    # Either of these in the user's settings would bring a layout engine back.
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
# matplotlib reads these settings from one global table, so figures are saved one at a time.
_saving = threading.Lock()


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None
) -> tuple[Figure, Array]:
    """A figure that pyplot does not track, and its (rows, columns) axes. `size` is in inches."""
    size = size or (max(6.0, 3.4 * columns), max(3.8, 2.8 * rows))
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.07)
    figure = Figure(figsize=size, layout=layout, facecolor="white")
    FigureCanvasAgg(figure)
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    return figure, grid


def colour(label: object) -> str:
    """The colour of a cluster or stage ("B"), a state (3 or "B-II") or a diagnosis.

    A named state is a shade of its stage's colour, or in a mixture ("C/B-II") of its cluster's.
    Any other label gets a colour by its spelling.
    """
    text = str(label)
    if text in _NAMED:
        return _NAMED[text]
    if number := re.fullmatch(r"(?:[Ss]tate )?(\d{1,9})", text):
        return PALETTE[int(number[1]) % len(PALETTE)]
    stage, _, numeral = text.rpartition("-")
    if stage and numeral in NUMERALS:
        return _shade(colour(stage.partition("/")[0]), NUMERALS.index(numeral))
    return PALETTE[zlib.crc32(text.encode(errors="replace")) % len(PALETTE)]


def colours(labels: Iterable[object]) -> list[str]:
    """`colour` of each label, except that a repeat gives way to a colour not yet used."""
    wanted = [colour(label) for label in labels]
    spare = (each for each in PALETTE if each not in wanted)
    return [
        next(spare, each) if each in wanted[:position] else each
        for position, each in enumerate(wanted)
    ]


def plain(text: object) -> str:
    """Users' text as matplotlib must be given it to draw it as it is."""
    # Control characters are not valid in SVG, and dollars would start mathematics.
    safe = re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", " ", str(text)).replace("$", r"\$")
    # A legend leaves out labels that start with an underscore.
    return f"\N{ZERO WIDTH SPACE}{safe}" if safe.startswith("_") else safe


def render(figure: Figure, kind: Literal["svg", "png"]) -> bytes:
    """The figure as a file's bytes, the same on every run. Its layout is fixed from then on."""
    file = io.BytesIO()
    with _saving, mpl.rc_context(_SAVING_SETTINGS):
        figure.set_dpi(150)  # Small text laid out at another resolution is clipped.
        # Laying out costs more than drawing, and each repeat would nudge the axes.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        metadata = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
        figure.savefig(file, format=kind, dpi=150, metadata=metadata)
    return file.getvalue()


def _shade(base: str, step: int) -> str:
    """From a pale tint of `base` through the colour itself towards black, as `step` grows."""
    rgb = mpl.colors.to_rgba_array(base)[0, :3]
    paleness = 0.55 - 0.275 * step
    return to_hex(rgb + (1 - rgb) * paleness if paleness > 0 else rgb * 0.72 ** (step - 2))
