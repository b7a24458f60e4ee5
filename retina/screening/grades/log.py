"""Every grade ever given, in order and by the photograph's content. Nothing in it is changed or removed."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from retina.data.graders.headings import words_of
from retina.errors import RetinaError
from retina.screening.folder import GRADE_LOG

FORMAT = 1
_WAIT_SECONDS = 20  # for another grader's turn to end
# A commit returns once it would survive a power cut. A write-ahead log cannot be shared over a network.
_OPEN = """
PRAGMA synchronous = EXTRA;
PRAGMA fullfsync = ON;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS grades (
    number INTEGER PRIMARY KEY, content TEXT, grader TEXT, label TEXT, note TEXT, time TEXT, blind INTEGER
);
"""


class Opinion(NamedTuple):
    label: str = ""
    """Blank for none, which is how a grade is taken back."""
    note: str = ""


class Grade(NamedTuple):
    grader: str
    label: str
    note: str
    time: str
    blind: bool
    """It was given before the grader could see any other answer."""


class GradedMeanwhile(RetinaError):
    """The grader's own grade is no longer the one that they were looking at."""


class GradeLog:
    """Several processes may share the file, but threads must take turns with one of these."""

    def __init__(self, out: Path) -> None:
        self.file = out / GRADE_LOG
        self._changed: list[str] = []  # the content of each entry that has been read
        # Graders go by their names' words, as they do when grades.csv is read as a manifest.
        self._last: dict[str, dict[str, Grade]] = {}

    def create(self) -> None:
        with self._connection() as database:
            database.execute("INSERT OR IGNORE INTO notes VALUES ('format', ?)", (FORMAT,))

    def catch_up(self) -> None:
        """Read what others have added."""
        if self.file.exists():
            with self._connection() as database:
                self._read(database)

    @property
    def length(self) -> int:
        return len(self._changed)

    def changed_since(self, length: int) -> set[str]:
        return set(self._changed[length:])

    def of(self, content: str) -> list[Grade]:
        """Each grader's present grade."""
        return [grade for grade in self._last.get(content, {}).values() if grade.label]

    def by(self, grader: str, content: str) -> Grade | None:
        grade = self._last.get(content, {}).get(words_of(grader))
        return grade if grade and grade.label else None

    def has_graded(self, grader: str, content: str) -> bool:
        """Even if they took it back."""
        return words_of(grader) in self._last.get(content, {})

    def graded(self) -> list[str]:
        return [content for content in self._last if self.of(content)]

    def add(self, content: str, grader: str, opinion: Opinion, replaces: Opinion, *, blind: bool) -> None:
        """Returns once the grade is on disk. Sending it twice does no harm."""
        with self.turn() as turn:
            last = self._last.get(content, {}).get(words_of(grader))
            present = Opinion(last.label, last.note) if last else Opinion()
            if present == opinion:
                return
            if present != replaces:
                raise GradedMeanwhile(
                    f"In another tab or window, your grade of this photograph became: "
                    f"{present.label or 'none'}. To replace that, give your grade again."
                )
            if last:  # the other answers have been on show since, but a new note is no new grade
                blind = last.blind and last.label == opinion.label
            time = datetime.now().astimezone().isoformat(" ", "seconds")
            turn.database.execute(
                "INSERT INTO grades VALUES (NULL, ?, ?, ?, ?, ?, ?)", (content, grader, *opinion, time, blind)
            )
        self.catch_up()

    @contextmanager
    def turn(self) -> Iterator["Turn"]:
        """Keep other writers out, and catch up with them."""
        if not self.file.exists():
            raise RetinaError(f"{self.file} is gone. Put it back, or connect its drive.")
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            self._read(database)
            yield Turn(database)
            database.execute("COMMIT")

    def _read(self, database: sqlite3.Connection) -> None:
        if (Turn(database).note("format") or FORMAT) > FORMAT:
            raise RetinaError(f"{self.file} was written by a newer retina. Upgrade to use its grades.")
        entries = database.execute("SELECT * FROM grades WHERE number > ? ORDER BY number", (self.length,))
        for _, content, grader, label, note, time, blind in entries.fetchall():
            grade = Grade(grader, label, note, time, bool(blind))
            self._last.setdefault(content, {})[words_of(grader)] = grade
            self._changed.append(content)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, _WAIT_SECONDS, isolation_level=None)) as database:
                database.executescript(_OPEN)
                yield database
        except sqlite3.OperationalError as error:
            raise RetinaError(
                f"Could not write to {self.file} ({error}). Check the free disk space and the folder's "
                "permissions, then try again; earlier grades are kept."
            ) from None
        except sqlite3.DatabaseError as error:
            raise RetinaError(
                f"{self.file} is damaged ({error}). Restore it from a backup, or move it away to go on "
                "without it; grades.csv is kept either way."
            ) from None


class Turn(NamedTuple):
    database: sqlite3.Connection

    def note(self, name: str) -> Any:
        row = self.database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def set_note(self, name: str, value: Any) -> None:
        self.database.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))
