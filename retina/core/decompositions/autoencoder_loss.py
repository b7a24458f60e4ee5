"""The objective of one tied-weight autoencoder layer, with its gradient."""

from dataclasses import dataclass

import numpy as np

from retina.core.decompositions.autoencoder_layers import Activation

# The l1 and l2,1 norms are rounded off within this distance of zero, so that L-BFGS applies.
SMOOTHING = 1e-2


@dataclass(frozen=True)
class LayerLoss:
    """Called with the flat parameters (W, b, c), it gives the loss and its gradient.

    With a = inputs @ W.T + b and h = activation(a), the loss is the mean over rows of

        |targets - h @ W - c|^2 + sparsity |a|_1 + contraction |dh/dx|_F^2 / n_features

    plus class_sparsity times the sum, over classes and hidden units, of the class's share of the rows
    times the root mean square of a in that class: the l2,1 norm, scaled not to depend on n_samples.
    """

    inputs: np.ndarray  # (n_samples, n_features)
    targets: np.ndarray  # (n_samples, n_features)
    activation: Activation
    sparsity: float = 0.0
    contraction: float = 0.0
    class_sparsity: float = 0.0
    classes: np.ndarray | None = None  # (n_samples, n_classes), one-hot

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """W (n_hidden, n_features), b (n_hidden,) and c (n_features,)."""
        n_features = self.inputs.shape[1]
        n_hidden = (len(parameters) - n_features) // (n_features + 1)
        boundaries = [n_hidden * n_features, n_hidden * n_features + n_hidden]
        weights, bias, offset = np.split(parameters.astype(self.inputs.dtype), boundaries)
        return weights.reshape(n_hidden, n_features), bias, offset

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias, offset = self.unpack(parameters)
        drive = self.inputs @ weights.T + bias
        hidden = self.activation.apply(drive)
        slope = self.activation.slope(hidden)
        error = hidden @ weights
        error += offset
        error -= self.targets

        loss = _total(np.vecdot(error, error))
        d_weights = 2 * (hidden.T @ error)
        d_drive = error @ (2 * weights.T) * slope
        if self.sparsity:
            magnitude = np.sqrt(drive**2 + SMOOTHING**2)
            loss += self.sparsity * _total(magnitude - SMOOTHING)
            d_drive += self.sparsity * drive / magnitude
        if self.contraction:
            strength = self.contraction / weights.shape[1]
            gain, length = np.sum(slope**2, axis=0, dtype=np.float64), np.vecdot(weights, weights)
            loss += strength * _total(gain * length)
            d_weights += 2 * strength * np.reshape(gain, (-1, 1)) * weights
            d_drive += 2 * strength * length * slope * self.activation.curvature(hidden)
        if self.class_sparsity and self.classes is not None:
            sizes = self.classes.sum(axis=0, keepdims=True).T
            magnitude = np.sqrt(self.classes.T @ drive**2 / sizes + SMOOTHING**2)
            loss += self.class_sparsity * _total(sizes * (magnitude - SMOOTHING))
            d_drive += drive * (self.classes @ (self.class_sparsity / magnitude))

        d_weights += d_drive.T @ self.inputs
        gradient = [d_weights.ravel(), d_drive.sum(axis=0), 2 * error.sum(axis=0)]
        return loss / len(drive), np.concatenate(gradient, dtype=np.float64) / len(drive)


def _total(values: np.ndarray) -> float:
    """A sum exact enough for the line search even when the layer works in float32."""
    return float(values.sum(dtype=np.float64))
