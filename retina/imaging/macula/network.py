"""The network that looks at the macula. experiments/networks/macula.py trains it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retina.imaging.network import run_network

WEIGHTS = Path(__file__).with_name("macula.onnx")
SIGHTS = ("clear", "shadow", "glare", "smear", "noise")


@dataclass(frozen=True)
class Macula:
    """Probabilities."""

    hidden: float
    cause: str  # the likeliest of SIGHTS after "clear"
    abnormal: float  # a large scar, haemorrhage or atrophy, supposing that it is not hidden
    lesions: float  # exudates or drusen, as far as they show at this scale


def read_macula(maps: np.ndarray) -> Macula:
    """Run the network on the result of `macula_maps`."""
    scores = run_network(WEIGHTS, maps)["scores"].ravel().astype(float)
    sights = np.exp(scores[:-2] - scores[:-2].max())
    abnormal, lesions = (0.5 + 0.5 * np.tanh(scores[-2:] / 2)).tolist()
    return Macula(float(1 - sights[0] / sights.sum()), SIGHTS[1 + sights[1:].argmax()], abnormal, lesions)
