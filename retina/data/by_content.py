"""Finding a photograph by its content, for grades that must not pass to another file of the same name."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from retina._io.spreadsheet import read_rows
from retina.data.locate import walk
from retina.imaging.content import file_content_id

CONTENT_COLUMNS = ["content", "bytes", "original"]
"""In a manifest: each file's SHA-256, its size, and where it was last seen."""


def key_beside(out: Path) -> Path:
    """Where the key to a screening's pseudonyms is kept, unless the user chooses."""
    out = out.resolve()
    return out.parent / f"{out.name}-key.csv"


class Finder:
    """Looks where a photograph was, then beside that in case it was renamed, then all through `folders`."""

    def __init__(self, screening: Path, folders: Sequence[Path] = ()) -> None:
        self.folders = list(folders)
        self.guesses: list[Path] = []
        """Folders in which names are tried, but which are not searched."""
        self._key: dict[str, tuple[str, str]] = {}
        with suppress(OSError, UnicodeDecodeError, KeyError):  # without a key there is still the search
            self._key = {
                row["pseudonym"]: (row["path"], row["file"]) for row in read_rows(key_beside(screening))
            }
        self.forget()

    def forget(self) -> None:
        """For when files may have moved since they were listed."""
        self._sizes: dict[tuple[Path, bool], dict[int, list[Path]]] = {}
        self._contents: dict[Path, str] = {}

    def real_name(self, name: str) -> str:
        return self._key[name][0] if name in self._key else name

    def likely(self, name: str, file: str = "") -> list[Path]:
        """Where the photograph that the screening calls `name` may be, if it has not been renamed."""
        name, file = self._key.get(name, (name, file))
        places = [folder / name for folder in (*self.folders, *self.guesses)]
        return [Path(file), *places] if file else places

    def find(self, content: str, size: int, likely: Sequence[Path]) -> Path | None:
        for file in likely:
            if file_content_id(file) == content:
                return file
        for file in self._of_size(size, likely):
            if file not in self._contents:
                self._contents[file] = file_content_id(file)
            if self._contents[file] == content:
                return file
        return None

    def _of_size(self, size: int, likely: Sequence[Path]) -> Iterator[Path]:
        beside = [(file.parent, False) for file in likely]
        for folder, is_deep in [*beside, *((folder, True) for folder in self.folders)]:
            if (folder, is_deep) not in self._sizes:
                self._sizes[folder, is_deep] = _by_size(walk(folder) if is_deep else _files_in(folder))
            yield from self._sizes[folder, is_deep].get(size, ())


def locate_by_content(
    manifest: Path, folder: Path, rows: Iterable[tuple[int, str, str, str, str]]
) -> tuple[dict[int, str], dict[int, str]]:
    """The files and the faults, by row. Each of `rows` has its number, its path and the `CONTENT_COLUMNS`."""
    finder, files, faults = Finder(manifest.parent, [folder]), {}, {}
    for row, path, content, size, original in rows:
        likely = finder.likely(path, original)
        if file := finder.find(content, int(size) if size.isdecimal() else -1, likely):
            files[row] = str(file)
        elif any(map(os.path.isfile, likely)):
            faults[row] = "the file now holds another photograph than the one that was graded"
        else:
            faults[row] = "file not found"
    return files, faults


def _files_in(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except (OSError, ValueError):
        return []


def _by_size(files: Iterable[Path]) -> dict[int, list[Path]]:
    found = defaultdict(list)
    for file in files:
        with suppress(OSError):
            found[file.stat().st_size].append(file)
    return found
