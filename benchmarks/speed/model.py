"""The built-in model beside ResNet-18 on one core, and its method's training, on synthetic eyes."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing.harness import Case, Side, command
from retina.data.manifest import read_manifest
from retina.data.synthetic.samples import make_samples
from retina.features.settings import BrightSpotsSettings
from retina.features.spots.describe import describe_spots
from retina.imaging.field import Field, find_field
from retina.imaging.load import load_rgb
from retina.model.assessment import Assessment
from retina.model.baselines.resnet import ResNet, network_for
from retina.model.baselines.settings import ResNetSettings
from retina.model.store import load_model

CONFIG = 'manifest = "manifest.csv"\n[arms.supervised]\nmethod = "supervised"\n'
SPOTS = BrightSpotsSettings(landmarks=True, fine=True)


@cache
def untrained_resnet(classes: tuple[str, ...]) -> Callable[[Field], Assessment]:
    """Its weights do not affect its time."""
    weights = {
        name: value.numpy() for name, value in network_for(len(classes), download=False).state_dict().items()
    }
    return ResNet(ResNetSettings()).restore({"weights": weights}, classes).assess


def check_probabilities(found: list[Assessment]) -> None:
    np.testing.assert_allclose([one.probabilities.sum() for one in found], 1)


def check_labels(labels: list[str], found: list[Assessment]) -> None:
    assert np.mean([one.label == label for one, label in zip(found, labels, strict=True)]) > 0.8


def check_finite(arrays: list[np.ndarray]) -> None:
    assert all(len(array) and np.isfinite(array).all() for array in arrays)


def check_model(file: Path, images: int, _: str) -> None:
    assert len(load_model(file).training.image_hashes) == images


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    cv2.setNumThreads(1)
    rows, model = read_manifest(make_samples(scratch / "few", 3)), load_model()
    pictures = [load_rgb(Path(file)) for file in rows["file"]]
    fields = [find_field(rgb) for rgb in pictures]
    sides = [
        Side("built-in, with evidence", lambda: [model.assess(find_field(rgb)) for rgb in pictures]),
        Side(
            "ResNet-18, bfloat16 where the processor has it",
            lambda: [untrained_resnet(model.classes)(find_field(rgb)) for rgb in pictures],
            check=check_probabilities,
            needs="timm",
        ),
    ]
    yield Case(
        "scoring a decoded image", sides, partial(check_labels, list(rows["label"])), len(rows), "image"
    )

    sides = [
        Side("retina", lambda: [describe_spots(field, SPOTS, dark=False).values for field in fields]),
        Side(
            "one Gaussian background",
            lambda: [cv2.GaussianBlur(field.pixels, (0, 0), 12) for field in fields],
        ),
    ]
    yield Case("bright spots, 512 px", sides, check_finite, len(rows), "image")

    patients = 5 if quick else 167
    config, file = make_samples(scratch / "many", patients).with_name("study.toml"), scratch / "model.retina"
    config.write_text(CONFIG + "steps = 50\n" * quick, encoding="utf-8")
    train = Side(
        "retina", partial(command, "train", config, "--out", file), warm_up=lambda: None, processes=True
    )
    yield Case(
        f"retina train, supervised, {6 * patients:,} images",
        [train],
        partial(check_model, file, 6 * patients),
    )
