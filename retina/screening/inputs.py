"""From the paths that a user gave to one named entry for every file under them."""

import os
import stat
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from retina.errors import RetinaError
from retina.imaging.eye import ERROR, SKIPPED
from retina.screening.journal import JOURNAL_NAME
from retina.screening.outcome import Outcome
from retina.screening.people.whose import NOBODY, Whose


@dataclass(slots=True)
class Entry:
    """One row of the results. In the end it has either a `digest` that the journal knows, or an `outcome`."""

    name: str
    file: str
    size: int = 0
    modified: int = 0
    changed: int = 0
    inode: int = 0
    digest: str | None = None
    outcome: Outcome | None = None
    whose: Whose = NOBODY

    @property
    def picture(self) -> str:
        """The digest of a file that ended as a picture, scored or ungradable. Blank for any other."""
        return self.digest if self.digest and not self.outcome else ""


def printable(path: str) -> str:
    r"""The path with any bytes that are not UTF-8 spelled out, as in `M\xfcller.jpg`."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def not_opened(error: OSError, what: str = "file") -> Outcome:
    # `strerror`, because the whole message would bring the file's name into a pseudonymised table.
    return Outcome(
        ERROR,
        f"The {what} could not be opened ({error.strerror or type(error).__name__}). "
        "Check that you may read it and that its drive is connected, then run again.",
    )


def find_entries(paths: Sequence[Path], leave_out: Collection[Path] = ()) -> list[Entry]:
    """List everything under `paths`, sorted by name, apart from the run's own outputs in `leave_out`.

    Names are relative to the path given. If that would give two files one name, all names start from the
    folder that the paths have in common instead.
    """
    for path in paths:
        if not path.exists():
            raise RetinaError(f"{path} does not exist. Check the spelling, and that its drive is connected.")
        if os.path.lexists(path / JOURNAL_NAME):
            raise RetinaError(f"{path} holds screening results. Give the folder with the photographs.")
    roots = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    walk = _Walk({str(path.resolve()) for path in leave_out})
    # Folders first and outermost first, so that a path inside another adds nothing.
    roots.sort(key=lambda root: (not root.is_dir(), len(root.parts)))
    found = [(root, list(walk.under(root))) for root in roots]
    entries = [entry for _, group in found for entry in group]
    if len({entry.name for entry in entries}) < len(entries):
        _name_from_common_folder(found)
    if not entries:
        raise RetinaError(
            f"Nothing could be scored: no files were found in {', '.join(map(str, paths))}. "
            "Give the folder with the photographs."
        )
    return sorted(entries, key=lambda entry: entry.name)


def _name_from_common_folder(found: list[tuple[Path, list[Entry]]]) -> None:
    bases = [(root if root.is_dir() else root.parent).parts for root, _ in found]
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*bases, strict=False))))
    for base, (_, entries) in zip(bases, found, strict=True):
        prefix = "".join(printable(part).rstrip("\\/") + "/" for part in base[shared:])
        for entry in entries:
            entry.name = prefix + entry.name


class _Walk:
    """Lists each real folder once, however many links and arguments lead to it."""

    def __init__(self, leave_out: set[str]) -> None:
        self._leave_out = leave_out
        self._seen: set[str] = set()

    def under(self, root: Path) -> Iterator[Entry]:
        if str(root) in self._seen:
            return
        if not root.is_dir():
            if str(root.parent) not in self._seen:
                self._seen.add(str(root))
                yield file_entry(printable(root.name), str(root))
            return
        # Paths are text here, since a Path for each of many folders costs more than listing them.
        folders = deque([("", str(root), str(root))])
        above, outputs = set(map(str, root.parents)), tuple(output + os.sep for output in self._leave_out)
        while folders:
            prefix, folder, real = folders.pop()
            name = prefix or "./"
            if (real + os.sep).startswith(outputs):
                continue
            if real in self._seen or real in above:
                reason = "A link to a folder that is listed already or lies above this one. Nothing to do."
                yield Entry(name, folder, outcome=Outcome(SKIPPED, reason))
                continue
            self._seen.add(real)
            try:
                children = sorted(os.scandir(real), key=lambda child: child.name)
            except OSError as error:
                yield Entry(name, folder, outcome=not_opened(error, "folder"))
                continue
            if any(child.name == JOURNAL_NAME for child in children):
                reason = "This folder holds the results of another screening. Nothing to do."
                yield Entry(name, folder, outcome=Outcome(SKIPPED, reason))
                continue
            for child in children:
                child_name = prefix + printable(child.name)
                if child.is_symlink() and os.path.isdir(child.path):  # noqa: PTH112 - never raises
                    # Links wait until last, so that files are named by where they really are.
                    folders.appendleft((f"{child_name}/", child.path, os.path.realpath(child.path)))
                elif child.is_dir(follow_symlinks=False):
                    folders.append((f"{child_name}/", child.path, _real_folder(child.path)))
                elif child.path not in self._leave_out:
                    yield file_entry(child_name, child.path)


def _real_folder(path: str) -> str:
    """For one that is no link, in a real folder. Windows' junctions do not count as links, but are."""
    return os.path.realpath(path) if os.name == "nt" else path


def file_entry(name: str, file: str) -> Entry:
    try:
        status = os.stat(file)  # noqa: PTH116 - a Path for each of many files costs more than the call
    except OSError as error:
        return Entry(name, file, outcome=not_opened(error))
    if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device might never end
        return Entry(name, file, outcome=Outcome(SKIPPED, "Not an ordinary file. Nothing to do."))
    return Entry(name, file, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
