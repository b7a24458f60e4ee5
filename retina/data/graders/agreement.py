"""How well graders agree."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

Opinions = Mapping[str, Hashable]  # one image's answers, by grader


class Agreement(NamedTuple):
    statistic: str
    kappa: float | None  # None if everyone always gave one answer
    observed: float  # the share of pairs of opinions that agree
    images: int
    interval: tuple[float, float] | None  # of 95%, for kappa


def agreement(opinions: Sequence[Opinions], patients: Sequence[str] | None = None) -> Agreement | None:
    """Images with fewer than two opinions are passed over. A blank patient is nobody else's.

    Cohen's kappa (1960) for two graders. For more, Fleiss's (1971), in which each image weighs the same
    however many graded it.
    """
    used = [at for at, each in enumerate(opinions) if len(each) > 1]
    if not used:
        return None
    shared = [opinions[at] for at in used]
    graders = sorted({grader for each in shared for grader in each})
    statistic = "Cohen's kappa" if len(graders) == 2 else "Fleiss's kappa"
    agreed = np.array([_share_that_agree(each) for each in shared])
    observed = float(agreed.mean())
    if len({answer for each in shared for answer in each.values()}) == 1:
        return Agreement(statistic, None, observed, len(shared), None)

    by_chance = _cohen_chance(shared, *graders) if len(graders) == 2 else _fleiss_chance(shared)
    expected = float(by_chance.mean())
    kappa = (observed - expected) / (1 - expected)
    # What each image adds to kappa's numerator, to first order. Fellow eyes are summed, being alike.
    influence = agreed - observed - 2 * (1 - kappa) * (by_chance - expected)
    of_patients: dict[str | int, float] = defaultdict(float)
    for at, amount in zip(used, influence, strict=True):
        patient = patients[at] if patients else ""
        of_patients[patient or at] += amount
    variance = sum(amount**2 for amount in of_patients.values()) / len(shared) ** 2
    fewest, most = _disagreement_interval(1 - observed, variance, len(of_patients))
    interval = max(-1.0, 1 - most / (1 - expected)), 1 - fewest / (1 - expected)
    return Agreement(statistic, kappa, observed, len(shared), interval)


def _share_that_agree(opinions: Opinions) -> float:
    pairs = sum(count * (count - 1) for count in Counter(opinions.values()).values())
    return pairs / (len(opinions) * (len(opinions) - 1))


def _cohen_chance(images: list[Opinions], first: str, second: str) -> np.ndarray:
    """For each image, the chance that one of its answers is also the other grader's for a random image."""
    by_first, by_second = (Counter(each[grader] for each in images) for grader in (first, second))
    return np.array([by_second[each[first]] + by_first[each[second]] for each in images]) / (2 * len(images))


def _fleiss_chance(images: list[Opinions]) -> np.ndarray:
    """The same, with any grader's answer for the random image."""
    shares: dict[Hashable, float] = defaultdict(float)
    for each in images:
        for answer in each.values():
            shares[answer] += 1 / (len(each) * len(images))
    return np.array([sum(shares[answer] for answer in each.values()) / len(each) for each in images])


def _disagreement_interval(share: float, variance: float, patients: int) -> tuple[float, float]:
    """Jeffreys' interval, for as many independent images as would have this variance.

    A few disagreements show little of their own variance, so that of a plain proportion of the patients is
    weighed in as one more.
    """
    spread = share * (1 - share)
    cases = patients * (spread * patients + 1) / (variance * patients**2 + 1)
    low, high = special.betaincinv(share * cases + 0.5, (1 - share) * cases + 0.5, [0.025, 0.975])
    return min(float(low), share), max(float(high), share)
