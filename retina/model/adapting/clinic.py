"""A clinic's graded eyes as the starting model scored them, and how much each should count.

Graders mostly work through the referred eyes. The normal eyes among those are the model's false alarms, so
taken as they come they look like a shifted camera, and correcting for it would hide real lesions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from retina.model.assessment import as_logits
from retina.model.classes import normal_class
from retina.model.held_out import HeldOut
from retina.model.referral import referral_rule

FEWEST_TO_TEACH = 4  # patients of a class, for its threshold to be free
_STRAYS = 0.03  # With a smaller share of unreferred eyes, a list may be of the referred ones.
_USUALLY_SPARED, _MOST_SPARED = 0.75, 0.9  # of normal eyes, where that has to be guessed
_HEAVIEST = 3  # No eye counts for more than so many of its class.
_ALIKE = 0.15  # between the shares of normal eyes spared, in the grades and in the clinic
_ABOVE_A_QUEUE, _PLAINLY_SHIFTED = 2, 4  # standard errors


@dataclass(frozen=True, eq=False)
class Graded:
    """A row for each photograph."""

    probabilities: np.ndarray
    """(n, n_classes)"""
    labels: np.ndarray
    patients: np.ndarray
    """(n,) integers, shared by fellow eyes and copies."""
    atom_use: np.ndarray | None = None
    """(n, n_atoms), from a method that can weigh its atoms afresh."""

    def take(self, rows: np.ndarray) -> "Graded":
        atom_use = None if self.atom_use is None else self.atom_use[rows]
        return Graded(self.probabilities[rows], self.labels[rows], self.patients[rows], atom_use)

    def patients_by_class(self) -> np.ndarray:
        classes = range(self.probabilities.shape[1])
        return np.array([len(set(self.patients[self.labels == label].tolist())) for label in classes])

    def taught(self) -> np.ndarray:
        """(n_classes,) whether there are enough patients to learn from."""
        return self.patients_by_class() >= FEWEST_TO_TEACH


class Screened(NamedTuple):
    """The probability of any lesion in the screening from which the eyes were picked for grading."""

    graded: np.ndarray
    every_eye: np.ndarray


class Shares(NamedTuple):
    of_class: np.ndarray
    """(n,) the share of the clinic's eyes of its class that each graded eye stands for."""
    is_skewed: bool = False
    """The graded normal eyes are not like the clinic's."""


def shares_of(
    graded: Graded, classes: Sequence[str], held_out: HeldOut | None, screened: Screened | None
) -> Shares:
    """Normal eyes that score too low to have been graded are left uncounted: any model gets them right."""
    shares = 1 / np.bincount(graded.labels)[graded.labels]
    if (name := normal_class(classes)) is None:
        return Shares(shares)
    normal = classes.index(name)
    is_normal = graded.labels == normal
    scores = screened.graded if screened else 1 - graded.probabilities[:, normal]
    # A grader who starts at the top of the queue may stop well above the threshold.
    cut = max(referral_rule(held_out, classes).threshold or 0.5, scores.min())
    is_low = scores < cut

    if screened:
        low = np.mean(screened.every_eye < cut)
        low_normals = low * (is_normal[is_low].mean() if is_low.any() else 1)
        high_normals = (1 - low) * is_normal[~is_low].sum() / max((~is_low).sum(), 1)
        spared = low_normals / max(low_normals + high_normals, 1e-12)
    elif is_low.mean() >= _STRAYS or (held_out and _is_above_a_queue(graded, held_out, normal, cut)):
        return Shares(shares)
    elif held_out:
        usual = 1 - held_out.probabilities[held_out.labels == normal, normal]
        spared = min(np.mean(usual < cut), _MOST_SPARED)
    else:
        spared = _USUALLY_SPARED

    for rows, share in ((is_normal & is_low, spared), (is_normal & ~is_low, 1 - spared)):
        shares[rows] = np.minimum(share / max(rows.sum(), 1), _HEAVIEST * shares[rows])
    return Shares(shares, is_skewed=abs(spared - is_low[is_normal].mean()) > _ALIKE)


def scores_are_shifted(graded: Graded, shares: np.ndarray, held_out: HeldOut) -> bool:
    """Whether some class lies plainly nearer to another than it does in the model's own patients."""
    logits, usual_logits = as_logits(graded.probabilities), as_logits(held_out.probabilities)
    for label in np.flatnonzero(graded.taught()):
        rows = graded.labels == label
        own, usual = logits[rows], usual_logits[held_out.labels == label]
        for other in range(logits.shape[1]):
            leads, usual_leads = own[:, other] - own[:, label], usual[:, other] - usual[:, label]
            if _excess(leads, usual_leads, shares[rows]) >= _PLAINLY_SHIFTED:
                return True
    return False


def _is_above_a_queue(graded: Graded, held_out: HeldOut, normal: int, cut: float) -> bool:
    """A queue has each class's usual scores, cut off below. A camera that refers everyone lifts them."""
    scores, usual = 1 - graded.probabilities[:, normal], 1 - held_out.probabilities[:, normal]
    excesses = {}
    for label in np.flatnonzero(graded.taught()).tolist():
        own = scores[graded.labels == label]
        queued = np.append(usual[(held_out.labels == label) & (usual >= cut)], cut)
        excesses[label] = _excess(own, queued, np.ones(len(own)))
    of_normal_eyes = excesses.pop(normal)
    return of_normal_eyes + min(excesses.values()) > _ABOVE_A_QUEUE * np.sqrt(2)


def _excess(values: np.ndarray, usual: np.ndarray, weights: np.ndarray) -> float:
    """By how many standard errors `values` rank above `usual`, as in Wilcoxon's test."""
    weights = weights / max(weights.sum(), 1e-12)
    ranks = (usual < values[:, None]).mean(axis=1)
    return (weights @ ranks - 0.5) / np.sqrt((weights @ weights + 1 / len(usual)) / 12)
