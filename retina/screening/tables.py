"""The tables of images that a screening leaves, written row by row from its journal."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from retina._io import spreadsheet
from retina.imaging.content import content_id
from retina.imaging.eye import SKIPPED
from retina.lesions.columns import MEASUREMENTS, TEXT_MEASUREMENTS, Lesion
from retina.model.referral import NO, RETAKE, YES, ReferralRule, refer
from retina.screening.folder import (
    EVIDENCE,
    LESIONS,
    RESULTS,
    WORKBOOK,
    Folder,
    mask_name,
    thumbnail_name,
)
from retina.screening.inputs import Entry
from retina.screening.listing import Listed, Listing
from retina.screening.outcome import FILED_TWICE, NO_PATIENT, SCORED, STATUSES, Mark, Outcome
from retina.screening.people.whose import MEASURED, NOBODY, Photograph, Whose
from retina.screening.record import ScreeningRecord, labels_of

TEXT_COLUMNS = ["path", "status", "reason", "label", "review", "laterality", "copy_of", "thumbnail"]
TEXT_COLUMNS += ["patient", "visit", "refer"]
TEXT_COLUMNS += TEXT_MEASUREMENTS
_LANDMARK_COLUMNS = ["fovea_x", "fovea_y", "disc_x", "disc_y"]
# Names such as 00000001, 1E5 or 3/12, which a spreadsheet reads from any CSV file as numbers or dates.
_LOOKS_NUMERIC = re.compile(r"\d*\.?\d+([eE]\d+)?|\d+([-/]\d+){1,2}")
_Result = tuple[Entry, Outcome, dict[str, Any]]


def result_columns(classes: Sequence[str], measured: bool = False) -> list[str]:
    """New columns go last, since a spreadsheet's formulas count them."""
    columns = ["path", "status", "reason", "label", *(f"p_{name}" for name in classes)]
    columns += ["review", "laterality", "copy_of", "thumbnail", "other_finding", *_LANDMARK_COLUMNS]
    columns += ["patient", "visit", "refer"]
    return columns + MEASUREMENTS if measured else columns


def result_row(
    name: str, outcome: Outcome, classes: Sequence[str], rule: ReferralRule, whose: Whose = NOBODY
) -> dict[str, Any]:
    """The cells that follow from one image alone. A file that is no photograph is nobody's."""
    is_photograph = outcome.status != SKIPPED
    points = [*(outcome.fovea or (None, None)), *(outcome.disc or (None, None))]
    return {
        "path": name,
        "status": outcome.status,
        "reason": outcome.reason,
        "label": outcome.label,
        **{f"p_{name}": value for name, value in zip(classes, outcome.probabilities, strict=False)},
        "review": "; ".join(outcome.review_flags(whose.eye)),
        "laterality": outcome.side(whose.eye),
        "other_finding": outcome.other_finding,
        **dict(zip(_LANDMARK_COLUMNS, points, strict=True)),
        "patient": whose.patient if is_photograph else "",
        "visit": whose.visit if is_photograph else "",
        "refer": refer(rule, outcome.status, outcome.label, outcome.probabilities, classes)
        if is_photograph
        else "",
    }


def write_tables(folder: Folder, entries: Sequence[Entry], record: ScreeningRecord, listing: Listing) -> None:
    """Write the tables of images, and fill in the record's counts and the listing's photographs."""
    folder.make_way_for({entry.digest for entry in entries if entry.digest})
    header = result_columns(record.classes, record.measured)
    names = [text for entry in entries for text in (entry.name, entry.whose.patient, entry.whose.visit)]
    bom = not all(text.isascii() for text in chain(names, header))
    rows = _tallied(_result_rows(folder, entries, record), record, listing)
    folder.write_table(RESULTS, header, ([*map(row.get, header)] for row in rows), bom=bom)
    if any(_LOOKS_NUMERIC.fullmatch(entry.name) for entry in entries):
        cells = ([*map(row.get, header)] for _, _, row in _result_rows(folder, entries, record))
        spreadsheet.write_sheets(folder.path / WORKBOOK, {"results": chain([header], cells)})
        folder.wrote(WORKBOOK)
    else:
        (folder.path / WORKBOOK).unlink(missing_ok=True)

    # These are by far the longest, and neither regrouping nor another sensitivity changes them.
    pictures = [(entry.name, entry.picture) for entry in entries if entry.picture]
    made_of = content_id(json.dumps(pictures).encode())
    evidence = ((name, *mark) for name, digest in pictures for mark in folder.journal.evidence(digest))
    folder.write_table(EVIDENCE, ["path", "class", *Mark._fields[1:]], evidence, bom=bom, made_of=made_of)
    if record.measured:
        lesions = ((name, *lesion) for name, digest in pictures for lesion in folder.journal.lesions(digest))
        folder.write_table(LESIONS, ["path", *Lesion._fields], lesions, bom=bom, made_of=made_of)


def _result_rows(folder: Folder, entries: Sequence[Entry], record: ScreeningRecord) -> Iterator[_Result]:
    first_with: dict[str, str] = {}
    filed_under = defaultdict(set)
    for entry in entries:
        if entry.digest and entry.whose.patient:
            filed_under[entry.digest].add((entry.whose.patient, entry.whose.visit, entry.whose.eye))
    for entry in entries:
        outcome = entry.outcome or folder.journal.outcome(entry.digest or "")
        if outcome.status == SCORED and filed_under and not entry.whose.patient:
            outcome = outcome._replace(flags=[*outcome.flags, NO_PATIENT])
        elif len(filed_under.get(entry.digest or "", ())) > 1:
            outcome = outcome._replace(flags=[*outcome.flags, FILED_TWICE])
        row = result_row(entry.name, outcome, record.classes, record.referral, entry.whose)
        if outcome.status == SCORED and entry.digest:
            original = first_with.setdefault(entry.digest, entry.name)
            row["copy_of"] = original if original != entry.name else None
            row["thumbnail"] = thumbnail_name(entry.digest)
            if record.measured:
                row |= folder.journal.measurements(entry.digest)
                row["mask"] = (
                    mask_name(entry.digest) if folder.journal.picture_sizes(entry.digest)[0] else None
                )
        yield entry, outcome, row


def _tallied(
    results: Iterator[_Result], record: ScreeningRecord, listing: Listing
) -> Iterator[dict[str, Any]]:
    """Pass the rows on, so that they are never all in memory, and keep what the record and listing need."""
    record.statuses, record.labels = dict.fromkeys(STATUSES, 0), dict.fromkeys(labels_of(record.classes), 0)
    record.referred = dict.fromkeys((YES, RETAKE, NO), 0)
    reasons: Counter[str] = Counter()
    scales: Counter[str] = Counter()
    for entry, outcome, row in results:
        record.statuses[outcome.status] += 1
        if row["refer"]:
            record.referred[row["refer"]] += 1
        if outcome.status == SCORED:
            record.labels[outcome.label] += 1
            record.flagged += bool(row["review"])
            record.copies += bool(row["copy_of"])
            if record.measured:
                scales[row.get("scale_from") or "none"] += 1
        else:
            reasons[outcome.reason] += 1
        _add_to_listing(listing, entry, outcome, row)
        yield row
    record.reasons, record.scales = dict(reasons.most_common(20)), dict(scales.most_common())


def _add_to_listing(listing: Listing, entry: Entry, outcome: Outcome, row: dict[str, Any]) -> None:
    if entry.picture:
        listing.photographs.append(
            Listed(
                entry.name,
                entry.picture,
                entry.size,
                file="" if listing.hides_files else entry.file,
                label=outcome.label or outcome.status,
                patient=row["patient"],
                visit=row["visit"],
                eye=row["laterality"] or "",
                box=outcome.box,
            )
        )
    if row["patient"]:
        listing.people.append(
            Photograph(
                entry.name,
                entry.whose,
                side=row["laterality"],
                label=outcome.label,
                probabilities=outcome.probabilities,
                refer=row["refer"],
                flags=outcome.review_flags(entry.whose.eye),
                measurements={name: row[name] for name in MEASURED if name in row},
                content=entry.digest or "",
            )
        )
