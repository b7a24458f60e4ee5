"""The tables of a study's report."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from retina.data.listing import counted
from retina.evaluation.metrics import CLASS_METRICS, OVERALL, OVERALL_METRICS
from retina.study.report import published
from retina.study.report.referrals import referral_table
from retina.study.report.table import Table, in_blocks
from retina.study.report.view import SIZE_METRICS, StudyView, of_arm
from retina.study.results.summary import UNDEFINED, fraction, percent, with_interval

_FRACTIONS = {"auc", "mean_auc", "kappa", "f1", "brier"}
_INTERVALS = "In brackets: 95% intervals from resampling patients."
_AGAINST_THE_REST = "Each class is judged against all the others together."


def study_tables(view: StudyView) -> dict[str, list[Table]]:
    """The tables of each section of the report. Every one carries the study's caveats."""
    featured = list(enumerate(view.findings.featured, 1))
    sections = {
        "overview": [_overview(view)],
        "classes": _class_tables(view) if view.has_folds or view.record.analysis.published else [],
        "arms": [_arm_in_full(view, arm, number) for number, arm in featured],
        "referral": [referral_table(view.record)] if view.record.referrals else [],
        "differences": [_differences(view, view.statistics.differences, "differences", "between arms")],
        "blind": [_differences(view, view.statistics.against_blind, "blind", "from the lesion-blind arm")],
        "folds": [_by_fold(view)]
        if view.record.protocol.kind in ("leave-one-source-out", "fixed-folds")
        else [],
        "subgroups": [_subgroups(view, arm, number) for number, arm in featured],
        "flow": [_flow(view)],
    }
    return {
        section: [replace(table, notes=table.notes + view.caveats) for table in tables if table.rows]
        for section, tables in sections.items()
    }


def _style(metric: str) -> Callable[[float], str]:
    return fraction if metric in _FRACTIONS else percent


def _heading(view: StudyView, metric: str) -> str:
    return view.metric_name(metric) + ("" if metric in _FRACTIONS else ", %")


def _overview(view: StudyView) -> Table:
    rows = [
        [
            arm.name,
            *(with_interval(view.metric(arm.name, OVERALL, name), _style(name)) for name in OVERALL_METRICS),
        ]
        for arm in view.record.arms
    ]
    notes = [_INTERVALS, "Balanced accuracy is the mean of the classes' sensitivities."]
    blind = [arm.name for arm in view.record.arms if arm.role == "blind"]
    notes += [f"“{name}” sees only a tiny thumbnail and each image's shape and size." for name in blind]
    if any(arm.role == "nested" for arm in view.record.arms):
        notes.append(
            "A nested arm chose among its sweep inside each training fold: report it, not the winner."
        )
    notes += view.absent_classes
    header = ["Arm", *(_heading(view, name) for name in OVERALL_METRICS)]
    return Table("overview", "All classes together", header, rows, notes=notes)


def _with_spread(view: StudyView, arm: str, class_name: str, metric: str) -> str:
    found = view.metric(arm, class_name, metric)
    return percent(found["value"]) + ("" if math.isnan(found["sd"]) else f" ± {percent(found['sd'])}")


def _class_tables(view: StudyView) -> list[Table]:
    context = published.ROWS if view.record.analysis.published else {}
    ours = {name.casefold() for name in view.record.classes}
    only_published = [name for name in context if name not in ours]
    explained = (
        "Percent, mean ± SD: the mean is pooled over all held-out predictions, and the SD is across "
        f"folds. {_AGAINST_THE_REST}"
    )
    tables = []
    for number, name in enumerate([*view.record.classes, *only_published], 1):
        theirs = context.get(name.casefold(), [])
        if view.sweeps_size or context:
            (header, rows), text_columns = _sizes_across(view, name, theirs), 2
        else:
            header, text_columns = ["Arm", *map(view.metric_name, SIZE_METRICS)], 1
            rows = [
                [arm.name, *(_with_spread(view, arm.name, name, metric) for metric in SIZE_METRICS)]
                for arm in view.real_arms
            ]
        size = counted(view.counts[name], "image") if name in view.counts else "published only"
        notes = [explained] if name in view.counts else []
        notes += published.notes(theirs)
        title = f"Class “{name}” ({size})"
        tables.append(Table(f"class-{number}", title, header, rows, text_columns, notes, len(theirs)))
    return tables


def _sizes_across(
    view: StudyView, name: str, theirs: list[published.Row]
) -> tuple[list[str], list[list[str]]]:
    series = view.series if name in view.counts else {}
    sizes = {size for arms in series.values() for size in arms}
    sizes.update(size for row in theirs for size in row.by_size)
    across = sorted(sizes, key=lambda size: size or math.inf)
    rows = [
        [
            method,
            view.metric_name(metric),
            *(_with_spread(view, arms[size], name, metric) if size in arms else "" for size in across),
        ]
        for method, arms in series.items()
        for metric in SIZE_METRICS
    ]
    rows += [
        [row.method, row.measure, *(row.by_size.get(size or 0, "") for size in across)] for row in theirs
    ]
    return [
        "Method",
        "Measure",
        *(f"{size} atoms" if size else "No dictionary" for size in across),
    ], in_blocks(rows)


def _arm_in_full(view: StudyView, arm: str, number: int) -> Table:
    classes = view.record.classes
    rows = [
        [
            _heading(view, metric),
            *(with_interval(view.metric(arm, name, metric), _style(metric)) for name in classes),
        ]
        for metric in CLASS_METRICS
    ]
    header = ["Measure", *(f"{name} (n = {view.counts[name]})" for name in classes)]
    notes = [
        _INTERVALS,
        _AGAINST_THE_REST,
        "PPV and NPV hold only at this set's mix of classes. The threshold for the chosen specificity was "
        "set on these same predictions. A lower Brier score is better.",
        *view.absent_classes,
    ]
    return Table(f"arm-{number}", f"Every measure of “{arm}”", header, rows, notes=notes)


def _p_value(value: float) -> str:
    return UNDEFINED if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _differences(view: StudyView, table: pd.DataFrame, name: str, subject: str) -> Table:
    rows: dict[tuple[str, str], list[str]] = {}
    for row in table.to_dict("records"):
        pair = (row["arm"], row["against"])
        cells = [with_interval(row, _style(row["metric"]), "difference"), _p_value(row["p_holm"])]
        rows.setdefault(pair, list(pair)).extend(cells)
    header = ["Arm", "Against", "Balanced accuracy, points", "p", "Mean AUC", "p"]
    notes = [
        "A positive difference favours the first arm. Both were scored on the same images and resamples.",
        f"The 95% intervals are not corrected; p-values are, by Holm's method over {len(table)} tests.",
    ]
    return Table(name, f"Differences {subject}", header, list(rows.values()), 2, notes)


def _by_fold(view: StudyView) -> Table:
    classes = view.record.classes
    rows = []
    for arm in view.findings.featured:
        for (_, fold), found in of_arm(view.statistics.folds, arm).groupby(["repeat", "fold"], sort=False):
            value = found.set_index(["class", "metric"])["value"]
            overall = [percent(value[OVERALL, "balanced_accuracy"]), fraction(value[OVERALL, "mean_auc"])]
            rows.append([arm, fold, *overall, *(percent(value[name, "sensitivity"]) for name in classes)])
    header = [
        "Arm",
        "Held out",
        "Balanced accuracy, %",
        "Mean AUC",
        *(f"Sensitivity: {name}, %" for name in classes),
    ]
    notes = ["Means are over the classes that each part holds, and undefined if it holds only one."]
    return Table("folds", "Each held-out part", header, in_blocks(rows), 2, notes)


def _subgroups(view: StudyView, arm: str, number: int) -> Table:
    def sensitivity(found: Mapping[str, Any]) -> str:
        return f"{percent(found['value'])} (n = {found['images']})" if found["images"] else UNDEFINED

    classes = view.record.classes
    rows = []
    for names, part in of_arm(view.statistics.subgroups, arm).groupby(["column", "subgroup"], sort=False):
        found = part.set_index(["class", "metric"]).to_dict("index")
        rows.append(
            [
                *names,
                str(found[OVERALL, "balanced_accuracy"]["images"]),
                with_interval(found[OVERALL, "balanced_accuracy"], percent),
                with_interval(found[OVERALL, "mean_auc"], fraction),
                *(sensitivity(found[name, "sensitivity"]) for name in classes),
            ]
        )
    header = ["By", "Subgroup", "Images", "Balanced accuracy, %", "Mean AUC"]
    header += [f"Sensitivity: {name}, %" for name in classes]
    notes = [
        _INTERVALS,
        "Means are over the classes that a subgroup holds, and undefined if it holds only one. Subgroups are "
        "exploratory: their intervals are not corrected for their number.",
    ]
    return Table(f"subgroups-{number}", f"Subgroups, for “{arm}”", header, in_blocks(rows), 2, notes)


def _flow(view: StudyView) -> Table:
    steps = {
        f"Left out: {stage}": Counter(row.label for row in view.record.excluded if row.stage == stage)
        for stage in view.left_out
    } | {"Scored": Counter(view.counts)}
    steps = {"Listed": sum(steps.values(), Counter[str]())} | steps
    labels = list(dict.fromkeys([*view.record.classes, *steps["Listed"]]))
    rows = [
        [step, *(str(counts[label]) for label in labels), str(counts.total())]
        for step, counts in steps.items()
    ]
    notes = ["Every figure in this report is of the scored images only."]
    return Table("flow", "Images included and left out", ["Images", *labels, "Total"], rows, notes=notes)
