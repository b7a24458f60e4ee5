"""Do the 95% intervals cover the truth, and are equal arms rarely called different?

    python -m benchmarks.accuracy.interval_coverage [--studies N] [--resamples N] [--seed N] [SCENARIO ...]

The truth is the value in a very large draw from the same population. In the fitted scenarios, which add the
luck of the training folds, it is the mean over the studies.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.accuracy.simulated_studies import Scenario, draw_study, neighbours, ridge
from retina.evaluation.comparisons import COMPARED_METRICS, holm, paired_difference
from retina.evaluation.intervals import estimate, resample_patients
from retina.evaluation.metrics import measure

SPECIFICITY = 0.95
_STUDIES_TO_A_RESAMPLING = 20  # Patients are exchangeable, so studies can share their weights.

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
    # The method's constants were not set on these.
    "one-eye": Scenario(patients=80, prevalence=(0.6, 0.4), two_eyes=0.0, separation=2.2),
    "ten-folds": Scenario(patients=200, two_eyes=1.0, features=50, separation=1.0, folds=10),
    "three-folds": Scenario(patients=500, prevalence=(0.7, 0.3), features=40, separation=0.9, folds=3),
    "fitted-repeated": Scenario(patients=120, features=30, separation=1.3, repeats=3),
    "neighbours": Scenario(patients=150, features=15, separation=1.4, learner=neighbours),
    # Hard cases, which were looked at while setting them.
    "tiny": Scenario(patients=30, prevalence=(0.5, 0.5), separation=2.4),
    "few-features": Scenario(patients=150, features=4, separation=1.2),
    "ridge-strong": Scenario(200, (0.65, 0.15, 0.2), features=25, separation=2.3, learner=ridge),
    "ridge-overfitted": Scenario(patients=150, features=40, separation=1.5, learner=ridge),
    "many-features": Scenario(patients=120, features=200, separation=2.4),
}


def simulate(scenario: Scenario, studies: int, resamples: int, seed: int = 0) -> tuple[pd.Series, pd.Series]:
    """The coverage of each class and metric, and how often two equal arms are called different."""
    rng = np.random.default_rng(seed)
    # Only a cross-validation has repeats, so they get its intervals even where the scores are given.
    training_share = 1.0 if scenario.features or scenario.repeats > 1 else 0.0
    found, different = [], []
    for study in range(studies):
        if study % _STUDIES_TO_A_RESAMPLING == 0:
            weights = resample_patients(scenario.patients, resamples, seed=rng.integers(2**32))
        arms = [estimate(arm, weights, SPECIFICITY, training_share) for arm in draw_study(scenario, rng)]
        found += [[(value, *arm.interval(key)) for key, value in arm.values.items()] for arm in arms]
        p_values = np.array([paired_difference(*arms, metric)[-1] for metric in COMPARED_METRICS])
        different.append([*(p_values < 0.05), (holm(p_values) < 0.05).any()])

    values, low, high = np.array(found).T
    if scenario.features:
        truth = np.nanmean(values, axis=1, keepdims=True)
    else:
        population = draw_study(replace(scenario, patients=200_000, repeats=1), rng, n_arms=1)[0]
        truth = np.array([[value] for value in measure(population, SPECIFICITY).values()])
    coverage = ((low <= truth) & (truth <= high)).sum(axis=1) / (~np.isnan(low)).sum(axis=1)
    return (
        pd.Series(coverage, pd.MultiIndex.from_tuples(arms[0].values)),
        pd.Series(np.mean(different, axis=0), [*COMPARED_METRICS, "either, corrected"]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    report = {}
    for name in options.scenarios or SCENARIOS:
        coverage, different = simulate(SCENARIOS[name], options.studies, options.resamples, options.seed)
        by_metric = dict(list(coverage.groupby(level=1, sort=False))) | {"every metric": coverage}
        report[name] = {
            metric: f"{100 * rates.min():.1f}-{100 * rates.max():.1f}" for metric, rates in by_metric.items()
        } | {f"called different: {metric}": f"{100 * rate:.1f}" for metric, rate in different.items()}
    print("Coverage in % (lowest to highest class), then false differences in %")
    print(pd.DataFrame(report).to_string())


if __name__ == "__main__":
    main()
