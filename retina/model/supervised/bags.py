"""Images as bags of descriptors, and the variants of them that the supervised method trains on."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from retina.features.describe import describe
from retina.features.descriptors import Descriptors
from retina.features.settings import AnySettings
from retina.features.spots.camera import another_camera
from retina.imaging.field import Field
from retina.model.method import State

_AS_TAKEN = 0.15  # how often the photograph is used rather than a random one of all its views
_KEPT = 0.75  # of a bag's spots
_MIXED = 0.5  # how often a bag's weaker half gives way to spots of a normal eye
_TRANSPLANTED = 0.5  # how often marked lesions are moved into a normal eye
_MOST_TRANSPLANTS = 4
_CLEAR_RANK = 48  # Weaker spots lie on a marked lesion mostly by chance.


def describe_sets(field: Field, sets: Sequence[AnySettings]) -> list[Descriptors]:
    return [found for settings in sets for found in describe(field, settings)]


def prepare_views(
    field: Field, sets: Sequence[AnySettings], n_views: int, lesions: np.ndarray | None, seed: int
) -> list[State]:
    """The photograph, then its views. `marked` lists the first set's clear descriptors on marked lesions."""
    rng, side = np.random.default_rng(seed), len(field.mask)
    if lesions is not None:
        lesions = cv2.dilate(lesions.astype(np.uint8), np.ones((3, 3), np.uint8))
    views = []
    for number in range(1 + n_views):
        view, turn = another_camera(field, rng) if number else (field, np.eye(2, 3))
        described = describe_sets(view, sets)
        marked = []
        if lesions is not None:
            x, y = (described[0].positions[:_CLEAR_RANK] * side).astype(int).T
            turned = cv2.warpAffine(lesions, turn, (side, side), flags=cv2.INTER_NEAREST)
            marked = np.flatnonzero(turned[y, x]).tolist()
        # Half precision lets every view of thousands of images stay in memory.
        views.append({"bag": [part.values.astype(np.float16) for part in described], "marked": marked})
    return views


class Variants:
    """Random variants of training images, which keep the lesions and change all that surrounds them.

    Moving lesions into eyes from other cameras is what stops a camera from standing for a class, even
    where one source lacks that class.
    """

    def __init__(self, views: Sequence[Sequence[State]], is_normal: np.ndarray) -> None:
        self._views, self._normal_eyes = views, np.flatnonzero(is_normal)

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        view = self._any_view(index, rng)
        bag, marked = view["bag"], view["marked"]
        if len(self._normal_eyes):
            host = self._any_view(self._normal_eyes[rng.integers(len(self._normal_eyes))], rng)["bag"]
            if marked and rng.random() < _TRANSPLANTED:
                # A few real lesions in an eye that has none: the faint cases that training sets lack.
                few = rng.permutation(marked)[:_MOST_TRANSPLANTS]
                return (
                    np.vstack([bag[0][few], _thinned(host[0], rng)]),
                    *(_thinned(p, rng) for p in host[1:]),
                )
            if rng.random() < _MIXED:
                # Spots come strongest first, so each eye gives the half that holds whatever it has.
                bag = [
                    np.vstack([own[: len(own) // 2], other[: -(-len(other) // 2)]])
                    for own, other in zip(bag, host, strict=True)
                ]
        return tuple(_thinned(part, rng) for part in bag)

    def _any_view(self, index: int, rng: np.random.Generator) -> State:
        views = self._views[index]
        return views[0 if rng.random() < _AS_TAKEN else int(rng.integers(len(views)))]


def _thinned(part: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return part.take(rng.permutation(len(part))[: math.ceil(_KEPT * len(part))], axis=0)


def summary_of(bag: Sequence[np.ndarray]) -> np.ndarray:
    """The mean and spread of each feature, by which an eye unlike the training set is noticed."""
    parts = [part.astype(np.float32, copy=False) for part in bag]
    return np.concatenate([statistic(part, axis=0) for part in parts for statistic in (np.mean, np.std)])
