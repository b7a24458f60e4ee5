"""Running the small networks that come with the package."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


def run_network(weights: Path, planes: np.ndarray) -> dict[str, np.ndarray]:
    """An ONNX file's outputs, by name, for one (channels, height, width) input, without batch axes."""
    inputs = {_load(weights).get_inputs()[0].name: planes[None]}
    return {name: output[0] for name, output in run_batch(weights, inputs).items()}


def run_batch(weights: Path, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The same with batch axes, for inputs by name."""
    network = _load(weights)
    names = [output.name for output in network.get_outputs()]
    batches = {name: np.ascontiguousarray(batch, np.float32) for name, batch in inputs.items()}
    return dict(zip(names, network.run(names, batches), strict=True))


@cache
def _load(weights: Path) -> Any:
    # ONNX Runtime reports its use to its makers, unless it is told not to before it starts.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # older releases, on Windows, heed only this
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # images are shared among the cores instead
    options.enable_mem_pattern = False  # it would plan anew, and keep the plan, for every size of picture
    options.log_severity_level = 4  # an error is raised, and need not be printed too
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
