"""The field at the scale at which lesions are outlined."""

from dataclasses import dataclass

import cv2
import numpy as np

from retina.imaging.field import Field
from retina.imaging.load import Source, load_rgb

USUAL_SIDE = 852  # about 15 µm a pixel
_SIDES = (800, 900)  # between these a picture is used as it is, since resampling blurs small lesions
_FINER = 1.15  # a smaller gain in resolution is not worth decoding the file again


@dataclass(frozen=True, eq=False)
class View:
    """The field's square, so that fractions of its side mean what they do in `Field`."""

    rgb: np.ndarray  # (rows, columns, 3) uint8. Not masked, so never to be shown
    mask: np.ndarray  # (rows, columns) uint8, 1 on the retina
    resolution: float  # how many of the photograph's own pixels along a side went into it


def draw_view(field: Field, source: Source | None = None) -> View:
    """Given the photograph itself, it is decoded again if the field holds too little of its detail."""
    rgb = field.pixels if field.detail is None else field.detail
    if source is not None and len(rgb) < _SIDES[0] and field.diameter > _FINER * len(rgb):
        rgb = _decode_square(field, source)
    resolution = min(field.diameter, *rgb.shape[:2])
    if not all(_SIDES[0] <= side <= _SIDES[1] for side in rgb.shape[:2]):
        method = cv2.INTER_AREA if resolution > USUAL_SIDE and len(rgb) > USUAL_SIDE else cv2.INTER_CUBIC
        rgb = cv2.resize(rgb, (USUAL_SIDE, USUAL_SIDE), interpolation=method)
    mask = cv2.resize(field.mask.view(np.uint8), rgb.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return View(rgb, mask, min(resolution, len(rgb)))


def _decode_square(field: Field, source: Source) -> np.ndarray:
    reduction = next((factor for factor in (8, 4, 2) if field.diameter / factor >= _SIDES[0]), 1)
    picture = load_rgb(source, reduction)
    scale = np.divide(picture.shape[1::-1], field.original_size)
    left, top, right, bottom = np.rint(field.to_original([(0, 0), (1, 1)]) * scale).astype(int).ravel()
    height, width = picture.shape[:2]
    beyond = (max(int(length), 0) for length in (-top, bottom - height, -left, right - width))
    inside = picture[max(top, 0) : bottom, max(left, 0) : right]
    return cv2.copyMakeBorder(inside, *beyond, cv2.BORDER_CONSTANT)  # type: ignore[call-overload]
