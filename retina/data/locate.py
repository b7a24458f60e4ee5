"""From a path as someone typed it to the one file that it means."""

import filecmp
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".ppm", ".bmp", ".dcm", ".dicom", ".jp2"}


class NotLocated(Exception):
    """No file, or more than one, answers to a name. The message says which."""


def name_key(name: str) -> str:
    """A file name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def image_stem(name: str) -> str | None:
    """An image's name without its extension, for comparing; None if it is not named like an image."""
    stem, dot, suffix = name_key(name).rpartition(".")
    return stem if dot + suffix in IMAGE_SUFFIXES else None


def walk(root: Path) -> Iterator[Path]:
    """Every file under `root` but the hidden ones, in a fixed order, through links but never in circles."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


class DataFolder:
    """The folder that a manifest's paths are relative to. Each directory is listed at most once."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))  # noqa: PTH100 - links are left as the user made them
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, written: str) -> Path | None:
        """The file at `written`, give or take letter case and a missing extension; never one elsewhere."""
        if os.path.isfile(exact := self.root / written):  # noqa: PTH113 - never raises, whatever was typed
            return exact
        *folders, name = self._relative_parts(written) or ("",)
        places = [self.root]
        for folder in folders:
            places = [entry for place in places for entry in self._listing(place).get(name_key(folder), [])]
        files = [entry for place in places for entry in self._listing(place).get(name_key(name), [])]
        return self.only([file for file in files if file.is_file()])

    def find_below(self, name: str) -> Path | None:
        """The only image of this name in the whole tree."""
        with_suffix = [
            file
            for file in self.images.get(image_stem(name) or "", [])
            if name_key(file.name) == name_key(name)
        ]
        return self.only(with_suffix or self.images.get(name_key(name), []))

    def only(self, files: list[Path]) -> Path | None:
        """The single file among `files`, where identical copies count as one."""
        if any(not filecmp.cmp(files[0], other, shallow=False) for other in files[1:]):
            raise NotLocated(f"could be {' or '.join(map(self.relative, files[:4]))}; move the others away")
        return files[0] if files else None

    def relative(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()

    @cached_property
    def files(self) -> list[Path]:
        return [file for file in walk(self.root) if file.is_file()]

    @cached_property
    def images(self) -> dict[str, list[Path]]:
        """Every image in the whole tree, by `image_stem`."""
        found = defaultdict(list)
        for file in self.files:
            if stem := image_stem(file.name):
                found[stem].append(file)
        return dict(found)

    def _relative_parts(self, written: str) -> tuple[str, ...]:
        """A full path from another computer counts from the folder that is named like this one."""
        parts = PurePosixPath(written).parts
        if not PureWindowsPath(written).anchor:
            return parts
        keys = [name_key(part) for part in parts]
        own_name = name_key(self.root.name)
        return parts[keys.index(own_name) + 1 :] if keys.count(own_name) == 1 else ()

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            entries = defaultdict(list)
            for entry in sorted(folder.iterdir()) if folder.is_dir() else []:
                entries[name_key(entry.name)].append(entry)
                if stem := image_stem(entry.name):
                    entries[stem].append(entry)
            self._listings[folder] = entries
        return self._listings[folder]
