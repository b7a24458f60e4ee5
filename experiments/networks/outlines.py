"""Train the network that outlines lesions: python -m experiments.networks.outlines DATA

It first learns from IDRiD's published masks, from normal eyes of every camera, and from painted drusen. It
then outlines the eyes that have only a label, and learns from those model-labelled outlines too, and from
the places in normal eyes where it went wrong. A fifth of the masks are kept out until the last round, and
the thresholds that suit them are printed.
"""

import argparse
import copy
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from sklearn.metrics import precision_recall_curve
from torch import nn
from torch.nn import functional

from experiments.networks.landmarks_lists import listed_images
from experiments.networks.outlines_scenes import (
    CROP,
    DRUSE,
    EXUDATE,
    HAEMORRHAGE,
    MICROANEURYSM,
    Scenes,
    lift_lesions,
    onto_square,
    places_in,
    read_eye,
)
from retina.imaging.errors import ImageError
from retina.lesions.network import OUTPUTS, WEIGHTS
from retina.lesions.planes import planes
from retina.lesions.view import USUAL_SIDE
from retina.model.store import load_model

BATCH = 16
ROUNDS = ((3000, 0.02), (6000, 0.014), (1400, 0.005))  # steps, and the peak learning rate
DICE_WEIGHTS = (1, 0.5, 0.6, 0.4)
RED = (HAEMORRHAGE, MICROANEURYSM)
MASK_COLUMNS = {EXUDATE: "mask", HAEMORRHAGE: "haemorrhages_mask", MICROANEURYSM: "microaneurysms_mask"}
# What fills a batch: the group of eyes, what is added to them, and its share.
MIX = (
    ("masks", None, 0.40),
    ("normal", "lesions", 0.11),
    ("normal", "drusen", 0.10),
    ("normal", None, 0.12),
    ("look-alikes", None, 0.03),
    ("drusen", None, 0.11),
    ("exudates", None, 0.13),
)


def layer(inputs, outputs, stride=1):
    # An even kernel keeps the coarser grid centred on the finer one.
    convolution = nn.Conv2d(inputs, outputs, 4 if inputs == 4 else 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Network(nn.Module):
    """A U-Net that starts and ends at half size. Its outputs run over a cell's 2 x 2 pixels, then kinds."""

    def __init__(self):
        super().__init__()
        self.fine = nn.Sequential(layer(4, 16, 2), layer(16, 16))
        self.middle = nn.Sequential(layer(16, 32, 2), layer(32, 32))
        self.coarse = nn.Sequential(layer(32, 32, 2), layer(32, 32))
        self.context = nn.Sequential(layer(32, 64, 2), layer(64, 64), layer(64, 32))
        self.up_coarse = layer(32, 32)
        self.up_middle = layer(32, 16)
        self.up_fine = layer(16, 16)
        self.scores = nn.Conv2d(16, 4 * len(OUTPUTS), 1)
        nn.init.constant_(self.scores.bias, -4.5)

    def forward(self, shown):
        fine = self.fine(shown)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        coarse = self.up_coarse(coarse + functional.interpolate(self.context(coarse), scale_factor=2.0))
        middle = self.up_middle(middle + functional.interpolate(coarse, scale_factor=2.0))
        return self.scores(self.up_fine(fine + functional.interpolate(middle, scale_factor=2.0)))


def group_of(row):
    """The eye's group in MIX and the kinds that it may hold unmarked, or None if it teaches nothing."""
    finding = str(row.published_finding)
    if row.mask_split == "train":
        return "masks", ()
    if row.label == "normal" or finding in ("oedema=0; retinopathy=0", "normal fundus, lens dust"):
        return "normal", ()
    if row.label == "exudates":
        return "exudates", (EXUDATE, *RED)
    if row.label == "drusen":
        return "drusen", (DRUSE,) if row.group == "odir" else (DRUSE, *RED)
    if finding in ("pathological myopia", "myelinated nerve fibers", "glaucoma"):
        return "look-alikes", RED
    return None


def read_training_eyes(data):
    """The eyes by group. No patient with an eye set aside is among them."""

    model = load_model()
    rows = listed_images(data)
    groups = {}
    for row in rows[rows["for_training"]].itertuples():
        if group_of(row) is None:
            continue
        group, unknown = group_of(row)
        try:
            eye, field = read_eye(data, row.path, unknown)
        except ImageError:
            continue
        if group == "masks":
            eye.marks = np.zeros_like(eye.rgba)
            for kind, column in MASK_COLUMNS.items():
                if not pd.isna(getattr(row, column)):
                    eye.marks[..., kind] = onto_square(data / getattr(row, column), field, eye.rgba.shape)
            eye.layer = lift_lesions(eye)
            eye.places = marked_places(eye, (EXUDATE, EXUDATE, *RED))
        if group == "drusen":
            spots = [(spot.x, spot.y) for spot in model.assess(field).evidence if spot.label == "drusen"]
            eye.evidence = field.from_original(np.reshape(spots, (-1, 2)))
        groups.setdefault(group, []).append(eye)
    # ODIR has most of the normal eyes, so the other cameras' are drawn more often.
    groups["normal"] += 3 * [eye for eye in groups["normal"] if not eye.path.startswith("odir")]
    return groups


def marked_places(eye, kinds):
    return [places_in(eye.marks[..., kind] > 127) for kind in kinds if (eye.marks[..., kind] > 127).any()]


def predict(network, eye):
    """(rows, columns, 4) probabilities, at the size of the eye's picture."""
    size = (USUAL_SIDE, USUAL_SIDE) if eye.is_coarse else eye.rgba.shape[1::-1]
    rgba = cv2.resize(eye.rgba, size, interpolation=cv2.INTER_CUBIC)
    mask = (rgba[..., 3] > 200).view(np.uint8)
    maps = (cv2.resize(coarse, size) for coarse in cv2.split(eye.backdrop.maps))
    shown = torch.from_numpy(planes(rgba, mask, maps, eye.backdrop.contrast))[None]
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        scores = network.eval()(shown.contiguous(memory_format=torch.channels_last))
    cells = scores[0].float().sigmoid().permute(1, 2, 0).numpy()
    chances = cells.reshape(len(cells), -1, 2, 8).swapaxes(1, 2).reshape(2 * len(cells), -1, 4)
    return cv2.resize(cv2.copyTo(chances[: size[1], : size[0]], mask), eye.rgba.shape[1::-1])


def label(network, eye, kind):
    """Outline an eye whose label says that its bright lesions are of one `kind`."""
    chances = predict(network, eye)
    bright = np.maximum(chances[..., EXUDATE], chances[..., DRUSE])
    # A diabetic eye may have drusen too, so there a blob must look a little like an exudate.
    witness = bright if kind == DRUSE else np.minimum(bright, 3 * chances[..., EXUDATE])
    _, blobs = cv2.connectedComponents((bright > (0.45 if kind == DRUSE else 0.35)).view(np.uint8))
    seeds = witness > (0.65 if kind == DRUSE else 0.8)
    if kind == DRUSE:
        for x, y in (eye.evidence * seeds.shape[::-1]).astype(int):
            seeds[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = True
    found = np.isin(blobs, blobs[seeds]) & (blobs > 0)

    eye.marks, eye.unsure = np.zeros((2, *eye.rgba.shape), np.uint8)
    eye.marks[found, kind] = 255
    doubtful = bright > 0.12
    if kind == DRUSE:  # whatever is pale may be a druse that the network has yet to learn
        green = cv2.GaussianBlur(eye.rgba[..., 1], (0, 0), 1.5)
        doubtful |= green > cv2.medianBlur(green, 41) * (1 + 2.5 * eye.backdrop.contrast)
    else:
        eye.unsure[(chances[..., DRUSE] > 0.12) & ~found, DRUSE] = 255
    # The ring around an outline counts as clear, or outlines would grow from round to round.
    settled = cv2.dilate(found.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    eye.unsure[doubtful & ~settled, kind] = 255
    eye.unknown = tuple(other for other in eye.unknown if other != kind)
    eye.places = marked_places(eye, (kind,))


def find_mistakes(network, eye):
    chances = predict(network, eye)
    wrong = [chances[..., kind] > 0.3 for kind in range(len(OUTPUTS)) if kind not in eye.unknown]
    eye.places = [places_in(marked) for marked in wrong if marked.any()]


def loss_gradient(scores, marks, weights):
    """Of cross-entropy plus each kind's Dice over the whole batch, and those Dice scores.

    Left to autograd, this would take as long as the network itself. Each argument is (pixels, 4).
    """
    chances = scores.sigmoid()
    counted = chances * weights
    overlap, total = (
        part.view(-1, 256).sum(0).view(-1, 4).sum(0)
        for part in (counted * marks, counted.addcmul(marks, weights))
    )
    dice = (2 * overlap + 20) / (total + 20)
    scale = torch.tensor(DICE_WEIGHTS) / (total + 20)
    slope = (scale * dice).repeat(64).addcmul(marks.view(-1, 256), (-2 * scale).repeat(64)).view(-1, 4)
    entropy = (chances - marks).mul_(weights).mul_(20 / scores.numel())
    return entropy.addcmul_(slope, counted.mul_(1 - chances)), dice.numpy()


def by_cell(pictures):
    """From (crops, rows, columns, 4) uint8 to (pixels, 4) shares, in the order of the network's output."""
    pairs = pictures.reshape(BATCH, CROP // 2, 2, -1).view(np.uint64).swapaxes(2, 3)
    return torch.from_numpy(np.ascontiguousarray(pairs).view(np.uint8).reshape(-1, 4) * np.float32(1 / 255))


def draw_batch(scenes, groups):
    shares = np.array([share for *_, share in MIX])
    # Evenly spaced draws, so that every batch has nearly the same mix.
    draws = np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(BATCH) + scenes.rng.random()) / BATCH)
    crops = [scenes.crop(scenes.pick(groups[MIX[index][0]]), MIX[index][1]) for index in draws]
    shown, marks, weights = map(np.stack, zip(*crops, strict=True))
    shown = torch.from_numpy(shown).to(torch.bfloat16, memory_format=torch.channels_last)
    return shown, by_cell(marks), by_cell(weights)


def orthogonal(update):
    """Muon's step (Jordan et al., 2024): the nearest orthogonal matrix, by Newton-Schulz iteration."""
    matrix = update.flatten(1) / (update.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * gram @ gram) @ matrix
    return matrix.view(update.shape)


def train(network, scenes, groups, steps, rate):
    """The rate falls to zero, which averages the last steps' noise out of the weights."""
    network.train()
    kernels = [weight for weight in network.parameters() if weight.ndim == 4 and weight.shape[-1] > 1]
    others = [weight for weight in network.parameters() if weight.ndim < 4 or weight.shape[-1] == 1]
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    adam = torch.optim.AdamW(others, weight_decay=0, fused=True)
    history = []
    for step in range(1, steps + 1):
        now = rate * min(step / 100, 1, 1.4 * (1 - step / steps))
        shown, marks, weights = draw_batch(scenes, groups)
        with torch.autocast("cpu", torch.bfloat16):
            scores = network(shown)
        scores = scores.permute(0, 2, 3, 1).reshape(-1, 4)
        gradient, dice = loss_gradient(scores.detach().float(), marks, weights)
        network.zero_grad()
        scores.backward(gradient.bfloat16())
        adam.param_groups[0]["lr"] = now / 3
        adam.step()
        with torch.no_grad():
            for kernel, momentum in zip(kernels, momenta, strict=True):
                momentum.lerp_(kernel.grad, 0.08)
                kernel.mul_(1 - 0.03 * now).sub_(orthogonal(kernel.grad.lerp(momentum, 0.92)), alpha=now)
        history.append(dice)
        if step % 250 == 0:
            print(f"step {step} of {steps}: Dice {np.mean(history[-250:], axis=0).round(3)}", flush=True)


def report(network, eyes):
    chances = np.concatenate([predict(network, eye).reshape(-1, 4) for eye in eyes])
    marks = np.concatenate([eye.marks.reshape(-1, 4) > 127 for eye in eyes])
    for kind in MASK_COLUMNS:
        counts = marks[:, kind] | (chances[:, kind] > expit(-5))
        precision, recall, thresholds = precision_recall_curve(marks[counts, kind], chances[counts, kind])
        dice = 2 * precision * recall / (precision + recall + 1e-9)
        area = -np.diff(recall[1:]) @ precision[1:-1]
        print(f"{OUTPUTS[kind]}: area {area:.3f}, Dice {dice.max():.3f} at {thresholds[dice.argmax()]:.2f}")


def run_round(network, groups, number):
    is_last = number == len(ROUNDS) - 1
    kept_out = [] if is_last else groups["masks"][2::5]
    groups = groups | {"masks": [eye for eye in groups["masks"] if eye not in kept_out]}
    if number > 0:
        for group, kind in (("exudates", EXUDATE), ("drusen", DRUSE)):
            for eye in groups[group]:
                label(network, eye, kind)
        for index, eye in enumerate(dict.fromkeys(groups["normal"] + groups["look-alikes"])):
            if not (is_last and eye.is_coarse and index % 5):  # for the short last round, a sample will do
                find_mistakes(network, eye)
    train(network, Scenes(groups["masks"], np.random.default_rng(number)), groups, *ROUNDS[number])
    if kept_out:
        report(network, kept_out)


def export(network, path):
    """With the first layer rearranged for the folded planes that `score_pixels` gives it."""
    network = copy.deepcopy(network)
    kernel, first = network.fine[0][0].weight.data, nn.Conv2d(8, 16, (2, 4), (1, 2), (0, 1), bias=False)
    first.weight.data = torch.cat([kernel[:, :, ::2], kernel[:, :, 1::2]], dim=1).contiguous()
    network.fine[0][0] = first
    example = (torch.zeros(1, 8, 33, 64),)
    sides = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("planes", "scores")}
    names = {"input_names": ["planes"], "output_names": ["scores"]}
    torch.onnx.export(
        network.eval(), example, path, **names, dynamic_axes=sides, opset_version=13, dynamo=False
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the images and their lists")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    groups = read_training_eyes(parser.parse_args().data)
    network = Network().to(memory_format=torch.channels_last)
    for number in range(len(ROUNDS)):
        run_round(network, groups, number)
    export(network, WEIGHTS)


if __name__ == "__main__":
    main()
