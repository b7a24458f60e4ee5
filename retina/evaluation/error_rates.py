"""Prevalence from a model's scores and its known errors.

This is the correction of Rogan and Gladen (1978), applied to probabilities instead of labels. The mean
score of each true class is known, so there is a linear map of an eye's scores that averages 1 in eyes with
the lesion and 0 in all others. Its mean over a cohort is the share of eyes with the lesion.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv

from retina.evaluation.people import People, scores_of, usual_mix
from retina.model.classes import normal_class
from retina.model.held_out import HeldOut

FEWEST_PATIENTS = 10  # of a class, to measure its errors on
# However many patients the errors were measured on, other people are taken to differ from them as much
# again as a sample of this size would. Lesions differ more: they are fainter in one clinic than in the next.
MOST_WORTH = 100
_WORTH_OF_OTHERS_LESIONS = 50
_DRAWS = 1000
_FEWEST_FOR_A_SOURCE = 30
_USUAL_COHORT = 500  # the size for which the linear map is made most precise
# How alike the errors in a person's two eyes may be: from independent, with a margin, to twice ODIR's 0.4.
_FELLOW_EYES = (-0.1, 0.8)
_TAILS = (0.025, 0.975)
# For the lower limit and the upper, one more person is added who is this much a case. Halves give Jeffreys's
# interval, which is a little narrow in small samples; 0 and 1 give Clopper and Pearson's, which is wide.
_ADDED = np.array([0.2, 0.8])


class Estimate(NamedTuple):
    share: float
    low: float
    high: float


class KnownEyes(NamedTuple):
    """Eyes of one true class."""

    scores: np.ndarray
    patients: np.ndarray
    sources: np.ndarray
    worth: int
    """They say as much about other people as this many patients would, at most."""


class ErrorRates:
    """The scores of each true class. Arrays have a first row for the best guess, then plausible draws."""

    def __init__(self, known: dict[int, KnownEyes], classes: Sequence[str]) -> None:
        """`known` is by index into `classes`, and may leave some out."""
        rng, certain = np.random.default_rng(0), scores_of(np.eye(len(classes)), classes)
        self._classes, self._usual_mix = list(known), usual_mix(classes)[list(known)]
        self._every_eye = np.vstack([eyes.scores for eyes in known.values()])
        self._products = np.stack([_mean_products(eyes, certain, rng) for eyes in known.values()], axis=1)
        self._means = self._products.sum(axis=3) / 2  # (draws, classes, scores): an eye's scores sum to 2
        self._within = self._products[0] - self._means[0, :, :, None] * self._means[0, :, None, :]
        self._between = np.array([np.cov(draws.T) for draws in self._means.swapaxes(0, 1)])
        confusion = self._means @ self._summary(self._usual_mix)
        self._tell_apart = (
            np.linalg.matrix_rank(confusion[0]) == len(known)
            and np.quantile(np.linalg.det(confusion), 0.01) > 0
        )

    @classmethod
    def stored(cls, held_out: HeldOut, classes: Sequence[str]) -> Self | None:
        """None if a class has too few patients."""
        scores, known = scores_of(held_out.probabilities, classes), {}
        for index, name in enumerate(classes):
            rows = held_out.labels == index
            if len(np.unique(held_out.patients[rows])) < FEWEST_PATIENTS:
                return None
            worth = MOST_WORTH if name == normal_class(classes) else _WORTH_OF_OTHERS_LESIONS
            known[index] = KnownEyes(scores[rows], held_out.patients[rows], held_out.sources[rows], worth)
        return cls(known, classes)

    def can_correct(self, lesion: int) -> bool:
        return bool(self._tell_apart) and lesion in self._classes

    def prevalence(self, people: People, lesion: int) -> Estimate:
        """The share with the lesion in either eye, and its 95% interval, not yet limited to 0 and 1."""
        mix = self._rough_mix(people)
        summary, is_lesion = self._summary(mix), np.array(self._classes) == lesion
        weights = np.linalg.inv(self._means @ summary)[:, :, is_lesion.argmax()] @ summary.T
        squares = (self._products @ weights[:, None, :, None])[..., 0] @ weights[:, :, None]
        variance = (squares[..., 0] - is_lesion).clip(0)
        noise = np.array([np.average(variance[:, rows], 1, mix[rows]) for rows in (~is_lesion, is_lesion)])
        results = self._every_eye @ weights[0]
        return _corrected(people, weights, noise, (results.min(), results.max()))

    def _summary(self, mix: np.ndarray) -> np.ndarray:
        """(scores, classes), by generalised least squares: what varies least between eyes and sources."""
        variation = np.tensordot(mix, self._within, 1) + _USUAL_COHORT * np.tensordot(
            mix**2, self._between, 1
        )
        return np.linalg.solve(variation + 1e-4 * np.eye(len(variation)), self._means[0].T)

    def _rough_mix(self, people: People) -> np.ndarray:
        """A first estimate of the classes' shares, drawn towards the usual ones, to choose the map by."""
        summary = self._summary(self._usual_mix)
        counts = people.scores.sum(axis=(0, 1)) @ summary @ np.linalg.inv(self._means[0] @ summary)
        counts = counts.clip(0) + 30 * self._usual_mix
        return np.maximum(counts / counts.sum(), 0.05)


def _mean_products(eyes: KnownEyes, certain: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(draws, n_scores, n_scores): the mean product of each two scores, as another clinic might find it."""
    _, first_row, patient = np.unique(eyes.patients, return_index=True, return_inverse=True)
    products = eyes.scores[:, :, None] * eyes.scores[:, None, :]
    totals, counts = np.zeros((len(first_row), *products.shape[1:])), np.bincount(patient)
    np.add.at(totals, patient, products)

    _, source, sizes = np.unique(eyes.sources[first_row], return_inverse=True, return_counts=True)
    source = np.where(sizes[source] < _FEWEST_FOR_A_SOURCE, -1, source)
    sources = [source == number for number in np.unique(source)]
    # A clinic has one camera, so most draws resemble one of the sources rather than their average.
    mixes = rng.dirichlet([rows.mean() for rows in sources], _DRAWS)
    draws = np.zeros((_DRAWS, *products.shape[1:]))
    for rows, share in zip(sources, mixes.T, strict=True):
        # A Bayesian bootstrap of patients. A fraction of an eye is added with each label for certain,
        # because a mistake that was never seen can still happen.
        each = eyes.worth / (eyes.worth + rows.sum())
        drawn = rng.gamma(each, size=(_DRAWS, rows.sum()))
        added = rng.gamma(each / 4, size=(_DRAWS, len(certain)))
        sums = np.tensordot(drawn, totals[rows], 1) + np.einsum("dc,ci,cj->dij", added, certain, certain)
        draws += sums * (share / (drawn @ counts[rows] + added.sum(axis=1)))[:, None, None]
    draws[0] = products.mean(axis=0)
    return draws


def _corrected(
    people: People, weights: np.ndarray, noise: np.ndarray, extremes: tuple[float, float]
) -> Estimate:
    """`weights` (draws, scores) are the linear map, and `noise` (2, draws) the variance of its result in
    eyes without and with the lesion. `extremes` are its lowest and highest results in the known eyes."""
    has_two = people.seen.all(axis=1)
    lone, pairs = people.scores[~has_two].sum(axis=1), people.scores[has_two]
    alike = np.concatenate([[np.mean(_FELLOW_EYES)], np.linspace(*_FELLOW_EYES, _DRAWS - 1)])

    # The estimate is linear in these sums, so each draw costs the same however many people there are.
    both = np.einsum("di,ij,dj->d", weights, pairs[:, 0].T @ pairs[:, 1], weights)
    in_pairs = _in_either_eye(weights @ pairs.sum(axis=(0, 1)), both, len(pairs), noise, alike)
    draws = (weights @ lone.sum(axis=0) + in_pairs) / len(people)

    eyes = pairs @ weights[0]
    each_pair = _in_either_eye(eyes.sum(axis=1), eyes.prod(axis=1), 1, noise[:, 0], alike[0])
    sampling = _mean_interval(np.concatenate([lone @ weights[0], each_pair]), extremes)
    share = float(draws[0])
    # The two uncertainties are independent, and each may be lopsided: they add in squares on each side.
    below, above = np.hypot(sampling - share, np.quantile(draws, _TAILS) - share)
    return Estimate(share, share - below, share + above)


def _in_either_eye(
    eyes: np.ndarray, both: np.ndarray, n_people: int, noise: np.ndarray, alike: np.ndarray
) -> np.ndarray:
    """The people with the lesion, from the sums and the products of their two eyes' corrected scores.

    It would be `eyes - both`, but that errors shared by fellow eyes look like lesions in both.
    """
    shared_without, shared_with = alike * noise
    shared_between = alike * np.sqrt(noise[0] * noise[1])
    excess = n_people * shared_without + eyes * (shared_with - shared_between)
    return (eyes - both + excess) / (1 + shared_without + shared_with - 2 * shared_between)


def _mean_interval(values: np.ndarray, extremes: tuple[float, float]) -> np.ndarray:
    """Of the mean of skewed values, from a beta distribution. For zeros and ones it is `share_interval`."""
    lowest, highest = min(values.min(), extremes[0]), max(values.max(), extremes[1])
    scaled, count = (values - lowest) / (highest - lowest), len(values) + 1
    mean = (scaled.sum() + _ADDED) / count
    variance = ((scaled @ scaled + _ADDED) / count - mean**2) / (count + 1)
    size = mean * (1 - mean) / variance - 1
    return lowest + (highest - lowest) * betaincinv(size * mean, size * (1 - mean), _TAILS)


def share_interval(share: float, count: float) -> Estimate:
    """For a share of `count` people, which may be an effective number."""
    low, high = betaincinv(count * share + _ADDED, count * (1 - share) + 1 - _ADDED, _TAILS)
    return Estimate(share, min(low, share), max(high, share))
