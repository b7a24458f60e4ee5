"""The shortcut audit: could the classes be told apart without seeing any lesion?"""

from collections.abc import Mapping
from dataclasses import dataclass

from retina.evaluation.intervals import Estimates
from retina.evaluation.metrics import OVERALL

# Balanced accuracy is judged by its gain over chance, so the rules mean the same for any number of classes.
NEAR = 3 / 4
"""The blind arm is near when it has this share of the best arm's gain."""
FAR_ABOVE_CHANCE = 1 / 3
"""The images hold a shortcut when the blind arm has this share of a perfect score's gain..."""
GIVEN_AWAY = 0.9
"""...or this AUC for any one class, which the mean over many classes would hide."""

_SOME_SIGN = FAR_ABOVE_CHANCE / 2
_BALANCED = (OVERALL, "balanced_accuracy")
_REMEDY = (
    "Something other than lesions, such as the camera or the clinic, gives the class away, so these figures "
    "may not come from lesions at all. Draw every class from the same sources."
)


@dataclass(frozen=True)
class Verdict:
    fired: bool
    message: str


def audit(estimates: Mapping[str, Estimates], *, blind: str, best: str) -> Verdict:
    unseeing = estimates[blind]
    n_present = len(unseeing.outcomes.patients_by_class())
    if n_present < 2:
        return Verdict(False, "The images are all of one class, so there is no shortcut to look for.")
    chance = 1 / n_present
    score, best_score = unseeing.values[_BALANCED], estimates[best].values[_BALANCED]
    facts = (
        "A lesion-blind control, which sees only a tiny thumbnail and the shape and size of each image, "
        f"scores {score:.1%} balanced accuracy. The best method scores {best_score:.1%}; chance is "
        f"{chance:.1%}."
    )
    # An interval that clears chance keeps a small study from being accused by luck.
    if _is_far_above(score, chance) and unseeing.interval(_BALANCED)[0] > chance:
        return Verdict(True, f"{facts} {_REMEDY}")
    for name in unseeing.outcomes.classes:
        auc = unseeing.values[name, "auc"]
        if auc >= GIVEN_AWAY and unseeing.interval((name, "auc"))[0] > 0.5:
            finding = f"The control picks out “{name}” with an AUC of {auc:.2f}."
            return Verdict(True, f"{facts} {finding} {_REMEDY}")
    if score - chance >= NEAR * (best_score - chance) or best_score <= chance:
        return Verdict(
            True,
            f"{facts} The methods do little or no better than that, so these figures do not show that "
            "lesions are detected.",
        )
    return Verdict(False, what_passing_means(score, *unseeing.interval(_BALANCED), chance))


def what_passing_means(score: float, low: float, high: float, chance: float) -> str:
    """From the blind arm's balanced accuracy and its interval."""
    though = " That is more than luck, though too little to fail." if low > chance else ""
    if low > chance and score - chance >= _SOME_SIGN * (1 - chance):
        finding = "passed, but found some sign that the camera or clinic tells part of the class"
    elif _is_far_above(score, chance):
        finding = "had too few patients to tell whether the camera gives the classes away"
    else:
        finding = "found no sign that the camera gives the classes away"
        if _is_far_above(high, chance):
            though = " With so few patients, it could have missed one."
    return (
        f"The shortcut audit {finding}: a lesion-blind control, which sees only a tiny thumbnail and the "
        f"shape and size of each image, scored {score:.1%} ({100 * low:.1f} to {100 * high:.1f}), where "
        f"guessing gives {chance:.1%}.{though} The audit cannot see finer traces of a camera, such as noise "
        "or sharpness, so only a test on another camera rules those out."
    )


def _is_far_above(score: float, chance: float) -> bool:
    return score - chance >= FAR_ABOVE_CHANCE * (1 - chance)
