"""An autoencoder's activations and its encoder on plain arrays, without scikit-learn."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class Activation(NamedTuple):
    """A function, and its first two derivatives written in terms of its output."""

    apply: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]
    curvature: Callable[[np.ndarray], np.ndarray]


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda h: 1 - h * h, lambda h: 2 * h * (h * h - 1)),
    "sigmoid": Activation(
        lambda a: (1 + np.tanh(a / 2)) / 2, lambda h: h * (1 - h), lambda h: h * (1 - h) * (1 - 2 * h)
    ),
    "relu": Activation(lambda a: np.maximum(a, 0), np.sign, np.zeros_like),
    "linear": Activation(lambda a: a, np.ones_like, np.zeros_like),
}


def encode(
    X: np.ndarray, weights: Sequence[np.ndarray], biases: Sequence[np.ndarray], activation: str
) -> np.ndarray:
    """Pass X (n_samples, n_features) through layers of weights (n_out, n_in) and biases (n_out,)."""
    for weight, bias in zip(weights, biases, strict=True):
        X = ACTIVATIONS[activation].apply(X @ weight.T + bias)
    return X
