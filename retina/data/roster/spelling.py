"""One spelling for each patient, visit and eye.

Folds join ids when in doubt. A table of patients must not, since it would give one person another's result.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

_SIDES = {
    "left": ("left", "lt", "le", "l", "os", "o.s", "og", "oi", "oe", "links", "gauche", "izquierdo"),
    "right": ("right", "rt", "re", "r", "od", "o.d", "rechts", "droite", "droit", "derecho"),
}
_SIDE_OF = {word: side for side, words in _SIDES.items() for word in words}
# Never part of a longer word: "lesion" and "report" name no eye.
SIDE_WORD = rf"(?<![^\W\d_])({'|'.join(map(re.escape, _SIDE_OF))})(?:[ _-]?eye)?(?![^\W\d_])"
_SIDE_WORD = re.compile(SIDE_WORD, re.I)
_PADDED = re.compile(r"([^\W\d_]*)0*(\d+)([^\W\d_]*)")
_BETWEEN_LETTER_AND_DIGIT = re.compile(r"(?<=[^\W\d_]) (?=\d)|(?<=\d) (?=[^\W\d_])")
_LONG_NUMBER = 8  # digits; people type these in groups or not, as they please


def sides_in(text: str) -> set[str]:
    return {_SIDE_OF.get(word.casefold(), "") for word in _SIDE_WORD.findall(text)} - {""}


def side_of(cell: str) -> str:
    """Left or right if the cell says that and nothing else, as `OD`, `L` and `Left (OS)` do."""
    cell = unicodedata.normalize("NFKC", cell)
    sides = sides_in(cell)
    says_more = any(map(str.isalpha, _SIDE_WORD.sub("", cell)))
    return sides.pop() if len(sides) == 1 and not says_more else ""


def usual_spellings(ids: Iterable[str]) -> dict[str, str]:
    """The commonest spelling of each id, among those that differ in letter case, zeros or spacing alone."""
    counts = Counter(ids)
    keys = {text: _key(text) for text in counts}
    ungrouped = _ungrouped(counts)
    keys = {text: _key(ungrouped[text]) if text in ungrouped else key for text, key in keys.items()}
    usual = {keys[text]: text for text in sorted(counts, key=lambda text: (counts[text], len(text), text))}
    return {text: usual[key] for text, key in keys.items()}


def _key(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().strip()
    parts = re.split(r"[\s_-]+", re.sub(r"^(\d+)[.,]0$", r"\1", plain))
    # Zeros amid a mix of letters and digits, or after a point, are no padding.
    parts = ["".join(padded.groups()) if (padded := _PADDED.fullmatch(part)) else part for part in parts]
    return _BETWEEN_LETTER_AND_DIGIT.sub("", " ".join(parts))


def _ungrouped(ids: Iterable[str]) -> dict[str, str]:
    """Long numbers such as 943 476 5919 as bare digits, unless those are also grouped in another way."""
    written = defaultdict(list)
    for text in ids:
        if re.fullmatch(r"\d+( \d+)+", text) and len(digits := text.replace(" ", "")) >= _LONG_NUMBER:
            written[digits].append(text)
    return {texts[0]: digits for digits, texts in written.items() if len(texts) == 1}
