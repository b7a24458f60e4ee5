"""Whether a picture shows more than one eye, as a printout or a side-by-side export does.

Discs are inscribed in whatever is not surround. One field is convex, so the way between two of its discs is
never narrower than the smaller disc. Between two fields there is a gap, or a waist where they touch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from retina.imaging.outline import Outline, retinal_corners

_SKETCH_PIXELS = 128**2
_SMALLEST_RADIUS = 5  # pixels of the sketch
_EDGE = 1.5  # pixels of the sketch over which a field fades
_SMALLEST_EYE = 0.18  # of the largest disc
_SMALLEST_GREY_EYE = 0.45  # without the colour of a retina, anything smaller is taken for an emblem
_SMALLEST_NEIGHBOUR = 0.4  # a smaller eye does not draw the outline round itself
_WIDEST_WAIST = 0.93  # of the smaller disc
_LARGEST_HOLE = 0.03  # of the picture: a white optic disc or a dark macula, not a piece of surround
_MOST_DISCS = 6
_SURROUND_TOLERANCES = (6, 24)  # grey levels: for a dim eye, and for a surround that glows or is grainy
_SENSOR_BLACK = 14.0  # grey levels that a camera may record where no light falls
_LEAST_WARMTH = 20  # grey levels of red over blue
_LEAST_STEP = 6  # grey levels
_SURE_ROUNDNESS = 0.5
_CLEAR_EDGE = 0.3  # of the way round
_CLIPPED_EDGE = 0.1  # a field that fills its frame shows an edge only in the corners
_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_AROUND = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_DIAGONALS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) / np.sqrt(2)


class _Disc(NamedTuple):
    centre: np.ndarray  # (x, y)
    radius: float


def shows_several_eyes(rgb: np.ndarray, outline: Outline) -> bool:
    """`outline` is that of the one field which would be scored."""
    shape = np.array(rgb.shape[1::-1])
    sketch_shape = np.maximum(np.rint(shape * min(1.0, np.sqrt(_SKETCH_PIXELS / shape.prod()))), 1)
    sketch = cv2.resize(rgb, sketch_shape.astype(int).tolist(), interpolation=cv2.INTER_LINEAR)
    shrink = sketch_shape / shape
    if _stands_alone(outline, sketch, shrink) or _is_round_a_shadow(outline, sketch, shrink):
        return False
    for shown in map(_tidied, _foregrounds(sketch)):
        discs = _separate_discs(shown)
        if len(discs) < 2:
            continue
        eyes = [disc for disc in discs if _is_like_an_eye(disc, sketch, shown)]
        largest = max((eye.radius for eye in eyes), default=0)
        eyes = [eye for eye in eyes if eye.radius >= largest * _least_size(eye, sketch)]
        if len(eyes) < 2:
            continue
        centres = np.array([eye.centre for eye in eyes]) * shape / sketch_shape
        if np.hypot(*((centres - outline.centre) / outline.radii).T).max() > 1:
            return True
        # The outline spans them all: they are fields that touch, or one field that a shadow cuts in two.
        large = [eye for eye in eyes if eye.radius >= _SMALLEST_NEIGHBOUR * largest]
        clear = [eye for eye in large if _edge_share(eye, sketch, shown) >= _CLEAR_EDGE]
        if len(clear) > 1 and outline.roundness < _SURE_ROUNDNESS:
            return True
    return False


def _stands_alone(outline: Outline, sketch: np.ndarray, shrink: np.ndarray) -> bool:
    """A round field with nothing but black beyond it, as most photographs are, needs no search."""
    if outline.roundness < _SURE_ROUNDNESS:
        return False
    black = cv2.inRange(sketch, np.zeros(3), np.full(3, _SENSOR_BLACK))
    with_edge = ((outline.centre * shrink - 0.5).tolist(), (2 * (outline.radii * shrink + _EDGE)).tolist(), 0)
    cv2.ellipse(black, with_edge, 255, cv2.FILLED)
    return black.size - cv2.countNonZero(black) < _SMALLEST_RADIUS**2  # a notch, but no disc


def _is_round_a_shadow(outline: Outline, sketch: np.ndarray, shrink: np.ndarray) -> bool:
    """The ring of retina about a wide shadow holds several discs. It is one eye, refused later as dark."""
    inside = (
        outline.centre + np.vstack([reach * _AROUND for reach in (0.3, 0.5, 0.7)]) * outline.radii
    ) * shrink
    return bool(_at(sketch, inside).max() <= 2 * _LEAST_STEP)


def _foregrounds(sketch: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of what may be retina. Each suits another kind of surround."""
    corners = sketch[[0, 0, -1, -1], [0, -1, 0, -1]][~retinal_corners(sketch)].tolist()
    # Photographs keep their own black or white surround when they are laid on a page of another colour.
    surrounds = np.array(list({(0, 0, 0), (255, 255, 255), *map(tuple, corners)}), float)
    for tolerance in _SURROUND_TOLERANCES:
        is_surround = np.zeros(sketch.shape[:2], np.uint8)
        for colour in surrounds:
            is_surround |= cv2.inRange(sketch, colour - tolerance, colour + tolerance).astype(np.uint8)
        yield ~is_surround
    red, _, blue = cv2.split(sketch)
    yield (cv2.subtract(red, blue) > _LEAST_WARMTH).view(np.uint8)


def _tidied(shown: np.ndarray) -> np.ndarray:
    """The mask without text and without small, compact holes."""
    shown = cv2.morphologyEx(shown, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(shown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for contour in contours:
        # A hole's contour runs the other way round, which makes its area positive.
        area = cv2.contourArea(contour, oriented=True)
        if not 0 < area < _LARGEST_HOLE * shown.size:
            continue
        is_star = area < 0.7 * cv2.contourArea(cv2.convexHull(contour))  # as between four fields that touch
        if not is_star:
            cv2.fillPoly(shown, [contour], 255)
    return shown


def _separate_discs(shown: np.ndarray) -> list[_Disc]:
    """The largest inscribed discs that a gap or a waist parts from each other. The frame may clip them."""
    room = cv2.distanceTransform(shown, cv2.DIST_L2, 5)
    unclaimed = room * (room >= cv2.dilate(room, np.ones((5, 5), np.uint8)))
    discs: list[_Disc] = []
    for _ in range(_MOST_DISCS):
        _, radius, _, centre = cv2.minMaxLoc(unclaimed)
        if not _SMALLEST_RADIUS <= radius <= max(room.shape):
            break
        disc = _Disc(np.array(centre), radius)
        if all(_waist(room, disc, other) < _WIDEST_WAIST * radius for other in discs):
            discs.append(disc)
        cv2.circle(unclaimed, centre, round(radius), 0, cv2.FILLED)
    return discs


def _waist(room: np.ndarray, first: _Disc, second: _Disc) -> float:
    return float(_at(room, np.linspace(first.centre, second.centre, 64)).min())


def _is_like_an_eye(disc: _Disc, sketch: np.ndarray, shown: np.ndarray) -> bool:
    """Not a plain label or emblem, a patch of light that fades away, or a square panel such as a scan."""
    to_frame = min(*disc.centre, *(sketch.shape[1::-1] - disc.centre))
    if to_frame < 0.4 * disc.radius:  # mostly out of view
        return False
    middle = _middle(disc, sketch)
    commonest_green = np.bincount(middle[:, 1]).max() / len(middle)
    may_fill_frame = disc.radius > 0.3 * min(shown.shape)
    least_edge = _CLIPPED_EDGE if may_fill_frame else _CLEAR_EDGE
    if commonest_green > 0.6 or _edge_share(disc, sketch, shown) < least_edge:
        return False
    corners = _at(shown, disc.centre + 1.3 * disc.radius * _DIAGONALS)
    return _is_warm(middle) or int(np.count_nonzero(corners)) <= 1


def _edge_share(disc: _Disc, sketch: np.ndarray, shown: np.ndarray) -> float:
    """The share of the way round along which the picture gives way to the surround in one step."""
    inner = disc.centre + (disc.radius - 2) * _AROUND
    outer = disc.centre + (1.1 * disc.radius + 1.5) * _AROUND
    beyond = _at(sketch, outer).astype(int)
    step = np.abs(_at(sketch, inner) - beyond).max(axis=1)
    contrast = np.abs(_middle(disc, sketch).mean(axis=0) - beyond).max(axis=1)
    return float(np.mean((_at(shown, outer) == 0) & (step > np.maximum(_LEAST_STEP, 0.3 * contrast))))


def _at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The pixels nearest to (n, 2) points."""
    x, y = np.rint(points).astype(int).T
    return image[y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1)]


def _least_size(disc: _Disc, sketch: np.ndarray) -> float:
    return _SMALLEST_EYE if _is_warm(_middle(disc, sketch)) else _SMALLEST_GREY_EYE


def _middle(disc: _Disc, sketch: np.ndarray) -> np.ndarray:
    """The (n, 3) pixels of the square inside the disc."""
    (x, y), reach = disc.centre, int(0.7 * disc.radius)
    return sketch[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1].reshape(-1, 3)


def _is_warm(pixels: np.ndarray) -> bool:
    red, green, blue = pixels.mean(axis=0)
    return bool(red > 1.2 * blue and red > 0.9 * green)
