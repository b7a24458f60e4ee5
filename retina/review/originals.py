"""Where a screening's photographs are now. A file counts only if it holds what was screened."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from retina.data.by_content import Finder
from retina.errors import RetinaError
from retina.imaging.content import content_id
from retina.screening.listing import Listed

_NAMES_TRIED = 5
_LISTS_LAST_SECONDS = 10


class Missing(RetinaError):
    """The grader can mend it by saying where the photographs are. The message names no file."""


class Originals:
    """Threads may share it."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self.finder = Finder(out)
        self._found: dict[str, Path] = {}
        self._searching = threading.Lock()
        self._listed_at = time.monotonic()

    def search_in(self, folder: Path) -> None:
        if not os.path.isdir(folder):  # noqa: PTH112 - never raises, whatever was typed
            raise Missing("There is no such folder. Check the spelling, and that its drive is connected.")
        with self._searching:
            others = [other for other in self.finder.folders if other != folder.resolve()]
            self.finder.folders = [folder.resolve(), *others]
            self.finder.forget()

    def guess(self, names: Sequence[str]) -> None:
        """Photographs and their results tend to travel together, as on a memory stick."""
        near = [self._out.resolve().parent, Path.cwd()]
        for folder in list(near):
            with suppress(OSError):
                near += sorted(folder.iterdir())
        tried = [self.finder.real_name(name) for name in names[:: len(names) // _NAMES_TRIED + 1]]
        self.finder.guesses = [
            folder
            for folder in dict.fromkeys(near)
            if any(os.path.isfile(folder / name) for name in tried)  # noqa: PTH113 - never raises
        ]

    def read(self, copies: Sequence[Listed]) -> bytes:
        """The content that all the `copies` had."""
        wanted = copies[0]
        likely = [file for each in copies for file in self._likely(each)]
        for file in likely:
            if content := self._read(file, wanted):
                return content
        with self._searching:
            if time.monotonic() - self._listed_at > _LISTS_LAST_SECONDS:
                self.finder.forget()
            elsewhere = self.finder.find(wanted.content, wanted.size, likely)
            if elsewhere:  # after a miss, the files may be put right at any moment
                self._listed_at = time.monotonic()
        if elsewhere and (content := self._read(elsewhere, wanted)):
            return content
        if any(map(os.path.isfile, likely)):
            raise Missing("This file now holds another photograph than the one that was screened.")
        raise Missing("The original is not where it was screened.")

    def last_seen(self, each: Listed) -> str:
        """For grades.csv, whose reader checks the content."""
        if each.content not in self._found:
            if not (file := next(filter(os.path.isfile, self._likely(each)), None)):
                return each.file
            self._found[each.content] = file
        return str(self._found[each.content])

    def _likely(self, each: Listed) -> list[Path]:
        found = self._found.get(each.content)
        return [*filter(None, [found]), *self.finder.likely(each.name, each.file)]

    def _read(self, file: Path, wanted: Listed) -> bytes | None:
        """What is checked is what is shown, even if the file changes meanwhile."""
        with suppress(OSError, ValueError):
            if file.is_file() and file.stat().st_size == wanted.size:
                content = file.read_bytes()
                if content_id(content) == wanted.content:
                    self._found[wanted.content] = file
                    return content
        return None
