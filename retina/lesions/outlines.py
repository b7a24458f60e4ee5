"""From the network's scores to outlines, each of one kind, that agree with the eye's label."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from retina.lesions.columns import DRUSE, EXUDATE, HAEMORRHAGE, KINDS, MICROANEURYSM, Kind
from retina.lesions.network import Scores
from retina.model.classes import normal_class, other_label


class _Thresholds(NamedTuple):
    edge: float  # an outline runs where the probability passes this
    kept: float  # it is kept if its peak passes this
    plain: float  # from here, it is evidence of its kind whatever the eye's label


BRIGHT, _DARK = (EXUDATE, DRUSE), (HAEMORRHAGE, MICROANEURYSM)
# The network was trained to be bolder about the rarer kinds than about exudates.
_THRESHOLDS = {
    EXUDATE: _Thresholds(0.3, 0.55, 0.9),
    DRUSE: _Thresholds(0.4, 0.6, 0.995),
    HAEMORRHAGE: _Thresholds(0.4, 0.85, 0.995),
    MICROANEURYSM: _Thresholds(0.4, 0.7, 0.995),
}
_LABEL_ODDS = 2  # the factor on a druse's odds in an eye whose label is drusen
_LEAST_PIXELS = 3
# A broad exudate is unmistakable somewhere, unlike sheen: the odds at its peak must grow with its area.
_ODDS_A_PIXEL = 0.04
_BROAD = 500  # pixels: so large a patch that is still in doubt is sheen, or a flare at the rim
_ROUND = 1.3  # an elongation
# A kind that the label does not name needs so many plain outlines, and such a share of them all.
_PLAIN_OUTLINES, _PLAIN_SHARE = 4, 0.15


@dataclass(frozen=True, eq=False)
class Outline:
    kind: Kind
    pixels: np.ndarray  # (n, 2) columns and rows of the view
    confidence: float  # the highest probability inside it


def elongation(pixels: np.ndarray) -> float:
    """Length over width."""
    narrow, long = np.linalg.eigvalsh(np.cov(pixels.T) + np.eye(2) / 12)  # a pixel has a variance of its own
    return float(long / narrow) ** 0.5


def kinds_named(label: str, classes: Sequence[str]) -> tuple[Kind, ...]:
    """The bright lesions that a label stands for. A class of the user's own may stand for either."""
    if label in (normal_class(classes), other_label(classes)):
        return ()
    named = tuple(kind for kind, stem in ((EXUDATE, "exud"), (DRUSE, "drus")) if stem in label.lower())
    return named or BRIGHT


def least_chances(named: tuple[Kind, ...]) -> list[float]:
    """For each of the network's outputs, the probability below which a pixel is of no use."""
    least = {kind: thresholds.edge for kind, thresholds in _THRESHOLDS.items()}
    if named == (DRUSE,):
        least |= dict.fromkeys(BRIGHT, least[DRUSE] / _LABEL_ODDS)
    return [least[kind] for kind in KINDS]


def find_outlines(scores: Scores, named: tuple[Kind, ...], both_lesions: bool) -> list[Outline]:
    """`both_lesions` says that the model saw signs of each bright kind."""
    chances = _among_drusen(scores.chances) if named == (DRUSE,) else scores.chances
    is_bright = _passes(chances, BRIGHT)
    is_dark = _passes(chances, _DARK) & ~is_bright
    bright = _bright(_blobs(scores, chances, is_bright, BRIGHT), named, both_lesions) if named else []
    return bright + _dark(_blobs(scores, chances, is_dark, _DARK))


@dataclass(frozen=True, eq=False)
class _Blob:
    pixels: np.ndarray
    likeliest: Kind
    peaks: dict[Kind, float]

    def outline(self, kind: Kind) -> Outline:
        return Outline(kind, self.pixels, self.peaks[kind])


def _bright(blobs: Sequence[_Blob], named: tuple[Kind, ...], both_lesions: bool) -> list[Outline]:
    plain = [blob.likeliest for blob in blobs if _is_plain(blob, named)]
    enough = max(_PLAIN_OUTLINES, _PLAIN_SHARE * len(plain))
    present = {kind for kind in BRIGHT if both_lesions or plain.count(kind) >= enough}
    present.update(named)
    outlines = [blob.outline(blob.likeliest if blob.likeliest in present else named[0]) for blob in blobs]
    sure = [outline for outline in outlines if _is_sure(outline)]
    if any(outline.kind in named for outline in sure):
        return sure
    # The label is evidence too, so the best of the doubtful outlines then counts.
    doubtful = [blob.outline(kind) for blob in blobs for kind in named if blob.likeliest == kind]
    doubtful = [outline for outline in doubtful if len(outline.pixels) < _BROAD]
    return sure + sorted(doubtful, key=lambda outline: _needed(outline) - outline.confidence)[:1]


def _among_drusen(chances: np.ndarray) -> np.ndarray:
    """A hard druse, seen alone, looks like an exudate, so the network shares its probability between them.

    It also doubts a lone spot, since many normal eyes have one. Here the label speaks for the spot.
    """
    either = np.minimum(chances[:, DRUSE.code - 1] + chances[:, EXUDATE.code - 1], 1)
    chances = chances.copy()
    chances[:, DRUSE.code - 1] = _LABEL_ODDS * either / (1 + (_LABEL_ODDS - 1) * either)
    return chances


def _is_plain(blob: _Blob, named: tuple[Kind, ...]) -> bool:
    if blob.peaks[blob.likeliest] < _THRESHOLDS[blob.likeliest].plain:
        return False
    # However bright and sharp, a round spot may be a hard druse.
    return blob.likeliest != EXUDATE or EXUDATE in named or elongation(blob.pixels) > _ROUND


def _dark(blobs: Sequence[_Blob]) -> list[Outline]:
    """None unless retinopathy is plain: dust and pigment pass for a red lesion or two in normal eyes."""
    outlines = [blob.outline(blob.likeliest) for blob in blobs]
    plain = [outline.kind for outline in outlines if outline.confidence >= _THRESHOLDS[outline.kind].plain]
    if len(plain) < _PLAIN_OUTLINES or HAEMORRHAGE not in plain:
        return []
    return [outline for outline in outlines if _is_sure(outline)]


def _is_sure(outline: Outline) -> bool:
    return outline.confidence >= _needed(outline)


def _needed(outline: Outline) -> float:
    odds = _ODDS_A_PIXEL * len(outline.pixels) if outline.kind == EXUDATE else 0
    thresholds = _THRESHOLDS[outline.kind]
    return max(thresholds.kept, min(odds / (1 + odds), thresholds.plain))


def _passes(chances: np.ndarray, kinds: Sequence[Kind]) -> np.ndarray:
    return np.any([chances[:, kind.code - 1] > _THRESHOLDS[kind].edge for kind in kinds], axis=0)


def _blobs(scores: Scores, chances: np.ndarray, passes: np.ndarray, kinds: Sequence[Kind]) -> list[_Blob]:
    """The connected regions of the pixels that `passes` picks, each with its peak for each of `kinds`.

    `chances` allow for the eye's label. The likeliest kind is the network's own opinion.
    """
    found = np.flatnonzero(passes)
    if not len(found):
        return []
    places = scores.pixels.take(found, axis=0)
    columns, rows = (axis - axis.min() for axis in places.T)
    picture = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    picture[rows, columns] = 1
    numbers = cv2.connectedComponents(picture)[1][rows, columns]
    order = np.argsort(numbers, kind="stable")
    starts = np.flatnonzero(np.diff(numbers[order], prepend=0))

    places = places.take(order, axis=0)
    chosen = found[order, None], np.array([kind.code - 1 for kind in kinds])
    likeliest = np.add.reduceat(scores.chances[chosen], starts).argmax(axis=1).tolist()
    peaks = np.maximum.reduceat(chances[chosen], starts).tolist()
    regions = [places[start:stop] for start, stop in pairwise([*starts.tolist(), len(places)])]
    return [
        _Blob(pixels, kinds[best], dict(zip(kinds, peak, strict=True)))
        for pixels, best, peak in zip(regions, likeliest, peaks, strict=True)
        if len(pixels) >= _LEAST_PIXELS
    ]
