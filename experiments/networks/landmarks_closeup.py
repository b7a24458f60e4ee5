"""Train the network that refines the landmarks: python -m experiments.networks.landmarks_closeup DATA

From IDRiD's published landmarks it learns to undo a small error, and to stay put where it sees nothing.
"""

import cv2
import numpy as np
import torch
from torch import nn

from experiments.networks.landmarks_lists import listed_images
from experiments.networks.training import export, fit, layer, start
from retina.imaging.anatomy.closeup import REACH, SIDE, WEIGHTS, axes_of, closeups, planes
from retina.imaging.load import load_rgb

STEPS, BATCH, RATE = 3000, 32, 6e-3
_Y, _X = np.indices((SIDE, SIDE), np.float32) / SIDE * 2 - 1


def build_network():
    """Two networks side by side, the fovea's and the disc's."""
    layers = []
    for inputs, outputs, stride in [(2, 16, 2), (16, 16, 2), (16, 32, 1), (32, 32, 2)]:
        layers += layer(2 * inputs, 2 * outputs, stride, groups=2)
    layers += [nn.Conv2d(64, 64, 5, groups=2, bias=False), nn.BatchNorm2d(64), nn.ReLU()]
    head = nn.Conv2d(64, 4, 1, groups=2)
    nn.init.zeros_(head.weight)
    return nn.Sequential(*layers, head).to(memory_format=torch.channels_last)


def read_eyes(data, rows):
    return [
        (load_rgb(data / row.path), np.array([[row.fovea_x, row.fovea_y], [row.disc_x, row.disc_y]]))
        for row in rows.dropna(subset="fovea_x").itertuples()
    ]


def spoil(picture, rng):
    """Another camera's colour, light, focus and frame, and now and then a blot over the landmark."""
    rgb = picture.astype(np.float32)
    if rng.random() < 0.12:
        x, y = rng.normal(0, 0.3, 2)
        cover = ((1 - np.hypot(_X - x, _Y - y) / rng.uniform(0.3, 1.4)) * rng.uniform(1.5, 8)).clip(0, 1)
        rgb += cover[..., None] * (rgb.mean(axis=(0, 1)) * rng.choice([0.1, 0.5, 1, 1.8]) - rgb)
    if rng.random() < 0.25:
        rgb = cv2.GaussianBlur(rgb, (5, 5), rng.uniform(0.4, 1.3))
    tilt = rng.normal(0, 0.08, 2).tolist()
    light = np.exp(tilt[0] * _X + tilt[1] * _Y)
    if rng.random() < 0.12:
        light *= _X + rng.normal(0, 0.2) * _Y < rng.uniform(-0.1, 1)
    gains, veil = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.15, 3)), rng.uniform(-0.2, 0.5)
    rgb = cv2.transform(rgb, np.column_stack([np.diag(gains) * (1 - veil), gains * veil * cv2.mean(rgb)[:3]]))
    return cv2.convertScaleAbs(np.maximum(rgb, 0) * cv2.merge([light.astype(np.float32)] * 3))


def draw_example(eye, rng):
    rgb, truth = eye
    axes = axes_of(truth)
    shifts = rng.normal(0, rng.choice([0.015, 0.03, 0.06]) / REACH, (2, 2))
    axes = (np.eye(2) * np.exp(rng.normal(0, 0.1)) + rng.normal(0, 0.06, (2, 2))) @ axes
    axes[1] *= rng.choice([-1, 1])
    pictures = closeups(rgb, truth - shifts @ axes, axes)
    return planes([spoil(picture, rng) for picture in pictures]), shifts.astype(np.float32)


def train(eyes):
    rng, network = np.random.default_rng(0), build_network()

    def next_loss():
        examples = [draw_example(eyes[index], rng) for index in rng.integers(len(eyes), size=BATCH)]
        inputs, shifts = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        found = network(inputs.contiguous(memory_format=torch.channels_last)).reshape(-1, 2, 2)
        return (found - shifts).norm(dim=2).mean()

    return fit(network, next_loss, STEPS, RATE, weight_decay=0.1)


def main():
    data = start(__doc__)
    network = train(read_eyes(data, listed_images(data).query("for_training")))
    export(network, WEIGHTS, {"closeups": (1, 4, SIDE, SIDE)}, ["shifts"])


if __name__ == "__main__":
    main()
