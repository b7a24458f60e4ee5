"""The output folder of a screening: its layout, and the rules that keep earlier work in it safe."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from retina._io import spreadsheet
from retina._io.guard import guarded, refuse_foreign
from retina.errors import RetinaError
from retina.imaging.content import file_content_id
from retina.screening.journal import JOURNAL_NAME, Journal, open_journal
from retina.screening.measuring import Measurement, Measurer
from retina.screening.outcome import SCORED, Outcome

RESULTS, WORKBOOK, EVIDENCE = "results.csv", "results.xlsx", "evidence.csv"
RECORD, PAGE, THUMBNAILS, EARLIER = "screening.json", "report.html", "thumbnails", "earlier"
LESIONS, MASKS = "lesions.csv", "masks"
PATIENTS, REFERRALS, PREVALENCE = "patients.csv", "referrals.csv", "prevalence.csv"
PATIENTS_WORKBOOK = "patients.xlsx"
LISTING, GRADES, GRADE_LOG = "listing.json", "grades.csv", "grades.sqlite"
_OF_PEOPLE = (PATIENTS, REFERRALS, PREVALENCE, PATIENTS_WORKBOOK)
_TABLES = (RESULTS, WORKBOOK, EVIDENCE, LESIONS, *_OF_PEOPLE)
_REVIEW_SECONDS = 30


def thumbnail_name(digest: str) -> str:
    return f"{THUMBNAILS}/{digest[:2]}/{digest[2:32]}.jpg"  # short, for Windows' limit on a path


def overlay_name(digest: str) -> str:
    """The page finds it by the thumbnail's name."""
    return thumbnail_name(digest).replace(".jpg", ".svg")


def mask_name(digest: str) -> str:
    return thumbnail_name(digest).replace(THUMBNAILS, MASKS).replace(".jpg", ".png")


def check_output(out: Path, inputs: Sequence[Path]) -> None:
    for path in inputs:
        if path.resolve().is_relative_to(out.resolve()):
            raise RetinaError(
                f"The output folder {out} holds the input {path}. Choose a new folder for the results."
            )
    refuse_foreign(out, JOURNAL_NAME, "a screening")


def set_aside(table: Path) -> Path | None:
    """Move it, if it exists, to a name that is free among the earlier tables."""
    if not table.exists():
        return None
    choices = (table.parent / EARLIER / f"{table.stem}-{number}{table.suffix}" for number in count(1))
    target = next(choice for choice in choices if not choice.exists())
    target.parent.mkdir(exist_ok=True)
    return table.rename(target)


class Folder:
    """An output folder that this run has to itself."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self.journal = path, journal
        self.set_aside: list[Path] = []

    def save(self, digest: str, file_size: int, outcome: Outcome, thumbnail: bytes) -> None:
        self._write(thumbnail_name(digest), thumbnail)
        self.journal.add(digest, file_size, len(thumbnail), outcome)

    def save_measurement(self, digest: str, measurement: Measurement) -> None:
        self._write(mask_name(digest), measurement.mask)
        self._write(overlay_name(digest), measurement.overlay)
        self.journal.add_measurement(digest, measurement)

    def has(self, digest: str) -> bool:
        """Whether this content is finished. Checking thumbnails here saves syncing each of them to disk."""
        return self._is_whole(thumbnail_name(digest), self.journal.thumbnail_size(digest))

    def needs_measuring(self, digest: str) -> bool:
        """For content that is finished."""
        if self.journal.outcome(digest).status != SCORED:
            return False
        mask_size, overlay_size = self.journal.picture_sizes(digest)
        return not (
            self._is_whole(mask_name(digest), mask_size)
            and self._is_whole(overlay_name(digest), overlay_size)
        )

    def measure_by(self, measurer: Measurer | None) -> None:
        """Set aside tables whose measurements this run will not repeat."""
        is_rescaled = measurer and self.journal.note("microns_per_pixel") != measurer.microns_per_pixel
        if (measurer is None or is_rescaled) and (self.path / LESIONS).exists():
            self._set_aside_results()
        if measurer and is_rescaled:
            self.journal.forget_measurements()
            self.journal.set_note("microns_per_pixel", measurer.microns_per_pixel)

    def start_afresh(self) -> None:
        self._set_aside_results()
        self._set_aside_edited_tables()
        for name in (PAGE, RECORD, LISTING, WORKBOOK, EVIDENCE, *_OF_PEOPLE):
            (self.path / name).unlink(missing_ok=True)
        self.journal.forget_measurements()
        self.journal.forget_all()
        for name in (THUMBNAILS, MASKS):
            shutil.rmtree(self.path / name, ignore_errors=True)

    def make_way_for(self, digests: Collection[str]) -> None:
        """Forget content that is gone, and set aside any table whose replacement would lose something."""
        for leftover in self.path.glob(".partial-*"):
            leftover.unlink(missing_ok=True)
        gone = {digest: status for digest, status in self.journal.statuses() if digest not in digests}
        if SCORED in gone.values():
            self._set_aside_results()
        self._set_aside_edited_tables()
        for digest in gone:
            for name in (thumbnail_name(digest), overlay_name(digest), mask_name(digest)):
                (self.path / name).unlink(missing_ok=True)
            self.journal.forget(digest)

    def make_way_for_people(self) -> None:
        """For writing their tables alone."""
        self._set_aside_edited_tables(_OF_PEOPLE)

    def drop_people(self) -> None:
        """For a run that knows no patients. Their tables would no longer match its results."""
        self._set_aside(PATIENTS)
        for name in _OF_PEOPLE:
            (self.path / name).unlink(missing_ok=True)

    def write_table(
        self, name: str, header: Sequence[str], rows: Iterable[Iterable[Any]], *, bom: bool, made_of: str = ""
    ) -> None:
        """A table that is already `made_of` the same is left as it is. Call `make_way_for` first."""
        note = f"{name} is made of"
        if made_of and self.journal.note(note) == made_of and (self.path / name).exists():
            return
        self.journal.set_note(note, "")
        spreadsheet.write_rows(self.path / name, header, rows, bom=bom)
        self.wrote(name)
        self.journal.set_note(note, made_of)

    def wrote(self, name: str) -> None:
        self.journal.set_note(name, file_content_id(self.path / name))

    def is_as_written(self, name: str) -> bool:
        return file_content_id(self.path / name) == self.journal.note(name)

    def _write(self, name: str, content: bytes) -> None:
        if content:
            file = self.path / name
            try:
                file.write_bytes(content)
            except FileNotFoundError:
                file.parent.mkdir(parents=True)
                file.write_bytes(content)

    def _is_whole(self, name: str, size: int | None) -> bool:
        with suppress(OSError):
            return size is not None and (not size or os.path.getsize(f"{self.path}/{name}") == size)  # noqa: PTH202
        return False

    def _set_aside_results(self) -> None:
        for name in (RESULTS, LESIONS, PATIENTS):
            self._set_aside(name)

    def _set_aside_edited_tables(self, names: Sequence[str] = _TABLES) -> None:
        for name in names:
            if not self.is_as_written(name):
                self._set_aside(name)

    def _set_aside(self, name: str) -> None:
        if kept := set_aside(self.path / name):
            self.set_aside.append(kept)


@contextmanager
def open_folder(out: Path, inputs: Sequence[Path] = (), *, waits: bool = True) -> Iterator[Folder]:
    """If it `waits`, a review that has the folder for a moment is no reason to fail."""
    wait = _REVIEW_SECONDS if waits and (out / GRADE_LOG).exists() else 0
    with guarded(out, lambda: check_output(out, inputs), wait_seconds=wait), open_journal(out) as journal:
        try:
            yield Folder(out, journal)
        except PermissionError as error:
            held = os.fspath(error.filename2 or error.filename or out)
            if Path(held).parent != out:
                raise
            raise RetinaError(
                f"Could not write {held}. If it is open in Excel or another program, close it. "
                "Then run the same command again; finished rows are kept."
            ) from None
