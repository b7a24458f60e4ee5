"""The page and the closing lines of a screening, drawn from its output folder."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from retina._io.spreadsheet import read_rows
from retina._pages.render import write_page
from retina.lesions.columns import DRUSEN_CAVEAT, KINDS, amount_columns
from retina.model.classes import normal_class, other_label
from retina.model.referral import NO, RETAKE, YES
from retina.screening.folder import (
    EVIDENCE,
    LESIONS,
    PAGE,
    PATIENTS,
    PATIENTS_WORKBOOK,
    PREVALENCE,
    REFERRALS,
    RESULTS,
    WORKBOOK,
)
from retina.screening.inputs import printable
from retina.screening.outcome import FILED_TWICE, FLAG_MEANINGS, REAL_PROBABILITY, SCORED
from retina.screening.record import PeopleCounts, ScreeningRecord, labels_of, read_summary

TEMPLATES = Path(__file__).parent / "templates"
# For a lesion that is improbable, a few places are enough to check, and they keep a large page small.
_WEAK_MARKS = 2
_REASONS_IN_TERMINAL = 5
_compact_json = json.JSONEncoder(separators=(",", ":")).encode
_MOST_PREVALENCE_ROWS = 200
_PATIENT_COLUMNS_SHOWN = ["patient", "visit", "label", "refer", "p_lesion", "change", "review", "grade"]
_PATIENT_COLUMNS_SHOWN += ["right_label", "right_path", "left_label", "left_path"]
_REFERRAL_WORDS = {YES: "to refer", RETAKE: "to photograph again", NO: "not referred"}
_MEASUREMENTS_SHOWN = [
    *(column for kind in KINDS for column in amount_columns(kind)),
    *("nearest_exudate_mm", "oedema_grade", "largest_druse_um", "largest_druse_class", "scale_from"),
]


class PageAnswer(NamedTuple):
    """The model's answer for one photograph, as worklist.js unpacks it."""

    label: int
    probabilities: list[float]
    other: float | None
    review: str
    thumbnail: str
    marks: list[list[Any]]
    measurements: list[str]
    refer: str


def write_report(out: Path, people: PeopleCounts | None = None) -> Path:
    """`people` replaces the screening's own counts, once grades have added referrals."""
    summary = read_summary(out)
    summary.people = people or summary.people
    patients = read_rows(out / PATIENTS) if summary.people else iter(())
    prevalence = list(islice(read_rows(out / PREVALENCE), _MOST_PREVALENCE_ROWS)) if summary.people else []
    write_page(
        out / PAGE,
        TEMPLATES / "screen.html",
        **page_context(summary),
        patients=(script_safe([row[name] for name in _PATIENT_COLUMNS_SHOWN]) for row in patients),
        prevalence=prevalence,
        bases=list(dict.fromkeys(row["basis"] for row in prevalence)),
        most_prevalence_rows=_MOST_PREVALENCE_ROWS,
        scored=map(script_safe, _scored_rows(out, summary.classes)),
        unscored=(
            script_safe([row["path"], row["status"], row["reason"]])
            for row in read_rows(out / RESULTS)
            if row["status"] != SCORED
        ),
    )
    return out / PAGE


def page_context(summary: ScreeningRecord) -> dict[str, Any]:
    """What this page and the review's both need."""
    normal = normal_class(summary.classes)
    return {
        "summary": summary,
        "normal": normal,
        "meaning_of_normal": meaning_of_normal(summary.classes),
        "drusen_caveat": DRUSEN_CAVEAT,
        "scale_note": scale_note(summary),
        "misfiling": _misfiling(summary),
        "referral_words": _REFERRAL_WORDS,
        "settings": {
            "classes": summary.classes,
            "labels": labels_of(summary.classes),
            "flagMeanings": FLAG_MEANINGS,
            "normal": summary.classes.index(normal) if normal else None,
            "realProbability": REAL_PROBABILITY,
            "kinds": [kind._asdict() for kind in KINDS],
            "measurements": _MEASUREMENTS_SHOWN if summary.measured else [],
        },
    }


def meaning_of_normal(classes: list[str]) -> str:
    normal = normal_class(classes)
    if normal is None:
        return ""
    others = " or ".join(sorted((name for name in classes if name != normal), reverse=True))
    return (
        f'"{normal}" means that no {others} were found. It does not mean that the eye is healthy. '
        f'"{other_label(classes)}" means that none were found either, but the macula is plainly abnormal.'
    )


def scale_note(summary: ScreeningRecord) -> str:
    unsuited = sum(summary.scales.values()) - summary.scales.get("given", 0)
    if summary.microns_per_pixel is None or not unsuited:
        return ""
    return (
        f"The scale that you gave, {summary.microns_per_pixel:g} microns a pixel, does not fit the size of "
        f"the eye in {unsuited:,} of the photographs, and was not used for them. See the scale_from column."
    )


def summary_lines(summary: ScreeningRecord, out: Path) -> list[str]:
    def counts(by_name: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in by_name.items())

    lines = [f"Files: {counts(summary.statuses)}."]
    if summary.statuses[SCORED]:
        lines.append(f"Labels: {counts(summary.labels)}. Flagged for review: {summary.flagged:,}.")
        lines.append(f"{meaning_of_normal(summary.classes)} For research use only.".strip())
        lines += _referral_lines(summary, out)
        if summary.measured:
            lines.append(f"Each outline is a row of {LESIONS}. {DRUSEN_CAVEAT} {scale_note(summary)}".strip())
        if summary.synthetic_model:
            lines.append("This model was trained on synthetic images. Its labels mean nothing for real eyes.")
    else:
        reasons = list(summary.reasons.items())[:_REASONS_IN_TERMINAL]
        lines += [f"  {count:,} x {reason}" for reason, count in reasons]
    table = out / next(name for name in (PATIENTS_WORKBOOK, WORKBOOK, RESULTS) if (out / name).exists())
    return [*lines, printable(f"Open {out / PAGE} in a browser, or {table} in a spreadsheet.")]


def _referral_lines(summary: ScreeningRecord, out: Path) -> list[str]:
    counts = summary.people or summary.referred
    referred = ", ".join(f"{counts[name]:,} {words}" for name, words in _REFERRAL_WORDS.items())
    line = f"Photographs: {referred}."
    if summary.people:
        line = printable(f"Patients, at their latest visit: {referred}. {out / REFERRALS} lists them.")
    return [text for text in (line, _misfiling(summary), summary.referral.caution) if text]


def _misfiling(summary: ScreeningRecord) -> str:
    if not (count := summary.people.get("misfiled")):
        return ""
    return (
        f"{count:,} files hold a photograph that is also filed under another patient or visit, so they give "
        f"nobody a result. They are flagged '{FILED_TWICE}': remove the wrong copies, and run again."
    )


def _scored_rows(out: Path, classes: list[str]) -> Iterator[list[Any]]:
    """Rows as worklist.js unpacks them. Both tables are in the same order, so neither is held in memory."""
    evidence = groupby(read_rows(out / EVIDENCE), itemgetter("path"))
    path, spots = next(evidence, (None, iter(())))
    for row in read_rows(out / RESULTS):
        if row["status"] != SCORED:
            continue
        answer = page_answer(row, classes)
        if path == row["path"]:
            answer.marks.extend(page_marks(spots, classes, answer.probabilities))
            path, spots = next(evidence, (None, iter(())))
        yield [*(row[name] for name in ("path", "laterality", "patient", "visit", "copy_of")), answer]


def page_answer(row: dict[str, str], classes: list[str]) -> PageAnswer:
    """For a scored row of the results, as yet without its marks."""
    return PageAnswer(
        labels_of(classes).index(row["label"]),
        [float(row[f"p_{name}"]) for name in classes],
        float(row["other_finding"]) if row["other_finding"] else None,
        row["review"],
        row["thumbnail"],
        [],
        [row[name] for name in _MEASUREMENTS_SHOWN if name in row],
        row["refer"],
    )


def page_marks(
    spots: Iterator[dict[str, str]], classes: list[str], probabilities: list[float]
) -> Iterator[list[Any]]:
    rank: Counter[int] = Counter()
    for spot in spots:
        index = classes.index(spot["class"])
        rank[index] += 1
        if probabilities[index] >= REAL_PROBABILITY or rank[index] <= _WEAK_MARKS:
            numbers = [float(spot[name]) for name in ("thumbnail_x", "thumbnail_y", "x", "y", "strength")]
            yield [index, *numbers]


def script_safe(value: Any) -> Markup:
    """JSON in which no file name can close the script element around it."""
    return Markup(_compact_json(value).replace("<", "\\u003c"))
