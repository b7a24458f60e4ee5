"""The look that all figures share, and saving them."""

import gc
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from PIL import Image

from retina._io.files import replacing

WIDTH = 7.2
"""Inches: the two columns of a journal's page."""
GREY = "#6b7280"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito
CONTROL_STYLE = {"color": GREY, "marker": "x", "linestyle": (0, (1, 2.5))}
_MARKERS = "os^Dv"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 0.8)), (0, (6, 1.2, 1, 1.2)), (0, (9, 3)), (0, (3, 1, 1, 1, 1, 1)))
_DPI = 300
_STYLE = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e5e7eb",
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.handlelength": 3.2,  # Long enough to show the dashes.
    "text.parse_math": False,  # A $ in a user's name for a class is a dollar sign.
    "svg.fonttype": "none",  # Text stays editable, and the reader's fonts cover every script.
    "svg.hashsalt": "retina",  # With no date either, redrawing gives the same bytes.
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
}


@dataclass(frozen=True)
class Drawing:
    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class SavedFigure:
    caption: str
    inches: float
    """Its width."""
    svg: bytes
    png: Path


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # only the PDF and PNG lack it
        yield


def line_style(number: int) -> dict[str, Any]:
    """Colours that colour-blind readers can tell apart, with markers and dashes for print in grey."""
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number % len(_DASHES)],
    }


def wrapped(text: str, width: int) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(printable, width)


def panels(count: int, across: int) -> tuple[Figure, list[Axes]]:
    """About square panels, of which `across` fill the page's width."""
    side, columns, rows = WIDTH / across, min(count, across), math.ceil(count / across)
    margin = 0.5 if columns < across else 0
    figure = Figure((side * columns + margin, side * rows + 0.1))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def legend_above(figure: Figure, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    labels = [wrapped(name, 60) for name in names]
    entry_width = 0.75 + 0.07 * min(60, max(map(len, names)))
    columns = max(1, min(len(names), int(figure.get_figwidth() / entry_width)))
    columns = math.ceil(len(names) / math.ceil(len(names) / columns))  # Rows of equal length.
    figure.legend(lines, labels, loc="outside upper center", ncols=columns)
    text_lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.18 * math.ceil(text_lines / columns))


def save(drawing: Drawing, folder: Path, caveats: Sequence[str]) -> SavedFigure:
    """As SVG, PDF and PNG. The caveats go in small print, so no copy loses them."""
    figure = drawing.figure
    if caveats:
        small_print = wrapped(" ".join(caveats), int(figure.get_figwidth() * 19))
        figure.supxlabel(small_print, x=0.01, ha="left", fontsize=6.5, color=GREY)
        figure.set_figheight(figure.get_figheight() + 0.12 * (small_print.count("\n") + 2))
    # Laid out once. A figure that owns the engine is laid out and drawn twice for each format.
    canvas = FigureCanvasAgg(figure)
    ConstrainedLayoutEngine().execute(figure)
    svg, pdf, png = (folder / f"{drawing.name}.{suffix}" for suffix in ("svg", "pdf", "png"))
    with replacing(svg) as scratch:
        figure.savefig(scratch, metadata={"Date": None})
    with replacing(pdf) as scratch, _without_collections():
        figure.savefig(scratch, metadata={"CreationDate": None})
    figure.set_dpi(_DPI)
    canvas.draw()
    # Journals refuse an alpha channel, which savefig would write.
    pixels = Image.frombytes("RGB", canvas.get_width_height(), canvas.buffer_rgba(), "raw", "RGBX")
    with replacing(png) as scratch:
        pixels.save(scratch, dpi=(_DPI, _DPI), compress_level=1)
    return SavedFigure(drawing.caption, figure.get_figwidth(), svg.read_bytes(), png)


@contextmanager
def _without_collections() -> Iterator[None]:
    """Embedding a font makes so many objects that collecting them meanwhile takes a fifth of a report."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
