"""Where patches are taken. A patch is named by its top left corner: a row (x, y) of an int32 array."""

import cv2
import numpy as np

from retina.errors import RetinaError


def rescale(image: np.ndarray, scale: float) -> np.ndarray:
    if scale == 1:
        return image
    side = max(round(len(image) * scale), 1)
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def fitting_corners(mask: np.ndarray, scale: float, patch_size: int, margin: int) -> np.ndarray:
    """A map, at this scale, of the corners whose patch and `margin` pixels around it lie inside the mask."""
    inside = mask if scale == 1 else rescale((~mask).astype(np.float32), scale) == 0
    reach = patch_size + 2 * margin
    fits = cv2.erode(
        inside.view(np.uint8),
        np.ones((reach, reach), np.uint8),
        anchor=(margin, margin),
        borderType=cv2.BORDER_CONSTANT,
        borderValue=(0,),
    ).view(bool)
    if not fits.any():
        raise RetinaError(
            f"No patch of {patch_size} pixels fits inside the field, which is {len(inside)} pixels wide "
            f"at scale {scale:g}. Use a smaller patch_size or larger scales."
        )
    return fits


def grid_corners(fits: np.ndarray, stride: int) -> np.ndarray:
    """Every `stride`-th corner that fits, row by row; at least one."""
    corners = cv2.findNonZero(np.ascontiguousarray(fits[::stride, ::stride]).view(np.uint8))
    if corners is None:
        return grid_corners(fits, stride // 2)
    return corners.reshape(-1, 2) * np.int32(stride)


def weighted_choice(n: int, weights: np.ndarray | None, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted indices of up to `count` of `n` items, drawn without replacement in proportion to `weights`."""
    if count >= n:
        return np.arange(n)
    # An exponential race: unlike `Generator.choice`, it copes with fewer than `count` weights above zero.
    arrival = rng.standard_exponential(n)
    if weights is not None:
        arrival /= np.maximum(weights, 1e-12)
    return np.sort(np.argpartition(arrival, count)[:count])
