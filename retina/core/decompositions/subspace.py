"""What the PCA variants and factorisations share."""

import numpy as np


def principal_axes(X: np.ndarray, n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading eigenvalues (n_axes,) and eigenvectors (n_axes, n_features) of X.T @ X / n_samples.

    X is not centred here. Each axis has its largest entry positive, so that results are repeatable.
    """
    n_samples, n_features = X.shape
    if n_axes <= n_samples < n_features:
        _, singular_values, axes = np.linalg.svd(X, full_matrices=False)
        energies = singular_values**2
    else:
        energies, vectors = np.linalg.eigh(X.T @ X)
        energies, axes = np.maximum(energies[::-1], 0), vectors.T[::-1]
    axes = axes[:n_axes]
    signs = np.sign(axes[np.arange(n_axes), np.abs(axes).argmax(axis=1)])
    return energies[:n_axes] / n_samples, axes * signs[:, None]


def root_mean_square_norm(X: np.ndarray) -> float:
    """The typical length of a row, or 1 if all are zero: dividing by it makes settings free of units."""
    return float(np.sqrt(np.einsum("ij,ij->", X, X, dtype=np.float64) / len(X))) or 1.0
