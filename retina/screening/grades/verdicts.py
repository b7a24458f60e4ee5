"""The words that a grader may choose from, and what several graders' words come to."""

from collections.abc import Iterable, Sequence
from functools import cache

from retina.data.graders import cells, vote
from retina.data.graders.headings import LESIONS, UNGRADABLE, is_adjudicator, words_of
from retina.model.classes import normal_class
from retina.screening.grades.log import Grade
from retina.screening.record import labels_of

CANNOT_GRADE, DISAGREED = UNGRADABLE, "graders disagree"
UNDECIDED = (CANNOT_GRADE, DISAGREED)


def choices(classes: Sequence[str]) -> list[str]:
    """In an order that no model's order of classes can change, since a grader's fingers learn it."""
    usual = [normal_class(classes), *LESIONS]
    own, other = [name for name in classes if name not in usual], labels_of(classes)[len(classes) :]
    both = [cells.BOTH] if set(LESIONS) <= set(classes) and cells.BOTH not in classes else []
    return [*(name for name in usual if name and name in classes), *sorted(own), *both, *other, CANNOT_GRADE]


def verdict(grades: Iterable[Grade], normal: str | None) -> str:
    """Findings joined by semicolons, or one of `UNDECIDED`. Blank without grades. Manifests vote alike."""
    return _verdict(tuple((grade.grader, grade.label) for grade in grades), normal)


def is_disputed(grades: Sequence[Grade]) -> bool:
    """Until an adjudicator has settled it."""
    is_settled = any(is_adjudicator(words_of(grade.grader)) for grade in grades)
    return len({grade.label for grade in grades}) > 1 and not is_settled


@cache
def _verdict(said: tuple[tuple[str, str], ...], normal: str | None) -> str:
    if not said:
        return ""
    meaning = cells.grades_of_labels([label for _, label in said], {}) | {normal: cells.Grade()}
    finals = [label for grader, label in said if is_adjudicator(words_of(grader))]
    votes = [meaning[label] or cells.Grade(cannot_grade=True) for label in finals[-1:] or dict(said).values()]
    findings, cause = vote.decide(votes, vote.MAJORITY)
    if cause:
        return DISAGREED if cause == vote.DISAGREED else CANNOT_GRADE
    return ";".join(sorted(findings)) or normal or ""
