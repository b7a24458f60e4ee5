"""Do the 95% intervals cover the truth, and are equal arms rarely called different?

    python benchmarks/coverage.py [--studies 1000] [--resamples 500] [SCENARIO ...]

Each simulated study draws patients with one or two eyes. Fellow eyes mostly share their class and much of
their difficulty; arms and repeats share the difficulty of each eye. The truth is the value in a very
large draw from the same population.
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
}


def draw_study(scenario: Scenario, rng: np.random.Generator, n_arms: int = 2) -> list[Outcomes]:
    """Equally good arms, scored on the same eyes."""
    n_classes = len(scenario.prevalence)
    patient = np.repeat(np.arange(scenario.patients), 1 + (rng.random(scenario.patients) < 0.8))
    shared, own = (rng.choice(n_classes, n, p=scenario.prevalence) for n in (scenario.patients, len(patient)))
    truth = np.where(rng.random(len(patient)) < 0.9, shared[patient], own)

    def noise() -> np.ndarray:
        of_patient, of_eye = rng.normal(size=(2, len(patient), n_classes))
        correlation = scenario.fellow_correlation
        return correlation**0.5 * of_patient[patient] + (1 - correlation) ** 0.5 * of_eye

    difficulty, image = noise(), np.tile(np.arange(len(patient)), scenario.repeats)
    arms = []
    for _ in range(n_arms):
        steady = scenario.separation * np.eye(n_classes)[truth] + 0.5**0.5 * difficulty + 0.35**0.5 * noise()
        scores = np.vstack([steady + 0.15**0.5 * noise() for _ in range(scenario.repeats)])
        probabilities = softmax(scenario.separation * scores, axis=1)
        classes = tuple("abcdefgh"[:n_classes])
        arms.append(
            Outcomes(classes, truth[image], scores.argmax(axis=1), probabilities, image, patient[image])
        )
    return arms


def simulate(scenario: Scenario, studies: int, resamples: int, seed: int = 0) -> tuple[pd.Series, pd.Series]:
    """The coverage of each class and metric, and how often two equal arms are called different."""
    rng = np.random.default_rng(seed)
    population = draw_study(replace(scenario, patients=200_000, repeats=1), rng, n_arms=1)[0]
    truth = measure(population, SPECIFICITY)
    covered, different = [], []
    for study in range(studies):
        weights = resample_patients(scenario.patients, resamples, seed=study)
        first, second = (estimate(arm, weights, SPECIFICITY) for arm in draw_study(scenario, rng))
        for found in (first, second):
            intervals = {key: found.interval(key) for key in truth}
            covered.append(
                {key: low <= truth[key] <= high for key, (low, high) in intervals.items() if low <= high}
            )
        table = compare({"first": first, "second": second}, [("first", "second")]).set_index("metric")
        different.append({**(table["p"] < 0.05), "either, corrected": (table["p_holm"] < 0.05).any()})
    return pd.DataFrame(covered).astype(float).mean(), pd.DataFrame(different).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=500)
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
