"""A study's outcome in a few lines, and the caveats that must travel with its figures."""

import textwrap
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from retina.data.graders.vote import HARD_CASES
from retina.data.listing import counted
from retina.evaluation.metrics import OVERALL
from retina.model.classes import other_label
from retina.study.results.analysis import Conclusions, Statistics
from retina.study.results.numbers import fraction, percent, with_interval
from retina.study.results.plain_result import PlainResult
from retina.study.results.record import Record

_TERMINAL_WIDTH = 100


@dataclass(frozen=True)
class PrintedResults:
    result: list[str]
    """The paragraphs that also open the page and the Word file."""
    table: list[tuple[str, str, str]]
    """With its header."""
    notes: list[str]
    warning: str | None
    """What the shortcut audit found, if it fired."""

    @property
    def lines(self) -> list[str]:
        width = max(len(row[0]) for row in self.table)
        opening = [
            f"{textwrap.fill(text, _TERMINAL_WIDTH, break_on_hyphens=False)}\n" for text in self.result
        ]
        table = [f"{name:{width}}  {accuracy:22}  {auc}" for name, accuracy, auc in self.table]
        return [*opening, *table, "", *self.notes]


def summarise(
    record: Record, statistics: Statistics, findings: Conclusions, outlines: pd.DataFrame | None = None
) -> PrintedResults:
    result = PlainResult(record, statistics, findings)
    rows = [("Method", "Balanced accuracy, %", "Mean AUC")] + [
        (
            result.names[arm.name],
            with_interval(result.metric(arm.name, OVERALL, "balanced_accuracy"), percent),
            with_interval(result.metric(arm.name, OVERALL, "mean_auc"), fraction),
        )
        for arm in record.arms
    ]
    notes = (
        [] if outlines is None else [_outline_line(*kind) for kind in outlines.groupby("kind", sort=False)]
    )
    notes += [f"{term}: {meaning}" for term, meaning in result.terms.items()]
    stages = Counter(row.stage for row in record.excluded)
    if stages:
        notes.append(f"Images left out: {', '.join(f'{count} {stage}' for stage, count in stages.items())}.")
    return PrintedResults(result.paragraphs, rows, notes + data_caveats(record), result.warning)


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
