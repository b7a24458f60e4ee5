"""The tables of a study's report."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd

from retina.data.listing import counted
from retina.evaluation.metrics import CLASS_METRICS, OVERALL, OVERALL_METRICS
from retina.study.report.tables import published
from retina.study.report.tables.referrals import referral_table
from retina.study.report.tables.table import Table, in_blocks
from retina.study.report.view import SIZE_METRICS, StudyView, of_arm
from retina.study.results.numbers import UNDEFINED, fraction, p_value, percent, with_interval
from retina.study.results.plain_result import (
    Difference,
    is_clear,
    looks_clear_but_is_not,
    tests_in,
    was_tested,
    which_to_believe,
)

_FRACTIONS = {"auc", "mean_auc", "kappa", "f1", "brier"}
_NESTED = "Best setting (nested)"
_AGAINST_THE_REST = "Each class is judged against all the others together."


def study_tables(view: StudyView) -> dict[str, list[Table]]:
    """The tables of each section of the report. Every one carries the study's caveats."""
    featured = list(enumerate(view.findings.featured, 1))
    sections = {
        "overview": [_overview(view)],
        "classes": _class_tables(view) if view.has_folds or view.record.analysis.published else [],
        "arms": [_arm_in_full(view, arm, number) for number, arm in featured],
        "referral": [referral_table(view.record)] if view.record.referrals else [],
        "differences": [
            _differences(view, view.statistics.differences, "differences", "Differences between methods")
        ],
        "blind": [
            _differences(view, view.statistics.against_blind, "blind", "Against the lesion-blind control")
        ],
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
            view.names[arm.name],
            *(with_interval(view.metric(arm.name, OVERALL, name), _style(name)) for name in OVERALL_METRICS),
        ]
        for arm in view.record.arms
    ]
    notes = [view.intervals_note]
    if any(arm.role == "blind" for arm in view.record.arms):
        notes.append("The lesion-blind control sees only a tiny thumbnail and each image's shape and size.")
    notes += _quote_the_nested(view) + view.absent_classes
    header = ["Method", *(_heading(view, name) for name in OVERALL_METRICS)]
    return Table("overview", "All classes together", header, rows, notes=notes)


def _quote_the_nested(view: StudyView) -> list[str]:
    has_nested = any(arm.role == "nested" for arm in view.record.arms)
    return ["For a method's best setting, quote its nested figures, not the highest."] if has_nested else []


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
            header, text_columns = ["Method", *map(view.metric_name, SIZE_METRICS)], 1
            rows = [
                [
                    view.names[arm.name],
                    *(_with_spread(view, arm.name, name, metric) for metric in SIZE_METRICS),
                ]
                for arm in view.real_arms
            ]
        size = counted(view.counts[name], "image") if name in view.counts else "published only"
        notes = [explained, *_quote_the_nested(view)] if name in view.counts else []
        notes += published.notes(theirs) + (view.absent_classes if view.counts.get(name) == 0 else [])
        title, sheet = f"Class “{name}” ({size})", f"Class {name}"
        tables.append(Table(f"class-{number}", title, header, rows, text_columns, notes, len(theirs), sheet))
    return tables


def _sizes_across(
    view: StudyView, name: str, theirs: list[published.Row]
) -> tuple[list[str], list[list[str]]]:
    """A block of rows for each series, with a column for each dictionary size and one for the nested arm."""
    arms: dict[str, dict[str, str]] = {}
    for arm in view.real_arms if name in view.counts else []:
        column = _NESTED if arm.role == "nested" else _size_heading(arm.dictionary_size)
        arms.setdefault(view.series_of[arm.name], {})[column] = arm.name
    quoted = [{_size_heading(size): cell for size, cell in row.by_size.items()} for row in theirs]
    sizes = sorted({*view.sizes, *(size for row in theirs for size in row.by_size)})
    used = {column for by_column in [*arms.values(), *quoted] for column in by_column}
    across = [column for column in (*map(_size_heading, [*sizes, None]), _NESTED) if column in used]
    rows = [
        [
            series,
            view.metric_name(metric),
            *(_with_spread(view, ours[column], name, metric) if column in ours else "" for column in across),
        ]
        for series, ours in arms.items()
        for metric in SIZE_METRICS
    ]
    rows += [
        [row.method, row.measure, *(cells.get(column, "") for column in across)]
        for row, cells in zip(theirs, quoted, strict=True)
    ]
    return ["Method", "Measure", *across], in_blocks(rows)


def _size_heading(size: int | None) -> str:
    return f"{size} atoms" if size else "Other methods"


def _arm_in_full(view: StudyView, arm: str, number: int) -> Table:
    classes = view.record.classes
    rows = [
        [
            _heading(view, metric),
            *(with_interval(view.metric(arm, name, metric), _style(metric)) for name in classes),
        ]
        for metric in CLASS_METRICS
    ]
    header = ["Measure", *(f"{name} (n = {n or '0, not judged'})" for name, n in view.counts.items())]
    notes = [
        view.intervals_note,
        _AGAINST_THE_REST,
        "PPV and NPV hold only at this set's mix of classes. The threshold for the chosen specificity was "
        "set on these same predictions.",
        *view.picked_note([arm]),
        *view.absent_classes,
    ]
    name = view.names[arm]
    return Table(
        f"arm-{number}", f"Every measure: {name}", header, rows, 1, notes, sheet_name=f"Measures, {name}"
    )


def _differences(view: StudyView, table: pd.DataFrame, name: str, title: str) -> Table:
    pairs: dict[tuple[str, str], list[Difference]] = {}
    for row in table.to_dict("records"):
        pairs.setdefault((row["arm"], row["against"]), []).append(row)
    rows = [
        [*(view.names[arm] for arm in pair), _clearly_better(found), *chain(*map(_difference_cells, found))]
        for pair, found in pairs.items()
    ]
    header = ["First", "Second", "Clearly better", "Balanced accuracy, points", "p", "Mean AUC", "p"]
    notes = ["First less second, on the same images."]
    if tests := tests_in(table):
        notes.append(
            f"The 95% intervals are not corrected; p-values are, by Holm's method over "
            f"{counted(tests, 'test')}."
        )
    if any(map(looks_clear_but_is_not, chain(*pairs.values()))):
        notes += ["† The interval excludes zero although p is not below 0.05.", which_to_believe(tests)]
    return Table(name, title, header, rows, 3, notes, sheet_name=title.removesuffix(" control"))


def _difference_cells(row: Difference) -> list[str]:
    mark = " †" if looks_clear_but_is_not(row) else ""
    return [with_interval(row, _style(row["metric"]), "difference") + mark, p_value(row["p_holm"])]


def _clearly_better(rows: list[Difference]) -> str:
    """The rows are one pair's, for balanced accuracy and mean AUC."""
    if not any(map(was_tested, rows)):
        return "not tested"
    clear = [row for row in rows if is_clear(row)]
    winners = {"first" if row["difference"] > 0 else "second" for row in clear}
    if len(winners) != 1:
        return "each in one" if winners else "neither"
    if len(clear) == len(rows):
        return winners.pop()
    return f"{winners.pop()}, in {'AUC' if clear[0]['metric'] == 'mean_auc' else 'accuracy'}"


def _by_fold(view: StudyView) -> Table:
    classes = view.present
    rows = []
    for arm in view.findings.featured:
        for (_, fold), found in of_arm(view.statistics.folds, arm).groupby(["repeat", "fold"], sort=False):
            value = found.set_index(["class", "metric"])["value"]
            overall = [percent(value[OVERALL, "balanced_accuracy"]), fraction(value[OVERALL, "mean_auc"])]
            rows.append(
                [view.names[arm], fold, *overall, *(percent(value[name, "sensitivity"]) for name in classes)]
            )
    header = [
        "Method",
        "Held out",
        "Balanced accuracy, %",
        "Mean AUC",
        *(f"Sensitivity: {name}, %" for name in classes),
    ]
    notes = ["Means are over the classes that each part holds, and undefined if it holds only one."]
    notes += view.picked_note(view.findings.featured)
    return Table("folds", "Each held-out part", header, in_blocks(rows), 2, notes)


def _subgroups(view: StudyView, arm: str, number: int) -> Table:
    def sensitivity(found: Mapping[str, Any]) -> str:
        return f"{percent(found['value'])} (n = {found['images']})" if found["images"] else UNDEFINED

    classes = view.present
    rows = []
    for names, part in of_arm(view.subgroups, arm).groupby(["column", "subgroup"], sort=False):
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
        view.intervals_note,
        "Means are over the classes that a subgroup holds, and undefined if it holds only one. Subgroups are "
        "exploratory: their intervals are not corrected for their number.",
        *view.picked_note([arm]),
    ]
    # Release 0.1.0, and a config that names the column, may mean the manifest's own.
    is_ours = view.record.analysis.subgroups is None and view.record.format_version > 1
    if is_ours and any(row[0] == "gradable" for row in rows):
        notes.append("“Gradable” is by the automatic quality check, not by a grader.")
    return Table(f"subgroups-{number}", f"Subgroups: {view.names[arm]}", header, in_blocks(rows), 2, notes)


def _flow(view: StudyView) -> Table:
    steps = {
        f"Left out: {stage}": Counter(row.label for row in view.record.excluded if row.stage == stage)
        for stage in view.left_out
    }
    if view.record.training_only:
        steps["Used for training only"] = Counter(view.record.training_only)
    steps["Scored"] = Counter(view.counts)
    steps = {"Listed": sum(steps.values(), Counter[str]())} | steps
    labels = list(dict.fromkeys([*view.record.classes, *steps["Listed"]]))
    rows = [
        [step, *(str(counts[label]) for label in labels), str(counts.total())]
        for step, counts in steps.items()
    ]
    notes = ["Every figure in this report is of the scored images only."]
    return Table("flow", "Images included and left out", ["Images", *labels, "Total"], rows, notes=notes)
