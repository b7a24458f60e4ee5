"""The baseline of a ResNet-18, pretrained on ImageNet and fine-tuned on the whole field."""

import math
from typing import Any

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


class ResNet(Method[ResNetSettings]):
    cost = 2000.0
    libraries = ("torch", "timm")

    def preparation(self) -> None:
        return None

    def describe(self) -> str:
        return (
            f"A ResNet-18 pretrained on ImageNet (timm/{WEIGHTS}), with average and max pooling, was "
            f"fine-tuned for {self.settings.epochs} epochs with flips and colour gain (class-balanced "
            f"cross-entropy, AdamW, one cycle to {self.settings.learning_rate:g}, "
            f"batches of {self.settings.batch_size}). Its probabilities were not recalibrated."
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
        return {"weights": {name: value.contiguous().numpy() for name, value in network.state_dict().items()}}

    def restore(self, state: State, classes: tuple[str, ...]) -> Predictor:
        import torch

        network = network_for(len(classes), download=False)
        network.load_state_dict({name: torch.tensor(value) for name, value in state["weights"].items()})
        return _FineTuned(network.eval(), classes)


class _FineTuned(Predictor):
    def __init__(self, network: Any, classes: tuple[str, ...]) -> None:
        self._network, self._classes = network, classes

    def assess(self, field: Field) -> Assessment:
        import torch

        with torch_threads(1), torch.inference_mode(), fast_precision():
            logits = self._network(normalised(as_tensor(field.pixels)))
        probabilities = logits[0].double().softmax(0).numpy()
        return Assessment(self._classes[probabilities.argmax()], probabilities)


def network_for(n_classes: int, *, download: bool) -> Any:
    import timm
    import torch

    network = timm.create_model(WEIGHTS, pretrained=download, num_classes=n_classes, global_pool="catavgmax")
    return network.to(memory_format=torch.channels_last)


def _augmented(field: Field, rng: np.random.Generator) -> Any:
    import torch

    flipped = np.flip(field.pixels, tuple(np.flatnonzero(rng.random(2) < 0.5)))
    gain = (1 + rng.uniform(-_GAIN, _GAIN)) * (1 + rng.uniform(-_CHANNEL_GAIN, _CHANNEL_GAIN, (1, 3, 1, 1)))
    return (as_tensor(flipped) * torch.tensor(gain, dtype=torch.float32)).clamp_(max=1)
