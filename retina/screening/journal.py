"""Outcomes by file content, saved as they finish, so that a run can resume."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from retina.errors import RetinaError
from retina.lesions.columns import Lesion
from retina.screening.measuring import Measurement
from retina.screening.outcome import Mark, Outcome

JOURNAL_NAME = "screening.sqlite"
FORMAT = 2

# The exclusive mode lets the write-ahead log work on network drives. A power cut can lose the last rows but
# cannot damage the rest.
_OPEN = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS outcomes (
    digest TEXT PRIMARY KEY, file_size INTEGER, thumbnail_size INTEGER,
    status TEXT, summary TEXT, evidence TEXT
);
CREATE TABLE IF NOT EXISTS measurements (
    digest TEXT PRIMARY KEY, mask_size INTEGER, overlay_size INTEGER, cells TEXT, lesions TEXT
);
CREATE TABLE IF NOT EXISTS stamps (stamp TEXT PRIMARY KEY, digest TEXT);
COMMIT;
"""


class Journal:
    """Holds no file name, so it is as safe to share as the results beside it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def note(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def set_note(self, name: str, value: Any) -> None:
        self._database.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))

    def add(self, digest: str, file_size: int, thumbnail_size: int, outcome: Outcome) -> None:
        *summary, evidence = outcome
        self._database.execute(
            "REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?)",
            (digest, file_size, thumbnail_size, outcome.status, json.dumps(summary), json.dumps(evidence)),
        )

    def outcome(self, digest: str) -> Outcome:
        """Without its evidence."""
        return Outcome(*json.loads(self._cell("summary", digest)))

    def evidence(self, digest: str) -> list[Mark]:
        return [Mark(*mark) for mark in json.loads(self._cell("evidence", digest))]

    def thumbnail_size(self, digest: str) -> int | None:
        """0 for content that was not scored, None for content that the journal does not know."""
        size: int | None = self._cell("thumbnail_size", digest)
        return size

    def add_measurement(self, digest: str, measurement: Measurement) -> None:
        cells, lesions, mask, overlay = measurement
        self._database.execute(
            "REPLACE INTO measurements VALUES (?, ?, ?, ?, ?)",
            (digest, len(mask), len(overlay), json.dumps(cells), json.dumps(lesions)),
        )

    def measurements(self, digest: str) -> dict[str, Any]:
        """By their columns in results.csv. Empty for content that was not measured."""
        cells: dict[str, Any] = json.loads(self._cell("cells", digest, "measurements") or "{}")
        return cells

    def lesions(self, digest: str) -> list[Lesion]:
        return [Lesion(*row) for row in json.loads(self._cell("lesions", digest, "measurements") or "[]")]

    def picture_sizes(self, digest: str) -> tuple[int | None, int | None]:
        """Of the mask and the overlay: 0 where there is none, None for content that was not measured."""
        return self._cell("mask_size", digest, "measurements"), self._cell(
            "overlay_size", digest, "measurements"
        )

    def file_sizes(self) -> set[int]:
        return {size for (size,) in self._database.execute("SELECT file_size FROM outcomes")}

    def stamps(self) -> dict[str, str]:
        """The digest of each file that had this stamp."""
        return dict(self._database.execute("SELECT stamp, digest FROM stamps"))

    def set_stamps(self, stamps: dict[str, str]) -> None:
        if stamps != self.stamps():
            with self._database:
                self._database.execute("BEGIN")
                self._database.execute("DELETE FROM stamps")
                self._database.executemany("INSERT INTO stamps VALUES (?, ?)", stamps.items())

    def statuses(self) -> Iterator[tuple[str, str]]:
        """Each digest with its status."""
        return self._database.execute("SELECT digest, status FROM outcomes")

    def forget(self, digest: str) -> None:
        self._database.execute("DELETE FROM measurements WHERE digest = ?", (digest,))
        self._database.execute("DELETE FROM outcomes WHERE digest = ?", (digest,))

    def forget_measurements(self) -> None:
        self._database.execute("DELETE FROM measurements")

    def forget_all(self) -> None:
        self._database.execute("DELETE FROM outcomes")

    def _cell(self, column: str, digest: str, table: str = "outcomes") -> Any:
        row = self._database.execute(f"SELECT {column} FROM {table} WHERE digest = ?", (digest,)).fetchone()
        return row[0] if row else None


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    try:
        with closing(sqlite3.connect(folder / JOURNAL_NAME, timeout=0, isolation_level=None)) as database:
            database.executescript(_OPEN)
            journal = Journal(database)
            if (journal.note("format") or FORMAT) > FORMAT:
                raise RetinaError(
                    f"{folder} was written by a newer retina. Upgrade, or choose another output folder."
                )
            yield journal
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):
            problem = (
                f"Could not write to {folder} ({error}). Check the free disk space and the folder's "
                "permissions, then run the same command again; finished rows are kept."
            )
        else:
            problem = f"{folder / JOURNAL_NAME} is damaged ({error}). Choose another output folder."
        raise RetinaError(problem) from None
