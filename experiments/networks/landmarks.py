"""Train the network that finds the fovea and the disc: python -m experiments.networks.landmarks DATA

It learns from IDRiD's published landmarks first. It then labels the other cameras' eyes itself, keeps the
labels that survive turning and mirroring and agree with the published side, and learns from those too.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from experiments.networks.landmarks_lists import listed_images
from experiments.networks.landmarks_scenes import MIDDLE, OTHER, UNKNOWN, Scenes, place, read_eye
from experiments.networks.training import doubled, export, fit, layer, start
from retina.imaging.anatomy.landmarks import WEIGHTS
from retina.imaging.anatomy.reading import CELLS, USUAL_SPAN, read_outputs
from retina.imaging.anatomy.sketch import SIDE, planes
from retina.imaging.errors import ImageError

BATCH = 32
ROUNDS = ((2000, 6e-3), (3000, 5e-3), (6500, 4e-3))  # steps, and the peak learning rate
SHARES = {"idrid": 0.33, "odir": 0.38, "findings": 0.13, "cameras": 0.11, "unlabelled": 0.04}


class Network(nn.Module):
    """A small U-Net. `read_outputs` says what its two outputs hold."""

    def __init__(self):
        super().__init__()
        self.fine = nn.Sequential(layer(4, 16, 2, kernel=4), layer(16, 32, 2))
        self.middle = nn.Sequential(layer(32, 48, 2), layer(48, 48))
        self.coarse = nn.Sequential(layer(48, 64, 2), layer(64, 64))
        self.context = nn.Sequential(layer(64, 64, dilation=2), layer(64, 64))
        self.to_middle = nn.Conv2d(64, 48, 1)
        self.up_middle = layer(48, 32)
        self.up_fine = layer(32, 16)
        self.maps = nn.Conv2d(16, 6, 1)
        self.summary = nn.Sequential(nn.Conv2d(128, 64, 1), nn.ReLU(), nn.Conv2d(64, 7, 1))

    def forward(self, sketch):
        fine = self.fine(sketch)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        coarse = coarse + self.context(coarse)
        middle = self.up_middle(middle + doubled(self.to_middle(coarse)))
        fine = self.up_fine(fine + doubled(middle))
        pooled = torch.cat([functional.avg_pool2d(coarse, 8), functional.max_pool2d(coarse, 8)], dim=1)
        return self.maps(fine), self.summary(pooled)


def read_training_eyes(data):
    """The eyes by group."""
    groups = {}
    for row in listed_images(data).query("for_training").itertuples():
        try:
            eye = read_eye(data, row.path, row.eye)
        except ImageError:
            continue
        eye.fovea = (complex(row.fovea_x, row.fovea_y) - eye.corner) / eye.extent
        eye.disc = (complex(row.disc_x, row.disc_y) - eye.corner) / eye.extent
        groups.setdefault(row.published if row.group == "drimdb" else row.group, []).append(eye)
    return groups


def label(network, eyes):
    """Give each eye the landmarks on which nearly all of six views agree, or none."""
    network.eval()
    views = [(SIDE * np.exp(1j * angle), mirrored) for angle in (-0.2, 0, 0.2) for mirrored in (False, True)]
    for eye in eyes:
        pictures = [place(eye.rgba, 0.5 + 0.5j, turn, mirrored)[0] for turn, mirrored in views]
        batch = np.stack([planes(rgba, (rgba[..., 3] > 200).view(np.uint8)) for rgba in pictures])
        with torch.no_grad():
            maps, summaries = (output.numpy() for output in network(torch.from_numpy(batch)))
        readings = [read_outputs(*outputs) for outputs in zip(maps, summaries[..., 0, 0], strict=True)]
        found = []
        for reading, (turn, mirrored) in zip(readings, views, strict=True):
            points = (reading.points @ [SIDE, SIDE * 1j] - MIDDLE) / turn
            found.append(0.5 + 0.5j + (-points.conj() if mirrored else points))
        fovea, disc = middle = np.median(np.real(found), axis=0) + 1j * np.median(np.imag(found), axis=0)
        axis = disc - fovea
        is_steady = (np.abs(found - middle).max(axis=1) < 0.11 * abs(axis)).sum() >= 5
        is_sharp = (
            np.median([reading.sharpness * reading.presence for reading in readings], axis=0).min() > 0.5
        )
        is_plausible = 0.22 < abs(axis) < 0.65 and abs(axis.imag) < 0.6 * abs(axis.real)
        is_on_its_side = eye.side in ("", "right" if axis.real > 0 else "left")
        is_kept = is_steady and is_sharp and is_plausible and is_on_its_side
        eye.fovea, eye.disc = (fovea, disc) if is_kept else (UNKNOWN, UNKNOWN)


def pools_of(groups):
    """The pools named in SHARES. Eyes without landmarks still teach the side, and what a fundus is."""
    pools = {
        "idrid": groups["idrid"],
        "odir": groups["odir"] + groups["odir_extra"],
        "findings": groups["odir_findings"] + groups["odir_other"],
        "cameras": groups["mexico"] + 2 * groups["good"],
    }
    unlabelled = [eye for eyes in (*pools.values(), groups["bad"]) for eye in eyes if not eye.is_labelled]
    pools = {name: [eye for eye in eyes if eye.is_labelled] for name, eyes in pools.items()}
    return {name: eyes for name, eyes in (pools | {"unlabelled": unlabelled}).items() if eyes}


def draw_batch(scenes, pools):
    shares = np.array([SHARES[name] for name in pools])
    names = scenes.rng.choice(list(pools), BATCH - 2, p=shares / shares.sum())
    examples = [scenes.eye(scenes.pick(pools[name])) for name in names] + [scenes.other(), scenes.other()]
    sketches, foveas, discs, right_eye, view = map(np.array, zip(*examples, strict=True))
    points = np.stack([foveas, discs], axis=1)
    # A landmark just beyond the edge counts as present: half of a disc is enough to place it.
    present = np.full(points.shape, np.nan, np.float32)
    present[view == OTHER] = 0
    for index, landmark in zip(*np.nonzero(~np.isnan(points)), strict=True):
        x, y = round(points[index, landmark].real), round(points[index, landmark].imag)
        around = sketches[index, 3, max(y - 5, 0) : max(y + 5, 0), max(x - 5, 0) : max(x + 5, 0)]
        present[index, landmark] = around.any()
    points = np.stack([points.real, points.imag], axis=2).astype(np.float32) / SIDE
    return map(torch.from_numpy, (sketches, points, present, right_eye.astype(np.float32), view))


def loss_of(maps, summary, points, present, right_eye, view):
    shown = present == 1
    maps = maps.reshape(-1, 2, 3, CELLS * CELLS)[shown]
    centres = torch.from_numpy(np.indices((CELLS, CELLS), np.float32)[::-1].reshape(2, -1) + 0.5)
    way = CELLS * points[shown][..., None] - centres
    target = (-way.square().sum(dim=1) / (2 * 0.7**2)).clamp(min=-60).softmax(dim=1)
    finding = functional.cross_entropy(maps[:, 0], target)
    placing = (target * ((maps[:, 1:] - way).square().sum(dim=1) + 1e-3).sqrt()).sum(dim=1).mean()

    answers = torch.column_stack([present, right_eye])
    known = ~answers.isnan()
    choices = functional.binary_cross_entropy_with_logits(summary[:, :3][known], answers[known])
    spans = ((points[:, 0] - points[:, 1]).norm(dim=1) / USUAL_SPAN).log()
    sizing = functional.l1_loss(summary[:, 6][~spans.isnan()], spans[~spans.isnan()])
    return finding + 2 * placing + 2 * choices + functional.cross_entropy(summary[:, 3:6], view) + 2 * sizing


def train(network, scenes, pools, steps, rate):
    def next_loss():
        sketches, *targets = draw_batch(scenes, pools)
        with torch.autocast("cpu", torch.bfloat16):
            maps, summary = network(sketches.contiguous(memory_format=torch.channels_last))
        return loss_of(maps.float(), summary.float().flatten(1), *targets)

    fit(network, next_loss, steps, rate, weight_decay=0.05)


def run_round(network, groups, number):
    if number > 0:
        label(network, [eye for name in groups.keys() - {"idrid", "outlier", "bad"} for eye in groups[name]])
    pools = pools_of(groups)
    print({name: len(eyes) for name, eyes in pools.items()}, flush=True)
    train(network, Scenes(groups["outlier"], np.random.default_rng(number)), pools, *ROUNDS[number])


def main():
    groups = read_training_eyes(start(__doc__))
    network = Network().to(memory_format=torch.channels_last)
    for number in range(len(ROUNDS)):
        run_round(network, groups, number)
    export(network, WEIGHTS, {"sketch": (1, 4, SIDE, SIDE)}, ["maps", "summary"])


if __name__ == "__main__":
    main()
