"""The key files: where they are kept, and reading and writing them without loss."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from retina._io import spreadsheet
from retina.data.by_content import key_beside
from retina.errors import RetinaError
from retina.screening.journal import Journal

Row = dict[str, str]


@dataclass(frozen=True)
class Key:
    path: Path
    columns: tuple[str, ...]
    """Those that every row must have. Users may add their own."""
    witness: str
    """The journal's note that holds one of this key's pseudonyms, by which the key is known again."""

    @property
    def lock(self) -> Path:
        return self.path.with_name(f".{self.path.name}.lock")

    def check(self, journal: Journal) -> None:
        pseudonyms, witness = {row["pseudonym"] for row in self._read()}, journal.note(self.witness)
        if witness and witness not in pseudonyms:
            raise RetinaError(
                f"The key to these results is not at {self.path}. Put it back, give its place with --key, "
                "or choose another output folder."
            )

    @contextmanager
    def editing(self, journal: Journal) -> Iterator[list[Row]]:
        """The rows, saved afterwards if they changed. The key is locked, since screenings may share it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.lock):
            rows = self._read()
            before = [dict(row) for row in rows]
            yield rows
            if rows != before:
                header = list(dict.fromkeys(name for row in rows for name in row))
                cells = ([row.get(name) for name in header] for row in rows)
                spreadsheet.write_rows(self.path, header, cells, bom=True)
                self.path.chmod(0o600)
        if rows and not journal.note(self.witness):
            journal.set_note(self.witness, rows[-1]["pseudonym"])

    def _read(self) -> list[Row]:
        if not self.path.exists():
            return []
        try:
            rows = [row for row in spreadsheet.read_rows(self.path) if any(row.values())]
        except UnicodeDecodeError:
            rows = []
        if not rows or not all(name in row for row in rows for name in self.columns):
            raise RetinaError(
                f"{self.path} is not a key as retina wrote it, and will not be overwritten. "
                "Restore the original, or name another file with --key."
            )
        return rows


def keys_for(out: Path, chosen: Path | None) -> tuple[Key, Key]:
    """For files and for patients. Never in the output folder, so that sharing it does not share the names."""
    out = out.resolve()
    path = chosen or key_beside(out)
    if path.resolve().is_relative_to(out):
        raise RetinaError(f"The key {path} would travel with the results in {out}. Put it somewhere else.")
    return (
        Key(path, ("pseudonym", "path", "file"), "a pseudonym"),
        Key(path.with_stem(f"{path.stem}-patients"), ("pseudonym", "patient"), "a patient's pseudonym"),
    )
