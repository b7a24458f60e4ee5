"""A description that cannot show a lesion. Whatever it can classify is told by the camera, not the eye."""

import cv2
import numpy as np

from retina.features.descriptors import Descriptors
from retina.features.settings import BlindSettings
from retina.imaging.field import Field

SIDE = 4


def describe(field: Field, settings: BlindSettings) -> list[Descriptors]:
    """One row, in mixed units: the thumbnail, the field's outline, its place in the frame, and sizes."""
    thumbnail = cv2.resize(field.pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / 255
    outline = cv2.resize(field.mask.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    place = field.to_original(np.array([[0.0, 0.0], [1.0, 1.0]])) / field.original_size
    sizes = np.log([*field.original_size, field.diameter])
    values = np.concatenate([thumbnail, outline, place, sizes], axis=None, dtype=np.float32)
    return [Descriptors(values[None], np.full((1, 2), 0.5, np.float32))]
