"""Images as bags of descriptors, and the variants of them that the supervised method trains on."""

import math
from collections.abc import Sequence

import numpy as np

from retina.features.describe import describe
from retina.features.descriptors import Descriptors
from retina.features.settings import AnySettings
from retina.imaging.field import Field

Bag = tuple[np.ndarray, ...]
"""For each descriptor set, (n_spots, n_features), strongest first."""

_AS_TAKEN = 0.15  # how often the photograph is used rather than a random one of all its views
_KEPT = 0.3  # of a bag's spots. Many eyes seen in part teach more than a few seen whole, at the same cost.
_MIXED = 0.4  # how often a bag's weaker half gives way to spots of a normal eye


def describe_sets(field: Field, sets: Sequence[AnySettings]) -> list[Descriptors]:
    return [found for settings in sets for found in describe(field, settings)]


def bag_of(field: Field, sets: Sequence[AnySettings]) -> Bag:
    return half_precision([part.values for part in describe_sets(field, sets)])


def half_precision(bag: Sequence[np.ndarray]) -> Bag:
    """In half precision, which lets every view of thousands of images stay in memory."""
    return tuple(part.astype(np.float16) for part in bag)


def interleaved(first: Bag, second: Bag) -> Bag:
    """The stronger half of each bag, which holds whatever lesions it has, still in order of rank."""
    parts = []
    for own, other in zip(first, second, strict=True):
        halves = _stronger_half(own), _stronger_half(other)
        ranks = np.concatenate([np.arange(len(half)) for half in halves])
        parts.append(np.vstack(halves).take(np.argsort(ranks, kind="stable"), axis=0))
    return tuple(parts)


class Variants:
    """Random variants of training eyes, which keep the lesions and change all that surrounds them.

    Mixing in normal eyes from other cameras stops a camera's ordinary spots from standing for a class.
    """

    def __init__(self, views: Sequence[Sequence[Bag]], is_normal: np.ndarray) -> None:
        self._views, self._normal_eyes = views, np.flatnonzero(is_normal)

    def __call__(self, index: int, rng: np.random.Generator) -> Bag:
        bag = self._any_view(index, rng)
        if not len(self._normal_eyes) or rng.random() >= _MIXED:
            return tuple(_thinned(part, rng) for part in bag)
        normal_bag = self._any_view(self._normal_eyes[rng.integers(len(self._normal_eyes))], rng)
        return tuple(
            np.concatenate([_thinned(_stronger_half(part), rng) for part in parts])
            for parts in zip(bag, normal_bag, strict=True)
        )

    def _any_view(self, index: int, rng: np.random.Generator) -> Bag:
        views = self._views[index]
        return views[0 if rng.random() < _AS_TAKEN else int(rng.integers(len(views)))]


def _stronger_half(part: np.ndarray) -> np.ndarray:
    return part[: math.ceil(len(part) / 2)]


def _thinned(part: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return part.take(rng.permutation(len(part))[: math.ceil(_KEPT * len(part))], axis=0)
