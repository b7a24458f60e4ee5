"""An original as the browser gets it: upright, at full size and without metadata, whatever its format."""

import cv2
import numpy as np
import simplejpeg

from retina.imaging.errors import Ungradable
from retina.imaging.load import load_field, load_rgb

_QUALITY = 97  # with the colours at full resolution, since a faint exudate differs mostly in colour
_BACKGROUND_SIDE, _BACKGROUND_BLUR = 128, 4  # the blur is a little wider than a large lesion
_EVEN_COLOUR = np.array([170, 110, 75], np.float32)
_GAIN, _USUAL_GREEN, _DARKEST_GREEN = 2.5, 90, 35
_ILLEGIBLE = (32, 32)  # pixels
_LIT = 16  # grey levels


def as_jpeg(content: bytes, *, hides_names: bool, contrast: bool) -> bytes:
    rgb = load_rgb(content)
    if hides_names:
        rgb = _without_print(rgb, content)
    if contrast:
        rgb = _with_contrast(rgb)
    jpeg: bytes = simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), _QUALITY, colorsubsampling="444")
    return jpeg


def _without_print(rgb: np.ndarray, content: bytes) -> np.ndarray:
    """Cameras print names around the field, and what is no eye at all may be a letter or a record."""
    extent = rgb.shape[1::-1]
    try:
        field = load_field(content, scaling="edge")
    except Ungradable:  # a blank picture has no field
        field = None
    if field is None or field.anatomy is None or field.anatomy.view == "other":
        return cv2.resize(cv2.resize(rgb, _ILLEGIBLE, interpolation=cv2.INTER_AREA), extent)
    left, top, width, height = field.box
    size = len(field.mask)
    to_original = np.array([[width / size, 0, left], [0, height / size, top]])
    mask = cv2.warpAffine(field.mask.view(np.uint8), to_original, extent, flags=cv2.INTER_NEAREST)
    return cv2.copyTo(rgb, mask)


def _with_contrast(rgb: np.ndarray) -> np.ndarray:
    """Even out the lighting, and magnify what differs from its surroundings."""
    small = cv2.resize(rgb, (_BACKGROUND_SIDE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    # Only pixels wholly inside the field count, or its rim would glow.
    lit = cv2.erode((small.max(axis=2) > _LIT).astype(np.float32), np.ones((3, 3)))[..., None]
    if not lit.any():
        return rgb
    weight = cv2.GaussianBlur(lit, (0, 0), _BACKGROUND_BLUR)[..., None]
    mean = (small * lit).sum(axis=(0, 1)) / lit.sum()
    background = (cv2.GaussianBlur(small * lit, (0, 0), _BACKGROUND_BLUR) + 1e-3 * mean) / (weight + 1e-3)
    gain = float(_GAIN * _USUAL_GREEN / np.clip(mean[1], _DARKEST_GREEN, _USUAL_GREEN))
    offset = np.rint(_EVEN_COLOUR - gain * background).astype(np.int16)
    return cv2.addWeighted(rgb, gain, cv2.resize(offset, rgb.shape[1::-1]), 1, 0, dtype=cv2.CV_8U)
