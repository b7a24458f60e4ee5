"""The smoothest surface through an image's known values: the one with the least squared Laplacian."""

import numpy as np

from retina.core.jit import kernel
from retina.core.products import add_scaled, dot

# Conjugate gradients start from the surface at half the size, so they have only its details to put right.
_MOST_STEPS, _TOLERANCE = 60, 1e-3


def fill_smoothly(plane: np.ndarray) -> np.ndarray:
    """A copy of a float32 (height, width) with its NaN filled in. Some value must be known."""
    gaps = np.isnan(plane)
    filled = plane.copy()
    if gaps.any():
        rows, columns = np.divmod(np.flatnonzero(gaps), plane.shape[1])
        filled[rows, columns] = fill_smoothly(_halve(plane))[rows // 2, columns // 2]
        places = np.concatenate([np.flatnonzero(gaps), np.flatnonzero(_beside(gaps))])
        _flatten(filled.ravel(), _stencils(places, *plane.shape), len(rows))
    return filled


def _beside(region: np.ndarray) -> np.ndarray:
    """The pixels outside it that touch it."""
    grown = region.copy()
    grown[1:] |= region[:-1]
    grown[:-1] |= region[1:]
    grown[:, 1:] |= region[:, :-1]
    grown[:, :-1] |= region[:, 1:]
    return grown & ~region


def _halve(plane: np.ndarray) -> np.ndarray:
    """The mean of what is known in each square of four, or NaN."""
    means, whole = _square_means(plane)
    # The mean of part of a square lies off its centre, which would tilt the rim of a hole.
    means[_beside(whole)] = np.nan
    return means


@kernel
def _square_means(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = plane.shape
    sums = np.zeros(((height + 1) // 2, (width + 1) // 2), plane.dtype)
    counts = np.zeros_like(sums)
    for y in range(height):
        for x in range(width):
            known = not np.isnan(plane[y, x])
            sums[y // 2, x // 2] += plane[y, x] if known else np.float32(0)
            counts[y // 2, x // 2] += np.float32(known)
    return sums / counts, counts == 4


@kernel
def _stencils(places: np.ndarray, height: int, width: int) -> np.ndarray:
    """Each flat index, then its four neighbours. At an edge a pixel stands in for the one beyond."""
    stencils = np.empty((len(places), 5), np.uint32)
    for i, place in enumerate(places):
        y, x = divmod(place, width)
        stencils[i, 0] = place
        stencils[i, 1], stencils[i, 2] = place - (x > 0), place + (x < width - 1)
        stencils[i, 3], stencils[i, 4] = place - width * (y > 0), place + width * (y < height - 1)
    return stencils


@kernel
def _flatten(values: np.ndarray, stencils: np.ndarray, n_gaps: int) -> None:
    """Conjugate gradients, in place. The stencils are those of the gaps, then of the pixels beside them."""
    direction, scratch = np.zeros_like(values), np.zeros_like(values)
    gradient, curvature = np.empty(n_gaps, values.dtype), np.empty(n_gaps, values.dtype)
    _laplacian_twice(values, stencils, scratch, gradient)
    energy = dot(gradient, gradient)
    enough, carried = _TOLERANCE**2 * energy, np.float32(0)
    for _ in range(_MOST_STEPS):
        if not energy > enough:
            break
        for i in range(n_gaps):
            direction[stencils[i, 0]] = carried * direction[stencils[i, 0]] - gradient[i]
        bending = _laplacian_twice(direction, stencils, scratch, curvature)
        if not bending > 0:
            break
        step = np.float32(energy / bending)
        for i in range(n_gaps):
            values[stencils[i, 0]] += step * direction[stencils[i, 0]]
        add_scaled(gradient, step, curvature)
        before, energy = energy, dot(gradient, gradient)
        carried = energy / before


@kernel
def _laplacian_twice(values: np.ndarray, stencils: np.ndarray, once: np.ndarray, out: np.ndarray) -> float:
    """Write it for the first stencils, as many as `out` holds. Returns the energy of the Laplacian."""
    energy = 0.0
    for i in range(len(stencils)):
        once[stencils[i, 0]] = laplacian = _laplacian(values, stencils, i)
        energy += laplacian * laplacian
    for i in range(len(out)):
        out[i] = _laplacian(once, stencils, i)
    return energy


@kernel(forceinline=True)
def _laplacian(values: np.ndarray, stencils: np.ndarray, i: int) -> float:
    across = values[stencils[i, 1]] + values[stencils[i, 2]]
    down = values[stencils[i, 3]] + values[stencils[i, 4]]
    return across + down - np.float32(4) * values[stencils[i, 0]]
