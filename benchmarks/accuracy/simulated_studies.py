"""Studies of equally good arms, drawn from a known population.

Patients have one or two eyes. Fellow eyes mostly share their class and much of their difficulty; arms and
repeats share the difficulty of each eye.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from retina.evaluation.metrics import Outcomes

Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From training features, their one-hot classes and test features to the test scores."""


def nearest_mean(features: np.ndarray, members: np.ndarray, tested: np.ndarray) -> np.ndarray:
    means = (members / members.sum(axis=0)).T @ features
    return tested @ means.T - (means**2).sum(axis=1) / 2


def ridge(features: np.ndarray, members: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """A least-squares SVM with classes weighted equally, and so little penalty that it overfits."""
    weights = members @ (1 / members.sum(axis=0)) / members.shape[1]
    centre = weights @ features
    weighted = (features - centre).T * weights
    scatter = weighted @ (features - centre) + 0.1 * np.eye(features.shape[1])
    return 5 * (tested - centre) @ np.linalg.solve(scatter, weighted @ members)


def neighbours(features: np.ndarray, members: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """The votes of the 15 nearest eyes, with classes weighted equally."""
    nearest = np.argpartition((features**2).sum(axis=1) - 2 * tested @ features.T, 15)[:, :15]
    return np.log((members[nearest].sum(axis=1) + 0.5) / members.sum(axis=0))


@dataclass(frozen=True)
class Scenario:
    patients: int = 300
    prevalence: tuple[float, ...] = (0.5, 0.2, 0.3)
    separation: float = 1.5
    """How far the true class's score stands above the others, in standard deviations."""
    fellow_correlation: float = 0.8
    two_eyes: float = 0.8
    """The share of patients."""
    hopeless: float = 0.0
    """The share of patients whose eyes show nothing of their class."""
    repeats: int = 1
    features: int = 0
    """If not 0, each arm is really cross-validated, on this many features of its own."""
    folds: int = 5
    learner: Learner = nearest_mean


def draw_study(scenario: Scenario, rng: np.random.Generator, n_arms: int = 2) -> list[Outcomes]:
    """The arms' predictions for the same eyes."""
    n_classes = len(scenario.prevalence)
    patient = np.repeat(np.arange(scenario.patients), 1 + (rng.random(scenario.patients) < scenario.two_eyes))
    shared, own = (rng.choice(n_classes, n, p=scenario.prevalence) for n in (scenario.patients, len(patient)))
    truth = np.where(rng.random(len(patient)) < 0.9, shared[patient], own)
    members = np.eye(n_classes)[truth]

    def noise(width: int = n_classes) -> np.ndarray:
        of_patient, of_eye = (
            rng.normal(size=(scenario.patients, width)),
            rng.normal(size=(len(patient), width)),
        )
        correlation = scenario.fellow_correlation
        return correlation**0.5 * of_patient[patient] + (1 - correlation) ** 0.5 * of_eye

    visible = rng.random((scenario.patients, 1)) >= scenario.hopeless
    common = scenario.separation * members * visible[patient] + 0.5**0.5 * noise()
    splits = [rng.permutation(scenario.patients)[patient] % scenario.folds for _ in range(scenario.repeats)]

    def given_scores() -> np.ndarray:
        steady = common + 0.35**0.5 * noise()
        return scenario.separation * np.vstack([steady + 0.15**0.5 * noise() for _ in splits])

    def fitted_scores() -> np.ndarray:
        features = noise(scenario.features)
        features[:, :n_classes] = common + 0.5**0.5 * features[:, :n_classes]
        scores = np.empty((scenario.repeats, *members.shape))
        for repeat, fold_of in enumerate(splits):
            for out in (fold_of == fold for fold in range(scenario.folds)):
                scores[repeat, out] = scenario.learner(features[~out], members[~out], features[out])
        return np.vstack(list(scores))

    classes, image = tuple("abcdefgh"[:n_classes]), np.tile(np.arange(len(patient)), scenario.repeats)
    arms = [fitted_scores() if scenario.features else given_scores() for _ in range(n_arms)]
    return [
        Outcomes(classes, truth[image], scores.argmax(axis=1), softmax(scores, axis=1), image, patient[image])
        for scores in arms
    ]
