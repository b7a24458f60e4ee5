"""A finished screening as a review holds it: each picture, and the model's answer for it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from math import dist
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from retina._io.spreadsheet import read_rows
from retina.errors import RetinaError
from retina.imaging.eye import ERROR
from retina.lesions.scale import DISC_TO_FOVEA_MM
from retina.screening.folder import EVIDENCE, LISTING, RECORD, RESULTS, THUMBNAILS, thumbnail_name
from retina.screening.listing import Listed, Listing, read_listing
from retina.screening.outcome import SCORED
from retina.screening.record import ScreeningRecord, read_summary
from retina.screening.report import PageAnswer, page_answer, page_marks

Row = dict[str, str]
THUMBNAIL = re.compile(rf"{THUMBNAILS}/([0-9a-f]{{2}})/([0-9a-f]{{30}})\.jpg")


class Finding(NamedTuple):
    """All that the model made of one picture, as grades.js unpacks it. A blind grader is sent none of it."""

    answer: PageAnswer | None
    reason: str
    """Why there is no answer."""
    box: Iterable[float] | None
    measured_grid: list[float] | None


@dataclass
class Screening:
    edition: str
    """Changes whenever an open page would be out of date."""
    record: ScreeningRecord
    listing: Listing
    findings: dict[str, Finding] = field(default_factory=dict)
    """By name."""
    grids: dict[str, list[float] | None] = field(default_factory=dict)
    """By name. These follow from the anatomy alone, and so give no answer away."""
    unscored: list[list[str]] = field(default_factory=list)
    """The path, status and reason of each row that is no picture."""
    thumbnails: dict[str, str] = field(default_factory=dict)
    """The content that each shows, by its path in the folder."""

    def take_tables(self, out: Path, results: Iterable[Row]) -> None:
        """Users sort their tables and add columns, so rows are matched by name."""
        listed = {each.name: each for each in self.listing.photographs}
        try:
            for row in results:
                # A faulty row of the user's sheet may name a file that was screened through another row.
                if row["path"] in listed and row["status"] != ERROR:
                    self._take(row, listed[row["path"]])
                else:
                    self.unscored.append([row["path"], row["status"], row["reason"]])
            for name, spots in groupby(read_rows(out / EVIDENCE), itemgetter("path")):
                if answer := self.findings[name].answer:
                    answer.marks.extend(page_marks(spots, self.record.classes, answer.probabilities))
        except (FileNotFoundError, KeyError, ValueError):
            raise tables_changed(out) from None
        if len(self.findings) < len(listed):
            raise tables_changed(out)

    def _take(self, row: Row, each: Listed) -> None:
        answer = page_answer(row, self.record.classes) if row["status"] == SCORED else None
        if answer:
            is_its_own = self.record.format == 1 or answer.thumbnail == thumbnail_name(each.content)
            if not (is_its_own and THUMBNAIL.fullmatch(answer.thumbnail)):
                raise ValueError("the row is that of another photograph")
            self.thumbnails[answer.thumbnail] = each.content
        microns = row.get("microns_per_pixel")
        measured_grid = _grid(row, each, float(microns)) if microns else None
        self.findings[each.name] = Finding(answer, row["reason"], each.box, measured_grid)
        self.grids[each.name] = _grid(row, each)


def edition_of(out: Path) -> str:
    """Blank while a screening starts afresh."""
    try:
        return str((out / RECORD).stat().st_mtime_ns)
    except OSError:
        return ""


def read_screening(out: Path) -> Screening:
    """Keep other runs out meanwhile."""
    try:
        screening = Screening(edition_of(out), read_summary(out), read_listing(out))
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        raise RetinaError(
            f"The screening in {out} did not finish, or its {RECORD} or {LISTING} is damaged. "
            "Run its `retina screen` command again; grades are kept."
        ) from None
    screening.take_tables(out, read_rows(out / RESULTS))
    return screening


def tables_changed(out: Path) -> RetinaError:
    return RetinaError(
        f"{out / RESULTS} or {EVIDENCE} no longer matches the screening. Run its `retina screen` command "
        "again; no image is scored twice, and grades and edited tables are kept."
    )


def _grid(row: Row, each: Listed, microns_per_pixel: float | None = None) -> list[float] | None:
    """The fovea, and the width and height of a millimetre, in the original's pixels."""
    if not (each.box and row.get("fovea_x") and (microns_per_pixel or row["disc_x"])):
        return None
    x, y = float(row["fovea_x"]), float(row["fovea_y"])
    *_, width, height = each.box
    if microns_per_pixel:
        side_mm = microns_per_pixel / 1000 * (width * height) ** 0.5
    else:
        disc = (float(row["disc_x"]) / width, float(row["disc_y"]) / height)
        side_mm = DISC_TO_FOVEA_MM / max(dist((x / width, y / height), disc), 1e-6)
    return [x, y, round(width / side_mm, 2), round(height / side_mm, 2)]
