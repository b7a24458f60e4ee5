"""Made-up studies, for testing the statistics and the report without fitting anything."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from retina.model.dictionary.settings import DictionarySettings
from retina.study.results.record import Analysis, Arm, Protocol, Record

CLASSES = ("normal", "exudates", "drusen")


def made_up_study(arms, classes=CLASSES, counts=(60, 24, 36), folds=3, repeats=1, **record):
    """Predictions, record and images. `arms` pairs each arm, or its name, with how good it is."""
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(len(classes)), counts)
    patient = np.arange(len(truth)) // 2
    images = pd.DataFrame(
        {
            "path": [f"eyes/{number}.jpg" for number in range(len(truth))],
            "label": np.array(classes)[truth],
            "patient": [f"hospital-{number:03}" for number in patient],
            "eye": np.resize(["left", "right"], len(truth)),
            "age": rng.integers(30, 90, len(truth)).astype(str),
        }
    )
    arms = [(Arm(name=arm) if isinstance(arm, str) else arm, separation) for arm, separation in arms]
    parts = []
    for repeat in range(repeats):
        fold = (rng.permutation(patient.max() + 1) % folds)[patient]
        for arm, separation in arms:
            scores = separation * np.eye(len(classes))[truth] + rng.normal(size=(len(truth), len(classes)))
            predicted = np.array(classes)[scores.argmax(axis=1)]
            part = images[["path", "label"]].assign(
                arm=arm.name, repeat=repeat, fold=fold, predicted=predicted
            )
            part[[f"p_{name}" for name in classes]] = softmax(scores, axis=1)
            parts.append(part)
    kind = "cross-validation" if folds > 1 else "external"
    defaults = {
        "title": "made up",
        "protocol": Protocol(kind=kind, folds=folds, repeats=repeats),
        "analysis": Analysis(resamples=200),
    }
    return (
        pd.concat(parts),
        Record(classes=list(classes), arms=[arm for arm, _ in arms], **defaults | record),
        images,
    )


def settings_of(family, atoms):
    """Real settings for the two published methods. Any other family is of a method that nobody knows."""
    vocabulary = {"ksvd": "ksvd", "bow": "kmeans"}.get(family)
    one_set = {"descriptor": {"descriptor": "sift"}, "vocabulary": {"vocabulary": vocabulary, "atoms": atoms}}
    return DictionarySettings(sets=[one_set]).model_dump(mode="json") if vocabulary else {}


def sweep(family, sizes, separation, **swept):
    named = "".join(f" {key}={value}" for key, value in swept.items())
    return [
        (
            Arm(
                name=f"{family}{named} atoms={size}",
                family=family,
                swept={**swept, "atoms": size},
                dictionary_size=size,
                description=f"It used {size} atoms.",
                settings=settings_of(family, size),
            ),
            separation + 0.1 * step,
        )
        for step, size in enumerate(sizes)
    ]


def blind(separation):
    return Arm(name="blind", role="blind"), separation
