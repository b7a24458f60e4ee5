"""How well graders agree."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple


class Agreement(NamedTuple):
    statistic: str
    kappa: float | None  # None if everyone always gave one answer
    observed: float  # the share of pairs of opinions that agree
    images: int


def agreement(opinions: Iterable[Mapping[str, Hashable]]) -> Agreement | None:
    """From each image's answers by grader; those with fewer than two are passed over.

    Cohen's kappa (1960) for two graders. For more, Fleiss's (1971), in which each image weighs the same
    however many graded it.
    """
    shared = [each for each in opinions if len(each) > 1]
    if not shared:
        return None
    graders = sorted({grader for each in shared for grader in each})
    observed = 0.0
    shares: dict[Hashable, float] = {}
    for each in shared:
        for answer, count in Counter(each.values()).items():
            observed += count * (count - 1) / (len(each) * (len(each) - 1))
            shares[answer] = shares.get(answer, 0) + count / len(each)
    observed /= len(shared)

    by_chance: float
    if len(graders) == 2:
        first, second = (Counter(each[grader] for each in shared) for grader in graders)
        statistic, by_chance = "Cohen's kappa", sum(first[answer] * second[answer] for answer in first)
    else:
        statistic, by_chance = "Fleiss's kappa", sum(share**2 for share in shares.values())
    by_chance /= len(shared) ** 2
    kappa = (observed - by_chance) / (1 - by_chance) if len(shares) > 1 else None
    return Agreement(statistic, kappa, observed, len(shared))
