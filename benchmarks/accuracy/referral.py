"""What each --sensitivity gives on patients who had no part in setting its threshold.

    python -m benchmarks.accuracy.referral reports/default/predictions.csv [--source NAME] [--model MODEL]

In each round a random two thirds of the study's patients set the threshold, and the rest test it.
"""

import numpy as np
import pandas as pd

from benchmarks.accuracy.cohorts import Study, arguments, draw_eyes
from retina.model.held_out import HeldOut
from retina.model.referral import referral_rule

SENSITIVITIES = (0.9, 0.95, 0.98)
PAIRS = 2000


def outcome(study: Study, stored: HeldOut, tested: HeldOut, asked: float, rng: np.random.Generator) -> dict:
    rule = referral_rule(stored, study.classes, asked)
    referred = 1 - tested.probabilities[:, study.normal] >= rule.threshold
    eyes = pd.DataFrame({"referred": referred, "ill": tested.labels != study.normal})
    people = eyes.groupby(tested.patients).any()
    pairs = draw_eyes(tested, np.full((PAIRS, 2), study.normal), study.normal, rng)
    return {
        "threshold": rule.threshold,
        **{
            f"eyes with {study.classes[label]} referred": referred[tested.labels == label].mean()
            for label in np.unique(tested.labels[eyes["ill"]])
        },
        "eyes with a lesion referred": referred[eyes["ill"]].mean(),
        "patients with a lesion referred": people["referred"][people["ill"]].mean(),
        "other patients spared": 1 - people["referred"][~people["ill"]].mean(),
        "specificity promised": rule.specificity,
        "pairs of normal eyes spared": np.mean((1 - pairs[..., study.normal] < rule.threshold).all(axis=1)),
    }


def main() -> None:
    options = arguments(__doc__, rounds=200).parse_args()
    study, rng = Study.read(options), np.random.default_rng(0)
    splits = [study.split(rng, 2 / 3) for _ in range(1 if options.model else options.rounds)]
    for asked in SENSITIVITIES:
        rounds = pd.DataFrame([outcome(study, *split, asked, rng) for split in splits])
        summary = {"mean": rounds.mean(), "5th centile": rounds.quantile(0.05), "95th": rounds.quantile(0.95)}
        print(f"--sensitivity {asked}\n{pd.DataFrame(summary).round(3).to_string()}\n")
    if study.stored:
        print(referral_rule(study.stored, study.classes).basis)


if __name__ == "__main__":
    main()
