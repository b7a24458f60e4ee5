"""What a heading such as `Drusen G1` or `Diagnosis (AB)` says: which finding, and whose opinion."""

import re
import unicodedata
from collections.abc import Iterable

NORMAL, OTHER, GRADABLE, UNGRADABLE = "normal", "other", "gradable", "cannot grade"
LESIONS = ("exudates", "drusen")

_SUBJECTS = {  # the first that fits; soft exudates are cotton-wool spots
    OTHER: r"soft exudates?|cotton wool( spots?)?|cws|(retinal )?ha?emorrhages?|microaneurysms?|scars?"
    r"|(geographic )?atrophy|(macular )?o?edema|dme|dmo|cnv|other( (finding|lesion|disease)s?| pathology)?",
    "exudates": r"(macular )?(hard )?(exudates?|exsudate?s?|exudados?)",
    "drusen": r"((soft|hard|small|medium|intermediate|large|reticular|macular) )*(drusen?|drusas)",
    NORMAL: r"normal|healthy",
    UNGRADABLE: r"ungrade?able|(cannot|can t|cant) grade|cg",
    GRADABLE: r"grade?able",
}
_LABEL = r"labels?|grade|grading|diagnosis|dx|class|findings?"
_FILLER = re.compile(r"\b(y n( cg)?|yes no|0 1|1 0|[01] (yes|no)|present|presence|seen|any|has|of|by)\b")
_A_GRADER = r"grader|reader|rater|observer|reviewer|annotator|expert|ophthalmologist"
_GRADER = re.compile(
    rf"({_A_GRADER}|doctor|dr) \w+|(first|second|third|\d (st|nd|rd)) ({_A_GRADER})|(g|gr|r) \d+"
)
_GRADER_COLUMN = re.compile(rf"({_A_GRADER})( (id|name|initials|no|code))?|(graded|read) by")
_ADJUDICATOR = re.compile(r"\b(adjudicat\w+|arbit(er|re|ro|ra\w+)|consensus|final(?! year)|agreed)\b")
# Columns for each eye, visit or measure look like columns for each grader.
_NO_GRADER = re.compile(
    r"\b(left|right|od|os|ou|le|re|l|r(?! \d)|eyes?|fellow|visit|v|baseline|follow|fu|month|year|week"
    r"|previous|prior|history|family|\d{4}|size|count|number|area|mm|type|score|date|p|prob\w*|model|ai"
    r"|predict\w*|auto\w*|oct|disc|macula|cent\w+|peripher\w+|notes?|comments?|agree|agreement"
    r"|disagree\w*|confiden\w+)\b"
)


def words_of(heading: str) -> str:
    """`DrusenG1` and `drusen_g1` as `drusen g 1`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", heading))
    # Hindi and Thai write vowels as marks, which are no letters to a regular expression.
    marks = "" if spaced.isascii() else "".join(c for c in spaced if unicodedata.category(c).startswith("M"))
    letter = rf"(?:[^\W\d_]|[{marks}])" if marks else r"[^\W\d_]"
    return " ".join(re.findall(rf"\d+|{letter}+", spaced.lower()))


def finding_and_rest(heading: str, own_classes: Iterable[str] = ()) -> tuple[str, str] | None:
    subjects = {name: re.escape(words_of(name)) for name in own_classes if name not in _SUBJECTS} | _SUBJECTS
    for finding, pattern in subjects.items():
        if pattern and (rest := _without(pattern, heading)) is not None:
            return finding, rest
    return None


def beside_label(heading: str) -> str | None:
    """The rest of a heading that has a word for a label."""
    return _without(_LABEL, heading)


def names_a_grader(words: str) -> bool:
    return bool(_GRADER.fullmatch(words) or may_be_adjudicated(words)) and could_be_a_grader(words)


def could_be_a_grader(words: str) -> bool:
    return not _NO_GRADER.search(words)


def is_adjudicator(grader: str) -> bool:
    return bool(_ADJUDICATOR.search(grader))


def may_be_adjudicated(heading: str) -> bool:
    """`Adj` is short for that in a heading, but ADJ is also somebody's initials."""
    return is_adjudicator(heading) or "adj" in heading.split()


def lists_graders(heading: str) -> bool:
    return bool(_GRADER_COLUMN.fullmatch(words_of(heading)))


def grade_headings_score(row: list[str]) -> int:
    """2 for a row that heads findings and 1 for one that heads graders, which may stand above it."""
    short = [cell for cell in row if 0 < len(cell) < 60]
    if any((found := finding_and_rest(cell)) and found[0] in LESIONS for cell in short):
        return 2
    return int(any(names_a_grader(words_of(cell)) or beside_label(cell) is not None for cell in short))


def _without(pattern: str, heading: str) -> str | None:
    rest, found = re.subn(rf"\b({pattern})\b", " ", words_of(heading), count=1)
    return " ".join(_FILLER.sub(" ", rest).split()) if found else None
