"""Which part of a picture to cut out, so that the retina has the same scale whatever the camera."""

from dataclasses import dataclass

import numpy as np

from retina.imaging.anatomy.landmarks import Anatomy
from retina.imaging.anatomy.reading import USUAL_SPAN
from retina.imaging.outline import Outline, is_aperture

# Both are logarithms of the span over the usual span. Eyes differ by 7% (SD) on one camera.
_NATURAL = 0.15  # up to here the difference is the eye's own, and the edge is believed
_PLAIN = 0.35  # from here on it is the camera's
_MOST_OFF_CENTRE = 0.2  # of the window, for the fovea: the whole macula is then inside


@dataclass(frozen=True)
class Window:
    """An upright rectangle of a picture, in its pixels, that becomes the field's square."""

    centre: np.ndarray  # (x, y)
    extent: np.ndarray  # (width, height)
    has_aperture: bool  # whether the outline's ellipse bounds the retina


def choose_window(outline: Outline, anatomy: Anatomy) -> Window | None:
    """None where the round edge is a true ruler, and the square is simply the one around it."""
    has_aperture = is_aperture(outline)
    if has_aperture:
        centre, lit = outline.centre, 2 * outline.radii
        extent = lit
    else:
        low, high = outline.hull.min(axis=0), outline.hull.max(axis=0)
        centre, lit = (low + high) / 2, np.maximum(high - low, 1)
        extent = np.full(2, lit.max())

    growth = _growth(_excess(anatomy, extent), has_aperture)
    if has_aperture and growth == 0:
        return None
    extent = extent * np.exp(growth)
    if anatomy.fovea is not None:
        # Move towards the fovea if need be, but never so far as to trade retina for surround.
        off_centre, slack = anatomy.fovea - centre, np.maximum(lit - extent, 0) / 2
        shortfall = np.maximum(np.abs(off_centre) - _MOST_OFF_CENTRE * extent, 0)
        centre = centre + np.sign(off_centre) * np.minimum(shortfall, slack)
    return Window(centre, extent, has_aperture)


def _excess(anatomy: Anatomy, extent: np.ndarray) -> float:
    """The logarithm of how much larger than usual the retina would be in a window of that extent."""
    if anatomy.span is None or anatomy.view != "fundus":
        return 0.0
    if anatomy.fovea is None or anatomy.disc is None:
        share = anatomy.span / extent[0]
    else:
        share = np.hypot(*(np.subtract(anatomy.disc, anatomy.fovea) / extent))
    return float(np.log(share / USUAL_SPAN))


def _growth(excess: float, has_aperture: bool) -> float:
    """The logarithm of the window's change. It has no jumps, so that like pictures get like windows."""
    if excess < 0:
        # Magnifying loses the periphery, and any lesion in it, so go no further than a natural size.
        return min(excess + _NATURAL, 0.0)
    if not has_aperture:
        return excess
    return excess * float(np.interp(excess, [_NATURAL, _PLAIN], [0, 1]))
