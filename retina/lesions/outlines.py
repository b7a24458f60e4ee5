"""From the network's scores to outlines, each of one kind, that agree with the eye's label."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from retina.lesions.columns import DRUSE, EXUDATE, HAEMORRHAGE, MICROANEURYSM, Kind
from retina.model.classes import normal_class, other_label

# An outline runs where the probability passes the first number, and is kept if its peak passes the second.
_THRESHOLDS = {
    EXUDATE: (0.3, 0.7),
    DRUSE: (0.5, 0.7),
    HAEMORRHAGE: (0.3, 0.85),
    MICROANEURYSM: (0.45, 0.85),
}
_LEAST_PIXELS = 3
# A kind that the label does not name needs so many outlines that are so sure, and such a share of them all.
_PLAIN_OUTLINES, _PLAIN, _PLAIN_SHARE = 4, 0.995, 0.15


@dataclass(frozen=True, eq=False)
class Outline:
    kind: Kind
    pixels: np.ndarray  # (n, 2) columns and rows of the view
    confidence: float  # the network's highest probability inside it


def kinds_named(label: str, classes: Sequence[str]) -> tuple[Kind, ...]:
    """The bright lesions that a label stands for. A class of the user's own may stand for either."""
    if label in (normal_class(classes), other_label(classes)):
        return ()
    named = tuple(kind for kind, stem in ((EXUDATE, "exud"), (DRUSE, "drus")) if stem in label.lower())
    return named or (EXUDATE, DRUSE)


def find_outlines(
    scores: np.ndarray, mask: np.ndarray, named: Sequence[Kind], both_lesions: bool
) -> list[Outline]:
    """`scores` are the network's, and `both_lesions` says that the model saw signs of each bright kind."""
    bright = _bright(scores, mask, named, both_lesions) if named else []
    free = mask.copy()
    for outline in bright:
        free[outline.pixels[:, 1], outline.pixels[:, 0]] = 0
    return bright + _dark(scores, free)


@dataclass(frozen=True, eq=False)
class _Blob:
    pixels: np.ndarray
    likeliest: Kind
    peaks: dict[Kind, float]

    def outline(self, kind: Kind, judged_as: Kind | None = None) -> Outline:
        return Outline(kind, self.pixels, self.peaks[judged_as or kind])


def _bright(scores: np.ndarray, mask: np.ndarray, named: Sequence[Kind], both_lesions: bool) -> list[Outline]:
    blobs = _blobs(scores, mask, (EXUDATE, DRUSE))
    plain = [blob.likeliest for blob in blobs if blob.peaks[blob.likeliest] >= _PLAIN]
    enough = max(_PLAIN_OUTLINES, _PLAIN_SHARE * len(plain))
    present = {kind for kind in (EXUDATE, DRUSE) if both_lesions or plain.count(kind) >= enough}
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
    return sure + sorted(doubtful, key=lambda outline: -outline.confidence)[:1]


def _dark(scores: np.ndarray, mask: np.ndarray) -> list[Outline]:
    """None unless retinopathy is plain: dust and pigment pass for a red lesion or two in normal eyes."""
    outlines = [blob.outline(blob.likeliest) for blob in _blobs(scores, mask, (HAEMORRHAGE, MICROANEURYSM))]
    plain = [outline.kind for outline in outlines if outline.confidence >= _PLAIN]
    if len(plain) < _PLAIN_OUTLINES or HAEMORRHAGE not in plain:
        return []
    return [outline for outline in outlines if _is_sure(outline)]


def _is_sure(outline: Outline) -> bool:
    return outline.confidence >= _THRESHOLDS[outline.kind][1]


def _blobs(scores: np.ndarray, mask: np.ndarray, kinds: Sequence[Kind]) -> list[_Blob]:
    """The connected regions that pass the lower threshold of any of `kinds`."""
    passes = np.zeros(mask.shape, bool)
    for kind in kinds:
        edge = _THRESHOLDS[kind][0]
        passes |= scores[kind.code - 1] > float(np.log(edge / (1 - edge)))
    passes &= mask.view(bool)
    found = np.flatnonzero(passes)
    if not len(found):
        return []
    numbers = cv2.connectedComponents(passes.view(np.uint8))[1].ravel()[found]
    order = np.argsort(numbers, kind="stable")
    rows, columns = np.divmod(found[order], mask.shape[1])
    starts = np.flatnonzero(np.diff(numbers[order], prepend=0))

    odds = np.column_stack([scores[kind.code - 1][rows, columns] for kind in kinds])
    chances = (1 + np.tanh(odds / 2)) / 2
    likeliest = np.add.reduceat(chances, starts).argmax(axis=1).tolist()
    peaks = np.maximum.reduceat(chances, starts).tolist()
    places = np.column_stack([columns, rows])
    regions = [places[start:stop] for start, stop in pairwise([*starts.tolist(), len(places)])]
    return [
        _Blob(pixels, kinds[best], dict(zip(kinds, peak, strict=True)))
        for pixels, best, peak in zip(regions, likeliest, peaks, strict=True)
        if len(pixels) >= _LEAST_PIXELS
    ]
