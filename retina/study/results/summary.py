"""A study's outcome in a few lines, and the caveats that must travel with its figures."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from retina.data.graders.vote import HARD_CASES
from retina.data.listing import counted
from retina.evaluation.metrics import OVERALL
from retina.model.classes import other_label
from retina.study.results.analysis import Conclusions
from retina.study.results.record import Record

UNDEFINED = "undefined"


@dataclass(frozen=True)
class PrintedResults:
    table: list[tuple[str, str, str]]
    """With its header."""
    notes: list[str]
    warning: str | None
    """What the shortcut audit found, if it fired."""

    @property
    def lines(self) -> list[str]:
        width = max(len(row[0]) for row in self.table)
        return [*(f"{name:{width}}  {accuracy:22}  {auc}" for name, accuracy, auc in self.table), *self.notes]


def summarise(
    record: Record, metrics: pd.DataFrame, findings: Conclusions, outlines: pd.DataFrame | None = None
) -> PrintedResults:
    overall = metrics[metrics["class"] == OVERALL].set_index(["arm", "metric"])
    rows = [("Arm", "Balanced accuracy, %", "Mean AUC")] + [
        (
            arm.name,
            with_interval(overall.loc[arm.name, "balanced_accuracy"], percent),
            with_interval(overall.loc[arm.name, "mean_auc"], fraction),
        )
        for arm in record.arms
    ]
    notes = (
        [] if outlines is None else [_outline_line(*kind) for kind in outlines.groupby("kind", sort=False)]
    )
    notes.append("In brackets: 95% intervals from resampling patients.")
    stages = Counter(row.stage for row in record.excluded)
    if stages:
        notes.append(f"Images left out: {', '.join(f'{count} {stage}' for stage, count in stages.items())}.")
    verdict = findings.audit
    return PrintedResults(
        rows, notes + data_caveats(record), verdict.message if verdict and verdict.fired else None
    )


def _outline_line(kind: str, outlines: pd.DataFrame) -> str:
    found = outlines.set_index("metric")
    return (
        f"Outlines of {kind} against {counted(found['images'].iloc[0], 'mask')}: "
        f"Dice {with_interval(found.loc['dice'], fraction)}; "
        f"lesion-level sensitivity, %, {with_interval(found.loc['lesion_sensitivity'], percent)} "
        f"and precision {with_interval(found.loc['lesion_precision'], percent)}."
    )


def data_caveats(record: Record) -> list[str]:
    caveats = list(record.cautions)
    if record.synthetic:
        caveats.append("The images are synthetic: these figures say nothing about accuracy on real eyes.")
    for name in record.model_labelled:
        caveats.append(f"The class “{name}” is partly model-labelled: a model made some of its labels.")
    hard = Counter(row.stage for row in record.excluded if row.stage in HARD_CASES)
    if hard:
        causes = ", ".join(f"{counted(count, 'image')} {cause}" for cause, count in hard.items())
        caveats.append(f"These figures leave out eyes that may be harder to judge: {causes}.")
    if record.called_other and (total := sum(record.called_other.values())):
        truths = ", ".join(f"{count} {name}" for name, count in record.called_other.items() if count)
        caveats.append(
            f"Labelled “{other_label(record.classes)}” for an abnormal macula, and counted here as having no "
            f"lesion: {counted(total, 'image')} (truly {truths})."
        )
    return caveats


def percent(value: float) -> str:
    return UNDEFINED if math.isnan(value) else f"{100 * value:z.1f}"


def fraction(value: float) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:z.3f}"


def with_interval(row: Mapping[str, float], show: Callable[[float], str], column: str = "value") -> str:
    if math.isnan(row["ci_low"]):
        return show(row[column])
    return f"{show(row[column])} ({show(row['ci_low'])} to {show(row['ci_high'])})"
