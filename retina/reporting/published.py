"""Published figures, printed as context when a config asks for them. Nothing is computed from them."""

from typing import NamedTuple

NOTE = (
    "Published rows are context only. They are from Sidibé, Sadek and Mériaudeau (Computers in Biology and "
    "Medicine 62:175-184, 2015), on other images drawn from several sources; this is a re-implementation "
    "without their images, settings or folds. The table by dictionary size comes from a lecture by Sidibé "
    "that names no class. It stands under “normal” because it matches the abstract's figures for that class."
)


class Row(NamedTuple):
    class_name: str
    method: str
    measure: str
    by_size: dict[int, str]


def _every_size(*cells: str) -> dict[int, str]:
    return dict(zip((50, 100, 500, 1000), cells, strict=True))


_SPARSE, _WORDS = "Published: sparse coding", "Published: bag of words"
ROWS = (
    Row("normal", _SPARSE, "Accuracy", _every_size("93.7 ± 3.7", "97.5 ± 2.8", "99.4 ± 1.0", "99.8 ± 0.6")),
    Row(
        "normal", _SPARSE, "Sensitivity", _every_size("92.4 ± 5.3", "96.5 ± 5.8", "98.5 ± 3.2", "100.0 ± 0.0")
    ),
    Row(
        "normal", _SPARSE, "Specificity", _every_size("96.6 ± 3.2", "97.7 ± 3.5", "99.7 ± 1.0", "99.7 ± 1.0")
    ),
    Row("normal", _WORDS, "Accuracy", _every_size("93.7 ± 2.6", "95.3 ± 2.1", "97.2 ± 2.0", "97.7 ± 2.1")),
    Row(
        "normal", _WORDS, "Sensitivity", _every_size("90.2 ± 8.1", "87.3 ± 12.6", "92.5 ± 6.6", "92.2 ± 12.0")
    ),
    Row("normal", _WORDS, "Specificity", _every_size("94.6 ± 3.5", "96.6 ± 3.5", "98.2 ± 1.6", "98.8 ± 1.6")),
    Row("exudates", _SPARSE, "Sensitivity", {100: "97.4"}),
    Row("exudates", _SPARSE, "Specificity", {100: "98.2"}),
    Row("drusen", _SPARSE, "Sensitivity", {100: "99.1"}),
    Row("drusen", _SPARSE, "Specificity", {100: "100.0"}),
)
