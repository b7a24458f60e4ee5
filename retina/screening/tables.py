"""The tables and the record that a screening leaves, written row by row from its journal."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from retina import __version__
from retina._io import spreadsheet
from retina._io.files import write_text
from retina.lesions.columns import MEASUREMENTS, TEXT_MEASUREMENTS, Lesion
from retina.model.classes import normal_class, other_label
from retina.screening.folder import (
    EVIDENCE,
    LESIONS,
    RECORD,
    RESULTS,
    WORKBOOK,
    Folder,
    mask_name,
    thumbnail_name,
)
from retina.screening.inputs import Entry
from retina.screening.journal import FORMAT
from retina.screening.outcome import SCORED, STATUSES, Mark, Outcome

TEXT_COLUMNS = ["path", "status", "reason", "label", "review", "laterality", "copy_of", "thumbnail"]
TEXT_COLUMNS += TEXT_MEASUREMENTS
_LANDMARK_COLUMNS = ["fovea_x", "fovea_y", "disc_x", "disc_y"]
# Names such as 00000001, 1E5 or 3/12, which a spreadsheet reads from any CSV file as numbers or dates.
_LOOKS_NUMERIC = re.compile(r"\d*\.?\d+([eE]\d+)?|\d+([-/]\d+){1,2}")


@dataclass
class ScreeningRecord:
    """What screening.json holds."""

    model: str
    """The model's digest."""
    built_in: bool
    classes: list[str]
    pseudonymised: bool
    synthetic_images: bool = False
    synthetic_model: bool = False
    statuses: dict[str, int] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)
    flagged: int = 0
    copies: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
    measured: bool = False
    microns_per_pixel: float | None = None
    scales: dict[str, int] = field(default_factory=dict)
    """How many measured eyes took their scale from each source."""
    version: str = __version__
    format: int = FORMAT


def read_summary(out: Path) -> ScreeningRecord:
    return ScreeningRecord(**json.loads((out / RECORD).read_text(encoding="utf-8")))


def labels_of(classes: Sequence[str]) -> list[str]:
    """A model without a normal class always names one of its own."""
    return [*classes, other_label(classes)] if normal_class(classes) else list(classes)


def result_columns(classes: Sequence[str], measured: bool = False) -> list[str]:
    """New columns go last, since a spreadsheet's formulas count them."""
    columns = ["path", "status", "reason", "label", *(f"p_{name}" for name in classes)]
    columns += ["review", "laterality", "copy_of", "thumbnail", "other_finding", *_LANDMARK_COLUMNS]
    return columns + MEASUREMENTS if measured else columns


def result_row(name: str, outcome: Outcome, classes: Sequence[str]) -> dict[str, Any]:
    """The cells that follow from one image alone."""
    points = [*(outcome.fovea or (None, None)), *(outcome.disc or (None, None))]
    return {
        "path": name,
        "status": outcome.status,
        "reason": outcome.reason,
        "label": outcome.label,
        **{f"p_{name}": value for name, value in zip(classes, outcome.probabilities, strict=False)},
        "review": "; ".join(outcome.review_flags()),
        "laterality": outcome.side(),
        "other_finding": outcome.other_finding,
        **dict(zip(_LANDMARK_COLUMNS, points, strict=True)),
    }


def write_tables(folder: Folder, entries: Sequence[Entry], summary: ScreeningRecord) -> None:
    """Write the tables, then `summary` with its counts filled in."""
    folder.make_way_for({entry.digest for entry in entries if entry.digest})
    header = result_columns(summary.classes, summary.measured)
    bom = not all(entry.name.isascii() for entry in entries) or not "".join(header).isascii()

    def results() -> Iterator[list[Any]]:
        return _result_rows(folder, entries, summary)

    spreadsheet.write_rows(folder.path / RESULTS, header, results(), bom=bom)
    folder.wrote(RESULTS)
    spreadsheet.write_rows(
        folder.path / EVIDENCE, ["path", "class", *Mark._fields[1:]], _evidence_rows(folder, entries), bom=bom
    )
    folder.wrote(EVIDENCE)
    if summary.measured:
        spreadsheet.write_rows(
            folder.path / LESIONS, ["path", *Lesion._fields], _lesion_rows(folder, entries), bom=bom
        )
        folder.wrote(LESIONS)
    if any(_LOOKS_NUMERIC.fullmatch(entry.name) for entry in entries):
        spreadsheet.write_sheets(folder.path / WORKBOOK, {"results": chain([header], results())})
        folder.wrote(WORKBOOK)
    else:
        (folder.path / WORKBOOK).unlink(missing_ok=True)
    write_text(folder.path / RECORD, json.dumps(asdict(summary), indent=2) + "\n")


def _result_rows(folder: Folder, entries: Sequence[Entry], summary: ScreeningRecord) -> Iterator[list[Any]]:
    summary.statuses, summary.labels = (
        dict.fromkeys(STATUSES, 0),
        dict.fromkeys(labels_of(summary.classes), 0),
    )
    summary.flagged = summary.copies = 0
    reasons: Counter[str] = Counter()
    scales: Counter[str] = Counter()
    first_with: dict[str, str] = {}
    header = result_columns(summary.classes, summary.measured)
    for entry in entries:
        outcome = entry.outcome or folder.journal.outcome(entry.digest or "")
        summary.statuses[outcome.status] += 1
        row = result_row(entry.name, outcome, summary.classes)
        if outcome.status == SCORED and entry.digest:
            original = first_with.setdefault(entry.digest, entry.name)
            row |= {
                "copy_of": original if original != entry.name else None,
                "thumbnail": thumbnail_name(entry.digest),
            }
            if summary.measured:
                row |= folder.journal.measurements(entry.digest)
                row["mask"] = (
                    mask_name(entry.digest) if folder.journal.picture_sizes(entry.digest)[0] else None
                )
                scales[row.get("scale_from") or "none"] += 1
            summary.labels[outcome.label] += 1
            summary.flagged += bool(row["review"])
            summary.copies += original != entry.name
        else:
            reasons[outcome.reason] += 1
        yield [row.get(name) for name in header]
    summary.reasons, summary.scales = dict(reasons.most_common(20)), dict(scales.most_common())


def _evidence_rows(folder: Folder, entries: Sequence[Entry]) -> Iterator[tuple[Any, ...]]:
    for entry in entries:
        if entry.digest and not entry.outcome:
            for mark in folder.journal.evidence(entry.digest):
                yield (entry.name, *mark)


def _lesion_rows(folder: Folder, entries: Sequence[Entry]) -> Iterator[tuple[Any, ...]]:
    for entry in entries:
        if entry.digest and not entry.outcome:
            for lesion in folder.journal.lesions(entry.digest):
                yield (entry.name, *lesion)
