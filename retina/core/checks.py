"""Validation for the bare functions, which must not import scikit-learn."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse


def as_matrix(values: ArrayLike, name: str, dtype: DTypeLike | None = None) -> np.ndarray:
    """A C-contiguous float matrix: float32 stays so and anything else becomes float64, unless told."""
    if sparse.issparse(values):
        raise ValueError(f"{name} must be a dense array, not a sparse one; call its toarray().")
    matrix = np.asarray(values)
    if matrix.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {matrix.dtype}.")
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise ValueError(f"{name} must be 2-D with one vector in each row, but has shape {matrix.shape}.")
    if dtype is None:
        dtype = np.float32 if matrix.dtype.type is np.float32 else np.float64
    return np.ascontiguousarray(matrix, dtype)


def as_atoms(atoms: ArrayLike) -> np.ndarray:
    matrix = as_matrix(atoms, "atoms")
    if not len(matrix):
        raise ValueError("atoms is empty: a dictionary needs at least one atom.")
    check_finite(matrix, "atoms")
    return matrix


def as_signals(X: ArrayLike, n_features: int, dtype: DTypeLike | None = None) -> np.ndarray:
    matrix = as_matrix(X, "X", dtype)
    if matrix.shape[1] != n_features:
        raise ValueError(
            f"X has {matrix.shape[1]} features but the atoms have {n_features}. Samples and atoms are rows."
        )
    return matrix


def check_finite(values: np.ndarray, name: str) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinity.")


def check_count(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_size(value: object, name: str, limit: int, limit_name: str) -> int:
    """A count that the shape of the data limits."""
    size = check_count(value, name)
    if size > limit:
        raise ValueError(f"{name}={size} must not exceed {limit_name}={limit}.")
    return size


def check_amount(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")
    return float(value)


def read_only(array: np.ndarray) -> np.ndarray:
    """numba compiles apart for read-only arrays; passing every input as one halves the compilation."""
    view = array.view()
    view.flags.writeable = False
    return view


def warn_unconverged(message: str) -> None:
    import warnings

    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=3)
