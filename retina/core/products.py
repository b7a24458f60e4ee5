"""Inner products of signals with a fixed set of atoms, and the search for the largest.

BLAS would repack the atoms for every block, start threads of its own and round differently with the block's
shape. Here they are packed once, and a signal's products never depend on its neighbours.
"""

from typing import Any

import numpy as np

from retina.core.checks import read_only
from retina.core.jit import kernel
from retina.core.simd import (
    CACHE_LINE,
    WIDE_BYTES,
    aligned_zeros,
    full,
    half_wide,
    if_greater,
    lane_numbers,
    lanes,
    largest,
    load,
    narrow,
    prefetch,
    smallest,
    store,
    wide,
)


def pack(atoms: np.ndarray) -> np.ndarray:
    """(n_panels, n_features, width): the atoms as columns, one wide vector of them to a panel."""
    width = WIDE_BYTES // atoms.itemsize
    panels = aligned_zeros((-(-len(atoms) // width), atoms.shape[1], width), atoms.dtype)
    for panel, start in zip(panels, range(0, len(atoms), width), strict=True):
        panel[:, : len(atoms) - start] = atoms[start : start + width].T
    return panels


def product_rows(n_rows: int, panels: np.ndarray) -> np.ndarray:
    """Zeroed room for products, an even number of wide vectors long.

    The spare cache line keeps rows from competing for the same cache sets.
    """
    padded = (len(panels) + len(panels) % 2) * panels.shape[2]
    return aligned_zeros((n_rows, padded + CACHE_LINE // panels.itemsize), panels.dtype)


def products(X: np.ndarray, panels: np.ndarray, n_atoms: int) -> np.ndarray:
    """`X @ atoms.T`, with rows padded by zeros."""
    out = product_rows(len(X), panels)
    multiply(read_only(X), panels, n_atoms, out)
    return out


def gram_matrix(atoms: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """`products` of the packed atoms with themselves, at half the cost."""
    out = product_rows(len(atoms), panels)
    _multiply_symmetric(read_only(atoms), panels, out)
    return out


@kernel
def _multiply_symmetric(atoms: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    width = panels.shape[2]
    for panel in range(len(panels)):
        first, end = panel * width, min((panel + 1) * width, len(atoms))
        multiply(atoms[first:end], panels[: panel + 1], end, out[first:])
        for column in range(first):
            for row in range(first, end):
                out[column, np.uint64(row)] = out[np.uint64(row), column]


@kernel
def multiply(X: np.ndarray, panels: np.ndarray, n_atoms: int, out: np.ndarray) -> None:
    """Write `X @ atoms.T` into the first rows of `out`."""
    width = panels.shape[2]
    for panel in range(len(panels)):
        # The last panel is seldom full, and narrower vectors skip most of its padding.
        column, used = 0, min(width, n_atoms - panel * width)
        if used > width - lanes(narrow(out)):
            _multiply_columns(X, panels, panel, 0, wide(out), out)
            continue
        if used > lanes(narrow(out)):
            _multiply_columns(X, panels, panel, 0, half_wide(out), out)
            column = width // 2
        if used > column:
            _multiply_columns(X, panels, panel, column, narrow(out), out)


@kernel(forceinline=True)
def _multiply_columns(
    X: np.ndarray, panels: np.ndarray, panel: int, column: int, zero: Any, out: np.ndarray
) -> None:
    n_features, width = panels.shape[1:]
    last, stride, target = len(X) - 1, out.shape[1], panel * width + column
    for r0 in range(0, len(X), 6):
        # Past the end, the last row is simply computed again.
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
        s0 = s1 = s2 = s3 = s4 = s5 = zero
        for f in range(n_features):
            atoms = load(panels, (panel * n_features + f) * width + column, zero)
            prefetch(X, (r0 + 6) * n_features + 6 * f, narrow(X))
            s0 += atoms * full(zero, X[r0, f])
            s1 += atoms * full(zero, X[r1, f])
            s2 += atoms * full(zero, X[r2, f])
            s3 += atoms * full(zero, X[r3, f])
            s4 += atoms * full(zero, X[r4, f])
            s5 += atoms * full(zero, X[r5, f])
        store(out, r0 * stride + target, s0)
        store(out, r1 * stride + target, s1)
        store(out, r2 * stride + target, s2)
        store(out, r3 * stride + target, s3)
        store(out, r4 * stride + target, s4)
        store(out, r5 * stride + target, s5)


@kernel(forceinline=True)
def keep_larger(values: Any, start: int, best: Any, starts: Any) -> tuple[Any, Any]:
    """One step of an arg-max: each lane's best value so far, and where the vector that held it started."""
    return if_greater(values, best, values, best), if_greater(values, best, full(best, start), starts)


@kernel(forceinline=True)
def winner(best: Any, starts: Any) -> tuple[int, float]:
    """The end of an arg-max: the first index of the largest value, and that value."""
    peak = largest(best)
    indices = if_greater(full(best, peak), best, full(best, 2.0**30), starts + lane_numbers(best))
    return int(smallest(indices)), peak


@kernel(fastmath=True, forceinline=True)
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel(fastmath=True, forceinline=True)
def add_scaled(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    factor = target.dtype.type(factor)
    for i in range(len(target)):
        target[i] += factor * source[i]
