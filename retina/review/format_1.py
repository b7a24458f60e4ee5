"""A screening from retina 0.1.0, which knew content by another hash and did not say where its files are."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from retina._io.spreadsheet import read_rows
from retina._parallel.progress import Progress
from retina.data.locate import walk
from retina.imaging.content import content_id
from retina.imaging.eye import UNGRADABLE
from retina.model.referral import refer, referral_rule
from retina.review.originals import Originals
from retina.review.screening import THUMBNAIL, Row, Screening, edition_of, tables_changed
from retina.screening.folder import RECORD, RESULTS
from retina.screening.grades.log import GradeLog
from retina.screening.journal import Journal
from retina.screening.listing import Listed, Listing
from retina.screening.migration import old_id
from retina.screening.outcome import SCORED
from retina.screening.record import ScreeningRecord

_NOTE = "contents of format 1"
_Known = dict[str, tuple[str, int]]
"""The content and the size, by the old id or, for an ungradable picture, by its name."""


def read_format_1(out: Path, journal: Journal, originals: Originals, log: GradeLog) -> Screening:
    """A picture whose original has never been found has no content yet, and cannot be graded."""
    try:
        saved = json.loads((out / RECORD).read_text(encoding="utf-8"))
        record = ScreeningRecord(**saved, referral=referral_rule(None, saved["classes"]), date="")
        results = [_with_new_columns(row, record) for row in read_rows(out / RESULTS)]
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        raise tables_changed(out) from None
    pictures = [row for row in results if row["status"] in (SCORED, UNGRADABLE)]
    originals.guess([row["path"] for row in pictures])
    with log.turn() as turn:
        known: _Known = turn.note(_NOTE) or {}
    _identify([row for row in pictures if _key(row) not in known], journal, originals, known)
    with log.turn() as turn:
        turn.set_note(_NOTE, known)

    listing = Listing(hides_files=record.pseudonymised)
    for row in pictures:
        content, size = known.get(_key(row), ("", 0))
        label = row["label"] or row["status"]
        listing.photographs.append(Listed(row["path"], content, size, "", label, eye=row["laterality"]))
    screening = Screening(f"{edition_of(out)} {len(known)}", record, listing)
    screening.take_tables(out, results)
    return screening


def _with_new_columns(row: Row, record: ScreeningRecord) -> Row:
    return row | {"other_finding": "", "refer": refer(record.referral, row["status"], row["label"], (), ())}


def _key(row: Row) -> str:
    thumbnail = THUMBNAIL.fullmatch(row["thumbnail"])
    return "".join(thumbnail.groups()) if thumbnail else row["path"]


def _identify(rows: list[Row], journal: Journal, originals: Originals, known: _Known) -> None:
    sizes, statuses = journal.file_sizes(), dict(journal.statuses())

    def screened(files: Iterable[Path]) -> Iterator[tuple[str, tuple[str, int]]]:
        for file in files:
            with suppress(OSError, ValueError):
                if file.stat().st_size in sizes and file.is_file():
                    content = file.read_bytes()
                    yield old_id(content), (content_id(content), len(content))

    with Progress("Finding the photographs", len(rows)) as progress:
        for row in rows:
            for old, found in screened(originals.finder.likely(row["path"])):
                if old == _key(row) or statuses.get(old) == row["status"] == UNGRADABLE:
                    known[_key(row)] = found
                    break
            progress.advance()
    if renamed := {_key(row) for row in rows if row["status"] == SCORED} - set(known):
        everything = chain.from_iterable(map(walk, originals.finder.folders))
        known |= {old: found for old, found in screened(everything) if old in renamed}
