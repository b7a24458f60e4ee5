"""Published figures, printed as context when a config asks for them. Nothing is computed from them."""

from collections.abc import Sequence
from typing import NamedTuple


class Row(NamedTuple):
    method: str
    measure: str
    by_size: dict[int, str]


def _every_size(cells: str) -> dict[int, str]:
    return dict(zip((50, 100, 500, 1000), cells.split(", "), strict=True))


_SPARSE, _WORDS = "Published: sparse coding", "Published: bag of words"
ROWS = {
    "normal": [
        Row(_SPARSE, "Accuracy", _every_size("93.70 ± 3.71, 97.50 ± 2.84, 99.40 ± 0.97, 99.80 ± 0.63")),
        Row(_SPARSE, "Sensitivity", _every_size("92.40 ± 5.33, 96.50 ± 5.76, 98.50 ± 3.17, 100 ± 0")),
        Row(_SPARSE, "Specificity", _every_size("96.60 ± 3.17, 97.70 ± 3.50, 99.70 ± 0.95, 99.70 ± 0.95")),
        Row(_WORDS, "Accuracy", _every_size("93.70 ± 2.58, 95.30 ± 2.06, 97.20 ± 2.04, 97.70 ± 2.06")),
        Row(_WORDS, "Sensitivity", _every_size("90.20 ± 8.11, 87.30 ± 12.59, 92.50 ± 6.57, 92.20 ± 12.04")),
        Row(_WORDS, "Specificity", _every_size("94.60 ± 3.50, 96.60 ± 3.50, 98.20 ± 1.55, 98.80 ± 1.55")),
    ],
    "exudates": [Row(_SPARSE, "Sensitivity", {100: "97.4"}), Row(_SPARSE, "Specificity", {100: "98.2"})],
    "drusen": [Row(_SPARSE, "Sensitivity", {100: "99.1"}), Row(_SPARSE, "Specificity", {100: "100"})],
}
_CONTEXT = (
    "Published rows are context only: Sidibé, Sadek and Mériaudeau (Computers in Biology and Medicine "
    "62:175-184, 2015) used other images, drawn from several sources. Ours is a re-implementation without "
    "their images, settings or folds."
)
_LECTURE = (
    "The published rows come from a lecture by Sidibé that names no class; they probably describe this one, "
    "whose figures in the paper's abstract they match."
)


def notes(rows: Sequence[Row]) -> list[str]:
    if any(len(row.by_size) > 1 for row in rows):
        return [_CONTEXT, _LECTURE]
    return [_CONTEXT] if rows else []
