"""Prediction by the dictionary classifiers, from plain arrays and without scikit-learn."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import as_atoms, as_signals, check_finite, read_only
from retina.core.coders.coder import Coder, unit_rows
from retina.core.coders.greedy import OMPCoder
from retina.core.coders.homotopy import LassoCoder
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
    """Score signals from a dictionary classifier's `scoring_arrays()`, without scikit-learn.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Signals. They are scaled to unit length.
    components : ndarray of shape (n_atoms, n_features)
        The atoms.
    alpha : float, default=None
        If given, code by the lasso with this penalty, and else by OMP.
    n_nonzero_coefs : int, default=None
        The most atoms for a signal in OMP; by default a tenth of n_features.
    coef : ndarray of shape (n_classes, n_atoms), default=None
        If given, the scores are `codes @ coef.T`.
    atom_classes : ndarray of shape (n_atoms,), default=None
        Each atom's class, from 0. Without `coef`, a score is minus the squared residual that the class's own
        atoms leave.
    code_means : ndarray of shape (n_classes, n_atoms), default=None
        Each class's mean code.
    mean_weight : float, default=0.0
        So many times the squared distance from the code to `code_means` is added to that residual.
    n_jobs : int or None, default=1
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    scores : ndarray of shape (n_samples, n_classes)
        Higher for a likelier class.

    Examples
    --------
    >>> from retina.core import SRC, class_scores
    >>> arrays = SRC().fit([[1, 0], [0, 1]], ["across", "up"]).scoring_arrays()
    >>> class_scores([[4, 3]], **arrays).round(2)
    array([[-0.36, -0.64]])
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
    errors = np.repeat(np.einsum("ij,ij->i", X, X)[:, None], n_classes, axis=1)
    cells = np.ravel_multi_index((entries.row, atom_classes[entries.col]), errors.shape)
    used_cells, rows = np.unique(cells, return_inverse=True)
    signals, classes = np.divmod(used_cells, n_classes)
    split = csr_array((entries.data, (rows, entries.col)), shape=(len(signals), len(components)))
    errors[signals, classes] = _squared_residuals(
        X, signals, split.indptr, split.indices, split.data, read_only(components)
    )
    if code_means is not None:
        code_energies, mean_energies = (codes * codes).sum(axis=1), (code_means**2).sum(axis=1)
        errors += mean_weight * (code_energies[:, None] - 2 * (codes @ code_means.T) + mean_energies)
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
