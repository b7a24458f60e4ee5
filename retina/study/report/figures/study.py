"""The figures of a study's report."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from retina.data.listing import counted
from retina.evaluation.metrics import OVERALL
from retina.study.report.figures.drawing import (
    CONTROL_STYLE,
    GREY,
    WIDTH,
    Drawing,
    legend_above,
    line_style,
    panels,
    wrapped,
)
from retina.study.report.view import SIZE_METRICS, StudyView, of_arm
from retina.study.results.numbers import fraction

_ROC_LEGEND: dict[str, Any] = {"loc": "upper left", "fontsize": 6.5, "borderaxespad": 0, "borderpad": 0}
_PROBABILITY_TICKS = ([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])


def study_figures(view: StudyView) -> Iterator[Drawing]:
    """Each figure that this study has something to show in."""
    if len(view.record.arms) > 1:
        yield _overview(view)
    if view.sweeps_size:
        yield _against_size(view)
    picked = view.picked_note(view.findings.featured)
    for drawing in _of_featured_arms(view):
        yield replace(drawing, caption=" ".join([drawing.caption, *picked]))
    yield _flow(view)


def _of_featured_arms(view: StudyView) -> Iterator[Drawing]:
    yield _confusion(view)
    if len(view.statistics.roc):
        yield _roc(view)
    yield _calibration(view)
    if len(set(view.counts.values())) > 1:
        yield _balanced_calibration(view)


def styles(view: StudyView) -> dict[str, dict[str, Any]]:
    """Each arm's colour, marker and dashes, which are its series' in every figure.

    They follow the config and not the ranking. Series that are drawn as lines choose first, so no two match.
    """
    series = dict.fromkeys(view.series_of[arm.name] for arm in view.real_arms)
    drawn = {view.series_of[arm] for arm in view.findings.featured}
    drawn |= {name for name, by_size in view.series.items() if len(by_size) > 1}
    order = sorted(series, key=lambda name: name not in drawn)
    return {
        arm.name: CONTROL_STYLE if arm.role == "blind" else line_style(order.index(view.series_of[arm.name]))
        for arm in view.record.arms
    }


def _overview(view: StudyView) -> Drawing:
    arms = view.record.arms
    style_of = styles(view)
    names = [wrapped(view.names[arm.name], 52) for arm in arms]
    row_height = 0.08 + 0.14 * max(name.count("\n") + 1 for name in names)
    figure = Figure((WIDTH, 0.8 + row_height * len(arms)))
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, metric, scale, chance in (
        (left, "balanced_accuracy", 100, 1 / len(view.present)),
        (right, "mean_auc", 1, 0.5),
    ):
        for row, arm in enumerate(arms):
            found = view.metric(arm.name, OVERALL, metric)
            colour, marker = (style_of[arm.name][key] for key in ("color", "marker"))
            axes.plot([scale * found["ci_low"], scale * found["ci_high"]], [row, row], color=colour)
            axes.plot(scale * found["value"], row, marker, color=colour, markersize=5, clip_on=False)
        axes.axvline(scale * chance, color=GREY, linestyle=":")
        axes.set_xlim(right=scale)
        axes.set_xlabel(view.metric_name(metric) + (", %" if scale == 100 else ""))
        axes.grid(axis="x")
    left.set_yticks(range(len(arms)), names)
    left.set_ylim(len(arms) - 0.5, -0.5)
    return Drawing("overview", figure, "Every method with its 95% interval. The dotted line is chance.")


def _against_size(view: StudyView) -> Drawing:
    classes, style_of = view.present, styles(view)
    series = {name: arms for name, arms in view.series.items() if len(arms) > 1}
    with_bars = len(series) <= 4  # More would hide the curves.
    figure = Figure((WIDTH, 0.6 + 1.75 * len(classes)))
    grid = figure.subplots(len(classes), len(SIZE_METRICS), squeeze=False, sharex=True)
    for name, row in zip(classes, grid, strict=True):
        for metric, axes in zip(SIZE_METRICS, row, strict=True):
            for number, arms in enumerate(series.values()):
                sizes = sorted(size for size in arms if size)
                found = pd.DataFrame([view.metric(arms[size], name, metric) for size in sizes]) * 100
                # Set a little apart, so that the bars of different methods do not hide each other.
                shifted = np.array(sizes) * 1.1 ** ((number + 0.5) / len(series) - 0.5)
                style = style_of[arms[sizes[0]]]
                axes.plot(shifted, found["value"], markersize=3.5, **style)
                if with_bars:
                    reach = found["value"] - found["sd"], found["value"] + found["sd"]
                    axes.vlines(shifted, *reach, color=style["color"], linewidth=0.7, alpha=0.5)
            low, high = axes.get_ylim()
            axes.set_ylim(max(low, -2), min(high, 102))
            axes.grid(axis="y")
        row[0].set_ylabel(f"{wrapped(name, 22)}, %")
    for metric, top, bottom in zip(SIZE_METRICS, grid[0], grid[-1], strict=True):
        top.set_title(view.metric_name(metric))
        bottom.set_xscale("log")
        bottom.minorticks_off()
        bottom.set_xticks(view.sizes, map(str, view.sizes), rotation=60 if len(view.sizes) > 5 else 0)
        bottom.set_xlabel("Dictionary size, atoms")
    legend_above(figure, grid[0, 0].lines, list(series))
    caption = "Each class against the rest, by dictionary size."
    if with_bars:
        caption += " Bars reach one SD across folds either way."
    return Drawing("dictionary-size", figure, caption)


def _confusion(view: StudyView) -> Drawing:
    classes, arms = view.record.classes, view.findings.featured
    across = 3 if len(classes) <= 3 else 2 if len(classes) <= 6 else 1
    across_names = down_names = [wrapped(name, 24) for name in classes]
    if max(map(len, classes)) * len(classes) * across > 80:  # Too long to stand side by side.
        across_names = [f"({number})" for number in range(1, len(classes) + 1)]
        down_names = [f"{name} {number}" for name, number in zip(down_names, across_names, strict=True)]
    figure, grid = panels(len(arms), across)
    for arm, axes in zip(arms, grid, strict=True):
        cells = of_arm(view.statistics.confusion, arm)
        counts, shares = (cells[column].to_numpy().reshape(len(classes), -1) for column in ("count", "share"))
        edges = np.arange(len(classes) + 1) - 0.5
        axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
        for (row, column), share in np.ndenumerate(shares):
            text = "none" if math.isnan(share) else f"{counts[row, column]}\n{share:.0%}"
            axes.text(column, row, text, ha="center", va="center", color="white" if share > 0.6 else "black")
        axes.set_xticks(range(len(classes)), across_names, fontsize=7.5)
        axes.set_yticks(range(len(classes)), down_names, fontsize=7.5)
        axes.set(title=wrapped(view.names[arm], 78 // across), xlabel="Predicted", ylim=(edges[-1], edges[0]))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        _label_row(axes, "True class")
    repeats = view.record.protocol.repeats
    summed = f", summed over {repeats} repeats," if repeats > 1 else ""
    return Drawing("confusion", figure, f"Confusion matrices: counts{summed} and shares of each true class.")


def _label_row(axes: Axes, label: str) -> None:
    """Only the first panel of a row says what its vertical axis is."""
    place = axes.get_subplotspec()
    if place and place.is_first_col():
        axes.set_ylabel(label)
    else:
        axes.tick_params(labelleft=False)


def _curves(
    view: StudyView, table: pd.DataFrame, x: str, y: str, labels: tuple[str, str], marked: bool
) -> Figure:
    """A panel for each class with a line for each arm, over the diagonal."""
    classes, style_of = table["class"].unique(), styles(view)
    figure, grid = panels(len(classes), across=3)
    for name, axes in zip(classes, grid, strict=True):
        for arm in _arms_in(view, table):
            points = of_arm(table[table["class"] == name], arm)
            axes.plot(points[x], points[y], markersize=3.5 if marked else 0, **style_of[arm])
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.4, zorder=0)
        axes.set_xticks(*_PROBABILITY_TICKS)
        axes.set_yticks(*_PROBABILITY_TICKS)
        axes.set(title=wrapped(name, 26), xlabel=labels[0], xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        _label_row(axes, labels[1])
    if marked:
        legend_above(figure, grid[0].lines[:-1], [view.names[arm] for arm in _arms_in(view, table)])
    return figure


def _arms_in(view: StudyView, table: pd.DataFrame) -> list[str]:
    return [arm for arm in view.arms if arm in set(table["arm"])]


def _roc(view: StudyView) -> Drawing:
    table = view.statistics.roc.assign(false_alarms=1 - view.statistics.roc["specificity"])
    figure = _curves(
        view, table, "false_alarms", "sensitivity", ("1 - specificity", "Sensitivity"), marked=False
    )
    arms, classes = _arms_in(view, table), table["class"].unique()
    for name, axes in zip(classes, figure.axes, strict=True):
        aucs = {arm: fraction(view.metric(arm, name, "auc")["value"]) for arm in arms}
        labels = [wrapped(f"AUC {auc}: {view.names[arm]}", 31) for arm, auc in aucs.items()]
        below = axes.transAxes + ScaledTranslation(0, -0.48, figure.dpi_scale_trans)
        axes.legend(axes.lines[:-1], labels, bbox_to_anchor=(0, 0), bbox_transform=below, **_ROC_LEGEND)
    legend_height = 0.05 + 0.125 * sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + legend_height * math.ceil(len(classes) / 3))
    return Drawing("roc", figure, "ROC curves, each class against the rest. The diagonal is chance.")


def _calibration(view: StudyView) -> Drawing:
    labels = ("Predicted probability", "Observed frequency")
    figure = _curves(view, view.statistics.calibration, "probability", "frequency", labels, marked=True)
    caption = (
        "Calibration, in bins of equally many predictions. On the diagonal, a probability can be taken at "
        "face value for a set with this mix of classes."
    )
    return Drawing("calibration", figure, caption)


def _balanced_calibration(view: StudyView) -> Drawing:
    table, labels = view.statistics.calibration, ("Predicted probability", "Frequency, classes balanced")
    figure = _curves(view, table, "balanced_probability", "balanced_frequency", labels, marked=True)
    caption = (
        "Calibration as if all classes were equally common: the one to judge by for a model that was "
        "calibrated for equal prevalence."
    )
    return Drawing("calibration-balanced", figure, caption)


def _flow(view: StudyView) -> Drawing:
    by_class = "\n".join(wrapped(f"{count:,} {name}", 50) for name, count in view.counts.items())
    scored = f"{counted(len(view.images), 'image')} scored\n{by_class}"
    stages = [wrapped(f"{count:,} {stage}", 36) for stage, count in view.left_out.items()]
    not_scored = "\n".join([f"{view.left_out.total():,} left out", *stages])
    if training_only := sum(view.record.training_only.values()):
        not_scored = f"{training_only:,} used for training only\n{not_scored}"
    figure = Figure((WIDTH * 0.8, 1.5 + 0.25 * (scored + not_scored).count("\n")))
    axes = figure.subplots()
    axes.set_axis_off()
    box = {"boxstyle": "round,pad=0.6", "facecolor": "#f4f6f9", "edgecolor": GREY}
    arrow = {"arrowstyle": "<|-", "color": GREY, "shrinkB": 0}
    listed = counted(len(view.images) + training_only + view.left_out.total(), "image") + " listed"
    bottom = axes.text(0.35, 0.06, scored, ha="center", va="bottom", bbox=box)
    axes.annotate("", (0.35, 0.85), (0.5, 1), textcoords=bottom, arrowprops=arrow | {"shrinkA": 6})
    axes.text(0.35, 0.94, listed, ha="center", va="top", bbox=box, zorder=4)
    axes.annotate(not_scored, (0.35, 0.62), (0.6, 0.62), va="center", bbox=box, arrowprops=arrow)
    return Drawing("flow", figure, "From the images listed to the images scored.")
