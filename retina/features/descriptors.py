"""What every descriptor returns."""

from typing import NamedTuple

import numpy as np


class Descriptors(NamedTuple):
    values: np.ndarray
    """(n, n_dimensions) float32."""
    positions: np.ndarray
    """(n, 2) float32: x and y as fractions of the field's side, 0 to 1."""
    salience: np.ndarray | None = None
    """(n,) weights for choosing descriptors to learn a vocabulary from; None means all alike."""
