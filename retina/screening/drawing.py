"""One screened eye on a matplotlib axis."""

import textwrap
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle

from retina.imaging.field import Field
from retina.lesions.columns import DRUSE, DRUSEN_CAVEAT, KINDS, amount_columns
from retina.lesions.drawing import layers
from retina.lesions.measure import Measured
from retina.model.classes import normal_class
from retina.screening.outcome import REAL_PROBABILITY, SCORED, Outcome

# As on the screening page. None of the colours occurs in a fundus, and the rings stand clear of a lesion.
_COLOURS = ("#35e0ff", "#7dff6b", "#ff8cf5", "#ffffff", "#8fa2ff")
_RING_RADIUS = 0.028  # of the field's width


def draw_eye(
    field: Field, outcome: Outcome, classes: Sequence[str], ax: Axes | None, measured: Measured | None = None
) -> Axes:
    """Outlines, if it was `measured`, take the place of the rings around the evidence."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6, 6), layout="constrained")[1]
    left, top, width, height = field.box
    ax.imshow(field.pixels, extent=(left, left + width, top + height, top))
    ax.set_axis_off()
    if outcome.status != SCORED:
        ax.set_title(textwrap.fill(f"Ungradable. {outcome.reason}", 60), fontsize="small")
        return ax

    probability = dict(zip(classes, outcome.probabilities, strict=True))
    legend = _draw_outlines(ax, measured) if measured else _draw_rings(ax, outcome, probability, width)
    if legend:
        style = {"facecolor": "black", "labelcolor": "white", "fontsize": "small"}
        ax.legend(legend.values(), legend, loc="lower right", **style)
    flags = outcome.review_flags()
    title = f"{outcome.label} ({'; '.join(flags)})" if flags else outcome.label
    shares = ", ".join(f"{name} {_percent(value)}" for name, value in probability.items())
    ax.set_title(f"{title}\n{shares}", parse_math=False)
    return ax


def _draw_rings(ax: Axes, outcome: Outcome, probability: dict[str, float], width: float) -> dict[str, Artist]:
    lesions = [name for name in probability if name != normal_class(list(probability))]
    legend: dict[str, Artist] = {}
    # Where two lesions share a spot, the more probable one is drawn last and so stays in view.
    for mark in sorted(outcome.evidence, key=lambda mark: probability[mark.label]):
        if mark.label == outcome.label or probability[mark.label] >= REAL_PROBABILITY:
            colour = _COLOURS[lesions.index(mark.label) % len(_COLOURS)]
            ring = Circle((mark.x, mark.y), _RING_RADIUS * width, fill=False, color=colour)
            legend[f"evidence of {mark.label}"] = ax.add_patch(ring)
    return legend


def _draw_outlines(ax: Axes, measured: Measured) -> dict[str, Artist]:
    cells, drawn = measured.cells(), {}
    for layer in layers(measured):
        lines = LineCollection(layer.lines, colors=layer.colour, alpha=layer.opacity, linewidths=0.7)
        drawn[layer.name] = ax.add_collection(lines, autolim=False)
    legend: dict[str, Artist] = {}
    for kind in KINDS:
        if kind.plural in drawn:
            count, area = (cells[column] for column in amount_columns(kind))
            legend[f"{kind.plural}: {count}" + (f", {area:.3f} mm²" if area else "")] = drawn[kind.plural]
    if DRUSE.plural in drawn:
        ax.text(0.5, -0.01, DRUSEN_CAVEAT, transform=ax.transAxes, ha="center", va="top", fontsize="small")
    return legend


def _percent(probability: float) -> str:
    """Rounding must not claim certainty."""
    if probability > 0.99:
        return ">99%"
    return "<1%" if probability < 0.01 else f"{probability:.0%}"
