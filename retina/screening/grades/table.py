"""grades.csv: the present grades of a screening's photographs, as a manifest."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from retina._io.spreadsheet import write_rows
from retina.data.by_content import CONTENT_COLUMNS
from retina.imaging.content import file_content_id
from retina.screening.folder import GRADES, set_aside
from retina.screening.grades.log import GradeLog
from retina.screening.grades.sample import graded_sample, random_order
from retina.screening.listing import Listed, Listing

COLUMNS = ["path", "label", "patient", "eye", "visit", "grader", "time", "note", "blind", "sample"]
COLUMNS += ["model_label", *CONTENT_COLUMNS]


class GradeTable:
    def __init__(self, out: Path, listing: Listing) -> None:
        self._file = out / GRADES
        self.order = random_order(listing.photographs)
        self.first_with: dict[str, Listed] = {}
        """Copies share their grades, and are listed once so that no study counts them twice."""
        for each in listing.photographs:
            self.first_with.setdefault(each.content, each)

    def write(self, log: GradeLog, where: Callable[[Listed], str] = lambda each: each.file) -> Path | None:
        """Returns where the old table was kept, if it was edited or lists photographs that are gone."""
        with log.turn() as turn:
            if not log.length:
                return None
            gone = sum(content not in self.first_with for content in log.graded())
            written, gone_before = turn.note(GRADES) or ("", 0)
            kept = None
            if gone > gone_before or file_content_id(self._file) != written:
                kept = set_aside(self._file)
            write_rows(self._file, COLUMNS, self._rows(log, where), bom=True)
            turn.set_note(GRADES, [file_content_id(self._file), gone])
        return kept

    def _rows(self, log: GradeLog, where: Callable[[Listed], str]) -> Iterator[list[Any]]:
        sample = {each.content for each in graded_sample(self.order, log.of)}
        for content in log.graded():
            if not (each := self.first_with.get(content)):
                continue
            for grade in log.of(content):
                yield [
                    *(each.name, grade.label, each.patient, each.eye, each.visit),
                    *(grade.grader, grade.time, grade.note, _yes_no(grade.blind), _yes_no(content in sample)),
                    *(each.label, content, each.size, where(each)),
                ]


def _yes_no(is_so: bool) -> str:
    return "yes" if is_so else "no"
