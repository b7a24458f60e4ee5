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
NOT_GRADABLE, MISSING, INCOMPLETE = "ungradable", "missing", "incomplete"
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
        return NOT_GRADABLE if any(each.side == side for each in self.photographs) else MISSING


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
    # One photograph that is filed as both eyes shows only one of them.
    has_both = len(eyes) == len(SIDES) and len({each.content or each.name for each in scored}) > 1

    has_finding = worst is not None and severity.rank(worst.label) != NO_FINDING
    label = worst.label if worst and (has_finding or has_both) else INCOMPLETE
    refer = NO if has_both else RETAKE
    # A grader can add a referral, but a slip of their finger must not take one away.
    if any(each.refer == YES for each in scored) or graded_findings(photographs, severity.normal):
        refer = YES
    return Visit(patient, name, photographs, eyes, worst, label, refer, flags)


def graded_findings(photographs: Iterable[Photograph], normal: str | None) -> set[str]:
    """What graders found in a review."""
    grades = {each.grade for each in photographs} - {"", normal, *UNDECIDED}
    return {name for grade in grades for name in grade.split(";")}
