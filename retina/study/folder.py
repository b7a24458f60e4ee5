"""An output folder belongs to one study: the same one may resume in it, and no other may touch it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from retina._io.files import write_text
from retina.errors import RetinaError
from retina.model.cache import Cache, key_of
from retina.study.fitting import Checkpoints

_IDENTITY, _CACHE, _CHECKPOINTS = "study.json", "study-cache", "checkpoints"
# What a study writes, and what marks the results of a screening.
_TAKEN = (
    *("record.json", "predictions.csv", "images.csv", "metrics.csv", "methods.md", "report.html"),
    *("statistics", "atoms", "gallery", "tables", "figures", "results.csv"),
)


class StudyFolder:
    def __init__(self, path: Path, settings: object, field_size: int) -> None:
        self.path = path.absolute()
        self.cache = Cache(self.path / _CACHE, field_size)
        self.checkpoints = Checkpoints(self.path / _CHECKPOINTS)
        self._name, self._settings = path, key_of(settings)
        if path.exists() and not path.is_dir():
            raise RetinaError(f"{path} is a file. Give --out the name of a folder.")
        self._owner = self._read_owner()
        if self._owner is None and (taken := [name for name in _TAKEN if (path / name).exists()]):
            raise RetinaError(
                f"{path} already holds {taken[0]}, which would be overwritten. Give --out a new folder."
            )
        if self._owner and self._owner["settings"] != self._settings:
            raise self._held_by_another("other settings")

    @contextmanager
    def working(self) -> Iterator[None]:
        """Deletes the cache at the end. An interruption keeps it, to resume from."""
        is_new = not self.path.exists()
        try:
            yield
        except RetinaError:
            # A study that was refused before its first result leaves the folder free for the corrected one.
            if self._owner is None and not any(self.checkpoints.folder.glob("*.zip")):
                self.cache.delete()
                (self.path / _IDENTITY).unlink(missing_ok=True)
                for folder in [self.checkpoints.folder] + [self.path] * is_new:
                    with suppress(OSError):
                        folder.rmdir()
            elif (self.path / "record.json").exists():
                self.cache.delete()
            raise
        self.cache.delete()

    def claim(self, rows: pd.DataFrame, *splits: object) -> None:
        """Once the images are known: take the folder, or confirm that it is this study's."""
        images = key_of(sorted(zip(rows["path"], rows["sha256"], rows["label"], strict=True)), splits)
        if self._owner and self._owner["images"] != images:
            raise self._held_by_another("other images, labels or folds, or from another version")
        self.path.mkdir(parents=True, exist_ok=True)
        write_text(self.path / _IDENTITY, json.dumps({"settings": self._settings, "images": images}) + "\n")

    def _read_owner(self) -> dict[str, str] | None:
        if not (self.path / _IDENTITY).exists():
            return None
        try:
            saved = json.loads((self.path / _IDENTITY).read_bytes())
            return {"settings": saved["settings"], "images": saved["images"]}
        except (ValueError, LookupError, TypeError) as error:
            raise self._held_by_another(f"a {_IDENTITY} that cannot be read") from error

    def _held_by_another(self, difference: str) -> RetinaError:
        return RetinaError(f"{self._name} holds another study, with {difference}. Give --out a new folder.")
