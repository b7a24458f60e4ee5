"""From several graders' opinions of a photograph to one."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from retina.data.graders.cells import Grade
from retina.data.graders.headings import OTHER

MAJORITY, ANY, LEAVE_OUT = "majority", "any", "leave-out"
RULES = {
    MAJORITY: "the majority decided, and in a tie a lesion counted as present",
    ANY: "a lesion counted as present if any of them saw it",
    LEAVE_OUT: "the image was left out",
}
# Why an image has no class, in words that fit "Left out: ..." and "3 images ...".
NOT_GRADED = "not graded in full"
CANNOT_GRADE = "graded as ungradable"
DISAGREED = "on which graders disagree"
SEVERAL = "with both lesions"
ANOTHER_FINDING = "with another finding only"
HARD_CASES = (DISAGREED, SEVERAL, ANOTHER_FINDING)


class Verdict(NamedTuple):
    findings: frozenset[str] = frozenset()  # none in a normal eye
    cause: str = ""  # why the findings are not known


def differ(grades: Sequence[Grade]) -> bool:
    voters = _voters(grades)
    return len({(grade.seen, grade.cannot_grade) for grade in voters}) > 1


def decide(grades: Sequence[Grade], rule: str, overruling: Grade | None = None) -> Verdict:
    """An eye is normal only if most of those who looked at it say so, or the one who overrules them does."""
    if overruling:
        grades = [_overruled(grade, overruling) for grade in grades] or [overruling]
    voters = _voters(grades)
    if rule == LEAVE_OUT and differ(voters):
        return Verdict(cause=DISAGREED)
    whole = [grade for grade in voters if grade.is_whole]
    cannot = sum(grade.cannot_grade for grade in voters)
    if not whole:
        return Verdict(cause=CANNOT_GRADE if cannot else NOT_GRADED)

    votes = Counter(finding for grade in voters for finding in grade.seen)
    present = frozenset(name for name, count in votes.items() if rule == ANY or 2 * count >= len(voters))
    present = present - {OTHER} or present
    if len(present) > 1 and rule != ANY and not any(present <= grade.seen for grade in voters):
        return Verdict(cause=DISAGREED)
    if present or 2 * sum(not grade.seen for grade in whole) > len(voters):
        return Verdict(present)
    return Verdict(cause=CANNOT_GRADE if 2 * cannot >= len(voters) else DISAGREED)


def _voters(grades: Sequence[Grade]) -> list[Grade]:
    """A half-filled grade cannot vouch for a normal eye, but a lesion in it counts."""
    return [grade for grade in grades if grade.is_whole or grade.seen or grade.cannot_grade]


def _overruled(grade: Grade, by: Grade) -> Grade:
    """An adjudicator often fills in only the finding that is in dispute."""
    if by.cannot_grade or not by.unjudged:
        return by
    kept = grade.seen & (by.unjudged | {OTHER})
    return Grade(by.seen | kept, grade.unjudged & by.unjudged, grade.cannot_grade)
