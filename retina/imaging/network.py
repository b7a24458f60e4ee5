"""Running the small networks that come with the package, on OpenCV's own runtime."""

import threading
from functools import cache
from pathlib import Path

import cv2
import numpy as np

_IN_USE = threading.Lock()  # a loaded network keeps its input and outputs inside itself


def run_network(weights: Path, planes: np.ndarray) -> dict[str, np.ndarray]:
    """An ONNX file's outputs, by name, for one (channels, height, width) input, without batch axes."""
    return {name: output[0] for name, output in run_batch(weights, {"": planes[None]}).items()}


def run_batch(weights: Path, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The same with batch axes, for inputs by name."""
    with _IN_USE:
        network, names = _load(weights)
        for name, batch in inputs.items():
            network.setInput(np.ascontiguousarray(batch, np.float32), name)
        return {name: output.copy() for name, output in zip(names, network.forward(names), strict=True)}


@cache
def _load(weights: Path) -> tuple[cv2.dnn.Net, list[str]]:
    # OpenCV cannot open every path that Python can, such as one with accents on Windows.
    network = cv2.dnn.readNetFromONNX(np.fromfile(weights, np.uint8))
    return network, list(network.getUnconnectedOutLayersNames())
