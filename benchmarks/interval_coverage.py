"""Do the 95% intervals cover the truth, and are equal arms rarely called different?

    python -m benchmarks.interval_coverage [--studies 1000] [--resamples 300] [SCENARIO ...]

Each simulated study draws patients with one or two eyes. Fellow eyes mostly share their class and much of
their difficulty; arms and repeats share the difficulty of each eye. The truth is the value in a very
large draw from the same population. In the fitted scenarios, which add the luck of the training folds, it
is the mean over the studies.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from retina.evaluation.comparisons import compare
from retina.evaluation.intervals import estimate, resample_patients
from retina.evaluation.metrics import Outcomes, measure

SPECIFICITY = 0.95


@dataclass(frozen=True)
class Scenario:
    patients: int = 300
    prevalence: tuple[float, ...] = (0.5, 0.2, 0.3)
    separation: float = 1.5
    """How far the true class's score stands above the others, in standard deviations."""
    fellow_correlation: float = 0.8
    repeats: int = 1
    features: int = 0
    """If not 0, each arm is really fitted in 5 folds, on this many features of its own."""


SCENARIOS = {
    "typical": Scenario(),
    "two-classes": Scenario(patients=120, prevalence=(0.55, 0.45)),
    "small-study": Scenario(patients=60),
    "small-class": Scenario(prevalence=(0.75, 0.2, 0.05)),
    "near-one": Scenario(separation=3.0),
    "small-class-near-one": Scenario(prevalence=(0.72, 0.2, 0.08), separation=3.0),
    "near-chance": Scenario(separation=0.2),
    "independent-eyes": Scenario(fellow_correlation=0.0),
    "repeated": Scenario(patients=200, repeats=5),
    "fitted": Scenario(features=20, separation=2.0),
    "fitted-weak": Scenario(features=100, separation=1.2),
}


def draw_study(scenario: Scenario, rng: np.random.Generator, n_arms: int = 2) -> list[Outcomes]:
    """Equally good arms, scored on the same eyes."""
    n_classes = len(scenario.prevalence)
    patient = np.repeat(np.arange(scenario.patients), 1 + (rng.random(scenario.patients) < 0.8))
    shared, own = (rng.choice(n_classes, n, p=scenario.prevalence) for n in (scenario.patients, len(patient)))
    truth = np.where(rng.random(len(patient)) < 0.9, shared[patient], own)

    def noise(width: int = n_classes) -> np.ndarray:
        of_patient, of_eye = rng.normal(size=(2, len(patient), width))
        correlation = scenario.fellow_correlation
        return correlation**0.5 * of_patient[patient] + (1 - correlation) ** 0.5 * of_eye

    difficulty = noise()

    def given_scores() -> np.ndarray:
        steady = scenario.separation * np.eye(n_classes)[truth] + 0.5**0.5 * difficulty + 0.35**0.5 * noise()
        return scenario.separation * np.vstack(
            [steady + 0.15**0.5 * noise() for _ in range(scenario.repeats)]
        )

    def fitted_scores() -> np.ndarray:
        """Nearest class mean."""
        features = noise(scenario.features)
        features[:, :n_classes] *= 0.5**0.5
        features[:, :n_classes] += scenario.separation * np.eye(n_classes)[truth] + 0.5**0.5 * difficulty
        scores = np.empty((len(patient), n_classes))
        for held_out in (patient % 5 == fold for fold in range(5)):
            means = np.array([features[~held_out & (truth == k)].mean(axis=0) for k in range(n_classes)])
            scores[held_out] = features[held_out] @ means.T - (means**2).sum(axis=1) / 2
        return scores

    classes, image = tuple("abcdefgh"[:n_classes]), np.tile(np.arange(len(patient)), scenario.repeats)
    arms = [fitted_scores() if scenario.features else given_scores() for _ in range(n_arms)]
    return [
        Outcomes(classes, truth[image], scores.argmax(axis=1), softmax(scores, axis=1), image, patient[image])
        for scores in arms
    ]


def simulate(scenario: Scenario, studies: int, resamples: int, seed: int = 0) -> tuple[pd.Series, pd.Series]:
    """The coverage of each class and metric, and how often two equal arms are called different."""
    rng = np.random.default_rng(seed)
    tables, different = [], []
    for study in range(studies):
        weights = resample_patients(scenario.patients, resamples, seed=study)
        first, second = (estimate(arm, weights, SPECIFICITY) for arm in draw_study(scenario, rng))
        tables += [first.table(), second.table()]
        tests = compare({"first": first, "second": second}, [("first", "second")])
        by_metric = dict(zip(tests["metric"], tests["p"] < 0.05, strict=True))
        different.append(by_metric | {"either, corrected": (tests["p_holm"] < 0.05).any()})

    found = pd.concat(tables).dropna().set_index(["class", "metric"])
    if scenario.features:
        truth = found["value"].groupby(level=[0, 1]).mean()
    else:
        population = draw_study(replace(scenario, patients=200_000, repeats=1), rng, n_arms=1)[0]
        truth = pd.Series(measure(population, SPECIFICITY))
    covered = truth.reindex(found.index).between(found["ci_low"], found["ci_high"])
    return covered.groupby(level=[0, 1], sort=False).mean(), pd.DataFrame(different).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=300)
    options = parser.parse_args()
    report = {}
    for name in options.scenarios or SCENARIOS:
        coverage, different = simulate(SCENARIOS[name], options.studies, options.resamples)
        by_metric = coverage.groupby([metric for _, metric in coverage.index], sort=False).agg(["min", "max"])
        report[name] = {
            metric: f"{100 * low:.1f}" + (f"-{100 * high:.1f}" if high > low else "")
            for metric, (low, high) in by_metric.iterrows()
        } | {f"called different: {metric}": f"{100 * rate:.1f}" for metric, rate in different.items()}
    print("Coverage in % (lowest to highest class), then false differences in %")
    print(pd.DataFrame(report).to_string())


if __name__ == "__main__":
    main()
