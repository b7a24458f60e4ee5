"""How often the interval of a prevalence covers the truth, in cohorts resampled from out-of-fold predictions.

    python -m benchmarks.accuracy.prevalence reports/default/predictions.csv [--source NAME] [--model MODEL]

In each round a random half of the study's patients give the stored error rates, and the cohorts are drawn
from the other half. The share of cases with the lesion in both eyes and the likeness of fellow eyes vary
from cohort to cohort. One lesion has the stated prevalence, and each other one 5%.
"""

import itertools
import time

import numpy as np
import pandas as pd

from benchmarks.accuracy.cohorts import Study, arguments, draw_eyes
from retina.evaluation.prevalence import estimate_prevalence
from retina.model.held_out import HeldOut

PREVALENCES = (0.05, 0.2, 0.5)
BESIDE = 0.05
# The chance of being graded, for a referred eye and for another; and whether people are graded whole.
GRADING = {
    "none": (0, 0, True),
    "random people": (1, 1, True),
    "mostly referred": (1, 0.1, True),
    "referred eyes only": (1, 0, False),
}
SIZES = (30, 1000)
MOST_GRADED = 150  # and at most two thirds of a cohort
REFERRED_FROM = 0.3


def cohort(
    study: Study,
    pool: HeldOut,
    truth: dict[int, float],
    size: int,
    eyes: int,
    grading: str,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    person = rng.choice([*truth, study.normal], size, p=[*truth.values(), 1 - sum(truth.values())])
    labels = np.repeat(person[:, None], eyes, axis=1)
    labels[rng.random(size) > rng.uniform(0.3, 0.95), 1:] = study.normal
    labels = rng.permuted(labels, axis=1)
    probabilities = draw_eyes(pool, labels, study.normal, rng, alike=rng.uniform(0, 0.8))

    if_referred, otherwise, whole = GRADING[grading]
    referred = 1 - probabilities[..., study.normal] >= REFERRED_FROM
    chance = np.where(referred.any(axis=1, keepdims=True) if whole else referred, if_referred, otherwise)
    chance = chance * min(MOST_GRADED, size * 2 / 3) / max(chance.max(axis=1).sum(), 1)
    graded = np.broadcast_to(rng.random((size, 1)) < chance, labels.shape)
    names = np.array(study.classes, object)
    return {
        "patient": np.repeat(np.arange(size), eyes),
        "eye": np.tile(np.array(["left", "right"], object)[:eyes], size),
        "label": names[probabilities.argmax(axis=2)].ravel(),
        "findings": np.where(graded, names[labels], "").ravel(),
        **{f"p_{name}": probabilities[..., index].ravel() for index, name in enumerate(names)},
    }


def one_round(study: Study, gradings: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """All the cohorts are groups of one screening, so those with few grades borrow from the others'."""
    stored, pool = study.split(rng)
    lesions = [lesion for lesion in np.unique(pool.labels) if lesion != study.normal]
    cohorts, truths = [], []
    for number, (grading, size, eyes, main, share) in enumerate(
        itertools.product(gradings, SIZES, (1, 2), lesions, PREVALENCES)
    ):
        truth = dict.fromkeys(lesions, BESIDE) | {main: share}
        drawn = cohort(study, pool, truth, size, eyes, grading, rng)
        drawn["patient"] += number * max(SIZES)
        cohorts.append(drawn | {"cohort": np.full(size * eyes, str(number), object)})
        truths += [
            (str(number), study.classes[lesion], grading, size, eyes, truth[lesion]) for lesion in lesions
        ]
    images = pd.DataFrame({name: np.concatenate([each[name] for each in cohorts]) for name in cohorts[0]})
    found = estimate_prevalence(images, study.classes, stored, ["cohort"])
    return found.merge(pd.DataFrame(truths, columns=["value", "lesion", "grading", "size", "eyes", "truth"]))


def summary(found: pd.DataFrame, by: list[str]) -> str:
    """A cohort that got no interval counts as not covered."""
    measures = found.assign(
        covered=(found["ci_low"] <= found["truth"]) & (found["truth"] <= found["ci_high"]),
        width=found["ci_high"] - found["ci_low"],
        bias=found["prevalence"] - found["truth"],
        label_bias=found["labelled"] / found["people"] - found["truth"],
    ).groupby([*by, "truth"])
    table = 100 * measures[["covered", "width", "bias", "label_bias"]].mean().unstack()
    return f"{table.round(1).to_string()}\nIn percent; at least {measures.size().min()} cohorts in each.\n"


def seconds_for_a_large_screening(study: Study, rng: np.random.Generator) -> float:
    stored, pool = study.split(rng)
    truth = {lesion: BESIDE for lesion in np.unique(pool.labels) if lesion != study.normal}
    visits = [
        pd.DataFrame(cohort(study, pool, truth, 25_000, 2, "mostly referred", rng)).assign(visit=visit)
        for visit in ("baseline", "year 1")
    ]
    images = pd.concat(visits).assign(
        age=lambda table: table["patient"] % 60, sex=lambda table: table["patient"] % 2
    )
    start = time.process_time()
    estimate_prevalence(images, study.classes, stored, ["age", "sex"])
    return time.process_time() - start


def main() -> None:
    options = arguments(__doc__, rounds=100).parse_args()
    study, rng = Study.read(options), np.random.default_rng(0)
    ungraded = pd.concat([one_round(study, ["none"], rng) for _ in range(options.rounds)])
    print(f"Stored error rates\n{summary(ungraded, ['lesion', 'size', 'eyes'])}")
    graded = pd.concat([one_round(study, list(GRADING), rng) for _ in range(max(options.rounds // 5, 1))])
    print(f"A graded sample (none: in other groups only)\n{summary(graded, ['grading', 'size'])}")
    seconds = seconds_for_a_large_screening(study, rng)
    print(f"100,000 photographs of 25,000 patients, by age and sex: {seconds:.1f} s")


if __name__ == "__main__":
    main()
