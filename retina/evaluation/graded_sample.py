"""Prevalence where the user has graded some of the eyes.

Users tend to grade the eyes that the model referred, so sensitivity and specificity in their sample are
biased. The chance of a lesion *given the model's scores* is not (Begg and Greenes, 1983). That is fitted to
the graded eyes and filled in for the others; a graded eye counts as it was graded.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from retina.evaluation.error_rates import (
    FEWEST_PATIENTS,
    MOST_WORTH,
    ErrorRates,
    Estimate,
    KnownEyes,
    share_interval,
)
from retina.evaluation.people import People
from retina.model.classes import normal_class

_BENDS = np.arange(-6, 7, 2)  # the log odds at which the curve may leave the model's own calibration
_MOST_EYES = 2000  # of a class, to measure its errors on; more would only take longer


class GradedSample:
    """A Bayesian logistic regression for one lesion: of the worse eye, then of its fellow given that."""

    def __init__(self, people: People, lesion: int, classes: Sequence[str]) -> None:
        self._order = np.argsort(np.where(people.seen, -people.scores[..., lesion], np.inf), axis=1)
        self._people = people = people.take(np.arange(len(people))[:, None], self._order)
        self._lesion, self._found = lesion, people.found[..., lesion]
        self._odds = logit(people.scores[..., lesion].clip(1e-4, 1 - 1e-4))
        self._terms = self._design(classes)

        graded, found = people.graded, self._found
        first, second = graded[:, 0], graded.all(axis=1)
        worse, after_clear, after_lesion = self._terms
        fellow = np.where(found[second, :1], after_lesion[second], after_clear[second])
        best, precision = _fit(
            np.vstack([worse[first], fellow]),
            np.concatenate([self._odds[first, 0], self._odds[second, 1]]),
            np.concatenate([found[first, 0], found[second, 1]]),
        )
        # The best fit, and then one standard error away from it in each independent direction.
        steps = np.linalg.cholesky(np.linalg.inv(precision))
        self._chances = self._posterior(np.column_stack([best, best[:, None] + steps]))

    def prevalence(self) -> Estimate:
        either = self._chances[0]
        shares, count = either.mean(axis=0), len(either)
        share = float(shares[0])
        variance = (
            share * (1 - share) / count  # who came to the clinic
            + np.sum(either[:, 0] * (1 - either[:, 0])) / count**2  # what the ungraded eyes have
            + np.sum((shares - share) ** 2)  # the fit
        )
        return share_interval(share, share * (1 - share) / variance if variance > 1e-15 else count)

    def eye_chances(self) -> np.ndarray:
        """(n, 2): the chance that each eye has the lesion, in the people's own order of eyes."""
        worse_first = np.column_stack([chances[:, 0] for chances in self._chances[1:]])
        return np.take_along_axis(worse_first, self._order, axis=1)

    def _design(self, classes: Sequence[str]) -> list[np.ndarray]:
        """(n, n_terms) for the worse eye, and for its fellow after a clear one and after a lesion.

        Each term is scaled by how many log odds it might plausibly add, so all have a standard normal prior.
        """
        people, ones = self._people, np.ones(len(self._people))
        own = people.scores[..., self._lesion]
        normal = normal_class(classes)
        healthy = 1 - own if normal is None else people.scores[..., classes.index(normal)]
        another_lesion = 1 - healthy / np.maximum(1 - own, 1e-9)
        unlike_any_graded = healthy > healthy[people.graded].max(initial=0)

        def terms(eye: int, after_lesion: bool = False) -> np.ndarray:
            odds, is_worse = self._odds[:, eye], eye == 0
            return np.column_stack(
                [
                    2.5 * ones,
                    0.5 * odds,
                    0.7 * np.exp(-(((odds[:, None] - _BENDS) / 2) ** 2)),
                    0.5 * unlike_any_graded[:, eye],  # there the curve is only an extrapolation
                    # These also bring a referral, so they bear on which eyes were graded.
                    1.0 * another_lesion[:, eye].clip(0, 1),
                    1.5 * people.other[:, eye],
                    1.5 * is_worse * own[:, 1],
                    0.5 * is_worse * ~people.seen[:, 1],
                    1.5 * ones * (not is_worse and not after_lesion),
                    2.0 * ones * after_lesion,
                ]
            )

        return [terms(0), terms(1), terms(1, after_lesion=True)]

    def _posterior(self, coefficients: np.ndarray) -> list[np.ndarray]:
        """(n, n_fits) chances of the lesion, given the grades: in either eye, the worse and its fellow."""
        people = self._people
        worse, after_clear, after_lesion = (
            expit((self._odds[:, eye, None] + terms @ coefficients).clip(-30, 30))
            for eye, terms in zip((0, 1, 1), self._terms, strict=True)
        )
        may_have = (people.seen & (self._found | ~people.graded))[..., None]
        may_lack = ~self._found[..., None]
        first, no_first = worse * may_have[:, 0], (1 - worse) * may_lack[:, 0]
        alone = ~people.seen[:, 1:]
        both = first * after_lesion * may_have[:, 1]
        only_worse = first * np.where(alone, 1, 1 - after_lesion) * may_lack[:, 1]
        only_fellow = no_first * after_clear * may_have[:, 1]
        neither = no_first * np.where(alone, 1, 1 - after_clear) * may_lack[:, 1]
        total = both + only_worse + only_fellow + neither
        return [1 - neither / total, (both + only_worse) / total, (both + only_fellow) / total]


def own_error_rates(people: People, classes: Sequence[str]) -> ErrorRates | None:
    """The model's errors in this clinic, for groups with few grades of their own.

    Each ungraded eye is given a class at random, by its chances. A lesion with few graded cases is
    left out, and its eyes count among the normal ones.
    """
    normal, rng = normal_class(classes), np.random.default_rng(0)
    cases, graded = people.found.any(axis=1).sum(axis=0), people.graded.any(axis=1)
    lesions = [
        index for index, name in enumerate(classes) if name != normal and cases[index] >= FEWEST_PATIENTS
    ]
    without = int(np.sum(graded & ~people.found[..., lesions].any(axis=(1, 2))))
    if normal is None or not lesions or without < FEWEST_PATIENTS:
        return None
    chances = np.column_stack(
        [GradedSample(people, lesion, classes).eye_chances()[people.seen] for lesion in lesions]
    )
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
    drawn = np.sum(rng.random((len(chances), 1)) >= chances.cumsum(axis=1), axis=1)
    scores, patients = people.scores[people.seen], np.nonzero(people.seen)[0]
    worth = {lesion: cases[lesion] for lesion in lesions} | {classes.index(normal): without}
    known = {}
    for number, index in enumerate(worth):
        rows = rng.permutation(np.flatnonzero(drawn == number))[:_MOST_EYES]
        if len(rows) < FEWEST_PATIENTS:  # nearly all its graded eyes have another lesion too
            return None
        known[index] = KnownEyes(
            scores[rows], patients[rows], np.zeros(len(rows)), min(worth[index], MOST_WORTH)
        )
    return ErrorRates(known, classes)


def _fit(terms: np.ndarray, offset: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most probable coefficients and the inverse of their covariance, by Newton's method."""

    def loss(coefficients: np.ndarray) -> float:
        odds = offset + terms @ coefficients
        return np.logaddexp(0, odds).sum() - odds @ found + coefficients @ coefficients / 2

    best = np.zeros(terms.shape[1])
    while True:
        chance = expit(offset + terms @ best)
        curvature = (terms.T * chance * (1 - chance)) @ terms + np.eye(len(best))
        step, before = np.linalg.solve(curvature, (found - chance) @ terms - best), loss(best)
        while (after := loss(best + step)) > before:
            step /= 2
        if not before - after > 1e-6:
            return best, curvature
        best = best + step
