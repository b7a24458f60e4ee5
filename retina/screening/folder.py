"""The output folder of a screening: its layout, and the rules that keep earlier work in it safe."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from retina._io.guard import guarded, refuse_foreign
from retina.errors import RetinaError
from retina.imaging.content import file_content_id
from retina.screening.journal import JOURNAL_NAME, Journal, open_journal
from retina.screening.outcome import SCORED, Outcome

RESULTS, WORKBOOK, EVIDENCE = "results.csv", "results.xlsx", "evidence.csv"
RECORD, PAGE, THUMBNAILS, EARLIER = "screening.json", "report.html", "thumbnails", "earlier"


def thumbnail_name(digest: str) -> str:
    return f"{THUMBNAILS}/{digest[:2]}/{digest[2:32]}.jpg"  # short, for Windows' limit on a path


def check_output(out: Path, inputs: Sequence[Path]) -> None:
    for path in inputs:
        if path.resolve().is_relative_to(out.resolve()):
            raise RetinaError(
                f"The output folder {out} holds the input {path}. Choose a new folder for the results."
            )
    refuse_foreign(out, JOURNAL_NAME, "a screening")


class Folder:
    """An output folder that this run has to itself."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self.journal = path, journal
        self.set_aside: list[Path] = []

    def save(self, digest: str, file_size: int, outcome: Outcome, thumbnail: bytes) -> None:
        if thumbnail:
            file = self.path / thumbnail_name(digest)
            try:
                file.write_bytes(thumbnail)
            except FileNotFoundError:
                file.parent.mkdir(parents=True)
                file.write_bytes(thumbnail)
        self.journal.add(digest, file_size, len(thumbnail), outcome)

    def has(self, digest: str) -> bool:
        """Whether this content is finished. Checking thumbnails here saves syncing each of them to disk."""
        size = self.journal.thumbnail_size(digest)
        with suppress(OSError):
            return size is not None and (
                not size or (self.path / thumbnail_name(digest)).stat().st_size == size
            )
        return False

    def start_afresh(self) -> None:
        self._set_aside(RESULTS)
        self._set_aside_edited_tables()
        for name in (PAGE, RECORD, WORKBOOK, EVIDENCE):
            (self.path / name).unlink(missing_ok=True)
        self.journal.forget_all()
        shutil.rmtree(self.path / THUMBNAILS, ignore_errors=True)

    def make_way_for(self, digests: Collection[str]) -> None:
        """Forget content that is gone, and set aside any table whose replacement would lose something."""
        gone = {digest: status for digest, status in self.journal.statuses() if digest not in digests}
        if SCORED in gone.values():
            self._set_aside(RESULTS)
        self._set_aside_edited_tables()
        for digest in gone:
            (self.path / thumbnail_name(digest)).unlink(missing_ok=True)
            self.journal.forget(digest)

    def wrote(self, name: str) -> None:
        self.journal.set_note(name, file_content_id(self.path / name))

    def _set_aside_edited_tables(self) -> None:
        for name in (RESULTS, WORKBOOK, EVIDENCE):
            table = self.path / name
            if table.exists() and file_content_id(table) != self.journal.note(name):
                self._set_aside(name)

    def _set_aside(self, name: str) -> None:
        table = self.path / name
        if table.exists():
            choices = (self.path / EARLIER / f"{table.stem}-{number}{table.suffix}" for number in count(1))
            target = next(choice for choice in choices if not choice.exists())
            target.parent.mkdir(exist_ok=True)
            self.set_aside.append(table.rename(target))


@contextmanager
def open_folder(out: Path, inputs: Sequence[Path] = ()) -> Iterator[Folder]:
    with guarded(out, lambda: check_output(out, inputs)), open_journal(out) as journal:
        for leftover in out.glob(".partial-*"):
            leftover.unlink()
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
