"""Where the camera's field of view lies in a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from retina.imaging import reasons
from retina.imaging.errors import Ungradable

_SKETCH_SIDE = 256  # fitting hundreds of edge points gives a tenth of a pixel, so a small copy is enough
_EDGE_TOLERANCE = 0.015  # of the radius
_THRESHOLDS = (0.07, 0.2, 0.015)  # of the field's brightness: usual, for a glowing surround, for shadows
_DARKEST_FIELD = 2  # grey levels above the surround
_BRIGHTEST_BLACK = 64
_MOST_STRETCH = 2.0
LEAST_ROUNDNESS = 0.24  # a clipped field shows half of its edge, and half of that if it is also tilted
_PLAIN_ROUNDNESS = 0.5
# Each trial takes one edge point from each quarter of the outline. Fixed, so that results are repeatable.
_AROUND = (np.random.default_rng(0).random((48, 4)) + np.arange(4) + np.linspace(0, 1, 48)[:, None]) / 4 % 1
# The same on half of the outline, for a field that has lost the other half.
_ONE_SIDED = (_AROUND / 2 + np.linspace(0, 1, 48)[:, None]) % 1


@dataclass(frozen=True)
class Outline:
    """An upright ellipse, in pixels from the picture's top left corner, and the part of it that is lit."""

    centre: np.ndarray  # (x, y)
    radii: np.ndarray  # (x, y)
    hull: np.ndarray  # (n, 2), a convex polygon
    roundness: float  # the share of the ellipse along which the picture really has an edge


def find_outline(rgb: np.ndarray, *, black_surround: bool = False) -> Outline:
    """Fit the whole ellipse of the field of view, even where the frame or a shadow hides part of it.

    The surround's colour is read from the corners, unless it is known to be black.
    """
    shape = np.array(rgb.shape[1::-1])
    sketch_shape = np.maximum(np.rint(shape * min(1.0, _SKETCH_SIDE / shape.max())), 1).astype(int)
    sketch = cv2.resize(rgb, sketch_shape.tolist(), interpolation=cv2.INTER_LINEAR)
    if black_surround:
        sketch[[0, 0, -1, -1], [0, -1, 0, -1]] = 0
    light = _light(sketch)
    sample = np.sort(light[::8, ::8], axis=None)
    field_level = int(sample[-1 - len(sample) // 20])
    best = None
    for share in _THRESHOLDS:
        if traced := _trace(light > max(_DARKEST_FIELD, int(share * field_level)), shape / sketch_shape):
            outline, is_clean = traced
            # The glow around a field is round too, so a later threshold has to win clearly.
            if best is None or outline.roundness > 1.2 * best.roundness:
                best = outline
            if is_clean:
                break
    if best is None:
        raise Ungradable(reasons.TOO_DARK if rgb.mean() < _BRIGHTEST_BLACK else reasons.NOT_A_FUNDUS)
    return best


def mend_outline(rgb: np.ndarray, outline: Outline) -> Outline:
    """Trace a cropped picture again, since the retina in its corners was taken for the surround."""
    if outline.roundness < _PLAIN_ROUNDNESS and retinal_corners(rgb).sum() >= 2:
        return find_outline(rgb, black_surround=True)
    return outline


def is_aperture(outline: Outline) -> bool:
    """Whether the ellipse is the camera's own edge, rather than a chance fit to the corners of a frame."""
    if outline.roundness < LEAST_ROUNDNESS:
        return False
    if abs(outline.radii[0] / outline.radii[1] - 1) < 0.01:
        return True
    # A hull has its vertices where the edge curves, so straight cuts have no say here.
    points = (outline.hull - outline.centre) / outline.radii.mean()
    on_ellipse = np.abs(np.hypot(*((outline.hull - outline.centre) / outline.radii).T) - 1) < _EDGE_TOLERANCE
    terms = np.column_stack([(points**2).sum(axis=1), points])
    on_circle = np.abs(terms @ _solve(terms[on_ellipse]) - 1) < 2 * _EDGE_TOLERANCE
    return bool(on_ellipse.mean() > max(0.6, on_circle.mean()))


def retinal_corners(rgb: np.ndarray) -> np.ndarray:
    """Which corners, row by row, show retina: it is reddish, and unlike a coloured surround never flat."""
    side = max(min(rgb.shape[:2]) // 20, 1)
    ends = (slice(side), slice(-side, None))
    is_retina = []
    for patch in (rgb[rows, columns] for rows in ends for columns in ends):
        (red, _, blue), spread = (np.ravel(values) for values in cv2.meanStdDev(patch))
        is_retina.append(red > 20 and red > 1.2 * blue and 0.3 < spread.max() < 0.3 * red)
    return np.array(is_retina)


def _light(sketch: np.ndarray) -> np.ndarray:
    """Brightness above the picture's own black. A white or coloured surround counts as black."""
    red, green, blue = cv2.split(sketch)
    light = cv2.max(cv2.max(red, green), blue)
    corners = sketch[[0, 0, -1, -1], [0, -1, 0, -1]].astype(float)
    is_black = corners.max(axis=1) <= _BRIGHTEST_BLACK
    if is_black.sum() >= 2:
        levels = np.sort(corners[is_black].max(axis=1))
        return cv2.subtract(light, levels[(len(levels) - 1) // 2])
    alike = (np.abs(corners[:, None] - corners).max(axis=2) <= 6).sum(axis=1)
    if alike.max() >= 3:
        paper = corners[alike.argmax()]
        light[cv2.inRange(sketch, paper - 16, paper + 16) > 0] = 0
    return light


def _trace(lit: np.ndarray, scale: np.ndarray) -> tuple[Outline, bool] | None:
    """The outline of the largest lit region, and whether nearly all of its edge lies on the ellipse."""
    without_text = cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(without_text, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    points = contour[:, 0]
    free = (points > 0) & (points < np.subtract(lit.shape[::-1], 1))
    edge = points[free[:, 0] & free[:, 1]] + 0.5

    left, top, width, height = cv2.boundingRect(contour)
    radii = np.array([width, height]) / 2
    centre, support = np.array([left, top]) + radii, 0
    # In units of the bounding box the fit is well conditioned, whatever the picture's size.
    origin, unit = centre, radii
    for picks in (_AROUND, _ONE_SIDED):
        fit = _fit_ellipse((edge - origin) / unit, picks, aspect=width / height)
        if fit and fit[2] > support:
            # A contour runs through the last lit pixels, a little inside the true edge.
            centre, radii, support = origin + fit[0] * unit, fit[1] * unit + 0.45, fit[2]
        if support > 0.45 * len(edge):
            break
    roundness = min(1.0, support / (4 * float(np.hypot(*radii))))  # over the pixels on a digital ellipse
    hull = cv2.convexHull(contour)[:, 0] + 0.5
    return Outline(centre * scale, radii * scale, hull * scale, roundness), support > 0.9 * len(edge)


def _fit_ellipse(
    points: np.ndarray, picks: np.ndarray, aspect: float
) -> tuple[np.ndarray, np.ndarray, int] | None:
    """Centre, radii and number of supporting points, by RANSAC: notches and straight cuts are outliers.

    The model is a x² + b y² + c x + d y = 1. Each row of `picks` gives a trial's points as shares of the
    way round, and `aspect` is the length of a unit of x in units of y.
    """
    if len(points) < 24:
        return None
    terms = np.hstack([points**2, points])
    trials = _solve(terms[(picks * len(points)).astype(int)])
    trials = trials[_is_plausible(trials, aspect)]
    if not len(trials):
        return None
    # Near the curve, the residual is twice the distance as a share of the radius.
    misses = np.minimum(np.abs(terms[::3] @ trials.T - 1), 2 * _EDGE_TOLERANCE)
    conic = trials[misses.sum(axis=0).argmin()]
    for _ in range(3):
        support = terms[np.abs(terms @ conic - 1) < 2 * _EDGE_TOLERANCE]
        conic = _solve(support)
    if not _is_plausible(conic, aspect):
        return None
    if abs(np.sqrt(conic[0] / conic[1]) / aspect - 1) < 0.02:
        # Two short arcs fix a circle far better than they fix an ellipse.
        as_circle = np.array([[1, 0, 0], [aspect**-2, 0, 0], [0, 1, 0], [0, 0, 1]])
        conic = as_circle @ _solve(support @ as_circle)
    centre = -conic[2:] / (2 * conic[:2])
    return centre, np.sqrt((1 + conic[:2] @ centre**2) / conic[:2]), len(support)


def _solve(terms: np.ndarray) -> np.ndarray:
    """Least squares for terms @ conic = 1, over any leading axes. The ridge absorbs collinear points."""
    gram = terms.swapaxes(-1, -2) @ terms + 1e-9 * np.eye(terms.shape[-1])
    return np.linalg.solve(gram, terms.sum(axis=-2)[..., None])[..., 0]


def _is_plausible(conics: np.ndarray, aspect: float) -> np.ndarray:
    """Whether each conic is an ellipse of moderate stretch, not much larger than the lit region."""
    a, b = conics[..., 0], conics[..., 1] * aspect**2
    near = (conics[..., :2].min(axis=-1) > 0.25) & (np.abs(conics[..., 2:]).max(axis=-1) < 1.5)
    return near & (a < b * _MOST_STRETCH**2) & (b < a * _MOST_STRETCH**2)
