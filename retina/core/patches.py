"""From an image to its overlapping patches and back, a block at a time so that memory stays small."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from retina.core.checks import as_atoms, check_size
from retina.core.coders.coder import unit_rows
from retina.core.jit import kernel

_BLOCK_ENTRIES = 1 << 19


def as_channels(image: ArrayLike, missing: np.ndarray | None = None) -> np.ndarray:
    """A grey or colour image as a new float64 array (height, width, n_channels), NaN where `missing`."""
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "buif" or pixels.ndim not in (2, 3) or pixels.size == 0:
        raise ValueError(
            "The image must be real numbers of shape (height, width) or (height, width, n_channels), "
            f"not {pixels.dtype} of shape {pixels.shape}."
        )
    pixels = np.atleast_3d(pixels).astype(np.float64, order="C")
    usable = np.isfinite(pixels)
    if missing is not None:
        if missing.shape not in (np.shape(image), pixels.shape[:2]):
            raise ValueError(f"The mask has shape {missing.shape} but the image has {np.shape(image)}.")
        missing = np.broadcast_to(np.atleast_3d(missing), pixels.shape)
        pixels[missing] = np.nan
        usable |= missing
    if not usable.all():
        raise ValueError("The image holds NaN or infinity. Mark those pixels as missing and use inpaint.")
    return pixels


class Patches:
    """The square patches of an image (height, width, n_channels), each (size, size, n_channels).

    They lie `stride` apart, with a last row and column added where needed to cover every pixel.
    """

    def __init__(self, image: np.ndarray, size: int, stride: int = 1) -> None:
        check_size(size, "patch_size", min(image.shape[:2]), "the image's shorter side")
        check_size(stride, "stride", size, "patch_size")
        self.image = image
        self.shape = (size, size, image.shape[2])
        starts = [np.append(np.arange(0, side - size, stride), side - size) for side in image.shape[:2]]
        self.corners = np.stack(np.meshgrid(*starts, indexing="ij"), axis=-1).reshape(-1, 2)

    def sample(self, count: int, random: np.random.RandomState) -> np.ndarray:
        """Up to `count` different patches, drawn at random."""
        return self._cut(self.corners[random.permutation(len(self.corners))[:count]])

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """All top-left corners (n, 2) with their patches, in reading order."""
        step = max(_BLOCK_ENTRIES // int(np.prod(self.shape)), 1)
        for start in range(0, len(self.corners), step):
            corners = self.corners[start : start + step]
            yield corners, self._cut(corners)

    def restore(self, estimate: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The image rebuilt by averaging `estimate(block of patches)`; NaN where no patch lies."""
        total, count = np.zeros(self.image.shape), np.zeros((*self.image.shape[:2], 1))
        for corners, patches in self.blocks():
            estimates = np.ascontiguousarray(estimate(patches), dtype=np.float64).reshape(patches.shape)
            _add_patches(estimates, corners, total, count)
        return total / np.where(count, count, np.nan)

    def _cut(self, corners: np.ndarray) -> np.ndarray:
        return sliding_window_view(self.image, self.shape)[corners[:, 0], corners[:, 1], 0]


def as_patch_atoms(atoms: ArrayLike, patches: Patches) -> np.ndarray:
    """The atoms at unit length, if they are flat patches of the right size."""
    matrix = as_atoms(atoms)
    if matrix.shape[1] != np.prod(patches.shape):
        raise ValueError(
            f"The atoms have {matrix.shape[1]} values but the patches have shape {patches.shape}. "
            "Give the patch_size that they were made for."
        )
    return unit_rows(matrix)


def split_means(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Patches as flat rows without their mean colour, and those means (n, 1, 1, n_channels)."""
    means = patches.mean(axis=(1, 2), keepdims=True)
    return (patches - means).reshape(len(patches), -1), means


def patch_pca(patches: Patches) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean (d,) of the flat patches, and their variances (d,) along principal axes (d, d)."""
    n_values = int(np.prod(patches.shape))
    origin = np.broadcast_to(patches.image.mean(axis=(0, 1)), patches.shape).ravel()
    total, scatter = np.zeros(n_values), np.zeros((n_values, n_values))
    for _, block in patches.blocks():
        rows = block.reshape(len(block), -1) - origin
        total += rows.sum(axis=0)
        scatter += rows.T @ rows
    offset = total / len(patches.corners)
    variances, vectors = np.linalg.eigh(scatter / len(patches.corners) - np.outer(offset, offset))
    return origin + offset, variances[::-1], np.ascontiguousarray(vectors.T[::-1])


@kernel
def _add_patches(patches: np.ndarray, corners: np.ndarray, total: np.ndarray, count: np.ndarray) -> None:
    n_patches, size, _, n_channels = patches.shape
    for n in range(n_patches):
        top, left = corners[n, 0], corners[n, 1]
        for i in range(size):
            for j in range(size):
                count[top + i, left + j, 0] += 1
                for channel in range(n_channels):
                    total[top + i, left + j, channel] += patches[n, i, j, channel]
