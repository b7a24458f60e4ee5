"""The baseline of a ResNet-18, pretrained on ImageNet and fine-tuned on the whole field."""

import math
from typing import Any

import cv2
import numpy as np

from retina.imaging.field import Field
from retina.model.assessment import Assessment
from retina.model.baselines.deep import (
    as_tensor,
    fast_precision,
    normalised,
    pretrained,
    torch_threads,
)
from retina.model.baselines.settings import ResNetSettings
from retina.model.method import Method, Predictor, State, Training

WEIGHTS = "resnet18.a1_in1k"
_GAIN = 0.2
_CHANNEL_GAIN = 0.1
_BACKGROUND_SIDE, _BACKGROUND_SIGMA = 64, 2.0
_FLIPS = ((), (0,), (1,), (0, 1))


class ResNet(Method[ResNetSettings]):
    other_recipe_in = ("0.1.0",)
    cost = 2000.0
    libraries = ("torch", "timm")

    def preparation(self) -> None:
        return None

    def name(self) -> str:
        return "ResNet-18"

    def describe(self) -> str:
        return (
            f"A ResNet-18 pretrained on ImageNet (timm/{WEIGHTS}), with average and max pooling, was "
            f"fine-tuned on the local contrast of each image for {self.settings.epochs} epochs with flips "
            f"and colour gain (class-balanced cross-entropy, AdamW, one cycle to "
            f"{self.settings.learning_rate:g}, batches of {self.settings.batch_size}). Its scores were "
            "averaged over four flips, and not recalibrated."
        )

    def fit(self, training: Training) -> State:
        import torch

        settings, n = self.settings, len(training.labels)
        torch.manual_seed(training.seed)
        rng = np.random.default_rng(training.seed)
        with pretrained(f"timm/{WEIGHTS}"):
            network = network_for(len(training.classes), download=True).train()
        batches = math.ceil(n / settings.batch_size)
        optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, settings.learning_rate, total_steps=settings.epochs * batches
        )
        class_weights = n / (len(training.classes) * np.bincount(training.labels))
        loss = torch.nn.CrossEntropyLoss(torch.tensor(class_weights, dtype=torch.float32))
        with torch_threads(settings.threads):
            for _ in range(settings.epochs):
                for rows in np.array_split(rng.permutation(n), batches):
                    images = torch.cat([_augmented(training.examples[row].field(), rng) for row in rows])
                    with fast_precision():
                        logits = network(normalised(images))
                    optimiser.zero_grad()
                    loss(logits.float(), torch.as_tensor(training.labels[rows], dtype=torch.long)).backward()
                    optimiser.step()
                    schedule.step()
        weights = {name: value.contiguous().numpy() for name, value in network.state_dict().items()}
        return {"weights": weights, "local_contrast": True, "flips": _FLIPS}

    def restore(self, state: State, classes: tuple[str, ...]) -> Predictor:
        import torch

        network = network_for(len(classes), download=False)
        network.load_state_dict({name: torch.tensor(value) for name, value in state["weights"].items()})
        # Models of format 1 saw the photograph as it is, once.
        return _FineTuned(
            network.eval(), classes, state.get("local_contrast", False), state.get("flips", [()])
        )


class _FineTuned(Predictor):
    def __init__(self, network: Any, classes: tuple[str, ...], local_contrast: bool, flips: Any) -> None:
        self._network, self._classes = network, classes
        self._local_contrast, self._flips = local_contrast, flips

    def assess(self, field: Field) -> Assessment:
        import torch

        pixels = _local_contrast(field) if self._local_contrast else field.pixels
        images = torch.cat([as_tensor(np.flip(pixels, tuple(axes))) for axes in self._flips])
        with torch_threads(1), torch.inference_mode(), fast_precision():
            logits = self._network(normalised(images))
        probabilities = logits.double().mean(0).softmax(0).numpy()
        return Assessment(self._classes[probabilities.argmax()], probabilities)


def network_for(n_classes: int, *, download: bool) -> Any:
    import timm
    import torch

    network = timm.create_model(WEIGHTS, pretrained=download, num_classes=n_classes, global_pool="catavgmax")
    return network.to(memory_format=torch.channels_last)


def _local_contrast(field: Field) -> np.ndarray:
    """Colour over its local mean, around mid-grey. It spares a small training set learning the lighting."""
    size, small = field.mask.shape, (_BACKGROUND_SIDE, _BACKGROUND_SIDE)
    pixels, inside = field.pixels.astype(np.float32), field.mask.astype(np.float32)
    total, weight = (
        cv2.GaussianBlur(cv2.resize(image, small, interpolation=cv2.INTER_AREA), (0, 0), _BACKGROUND_SIGMA)
        for image in (pixels, inside)
    )
    background = cv2.resize(total / (weight[..., None] + 1e-6), size)
    contrast = (pixels - background) / (background + 20) * inside[..., None]
    return np.clip(128 + 500 * contrast, 0, 255).astype(np.uint8)


def _augmented(field: Field, rng: np.random.Generator) -> Any:
    import torch

    flipped = np.flip(_local_contrast(field), _FLIPS[rng.integers(len(_FLIPS))])
    gain = (1 + rng.uniform(-_GAIN, _GAIN)) * (1 + rng.uniform(-_CHANNEL_GAIN, _CHANNEL_GAIN, (1, 3, 1, 1)))
    return (0.5 + (as_tensor(flipped) - 0.5) * torch.tensor(gain, dtype=torch.float32)).clamp_(0, 1)
