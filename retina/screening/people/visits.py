"""One person at one visit: from their photographs to each eye's result, and to theirs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from retina.data.roster.visits import visit_order
from retina.model.classes import normal_class
from retina.model.referral import NO, RETAKE, YES
from retina.screening.grades.verdicts import UNDECIDED
from retina.screening.people.whose import Photograph

SIDES = ("left", "right")
NOT_GRADABLE, MISSING, MISFILED, INCOMPLETE = "ungradable", "missing", "filed twice", "incomplete"
NO_FINDING, ABNORMAL, LESION = range(3)


@dataclass(slots=True)
class Visit:
    patient: str
    name: str
    photographs: list[Photograph]
    eyes: dict[str, Photograph]
    """For each side that has a scored photograph, the one that decides."""
    worst: Photograph | None
    """Of all the scored photographs, those of unknown side included."""
    label: str
    refer: str
    flags: list[str]
    previous: "Visit | None" = None
    is_latest: bool = True
    """No visit is known to come after it."""

    def eye_label(self, side: str) -> str:
        if side in self.eyes:
            return self.eyes[side].label
        own = [each for each in self.photographs if each.side == side]
        if any(each.is_misfiled for each in own):
            return MISFILED
        return NOT_GRADABLE if own else MISSING


class Severity:
    """Ranks scored photographs: a lesion over an abnormal macula over neither, then by probability."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes, self.normal = classes, normal_class(classes)

    def __call__(self, photograph: Photograph) -> tuple[int, float]:
        return self.rank(photograph.label), self.p_lesion(photograph)

    def rank(self, label: str) -> int:
        if label == self.normal:
            return NO_FINDING
        return LESION if label in self.classes else ABNORMAL

    def p_lesion(self, photograph: Photograph) -> float:
        if self.normal is None:
            return max(photograph.probabilities)
        return 1 - photograph.probabilities[self.classes.index(self.normal)]


def without_misfiled(photographs: Sequence[Photograph], normal: str | None) -> Iterator[Photograph]:
    """A photograph under two patients or visits gives a result to neither. A finding in it refers both."""
    places = defaultdict(list)
    for each in photographs:
        if each.content:
            places[each.content].append(each.whose)
    misfiled = {
        content
        for content, copies in places.items()
        if len({one.patient for one in copies}) > 1 or len({one.visit for one in copies} - {""}) > 1
    }
    for each in photographs:
        if each.content in misfiled:
            refer = YES if each.refer == YES or graded_findings([each], normal) else RETAKE
            yield each._replace(
                label="", probabilities=(), refer=refer, measurements={}, grade="", is_misfiled=True
            )
        else:
            yield each


def can_clear(judged: Sequence[Photograph], photographs: Sequence[Photograph]) -> bool:
    """Whether finding nothing in these of a visit's `photographs` makes the person normal."""
    # One photograph that is filed as both eyes shows only one of them.
    return (
        {each.side for each in judged} >= set(SIDES)
        and len({each.content or each.name for each in judged}) > 1
        and not any(each.is_misfiled and each.refer == YES for each in photographs)
    )


def visits_of(photographs: Iterable[Photograph], severity: Severity) -> Iterator[Visit]:
    """Patient by patient, each one's visits in order. Photographs with no patient are passed over."""
    grouped: dict[str, dict[str, list[Photograph]]] = defaultdict(lambda: defaultdict(list))
    for photograph in photographs:
        if photograph.whose.patient:
            grouped[photograph.whose.patient][photograph.whose.visit].append(photograph)
    order = visit_order(name for by_visit in grouped.values() for name in by_visit if name)
    for patient in sorted(grouped, key=lambda text: (len(text), text)):  # 2 comes before 10
        visits = [_visit(patient, name, own, severity) for name, own in grouped[patient].items()]
        placed = sorted(
            (visit for visit in visits if order.get(visit.name)), key=lambda one: order[one.name] or ()
        )
        for earlier, later in pairwise(placed):
            if order[earlier.name] != order[later.name]:
                later.previous, earlier.is_latest = earlier, False
        yield from placed
        yield from (visit for visit in visits if not order.get(visit.name))


def _visit(patient: str, name: str, photographs: list[Photograph], severity: Severity) -> Visit:
    scored = sorted((each for each in photographs if each.label), key=severity)
    eyes = {each.side: each for each in scored if each.side}  # the worst comes last, and stays
    worst = scored[-1] if scored else None
    flags = list(dict.fromkeys(flag for each in photographs for flag in each.flags))
    has_both = can_clear(scored, photographs)

    has_finding = worst is not None and severity.rank(worst.label) != NO_FINDING
    label = worst.label if worst and (has_finding or has_both) else INCOMPLETE
    refer = NO if has_both else RETAKE
    # A grader can add a referral, but a slip of their finger must not take one away.
    if any(each.refer == YES for each in photographs) or graded_findings(photographs, severity.normal):
        refer = YES
    return Visit(patient, name, photographs, eyes, worst, label, refer, flags)


def graded_findings(photographs: Iterable[Photograph], normal: str | None) -> set[str]:
    """What graders found in a review."""
    grades = {each.grade for each in photographs} - {"", normal, *UNDECIDED}
    return {name for grade in grades for name in grade.split(";")}
