"""The figures of a study's report."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retina.data.listing import counted
from retina.evaluation.metrics import OVERALL
from retina.study.report.drawing import GREY, WIDTH, Drawing, legend_above, line_style, panels, wrapped
from retina.study.report.view import SIZE_METRICS, StudyView, of_arm


def study_figures(view: StudyView) -> Iterator[Drawing]:
    """Each figure that this study has something to show in."""
    if len(view.record.arms) > 1:
        yield _overview(view)
    if view.sweeps_size:
        yield _against_size(view)
    yield _confusion(view)
    if len(view.statistics.roc):
        yield _roc(view)
    yield _calibration(view)
    if len(set(view.counts.values())) > 1:
        yield _balanced_calibration(view)
    yield _flow(view)


def _overview(view: StudyView) -> Drawing:
    arms = view.record.arms
    n_present = sum(map(bool, view.counts.values()))
    names = [wrapped(arm.name, 45) for arm in arms]
    row_height = 0.08 + 0.14 * max(name.count("\n") + 1 for name in names)
    figure = Figure((WIDTH, 0.8 + row_height * len(arms)))
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, metric, scale, chance in (
        (left, "balanced_accuracy", 100, 1 / n_present),
        (right, "mean_auc", 1, 0.5),
    ):
        for row, arm in enumerate(arms):
            found = view.metric(arm.name, OVERALL, metric)
            colour = GREY if arm.role == "blind" else line_style(0)["color"]
            axes.plot([scale * found["ci_low"], scale * found["ci_high"]], [row, row], color=colour)
            axes.plot(scale * found["value"], row, "o", color=colour, markersize=5, clip_on=False)
        axes.axvline(scale * chance, color=GREY, linestyle=":")
        axes.set_xlim(right=scale)
        axes.set_xlabel(view.metric_name(metric) + (", %" if scale == 100 else ""))
        axes.grid(axis="x")
    left.set_yticks(range(len(arms)), names)
    left.set_ylim(len(arms) - 0.5, -0.5)
    return Drawing("overview", figure, "Every arm with its 95% interval. The dotted line is chance.")


def _against_size(view: StudyView) -> Drawing:
    classes = [name for name, count in view.counts.items() if count]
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
                style = line_style(number)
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
        bottom.set_xticks(view.sizes, map(str, view.sizes), rotation=60 * (len(view.sizes) > 5))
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
        axes.set(title=wrapped(arm, 78 // across), xlabel="Predicted", ylim=(edges[-1], edges[0]))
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
    classes, arms = table["class"].unique(), list(table["arm"].unique())
    figure, grid = panels(len(classes), across=3)
    for name, axes in zip(classes, grid, strict=True):
        for number, arm in enumerate(arms):
            points = of_arm(table[table["class"] == name], arm)
            style = (
                line_style(number) if arm in view.findings.featured else {"color": GREY, "linestyle": "--"}
            )
            axes.plot(points[x], points[y], **style | {"markersize": 3.5 * marked})
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=0.8, zorder=0)
        axes.set(title=wrapped(name, 26), xlabel=labels[0], xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        _label_row(axes, labels[1])
    legend_above(figure, grid[0].lines[:-1], arms)
    return figure


def _roc(view: StudyView) -> Drawing:
    table = view.statistics.roc.assign(false_alarms=1 - view.statistics.roc["specificity"])
    figure = _curves(
        view, table, "false_alarms", "sensitivity", ("1 - specificity", "Sensitivity"), marked=False
    )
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
    left_out = "\n".join([f"{view.left_out.total():,} left out", *stages])
    figure = Figure((WIDTH * 0.8, 1.5 + 0.25 * (scored + left_out).count("\n")))
    axes = figure.subplots()
    axes.set_axis_off()
    box = {"boxstyle": "round,pad=0.6", "facecolor": "#f4f6f9", "edgecolor": GREY}
    arrow = {"arrowstyle": "<|-", "color": GREY, "shrinkB": 0}
    listed = counted(len(view.images) + view.left_out.total(), "image") + " listed"
    bottom = axes.text(0.35, 0.06, scored, ha="center", va="bottom", bbox=box)
    axes.annotate("", (0.35, 0.85), (0.5, 1), textcoords=bottom, arrowprops=arrow | {"shrinkA": 6})
    axes.text(0.35, 0.94, listed, ha="center", va="top", bbox=box, zorder=4)
    axes.annotate(left_out, (0.35, 0.62), (0.6, 0.62), va="center", bbox=box, arrowprops=arrow)
    return Drawing("flow", figure, "From the images listed to the images scored.")
