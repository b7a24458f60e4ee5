"""Prediction by the dictionary classifiers, from plain arrays and without scikit-learn."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import as_atoms, as_signals, check_finite, read_only
from retina.core.coder import Coder, unit_rows
from retina.core.greedy import OMPCoder
from retina.core.homotopy import LassoCoder
from retina.core.jit import kernel
from retina.core.products import add_scaled, dot


def class_scores(
    X: ArrayLike,
    components: np.ndarray,
    *,
    alpha: float | np.ndarray | None = None,
    n_nonzero_coefs: int | np.ndarray | None = None,
    coef: np.ndarray | None = None,
    atom_classes: np.ndarray | None = None,
    code_means: np.ndarray | None = None,
    mean_weight: float | np.ndarray = 0.0,
    n_jobs: int | None = 1,
) -> np.ndarray:
    """(n_samples, n_classes), higher for a likelier class: `class_scores(X, **classifier.scoring_arrays())`.

    Signals are scaled to unit length and coded, by the lasso if `alpha` is given and else by OMP. The score
    is `codes @ coef.T`, or without `coef` minus the squared residual left by each class's own atoms, less
    `mean_weight` times the squared distance from the code to the class's row of `code_means`.
    """
    components = as_atoms(components)
    X = as_signals(X, components.shape[1])
    check_finite(X, "X")
    X = unit_rows(X).astype(components.dtype, copy=False)
    coder: Coder
    if alpha is not None:
        coder = LassoCoder(components, float(alpha))
    else:
        coder = OMPCoder(components, None if n_nonzero_coefs is None else int(n_nonzero_coefs))
    codes = coder(X, n_jobs)
    if coef is not None:
        return codes @ coef.T
    if atom_classes is None:
        raise ValueError("Scoring needs coef or atom_classes.")

    # Each signal's code is split into one row per class that it uses, so that the work does not grow with
    # the number of classes.
    n_classes = int(atom_classes.max()) + 1
    entries = codes.tocoo()
    pairs, rows = np.unique(
        entries.row * np.int64(n_classes) + atom_classes[entries.col], return_inverse=True
    )
    split = csr_array((entries.data, (rows, entries.col)), shape=(len(pairs), len(components)))
    errors = np.repeat(np.einsum("ij,ij->i", X, X)[:, None], n_classes, axis=1)
    errors.flat[pairs] = _squared_residuals(
        X, pairs // n_classes, split.indptr, split.indices, split.data, read_only(components)
    )
    if code_means is not None:
        distances = (
            (codes * codes).sum(axis=1)[:, None] - 2 * (codes @ code_means.T) + (code_means**2).sum(axis=1)
        )
        errors += mean_weight * distances
    return -errors


@kernel
def _squared_residuals(
    X: np.ndarray,
    signals: np.ndarray,
    pointers: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    atoms: np.ndarray,
) -> np.ndarray:
    errors = np.empty(len(signals), X.dtype)
    for row, signal in enumerate(signals):
        residual = X[signal].copy()
        for entry in range(pointers[row], pointers[row + 1]):
            add_scaled(residual, -values[entry], atoms[indices[entry]])
        errors[row] = dot(residual, residual)
    return errors
