"""From the network's scores to outlines, each of one kind, that agree with the eye's label."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from retina.lesions.columns import DRUSE, EXUDATE, HAEMORRHAGE, MICROANEURYSM, Kind
from retina.lesions.network import Scores
from retina.model.classes import normal_class, other_label

BRIGHT = (EXUDATE, DRUSE)
# An outline runs where the probability passes the first number, and is kept if its peak passes the second.
_THRESHOLDS = {
    EXUDATE: (0.4, 0.7),
    DRUSE: (0.4, 0.6),
    HAEMORRHAGE: (0.4, 0.85),
    MICROANEURYSM: (0.4, 0.8),
}
LEAST_CHANCE = min(edge for edge, _ in _THRESHOLDS.values())
_LEAST_PIXELS = 3
# A broad exudate is unmistakable somewhere, unlike sheen: the odds at its peak must grow with its area.
_ODDS_A_PIXEL = 0.25
_ROUND = 1.3  # an elongation
# A kind that the label does not name needs so many outlines that are so sure, and such a share of them all.
_PLAIN_OUTLINES, _PLAIN, _PLAIN_SHARE = 4, 0.995, 0.15


@dataclass(frozen=True, eq=False)
class Outline:
    kind: Kind
    pixels: np.ndarray  # (n, 2) columns and rows of the view
    confidence: float  # the network's highest probability inside it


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


def find_outlines(scores: Scores, named: Sequence[Kind], both_lesions: bool) -> list[Outline]:
    """`both_lesions` says that the model saw signs of each bright kind."""
    bright = _bright(scores, named, both_lesions) if named else []
    return bright + _dark(scores)


@dataclass(frozen=True, eq=False)
class _Blob:
    pixels: np.ndarray
    likeliest: Kind
    peaks: dict[Kind, float]

    def outline(self, kind: Kind, judged_as: Kind | None = None) -> Outline:
        return Outline(kind, self.pixels, self.peaks[judged_as or kind])


def _bright(scores: Scores, named: Sequence[Kind], both_lesions: bool) -> list[Outline]:
    blobs = _blobs(scores, BRIGHT)
    plain = [blob.likeliest for blob in blobs if _is_plain(blob, named)]
    enough = max(_PLAIN_OUTLINES, _PLAIN_SHARE * len(plain))
    present = {kind for kind in BRIGHT if both_lesions or plain.count(kind) >= enough}
    outlines = []
    for blob in blobs:
        if blob.likeliest in named or blob.likeliest in present:
            outlines.append(blob.outline(blob.likeliest))
        elif DRUSE in named:  # a hard druse, seen alone, looks like an exudate
            outlines.append(blob.outline(DRUSE, judged_as=EXUDATE))
        else:
            outlines.append(blob.outline(EXUDATE))
    sure = [outline for outline in outlines if _is_sure(outline)]
    if any(outline.kind in named for outline in sure):
        return sure
    # The label is evidence too, so the best of the doubtful outlines then counts.
    doubtful = [blob.outline(kind) for blob in blobs for kind in named if blob.likeliest == kind]
    return sure + sorted(doubtful, key=lambda outline: _needed(outline) - outline.confidence)[:1]


def _is_plain(blob: _Blob, named: Sequence[Kind]) -> bool:
    if blob.peaks[blob.likeliest] < _PLAIN:
        return False
    # However bright and sharp, a round spot may be a hard druse.
    return blob.likeliest != EXUDATE or EXUDATE in named or elongation(blob.pixels) > _ROUND


def _dark(scores: Scores) -> list[Outline]:
    """None unless retinopathy is plain: dust and pigment pass for a red lesion or two in normal eyes."""
    outlines = [blob.outline(blob.likeliest) for blob in _blobs(scores, (HAEMORRHAGE, MICROANEURYSM))]
    plain = [outline.kind for outline in outlines if outline.confidence >= _PLAIN]
    if len(plain) < _PLAIN_OUTLINES or HAEMORRHAGE not in plain:
        return []
    return [outline for outline in outlines if _is_sure(outline)]


def _is_sure(outline: Outline) -> bool:
    return outline.confidence >= _needed(outline)


def _needed(outline: Outline) -> float:
    odds = _ODDS_A_PIXEL * len(outline.pixels) if outline.kind == EXUDATE else 0
    return max(_THRESHOLDS[outline.kind][1], min(odds / (1 + odds), _PLAIN))


def _passes(scores: Scores, kinds: Sequence[Kind]) -> np.ndarray:
    return np.any([scores.chances[:, kind.code - 1] > _THRESHOLDS[kind][0] for kind in kinds], axis=0)


def _blobs(scores: Scores, kinds: Sequence[Kind]) -> list[_Blob]:
    """The connected regions that pass the lower threshold of any of `kinds`. No pixel is bright and dark."""
    passes = _passes(scores, kinds)
    found = np.flatnonzero(passes if kinds == BRIGHT else passes & ~_passes(scores, BRIGHT))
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
    chances = scores.chances.take(found[order], axis=0)[:, [kind.code - 1 for kind in kinds]]
    likeliest = np.add.reduceat(chances, starts).argmax(axis=1).tolist()
    peaks = np.maximum.reduceat(chances, starts).tolist()
    regions = [places[start:stop] for start, stop in pairwise([*starts.tolist(), len(places)])]
    return [
        _Blob(pixels, kinds[best], dict(zip(kinds, peak, strict=True)))
        for pixels, best, peak in zip(regions, likeliest, peaks, strict=True)
        if len(pixels) >= _LEAST_PIXELS
    ]
