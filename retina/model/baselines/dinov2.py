"""The baseline of frozen DINOv2 features, under the same classifier as the dictionary method."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from retina.imaging.field import Field
from retina.model.baselines.deep import (
    as_tensor,
    fast_precision,
    normalised,
    pretrained,
    torch_threads,
)
from retina.model.baselines.whole_image import WholeImageMethod

WEIGHTS = "facebook/dinov2-small"
SIDE = 448


class Dinov2(WholeImageMethod):
    libraries = ("torch", "transformers")
    features = (
        f"Frozen {WEIGHTS} features were taken at {SIDE} px: the class token, and the mean and maximum of "
        "the patch tokens."
    )

    def name(self) -> str:
        return "DINOv2"

    def vector(self, field: Field) -> np.ndarray:
        import torch

        network = _network()
        pixels = cv2.resize(field.pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        with torch_threads(1), torch.inference_mode(), fast_precision():
            tokens = network(pixel_values=normalised(as_tensor(pixels))).last_hidden_state[0].float()
        return torch.cat([tokens[0], tokens[1:].mean(0), tokens[1:].amax(0)]).numpy()


@cache
def _network() -> Any:
    import transformers

    transformers.logging.disable_progress_bar()
    with pretrained(WEIGHTS):
        return transformers.AutoModel.from_pretrained(WEIGHTS).eval()
