"""Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""

from collections.abc import Sequence

import numpy as np

_MOMENTUM = 0.9
_MEMORY = 0.999


class Adam:
    """Changes the arrays that it is given in place."""

    def __init__(self, parameters: Sequence[np.ndarray], weight_decay: float) -> None:
        self._state = [(array, np.zeros_like(array), np.zeros_like(array)) for array in parameters]
        self._weight_decay = weight_decay
        self._steps = 0

    def step(self, gradients: Sequence[np.ndarray], rate: float) -> None:
        self._steps += 1
        unbiased_rate = rate * (1 - _MEMORY**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        for (array, mean, square), gradient in zip(self._state, gradients, strict=True):
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _MEMORY) * (gradient * gradient - square)
            array *= 1 - rate * self._weight_decay
            array -= unbiased_rate * mean / (np.sqrt(square) + 1e-8)
            # An atom that stops firing would decay into denormal numbers, which are a hundred times slower.
            mean[np.abs(mean) < 1e-15] = 0
