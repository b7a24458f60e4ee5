"""Filling gaps with what makes the patches around them sparse in the DCT.

Guleryuz, "Nonlinear approximation based image recovery using adaptive sparse reconstructions and iterated
denoising", 2006. Each round shrinks the weak cosines of half-overlapping patches, and changes the gaps alone.
"""

import numpy as np

from retina.core.dictionaries.fixed import dct_dictionary
from retina.core.images.smooth_fill import fill_smoothly
from retina.core.jit import kernel

# For each round: the size at which a cosine of middle frequency is halved, over its patch's typical cosine.
_THRESHOLDS = np.geomspace(0.3, 0.05, 12)
_RELAXATION = 1.8
_BLOCK_PATCHES = 256


def fill_with_cosines(pixels: np.ndarray, size: int) -> np.ndarray:
    """(height, width, n_channels) with its NaN filled in. Each channel must have a known value."""
    height, width, n_channels = pixels.shape
    low = np.nanmin(pixels)
    unit = np.nanmax(pixels) - low or 1.0
    planes = np.moveaxis((pixels - low) / unit, 2, 0).astype(np.float32, order="C")
    gaps = np.flatnonzero(np.isnan(planes))
    has_gap = np.isnan(planes).any(axis=0)
    planes = np.stack([fill_smoothly(plane) for plane in planes])

    stride = size // 2
    colours, cosines = (dct_dictionary(shape).astype(np.float32) for shape in (n_channels, (size, size)))
    frequencies = np.hypot(*np.indices((size, size))).ravel() / stride
    taper = np.zeros(size)  # Those of overlapping patches add up to 1.
    taper[: 2 * stride] = np.sin(np.pi * (np.arange(2 * stride) + 0.5) / (2 * stride)) ** 2
    tapered = cosines * np.outer(taper, taper).ravel().astype(np.float32)
    mirrored = [np.pad(np.arange(side, dtype=np.uint32), size, "symmetric") for side in (height, width)]

    weak_parts = np.zeros_like(planes)
    for number, threshold in enumerate(_THRESHOLDS):
        # The grid moves, so that no round's seams stay.
        corners = _corners_near(has_gap, size, 3 * number % stride, (3 * number + number // 4 + 1) % stride)
        limits = np.square(threshold * frequencies).astype(np.float32)
        for start in range(0, len(corners), _BLOCK_PATCHES):
            block = corners[start : start + _BLOCK_PATCHES]
            weights = _mix(colours, _cut(planes, block, size, *mirrored)) @ cosines.T
            _keep_weak(weights, limits)
            _add(_mix(colours.T, weights @ tapered), block, size, weak_parts)
        planes.ravel()[gaps] -= np.float32(_RELAXATION) * weak_parts.ravel()[gaps]
        weak_parts.ravel()[gaps] = 0
    return np.moveaxis(planes, 0, 2).astype(np.float64) * unit + low


def _mix(colours: np.ndarray, channels: np.ndarray) -> np.ndarray:
    if len(colours) == 1:
        return channels
    return (colours @ channels.reshape(len(colours), -1)).reshape(channels.shape)


@kernel
def _corners_near(has_gap: np.ndarray, size: int, down: int, across: int) -> np.ndarray:
    """The top left corners of a grid's patches that have a gap. They may lie outside the image."""
    stride, (height, width) = size // 2, has_gap.shape
    corners, count = np.empty(((height // stride + 3) * (width // stride + 3), 2), np.intp), 0
    in_band = np.empty(width, np.bool_)
    for top in range(down - 2 * stride + 1, height, stride):
        in_band[:] = False
        for y in range(max(top, 0), min(top + size, height)):
            for x in range(width):
                in_band[x] |= has_gap[y, x]
        for left in range(across - 2 * stride + 1, width, stride):
            found = False
            for x in range(max(left, 0), min(left + size, width)):
                found |= in_band[np.uint64(x)]
            corners[count, 0], corners[count, 1] = top, left
            count += found
    return corners[:count]


@kernel
def _cut(
    planes: np.ndarray, corners: np.ndarray, size: int, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """(n_channels, n, size²). `rows` and `columns` mirror the image for `size` pixels beyond its edges."""
    patches = np.empty((len(planes), len(corners), size, size), planes.dtype)
    for n in range(len(corners)):
        top, left = np.uint64(corners[n, 0] + size), np.uint64(corners[n, 1] + size)
        for channel in range(len(planes)):
            for i in range(np.uint64(size)):
                y = rows[top + i]
                for j in range(np.uint64(size)):
                    patches[channel, n, i, j] = planes[channel, y, columns[left + j]]
    return patches.reshape(len(planes), len(corners), -1)


@kernel(fastmath=True)
def _keep_weak(weights: np.ndarray, limits: np.ndarray) -> None:
    """Keep what a Wiener filter would remove, for noise of `limits` times the patch's variance."""
    n_channels, n_patches, n_cosines = weights.shape
    for n in range(n_patches):
        variance = np.float32(0)
        for channel in range(n_channels):
            for k in range(n_cosines):
                variance += weights[channel, n, k] ** 2 * np.float32(k > 0)
        variance /= np.float32(n_channels * n_cosines)
        for channel in range(n_channels):
            for k in range(n_cosines):
                weight, noise = weights[channel, n, k], limits[k] * variance
                weights[channel, n, k] = weight * noise / (weight * weight + noise + np.float32(1e-30))


@kernel
def _add(patches: np.ndarray, corners: np.ndarray, size: int, total: np.ndarray) -> None:
    """Add flat patches, as far as they lie inside."""
    n_channels, height, width = total.shape
    for n in range(len(corners)):
        top, left = corners[n, 0], corners[n, 1]
        for channel in range(n_channels):
            for y in range(max(top, 0), min(top + size, height)):
                first = (y - top) * size - left
                for x in range(max(left, 0), min(left + size, width)):
                    total[channel, np.uint64(y), np.uint64(x)] += patches[channel, n, np.uint64(first + x)]
