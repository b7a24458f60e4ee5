"""Random names in place of file names, each of which leads to one photograph."""

import os
import secrets
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from retina.imaging.content import file_content_id
from retina.screening.inputs import Entry, printable
from retina.screening.journal import Journal
from retina.screening.pseudonyms.keys import Key, Row


def pseudonymise(entries: list[Entry], key: Key, journal: Journal) -> None:
    """Rename and reorder screened entries. A key loses no row, so shared tables can still be traced."""
    with key.editing(journal) as rows:
        for row in rows:
            row.setdefault("content", "")  # which a key from 0.1.0 lacks
        known = _recognise(entries, rows, key.path.stat().st_mtime_ns if rows else 0)
        for number, entry in enumerate(entries):
            if number not in known:
                known[number] = {"pseudonym": f"image-{secrets.token_hex(8)}", "path": "", "file": ""}
                rows.append(known[number])
            row = known[number]
            if row["file"] != printable(entry.file) and not _still_leads_there(row):
                row.update(path=entry.name, file=printable(entry.file))
            row["content"] = entry.digest or row.get("content", "")
            entry.name = row["pseudonym"]
        _note_replaced(entries, rows)
    entries.sort(key=lambda entry: entry.name)  # the order of the rows would give the names' order away


def _recognise(entries: list[Entry], rows: list[Row], key_written: int) -> dict[int, Row]:
    """The row of each entry that has one. Cameras reuse names, so a name alone never finds a photograph."""
    by_file: dict[str, list[Row]] = defaultdict(list)
    by_content: dict[str, list[Row]] = defaultdict(list)
    unread_by_name: dict[str, list[Row]] = defaultdict(list)
    for row in reversed(rows):
        by_file[row["file"]].append(row)
        (by_content[row["content"]] if row["content"] else unread_by_name[row["path"]]).append(row)

    def in_place(entry: Entry) -> Iterator[Row]:
        return (row for row in by_file[printable(entry.file)] if row["content"] == entry.digest)

    def untouched(entry: Entry) -> Iterator[Row]:
        """Where one side's content is unknown, the file must be older than the key."""
        for row in by_file[printable(entry.file)]:
            if not (row["content"] and entry.digest) and entry.modified <= key_written:
                yield row

    def moved_with_its_folder(entry: Entry) -> Iterator[Row]:
        if entry.digest:
            return (row for row in by_content[entry.digest] if row["path"] == entry.name)
        return (row for row in unread_by_name[entry.name] if not os.path.lexists(row["file"]))

    def renamed(entry: Entry) -> Iterator[Row]:
        return (row for row in by_content[entry.digest or ""] if not _still_leads_there(row))

    known: dict[int, Row] = {}
    taken: set[str] = set()
    for candidates in (in_place, untouched, moved_with_its_folder, renamed):
        for number, entry in enumerate(entries):
            if number in known:
                continue
            if found := next((row for row in candidates(entry) if row["pseudonym"] not in taken), None):
                known[number] = found
                taken.add(found["pseudonym"])
        for content, same in by_content.items():  # so that no file is read for a row that is taken
            by_content[content] = [row for row in same if row["pseudonym"] not in taken]
    return known


def _still_leads_there(row: Row) -> bool:
    return bool(row.get("content")) and file_content_id(Path(row["file"])) == row["content"]


def _note_replaced(entries: list[Entry], rows: list[Row]) -> None:
    """Say which rows' files now hold another photograph."""
    now = {printable(entry.file): entry.digest for entry in entries if entry.digest}
    for row in rows:
        if row["content"] and row["file"] in now:
            if now[row["file"]] != row["content"]:
                row["replaced"] = "yes"
            elif row.get("replaced"):
                row["replaced"] = ""
