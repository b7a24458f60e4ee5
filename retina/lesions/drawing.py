"""The lines to lay over a photograph: outlines, landmarks and the ETDRS grid."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from retina.imaging.field import Field
from retina.lesions.columns import KINDS, Kind
from retina.lesions.measure import DISC_DIAMETER, Measured
from retina.lesions.scale import span_of

_CROSS = 0.008  # of the square: half the length of the lines that mark the fovea
_UNITS = 4000  # along the side of an SVG picture


class Layer(NamedTuple):
    name: str
    colour: str
    opacity: float
    lines: list[np.ndarray]
    """Each is (n, 2), in the original's pixels."""


def layers(measured: Measured) -> list[Layer]:
    """Those that have something in them, the lowest first."""
    field, present = measured.field, {outline.kind for outline in measured.outlines}
    grid = measured.grid.lines() if measured.grid else []
    drawn = [
        Layer("ETDRS grid", "#ffffff", 0.45, list(map(field.to_original, grid))),
        Layer("fovea and disc", "#ffffff", 0.9, list(map(field.to_original, _landmarks(field)))),
        *(Layer(kind.plural, kind.colour, 1, _around(measured, kind)) for kind in KINDS if kind in present),
    ]
    return [layer for layer in drawn if layer.lines]


def as_svg(drawn: list[Layer], field: Field) -> bytes:
    """A transparent picture of the square of `field`. Its address with `#no-grid` leaves out the grid."""
    paths = []
    for layer in drawn:
        points = (
            np.rint(field.from_original(np.concatenate(layer.lines)) * _UNITS).astype(int).ravel().tolist()
        )
        steps = "".join("M" + " %d" * line.size for line in layer.lines) % tuple(points)
        style = f'class="{layer.name}" stroke="{layer.colour}" stroke-opacity="{layer.opacity}"'
        paths.append(f'<path {style} d="{steps}"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" id="no-grid" viewBox="0 0 {_UNITS} {_UNITS}" '
        'preserveAspectRatio="none" fill="none">'
        "<style>path{vector-effect:non-scaling-stroke}:target .grid{display:none}</style>"
        f"{''.join(paths)}</svg>"
    ).encode()


def _around(measured: Measured, kind: Kind) -> list[np.ndarray]:
    """Closed lines one pixel clear of the lesions, so that they leave even the smallest in sight."""
    marked = measured.codes == kind.code
    widened = cv2.dilate(marked.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3)))
    contours, _ = cv2.findContours(widened, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    closed = np.concatenate([part for contour in contours for part in (contour, contour[:1])])[:, 0]
    points = measured.field.to_original((closed + 0.5) / measured.size)
    ends = accumulate((len(contour) + 1 for contour in contours), initial=0)
    return [points[start:stop] for start, stop in pairwise(ends)]


def _landmarks(field: Field) -> list[np.ndarray]:
    anatomy, span, lines = field.anatomy, span_of(field), []
    if anatomy and anatomy.fovea:
        lines += [field.from_original(anatomy.fovea) + np.outer((-1, 1), way) for way in _CROSS * np.eye(2)]
    if anatomy and anatomy.disc and span:
        angles = np.linspace(0, 2 * np.pi, 41)
        rim = span * DISC_DIAMETER / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
        lines.append(field.from_original(anatomy.disc) + rim)
    return lines
