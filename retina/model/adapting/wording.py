"""The result of adapting, in a clinician's words."""

from collections.abc import Sequence

import numpy as np

from retina.data.listing import counted
from retina.model.adapting.clinic import FEWEST_TO_TEACH, Graded
from retina.model.adapting.trial import Outcome, Trial
from retina.model.classes import normal_class
from retina.model.proportions import Z_95

_SAME = "The new model gives exactly the starting model's answers."
_HEADLINES = {
    Outcome.ADAPTED: "Adapted: the new model suits your photographs better.",
    Outcome.NO_GAIN: f"Not changed: adapting gained too little. {_SAME}",
    Outcome.COULD_BE_CHANCE: f"Not changed: the gain could be chance, and more grades would tell. {_SAME}",
    Outcome.UNRELATED: (
        "Not changed: even adapted, the model does little better than guessing on these grades. Check that "
        "they are the right way round, and are not only the model's mistakes. If so, train a model of your "
        f"own. {_SAME}"
    ),
}
_SKEWED = (
    "These grades seem to be mostly of referred eyes, whose normal ones are the hardest. Allowing for "
    "those that were not graded, the change is about {:+d} points, and that is what was judged. For a surer "
    "answer, also grade the random sample in `retina review`."
)


def summarise(graded: Graded, trial: Trial | None, classes: Sequence[str]) -> list[str]:
    """Paragraphs, of which the first is the answer."""
    if trial is None:
        normal = normal_class(classes)
        needed = f"graded {normal}, and as many with one lesion" if normal else "in each of two classes"
        headline = f"Not changed: adapting needs at least {FEWEST_TO_TEACH} patients {needed}. {_SAME}"
        return [headline, _table(graded, classes, {"Right": graded.probabilities})]

    answers = {"Right before": graded.probabilities, "Right if adapted": trial.probabilities}
    paragraphs = [_HEADLINES[trial.outcome], _table(graded, classes, answers), _paired(graded, trial)]
    if trial.is_skewed:
        paragraphs.append(_SKEWED.format(round(100 * trial.in_the_clinic)))
    if untaught := [name for name, taught in zip(classes, graded.taught(), strict=True) if not taught]:
        paragraphs.append(
            f"Fewer than {FEWEST_TO_TEACH} patients were graded {' or '.join(untaught)}. The model still "
            "looks for that, and adapting can do little about false alarms of it until you grade more."
        )
    if trial.outcome is Outcome.ADAPTED:
        changed = "The calibration and the thresholds were changed"
        if trial.correction.weights is not None:
            changed += ", and the weight that each atom carries"
        paragraphs.append(f"{changed}. Use this model only for this camera.")
    return paragraphs


def _table(graded: Graded, classes: Sequence[str], answers: dict[str, np.ndarray]) -> str:
    def by_class(labels: np.ndarray) -> list[int]:
        return np.bincount(labels, minlength=len(classes)).tolist()

    columns = {"Patients": graded.patients_by_class().tolist(), "Photographs": by_class(graded.labels)}
    for heading, probabilities in answers.items():
        columns[heading] = by_class(graded.labels[probabilities.argmax(axis=1) == graded.labels])
    width = max(map(len, ["Your grade", *classes]))
    lines = ["  ".join(["Your grade".ljust(width), *columns])]
    for row, name in enumerate(classes):
        cells = [f"{counts[row]:{len(heading)},}" for heading, counts in columns.items()]
        lines.append("  ".join([name.ljust(width), *cells]))
    return "\n".join(lines)


def _paired(graded: Graded, trial: Trial) -> str:
    was_right = graded.probabilities.argmax(axis=1) == graded.labels
    is_right = trial.probabilities.argmax(axis=1) == graded.labels
    gain, reach = 100 * (trial.after - trial.before), 100 * Z_95 * trial.error
    result = (
        "Each patient was tested with a model adapted to the others. That put right "
        f"{counted(int(np.sum(is_right & ~was_right)), 'photograph')}, and made "
        f"{np.sum(was_right & ~is_right):,} wrong. Balanced accuracy, the average share right in a class, "
        f"went from {trial.before:.0%} to {trial.after:.0%}: {round(gain):+d} points (95% interval "
        f"{round(gain - reach):+d} to {round(gain + reach):+d})."
    )
    if trial.outcome is Outcome.ADAPTED and round(gain - reach) <= 0:
        result += (
            " So few labels leave the size of the gain unsure, but the probabilities improved by more than "
            "chance would explain."
        )
    return result
