"""The outlining network, and its two ONNX files."""

import copy

import torch
from torch import nn

from experiments.networks.training import doubled, export, layer
from retina.lesions.network import OUTPUTS


def separable(inputs, outputs):
    spatial = nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False)
    return nn.Sequential(spatial, layer(inputs, outputs, kernel=1))


class Network(nn.Module):
    """A U-Net whose costly finest level, `detail`, need run only where `survey` expects a lesion."""

    def __init__(self):
        super().__init__()
        self.stem = layer(4, 16, 2, kernel=4)
        self.middle = nn.Sequential(layer(16, 32, 2), separable(32, 32))
        self.coarse = nn.Sequential(layer(32, 32, 2), layer(32, 32))
        self.context = nn.Sequential(layer(32, 64, 2), layer(64, 64), layer(64, 32))
        self.up_coarse = layer(32, 32)
        self.up_middle = separable(32, 16)
        self.guesses = nn.Conv2d(16, len(OUTPUTS), 1)
        self.fine = layer(16, 16)
        self.up_fine = layer(16, 16)
        self.scores = nn.Conv2d(16, 4 * len(OUTPUTS), 1)
        nn.init.constant_(self.guesses.bias, -4)
        nn.init.constant_(self.scores.bias, -4.5)

    def survey(self, stem):
        """At quarter size: features, and a guess at each kind's highest score in those 4 x 4 pixels."""
        middle = self.middle(stem)
        coarse = self.coarse(middle)
        coarse = self.up_coarse(coarse + doubled(self.context(coarse)))
        features = self.up_middle(middle + doubled(coarse))
        return features, self.guesses(features)

    def detail(self, stem, features):
        """At half size. The outputs run over a cell's 2 x 2 pixels, then kinds."""
        return self.scores(self.up_fine(self.fine(stem) + features))

    def forward(self, shown):
        stem = self.stem(shown)
        features, guesses = self.survey(stem)
        return self.detail(stem, doubled(features)), guesses


class Survey(nn.Module):
    """With the first layer rearranged for the folded planes that `score_pixels` gives it."""

    def __init__(self, network):
        super().__init__()
        self.network = copy.deepcopy(network)
        kernel, first = network.stem[0].weight.data, nn.Conv2d(8, 16, (2, 4), (1, 2), (0, 1), bias=False)
        first.weight.data = torch.cat([kernel[:, :, ::2], kernel[:, :, 1::2]], dim=1).contiguous()
        self.network.stem[0] = first

    def forward(self, planes):
        return self.network.survey(self.network.stem(planes))


class Detail(Survey):
    """For tiles that bring their surroundings with them, so nothing is padded."""

    def __init__(self, network):
        super().__init__(network)
        for unpadded in (self.network.stem, self.network.fine, self.network.up_fine):
            unpadded[0].padding = (0, 0)

    def forward(self, planes, features):
        return self.network.detail(self.network.stem(planes), doubled(features)[..., 1:11, 1:11])


def export_halves(network, survey_path, detail_path):
    export(Survey(network), survey_path, {"planes": (1, 8, 33, 64)}, ["features", "guesses"], (2, 3))
    tiles = {"planes": (2, 8, 13, 26), "features": (2, 16, 6, 6)}
    export(Detail(network), detail_path, tiles, ["scores"], (0,))
