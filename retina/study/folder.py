"""An output folder belongs to one study: the same one may resume in it, and no other may touch it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from retina._io.files import write_text
from retina._io.guard import guarded, names_in
from retina.errors import RetinaError
from retina.imaging.eye import Framing
from retina.model.training.cache import Cache, key_of
from retina.study.fitting import Checkpoints

_IDENTITY, _CACHE, _CHECKPOINTS = "study.json", "study-cache", "checkpoints"
# What a study writes, and what marks the results of a screening.
_TAKEN = (
    *("record.json", "predictions.csv", "images.csv", "metrics.csv", "methods.md", "report.html"),
    *("statistics", "atoms", "gallery", "tables", "figures", "results.csv", "screening.sqlite"),
    *("overlaps.csv", "outlines.csv", "report.docx"),
)


class StudyFolder:
    def __init__(self, path: Path, settings: object, framing: Framing) -> None:
        self.path = path.absolute()
        self.cache = Cache(self.path / _CACHE, framing)
        self.checkpoints = Checkpoints(self.path / _CHECKPOINTS)
        self._name, self._settings = path, key_of(settings)
        self._owner: dict[str, str] | None = None

    @contextmanager
    def working(self) -> Iterator[None]:
        """Have the folder alone, with its cache."""
        with guarded(self._name, self._check), self.cache.working():
            try:
                yield
            except RetinaError:
                # A study that was refused before its first result leaves the folder free for a corrected one.
                if self._owner is None and not names_in(self.checkpoints.folder):
                    (self.path / _IDENTITY).unlink(missing_ok=True)
                    with suppress(OSError):
                        self.checkpoints.folder.rmdir()
                raise

    def claim(self, rows: pd.DataFrame, *splits: object) -> None:
        """Once the images are known: take the folder, or confirm that it is this study's."""
        images = key_of(sorted(zip(rows["path"], rows["sha256"], rows["label"], strict=True)), splits)
        if self._owner and self._owner["images"] != images:
            raise self._held_by_another("other images, labels or folds, or from another version")
        write_text(self.path / _IDENTITY, json.dumps({"settings": self._settings, "images": images}) + "\n")

    def _check(self) -> None:
        self._owner = self._read_owner()
        if self._owner is None and (taken := names_in(self.path).intersection(_TAKEN)):
            raise RetinaError(
                f"{self._name} already holds {min(taken)}, which would be overwritten. "
                "Give --out a new folder."
            )
        if self._owner and self._owner["settings"] != self._settings:
            raise self._held_by_another("other settings")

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
