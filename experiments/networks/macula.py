"""Train the network that looks at the macula: python -m experiments.networks.macula DATA

It learns three things at once: what hides the macula, from simulated faults; whether the macula is plainly
abnormal, from data_manifests/abnormal_maculas.csv and painted scars; and whether exudates or drusen show.
"""

from itertools import cycle

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional

from experiments.networks.landmarks_lists import ROOT, listed_images
from experiments.networks.macula_examples import UNKNOWN, Eye, example
from experiments.networks.training import export, fit, layer, start
from retina.imaging.anatomy.reading import USUAL_SPAN
from retina.imaging.errors import ImageError
from retina.imaging.load import load_field
from retina.imaging.macula.maps import CHANNELS, SIDE
from retina.imaging.macula.network import SIGHTS, WEIGHTS
from retina.imaging.measures import measure, summarise
from retina.imaging.quality import poor_as_a_whole

EXAMPLES, STEPS, BATCH = 50_000, 7000, 64
SHARES = {"normal": 0.5, "other cameras": 0.12, "lesions": 0.22, "abnormal": 0.1, "hazy": 0.025}


class Network(nn.Module):
    """Gives a score for each of SIGHTS, then for an abnormal macula and for lesions."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            layer(CHANNELS, 24, 2, kernel=2),
            layer(24, 32, 2),
            layer(32, 32),
            layer(32, 48, 2),
            layer(48, 48),
            layer(48, 48),
        )
        self.scores = nn.Sequential(nn.Conv2d(144, 64, 1), nn.ReLU(), nn.Conv2d(64, len(SIGHTS) + 2, 1))

    def forward(self, maps):
        features = self.features(maps)
        centre = functional.avg_pool2d(features[..., 3:5, 3:5], 2)
        pooled = [centre, functional.avg_pool2d(features, 8), functional.max_pool2d(features, 8)]
        return self.scores(torch.cat(pooled, dim=1)).flatten(1)


def training_rows(data):
    rows = listed_images(data).fillna({"published_finding": ""})
    rows["is_abnormal"] = rows["path"].isin(pd.read_csv(ROOT / "data_manifests/abnormal_maculas.csv")["path"])
    return rows[rows["for_training"]]


def role_of(row):
    """The eye's pool, whether its macula is abnormal, and whether it has lesions. None if it is unused."""
    if row.is_abnormal:
        return "abnormal", 1, UNKNOWN
    if row.label == "normal" or row.published_finding == "normal fundus, lens dust":
        return "normal", 0, 0
    if row.label in ("exudates", "drusen"):
        # Advanced disease may well have left the macula abnormal too.
        is_mild = row.published_finding in ("drusen", "moderate non proliferative retinopathy")
        return "lesions", 0 if is_mild else UNKNOWN, 1
    if row.published_finding.endswith("retinopathy=0"):
        return "other cameras", 0, 0
    return {"good": ("other cameras", UNKNOWN, UNKNOWN), "bad": ("hazy", UNKNOWN, 0)}.get(row.published)


def read_pools(data, rows):
    pools = {name: [] for name in SHARES}
    for row in rows.itertuples():
        if not (role := role_of(row)):
            continue
        pool, abnormal, lesions = role
        try:
            field = load_field(data / row.path, scaling="anatomy")
        except ImageError:
            continue
        anatomy, measures = field.anatomy, measure(summarise(field.pixels, field.mask))
        fovea = anatomy.fovea if np.isnan(row.fovea_x) else (row.fovea_x, row.fovea_y)
        if pool in ("hazy", "abnormal") and fovea is None:
            fovea = field.to_original((0.5, 0.5))
        if fovea is None or measures is None or anatomy.view != "fundus":
            continue
        # A photograph that is poor already teaches nothing about what a clear one looks like.
        sight = "smear" if pool == "hazy" else "clear"
        if poor_as_a_whole(measures):
            sight = None
        span = anatomy.span / field.diameter if anatomy.span else USUAL_SPAN
        place = complex(*field.from_original(fovea))
        pools[pool].append(Eye(field.pixels, field.mask, place, span, sight, abnormal, lesions))
    print({name: len(eyes) for name, eyes in pools.items()}, flush=True)
    return pools


def make_examples(pools, count, rng):
    maps, targets = torch.empty(count, SIDE, SIDE, CHANNELS, dtype=torch.bfloat16), torch.empty(count, 3)
    shares = np.array([SHARES[name] for name in pools])
    for index, name in enumerate(rng.choice(list(pools), count, p=shares / shares.sum())):
        planes, answers = example(pools[name][rng.integers(len(pools[name]))], rng)
        maps[index], targets[index] = torch.from_numpy(planes).permute(1, 2, 0), torch.tensor(answers)
    return maps, targets


def loss_of(scores, targets):
    known = ~targets.isnan()
    seeing = functional.cross_entropy(
        scores[known[:, 0], :-2], targets[known[:, 0], 0].long(), reduction="sum"
    )
    findings = functional.binary_cross_entropy_with_logits(
        scores[:, -2:], targets[:, 1:].nan_to_num(), known[:, 1:] * torch.tensor([1.5, 0.7]), reduction="sum"
    )
    return (seeing + findings) / len(scores)


def train(maps, targets, steps):
    network = Network().to(memory_format=torch.channels_last)
    flips = cycle([(1,), (2,), (1, 2), ()])

    def next_loss():
        picks = torch.randint(len(maps), (BATCH,))
        with torch.autocast("cpu", torch.bfloat16):
            scores = network(maps[picks].flip(next(flips)).permute(0, 3, 1, 2))
        return loss_of(scores.float(), targets[picks])

    return fit(network, next_loss, steps, 6e-3, weight_decay=0.1)


def main():
    data = start(__doc__)
    pools = read_pools(data, training_rows(data))
    network = train(*make_examples(pools, EXAMPLES, np.random.default_rng(0)), STEPS)
    export(network, WEIGHTS, {"maps": (1, CHANNELS, SIDE, SIDE)}, ["scores"])


if __name__ == "__main__":
    main()
