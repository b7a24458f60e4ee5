"""Telling a preview of a photograph, which is harmless, from a second photograph in the same file."""

import cv2
import numpy as np

from retina.imaging.decoders.picture import Picture

_LARGEST_PREVIEW = 0.9  # of the photograph's longer side
_LARGEST_ICON = 160  # pixels: nobody stores an eye to be graded at this size
_SKETCH_SIDE = 64
_LEAST_DETAIL = 0.2  # grey levels
_LEAST_LIKENESS = 0.8


def is_second_photograph(other: Picture, first: Picture) -> bool:
    side = max(other.width, other.height)
    if side <= _LARGEST_ICON:
        return False
    if side > _LARGEST_PREVIEW * max(first.width, first.height):
        return True
    detail = _detail(other)
    if detail.std() < _LEAST_DETAIL:
        return False
    # A preview may be stored upright when the photograph is not.
    own = _detail(first)
    likeness = max(np.corrcoef(np.rot90(own, turns).ravel(), detail.ravel())[0, 1] for turns in range(4))
    return not likeness >= _LEAST_LIKENESS


def _detail(picture: Picture) -> np.ndarray:
    """The vessels and disc in the middle of the lit part, which differ from eye to eye."""
    rgb = picture.decode(8 if picture.width > 2000 else 1)
    brightness = rgb.max(axis=2)
    lit = cv2.medianBlur((brightness > brightness.max() // 8).view(np.uint8), 5)
    left, top, width, height = cv2.boundingRect(lit)  # a preview may have black bars added
    green = rgb[top : top + max(height, 1), left : left + max(width, 1), 1].astype(np.float32)
    sketch = cv2.resize(green, (_SKETCH_SIDE, _SKETCH_SIDE), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(sketch, (0, 0), 0.8) - cv2.GaussianBlur(sketch, (0, 0), 2)
    margin = _SKETCH_SIDE // 5
    return detail[margin:-margin, margin:-margin]
