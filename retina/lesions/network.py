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


def score_pixels(field: Field, view: View) -> np.ndarray:
    """(outputs, rows, columns) log odds. They mean nothing outside the view's mask."""
    backdrop = backdrop_of(field, view)
    left, top, width, height = cv2.boundingRect(view.mask)
    lit = np.s_[top : top + height, left : left + width]
    maps = (cv2.resize(coarse, view.mask.shape[::-1])[lit] for coarse in cv2.split(backdrop.maps))
    shown = planes(view.rgb[lit], view.mask[lit], maps, backdrop.contrast)
    cells = run_network(WEIGHTS, _folded(shown))["scores"]

    # The network works at half size, and answers for each of a cell's 2 x 2 pixels.
    rows, columns = cells.shape[1:]
    cells = cells.reshape(2, 2, len(OUTPUTS), rows, columns)
    bottom, right = top + 2 * rows, left + 2 * columns
    scores = np.zeros((len(OUTPUTS), *np.maximum(view.mask.shape, (bottom, right))), np.float32)
    for output, row in np.ndindex(len(OUTPUTS), 2):
        pairs = scores[output, top + row : bottom : 2, left:right].reshape(rows, columns, 2)
        cv2.merge(list(cells[row, :, output]), pairs)
    return scores[:, : len(view.mask), : view.mask.shape[1]]


def backdrop_of(field: Field, view: View) -> Backdrop:
    disc = field.anatomy.disc if field.anatomy else None
    return find_backdrop(view.rgb, view.mask, None if disc is None else field.from_original(disc))


def _folded(shown: np.ndarray) -> np.ndarray:
    """Each odd row, then the even row below it, in planes of their own.

    OpenCV takes as long over four planes as over eight, so this halves the cost of the first layer.
    """
    count, rows, columns = shown.shape
    folded = np.zeros((2 * count, rows // 2 + 1, columns), np.float32)
    folded[:count, 1:], folded[count:, :-1] = shown[:, 1::2], shown[:, ::2]
    return folded
