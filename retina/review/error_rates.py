"""How the model's referrals fare against the grades of the random sample."""

from collections.abc import Callable, Sequence

from retina.data.listing import counted
from retina.model.classes import normal_class
from retina.model.proportions import wilson
from retina.model.referral import YES
from retina.review.screening import Screening
from retina.screening.grades.log import Grade
from retina.screening.grades.verdicts import UNDECIDED, verdict
from retina.screening.listing import Listed


def sample_sentences(
    sample: Sequence[Listed], screening: Screening, grades_of: Callable[[str], list[Grade]]
) -> str:
    """Blank until the sample has been begun."""
    normal = normal_class(screening.record.classes)
    photographs = list({each.content: each for each in sample}.values())
    if not photographs:
        return ""
    # Whose each one is, and whether the model did right by it.
    with_finding: list[tuple[str, bool]] = []
    without: list[tuple[str, bool]] = []
    for each in photographs:
        answer, found = screening.findings[each.name].answer, verdict(grades_of(each.content), normal)
        if answer and normal and found not in UNDECIDED:
            is_right = (answer.refer == YES) == (found != normal)
            (without if found == normal else with_finding).append((each.patient or each.content, is_right))
    sentences = [f"The random sample has {counted(len(photographs), 'graded photograph')}."]
    if with_finding:
        sentences.append(f"With a finding: the model referred {_share(with_finding)}.")
    if without:
        sentences.append(f"Graded {normal}: it spared {_share(without)}.")
    if normal and (rest := len(photographs) - len(with_finding) - len(without)):
        sentences.append(f"Left out as ungradable or disputed: {rest:,}.")
    return " ".join(sentences)


def _share(cases: list[tuple[str, bool]]) -> str:
    """Counting patients takes fellow eyes to be fully alike, which errs on the wide side."""
    right = sum(is_right for _, is_right in cases)
    low, high = wilson(right / len(cases), len({patient for patient, _ in cases}))
    return f"{right:,} of {len(cases):,} ({right / len(cases):.0%}; 95% interval {low:.0%} to {high:.0%})"
