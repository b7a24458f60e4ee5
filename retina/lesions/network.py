"""The network that tells, for each pixel, how likely each kind of lesion is."""

from pathlib import Path

import cv2
import numpy as np

from retina.imaging.field import Field
from retina.imaging.network import run_network
from retina.lesions.planes import Backdrop, find_backdrop, planes
from retina.lesions.view import View

WEIGHTS = Path(__file__).with_name("outlines.onnx")
OUTPUTS = ("exudate", "druse", "haemorrhage", "microaneurysm")
_STRIDE = 16  # of the network's coarsest layer


def score_pixels(field: Field, view: View, weights: Path = WEIGHTS) -> np.ndarray:
    """(outputs, rows, columns) log odds. They mean nothing outside the view's mask."""
    backdrop = backdrop_of(field, view)
    left, top, width, height = cv2.boundingRect(view.mask)
    lit = np.s_[top : top + height, left : left + width]
    maps = cv2.resize(backdrop.maps, view.mask.shape[::-1])

    def padded(picture: np.ndarray) -> np.ndarray:
        return cv2.copyMakeBorder(
            picture[lit], 0, -height % _STRIDE, 0, -width % _STRIDE, cv2.BORDER_CONSTANT
        )

    shown = planes(padded(view.rgb), padded(view.mask), padded(maps), backdrop.contrast)
    # The network works at half size, and answers for each of a cell's four pixels.
    cells = run_network(weights, shown)["scores"]
    cells = cells.reshape(2, 2, len(OUTPUTS), *cells.shape[1:])
    scores = np.zeros((len(OUTPUTS), *view.mask.shape), np.float32)
    for row, column in np.ndindex(2, 2):
        part = scores[:, *lit][:, row::2, column::2]
        part[:] = cells[row, column, :, : part.shape[1], : part.shape[2]]
    return scores


def backdrop_of(field: Field, view: View) -> Backdrop:
    disc = field.anatomy.disc if field.anatomy else None
    return find_backdrop(view.rgb, view.mask, None if disc is None else field.from_original(disc))
