"""The proximal step of the nuclear norm."""

import numpy as np


def shrink_singular_values(X: np.ndarray, threshold: float) -> tuple[np.ndarray, int]:
    """The real or complex matrix X with each singular value lowered by `threshold`, and its new rank.

    It works on the smaller Gram matrix, which is several times faster than an SVD and resolves singular
    values down to about 1e-7 of the largest.
    """
    wide = X.shape[0] < X.shape[1]
    energies, vectors = np.linalg.eigh(X @ X.conj().T if wide else X.conj().T @ X)
    kept = energies > threshold**2
    basis = vectors[:, kept]
    scaled = basis * (1 - threshold / np.sqrt(energies[kept]))
    factors = [scaled, basis.conj().T]
    return np.linalg.multi_dot([*factors, X] if wide else [X, *factors]), int(kept.sum())
