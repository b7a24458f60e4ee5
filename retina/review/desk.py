"""One grader at one screening: what they may see, and what becomes of their grades."""

import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from retina.data.graders.headings import words_of
from retina.errors import RetinaError
from retina.review.error_rates import sample_sentences
from retina.review.format_1 import read_format_1
from retina.review.originals import Missing, Originals
from retina.review.screening import Screening, edition_of, read_screening
from retina.screening.folder import EARLIER, GRADES, open_folder
from retina.screening.grades.log import Grade, GradeLog, Opinion
from retina.screening.grades.sample import graded_sample
from retina.screening.grades.table import GradeTable
from retina.screening.grades.verdicts import choices, is_disputed
from retina.screening.journal import JOURNAL_NAME
from retina.screening.listing import Listed

_FOLDER_NOTE = "folder of the originals"
_LONGEST_NAME = 60


class Unknown(RetinaError):
    """Not in this screening, or not to be seen yet."""


class Desk:
    """Threads may share it. Whatever could give an answer away passes through `may_see`."""

    def __init__(self, out: Path, grader: str, *, blind: bool, data: Path | None = None) -> None:
        if not (out / JOURNAL_NAME).is_file():
            raise RetinaError(f"{out} holds no screening. Give the folder that `retina screen --out` wrote.")
        self.out, self.grader, self.blind = out, " ".join(grader.split()), blind
        if not (words_of(grader) and self.grader.isprintable() and len(self.grader) <= _LONGEST_NAME):
            raise RetinaError("Give --grader your name or initials, as in --grader AB.")
        self.lock = threading.RLock()
        self.problems: dict[str, str] = {}
        """What the grader should know of the tables, by the name of the file concerned."""
        self.log, self.originals = GradeLog(out), Originals(out)
        self.log.create()
        with self.log.turn() as turn, suppress(Missing):
            if folder := turn.note(_FOLDER_NOTE):
                self.originals.search_in(Path(folder))
        if data:
            try:
                self.originals.search_in(data)
            except Missing as error:
                raise RetinaError(f"{data}: {error}") from None
        self.read()

    def read(self, *, waits: bool = True) -> None:
        """Take up the screening as it is now."""
        with open_folder(self.out, waits=waits) as folder:
            edition = edition_of(self.out)
            if folder.journal.note("format") == 1:
                screening = read_format_1(self.out, folder.journal, self.originals, GradeLog(self.out))
            else:
                screening = read_screening(self.out)
                self.originals.guess([each.name for each in screening.listing.photographs])
        if not screening.listing.photographs:
            raise RetinaError(f"The screening in {self.out} has no photograph to grade.")
        copies = defaultdict(list)
        for each in screening.listing.photographs:
            copies[each.content].append(each)
        copies.pop("", None)
        with self.lock:
            self.screening: Screening = screening
            self.table, self._copies = GradeTable(self.out, screening.listing), dict(copies)
            self._edition = edition
            self._written: object = None

    @property
    def is_current(self) -> bool:
        return edition_of(self.out) == self._edition

    def copies(self, content: str) -> list[Listed]:
        if content not in self._copies:
            raise Unknown("This photograph is not in the screening, or no longer. Reload the page.")
        return self._copies[content]

    def may_see(self, content: str) -> bool:
        """The model's answer and other graders'."""
        return not self.blind or self.log.by(self.grader, content) is not None

    def news(self, since: int) -> dict[str, Any]:
        """What a page lacks that has seen so many entries of the log."""
        with self.lock:
            self.log.catch_up()
            changed = self.log.changed_since(since) & self._copies.keys()
            if self.blind:  # not even which photographs others have graded
                changed = {content for content in changed if self.log.has_graded(self.grader, content)}
            return {
                "edition": self.screening.edition,
                "screened": self._edition,
                "seen": self.log.length,
                "changes": {content: self._state(content) for content in changed},
                "problems": list(self.problems.values()),
                "sample": self.sample_sentences(),
            }

    def sample_sentences(self) -> str:
        sample = graded_sample(self.table.order, self._visible_grades)
        return sample_sentences(sample, self.screening, self._visible_grades)

    def grade(self, content: str, opinion: Opinion, replaces: Opinion) -> None:
        with self.lock:
            self.copies(content)
            mine = self.log.by(self.grader, content)  # perhaps in another model's words, and given a note now
            if opinion.label not in ("", *choices(self.screening.record.classes), mine and mine.label):
                raise Unknown("That is not one of this screening's grades. Reload the page.")
            self.log.add(content, self.grader, opinion, replaces, blind=self.blind)
            self.write_grades()

    def write_grades(self) -> None:
        """The grades are safe in the log whether or not this works, so a failure is only noted."""
        with self.lock:
            if not self.is_current:  # its rows would undo those that a newer screening wrote
                return
            try:
                self.log.catch_up()
                if self._written != self.log.length or not (self.out / GRADES).exists():
                    hides_files = self.screening.listing.hides_files
                    where = (lambda _: "") if hides_files else self.originals.last_seen
                    if kept := self.table.write(self.log, where):
                        self.tell_of(kept)
                    self._written = self.log.length
                self.problems.pop(GRADES, None)
            except (OSError, RetinaError):
                self.problems[GRADES] = behind(GRADES)

    def tell_of(self, kept: Path) -> None:
        name = f"{EARLIER}/{kept.name}"
        self.problems[EARLIER] = f"A table had edits or rows that the new one lacks, and is kept as {name}."

    def find_originals_in(self, folder: Path, content: str) -> None:
        """The folder is kept if the photograph with this content, or any that had none yet, is in it."""
        known, folders = len(self._copies), self.originals.finder.folders
        self.originals.search_in(folder)
        try:
            if content:
                self.originals.read(self.copies(content))
            elif self.screening.record.format == 1:
                self.read()
            if not content and len(self._copies) == known:
                raise Missing
        except RetinaError:
            self.originals.finder.folders = folders
            raise Missing("The photograph is not in that folder, or in any folder inside it.") from None
        with self.lock:
            self._written = None
            if not self.screening.listing.hides_files:
                with self.log.turn() as turn:
                    turn.set_note(_FOLDER_NOTE, str(folder.resolve()))

    def _visible_grades(self, content: str) -> list[Grade]:
        return self.log.of(content) if self.may_see(content) else []

    def _state(self, content: str) -> dict[str, Any]:
        grades, mine = self._visible_grades(content), self.log.by(self.grader, content)
        state: dict[str, Any] = {
            "mine": mine and mine._asdict(),
            "others": [grade._asdict() for grade in grades if grade is not mine],
            "disputed": is_disputed(grades),
        }
        if self.blind and mine:
            state["findings"] = [self.screening.findings[each.name] for each in self._copies[content]]
        return state


def behind(table: str) -> str:
    return (
        f"Your grades are saved, but {table} could not be brought up to date. If it is open in Excel, "
        "close it, and check the free disk space."
    )
