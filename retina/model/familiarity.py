"""Whether an eye's feature vector lies further from the training set than training images do."""

import numpy as np

from retina.model.method import State

_FAMILIAR_SHARE = 0.99
_PARTS = 5


def fit_familiarity(vectors: np.ndarray) -> State:
    """From (n_images, n_features). About 1% of new images from the same population will be flagged."""
    # Images are closer to statistics that they helped to make, so the limit comes from held-out distances.
    parts = np.arange(len(vectors)) % _PARTS
    distances = [_distance(_spread(vectors[parts != part]), vectors[parts == part]) for part in set(parts)]
    return _spread(vectors) | {"limit": float(np.quantile(np.concatenate(distances), _FAMILIAR_SHARE))}


def is_unfamiliar(state: State, vector: np.ndarray) -> bool:
    return bool(_distance(state, vector) > state["limit"])


def _spread(vectors: np.ndarray) -> State:
    deviation = vectors.std(axis=0)
    # The floor keeps one feature that hardly ever varies from deciding alone.
    floor = 0.1 * np.median(deviation) + 1e-9
    return {
        "mean": vectors.mean(axis=0).astype(np.float32),
        "scale": np.maximum(deviation, floor).astype(np.float32),
    }


def _distance(state: State, vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(((vectors - state["mean"]) / state["scale"]) ** 2, axis=-1))
