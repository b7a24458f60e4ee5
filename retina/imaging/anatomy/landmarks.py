"""The fovea, the optic disc and the side of the eye, found in any frame."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from retina.imaging.anatomy.closeup import refine
from retina.imaging.anatomy.reading import VIEWS, Reading, read_outputs
from retina.imaging.anatomy.sketch import Sketch, draw_sketch, planes
from retina.imaging.network import run_network

Point = tuple[float, float]

WEIGHTS = Path(__file__).with_name("landmarks.onnx")
_LEAST_SHARPNESS = 0.35
_WIDEST_VIEW = 0.21  # the span as a share of the picture: 0.28 at 60 degrees, and 0.1 in an ultra-widefield
_ORDINARY_VIEW = 0.32
_SURE_ALONE = 0.6
_BEYOND_DOUBT = 0.9
_SURE_OF_SIDE = 0.95


@dataclass(frozen=True)
class Anatomy:
    """What a picture shows of the eye. Positions are (x, y), and they and the span are in its pixels."""

    fovea: Point | None = None
    """None unless it lies in the lit picture. It is placed even under a shadow or a lesion."""
    disc: Point | None = None
    """None if it is not in view."""
    side: str | None = None
    """Either "left" or "right", as the picture shows it; None if unsure."""
    span: float | None = None
    """The distance from disc to fovea, estimated if only one of them is in view."""
    view: str = "fundus"
    """Or "widefield" for an ultra-widefield picture or a montage, or "other" for anything else."""

    def enlarged(self, factors: np.ndarray) -> "Anatomy":
        """The same in a copy of the picture that is larger by (x, y) `factors`."""
        fovea, disc = (point and _point(factors * point) for point in (self.fovea, self.disc))
        return replace(self, fovea=fovea, disc=disc, span=self.span and self.span * float(factors.mean()))


def find_anatomy(rgb: np.ndarray, hull: np.ndarray) -> Anatomy:
    """`hull` is the convex polygon around the lit region of `rgb`."""
    sketch = draw_sketch(rgb, hull)
    anatomy = interpret(read_sketch(sketch), sketch, hull)
    if anatomy.fovea is None or anatomy.disc is None or anatomy.view != "fundus":
        return anatomy
    fovea, disc = refine(rgb, np.array([anatomy.fovea, anatomy.disc]))
    return replace(anatomy, fovea=_point(fovea), disc=_point(disc), span=float(np.hypot(*(disc - fovea))))


def read_sketch(sketch: Sketch) -> Reading:
    """The network always gets the brighter half on the right, so a mirrored picture reads just the same."""
    left, right = (cv2.sumElems(half)[1] for half in np.hsplit(sketch.rgb, 2))
    shown = planes(sketch.rgb, sketch.mask)
    outputs = run_network(WEIGHTS, shown[..., ::-1] if left > right else shown)
    reading = read_outputs(outputs["maps"], outputs["summary"].ravel())
    return reading.mirrored() if left > right else reading


def interpret(reading: Reading, sketch: Sketch, hull: np.ndarray) -> Anatomy:
    """Keep what the network is sure of."""
    certainty = reading.presence * reading.sharpness
    found = (reading.presence > 0.5) & (reading.sharpness > _LEAST_SHARPNESS)
    axis = reading.points[1] - reading.points[0]
    distance = float(np.hypot(*axis))
    if found.all() and distance < reading.span / 2:  # far too close, so one is mistaken
        found[certainty.argmin()] = False
    if not found[1] and certainty[0] < _SURE_ALONE:  # any dim patch, even of skin, is a little like a fovea
        found[0] = False
    span = distance if found.all() else reading.span

    view = VIEWS[reading.views.argmax()]
    if _has_laser_colours(sketch) or (view == "fundus" and found.any() and span < _WIDEST_VIEW):
        view = "widefield"
    elif certainty.min() > _BEYOND_DOUBT and min(span, reading.span) > _ORDINARY_VIEW:
        view = "fundus"  # shadows can give a field the shape of a montage
    if view == "other" or not found.any():
        return Anatomy(view=view)

    fovea, disc = (_point(point) for point in sketch.corner + sketch.extent * reading.points)
    is_lit = cv2.pointPolygonTest(hull.astype(np.float32), fovea, measureDist=False) > 0
    return Anatomy(
        fovea=fovea if found[0] and is_lit else None,
        disc=disc if found[1] else None,
        side=_side(reading.right_eye, axis if found.all() else None),
        span=span * sketch.extent,
        view=view,
    )


def _has_laser_colours(sketch: Sketch) -> bool:
    """Whether it was scanned with a red and a green laser, which still shows in a crop of the middle.

    Some ordinary cameras have no blue either, but their red and green come from one flash and vary together.
    """
    _, green, blue, _ = cv2.mean(sketch.rgb, sketch.mask)
    if blue >= 0.04 * green:
        return False
    pixels = sketch.rgb[::3, ::3][sketch.mask[::3, ::3] > 0] + 6.0
    pixels = pixels[pixels[:, 0] + pixels[:, 1] > 70]  # shadows have no colour to speak of
    if len(pixels) == 0:
        return False
    greenness = np.sort(pixels[:, 1] / pixels[:, 0])
    low, middle, high = greenness[len(greenness) * np.array([1, 5, 9]) // 10]
    return bool(0.63 < middle < 1.5 and high > 1.42 * low)


def _side(right_eye: float, to_disc: np.ndarray | None) -> str | None:
    """The disc lies towards the nose, so to the right of a right eye's fovea."""
    if to_disc is None:
        is_sure = max(right_eye, 1 - right_eye) > _SURE_OF_SIDE
    else:
        is_level = abs(to_disc[0]) > abs(to_disc[1])
        is_sure = is_level and (to_disc[0] > 0) == (right_eye > 0.5)
    if not is_sure:
        return None
    return "right" if right_eye > 0.5 else "left"


def _point(position: np.ndarray) -> Point:
    return float(position[0]), float(position[1])
