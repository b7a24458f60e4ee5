"""Patches centred on Harris corners or SIFT keypoints. Only a keypoint's position is used."""

import math

import cv2
import numpy as np

from retina.features.flatten import flatten
from retina.features.sampling import grid_corners
from retina.features.settings import PatchSettings
from retina.imaging.field import Field


def detection_image(field: Field) -> np.ndarray:
    """Flattened green as uint8. It has no rim to detect, and one threshold suits every camera."""
    return np.clip(128.5 + 10 * flatten(field)[..., 1], 0, 255).astype(np.uint8)


def keypoint_corners(image: np.ndarray, fits: np.ndarray, settings: PatchSettings) -> np.ndarray:
    """Corners of the patches on the strongest keypoints, row by row.

    An image without keypoints gets a grid of about as many patches, so that it is still described.
    """
    half = settings.patch_size // 2
    centres = np.roll(fits, (half, half), axis=(0, 1))
    strength = _DETECTORS[settings.sampling](image)
    found = np.flatnonzero((strength > 0) & centres)
    if not len(found):
        stride = math.ceil(math.sqrt(np.count_nonzero(fits) / settings.keypoints))
        return grid_corners(fits, stride)[: settings.keypoints]
    strongest = found[np.argsort(-strength.ravel()[found], kind="stable")[: settings.keypoints]]
    y, x = np.divmod(np.sort(strongest), image.shape[1])
    return (np.column_stack([x, y]) - half).astype(np.int32)


def _harris(image: np.ndarray) -> np.ndarray:
    """The corner response at its local maxima, 0 elsewhere."""
    response = cv2.cornerHarris(image, blockSize=3, ksize=3, k=0.04)
    return response * (response == cv2.dilate(response, np.ones((5, 5), np.uint8)))


def _sift(image: np.ndarray) -> np.ndarray:
    """The difference-of-Gaussians response at its extrema, 0 elsewhere."""
    detector = cv2.SIFT.create(contrastThreshold=0.02, enable_precise_upscale=True)
    strength = np.zeros(image.shape, np.float32)
    for keypoint in detector.detect(image, None):
        pixel = round(keypoint.pt[1]), round(keypoint.pt[0])
        strength[pixel] = max(strength[pixel], keypoint.response)
    return strength


_DETECTORS = {"harris": _harris, "sift": _sift}
