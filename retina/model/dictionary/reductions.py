"""Learning to shorten descriptors. The result is the state of an `encoding.Reducer`."""

import math
from typing import Any

import numpy as np
from sklearn import decomposition

from retina import core
from retina.features.settings import AnySettings, PatchSettings
from retina.model.dictionary.encoding import ACTIVATION, lifted
from retina.model.dictionary.settings import ReductionSettings
from retina.model.method import State

_MOST_FOR_ITERATIVE = 5000
_LANDMARKS = 256
_VARIANCE_FLOOR = 1e-4  # of the largest, so that whitening does not blow rounding noise up


def fit_reduction(
    sample: np.ndarray, labels: np.ndarray, settings: ReductionSettings, descriptor: AnySettings, seed: int
) -> State:
    """From descriptors in random order, each with the label of its image."""
    if settings.reduction == "none":
        return {}
    if settings.reduction not in ("pca", "svd"):
        sample, labels = sample[:_MOST_FOR_ITERATIVE], labels[:_MOST_FOR_ITERATIVE]
    size = min(settings.dimensions, len(sample) - 1, sample.shape[1])
    state: State = {}
    if settings.reduction == "autoencoder":
        state, matrix = _autoencoder(sample, labels, settings, size, seed), np.eye(size)
    elif settings.reduction == "kernel_pca":
        state, matrix = _kernel_pca(sample[:_LANDMARKS], size, seed)
    else:
        matrix = _linear(sample.astype(np.float64), settings.reduction, size, descriptor, seed)
    inputs = lifted(sample, state)
    mean = inputs.mean(axis=0, dtype=np.float64) * (settings.reduction != "svd")
    if settings.whiten:
        variance = np.var(inputs @ matrix.T.astype(np.float32), axis=0, dtype=np.float64)
        matrix = matrix / (variance + _VARIANCE_FLOOR * variance.max() + 1e-30)[:, None] ** (
            settings.whiten / 2
        )
    return state | {"mean": mean.astype(np.float32), "matrix": np.ascontiguousarray(matrix, np.float32)}


def _linear(sample: np.ndarray, name: str, size: int, descriptor: AnySettings, seed: int) -> np.ndarray:
    estimator: Any
    match name:
        case "pca":
            estimator = decomposition.PCA(size, svd_solver="covariance_eigh")
        case "svd":
            estimator = decomposition.TruncatedSVD(size, random_state=seed)
        case "ica":
            # Patches less their mean lack a few dimensions, which ICA would fill with rounding noise.
            rank = np.linalg.matrix_rank(np.cov(sample.T), hermitian=True, rtol=1e-8)
            estimator = decomposition.FastICA(min(size, rank), tol=1e-3, random_state=seed)
        case "ppca":
            return core.ProbabilisticPCA(min(size, sample.shape[1] - 1)).fit(sample).projection_
        case "robust_pca":
            estimator = core.RobustPCA(size)
        case "2dpca":
            rows = _layout(descriptor)[0]
            estimator = core.MultilinearPCA(
                (None, max(1, size // rows)), sample_shape=(rows, sample.shape[1] // rows)
            )
        case _:
            side, _, depth = shape = _layout(descriptor)
            rank = min(side, max(1, math.isqrt(size // depth)))
            estimator = core.MultilinearPCA((rank, rank, min(depth, size // rank**2)), sample_shape=shape)
    return estimator.fit(sample).components_


def _layout(descriptor: AnySettings) -> tuple[int, int, int]:
    """The rows, columns and channels that a descriptor's values form."""
    assert isinstance(descriptor, PatchSettings)
    patch = (descriptor.patch_size, descriptor.patch_size, 3)
    return {"sift": (4, 4, 8), "hog": (2, 2, 9)}.get(descriptor.descriptor, patch)


def _kernel_pca(landmarks: np.ndarray, size: int, seed: int) -> tuple[State, np.ndarray]:
    gamma = 1 / (float(landmarks.var(axis=0).sum()) or 1.0)
    model = decomposition.KernelPCA(size, kernel="rbf", gamma=gamma, remove_zero_eig=True, random_state=seed)
    model.fit(landmarks.astype(np.float64))
    directions = model.eigenvectors_ / np.sqrt(model.eigenvalues_)
    return {"landmarks": landmarks.copy(), "gamma": gamma}, (directions - directions.mean(axis=0)).T


def _autoencoder(
    sample: np.ndarray, labels: np.ndarray, settings: ReductionSettings, size: int, seed: int
) -> State:
    widths = np.geomspace(sample.shape[1], size, settings.layers + 1)[1:].round().astype(int)
    model = core.Autoencoder(
        tuple(widths.tolist()),
        activation=ACTIVATION,
        random_state=seed,
        **settings.model_dump(include={"noise", "sparsity", "contraction", "class_sparsity"}),
    ).fit(sample, labels)
    return {
        "layers": [weights.astype(np.float32) for weights in model.weights_],
        "biases": [biases.astype(np.float32) for biases in model.biases_],
    }
