"""The working files of a study. Each is named by what determines it, so a resumed run finds its own."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

import retina
from retina._io.archive import digest_of, read_archive, write_archive
from retina._io.guard import names_in
from retina.errors import RetinaError
from retina.imaging.anatomy.landmarks import Anatomy
from retina.imaging.eye import Framing
from retina.imaging.field import Field
from retina.model.method import State

_PICTURES = {"fields", "fingerprints", "lesions"}  # quick to read again, and not to be left lying about


def key_of(*parts: object) -> str:
    """A digest short enough for Windows' limit on the length of a path."""
    return digest_of(parts)[:24]


class Image(NamedTuple):
    """An image by content."""

    sha256: str
    mask: str = ""
    """The digest of its lesion mask, if one is used."""

    def seed(self, study_seed: int) -> int:
        """Randomness that belongs to the image, so that no other image can affect it."""
        return int(key_of(self.sha256, study_seed)[:8], 16)


@dataclass(frozen=True)
class Cache:
    root: Path
    framing: Framing

    def path(self, kind: str, *parts: object) -> Path:
        return self.root / kind / key_of(retina.__version__, self.framing, *parts)

    def has(self, kind: str, *parts: object) -> bool:
        return self.path(kind, *parts).exists()

    def read(self, kind: str, *parts: object) -> State:
        return read_archive(self.path(kind, *parts))

    def write(self, state: State, kind: str, *parts: object) -> None:
        path = self.path(kind, *parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_archive(path, state)

    def write_field(self, sha256: str, field: Field) -> None:
        if not self.has("fields", sha256):
            anatomy = field.anatomy and vars(field.anatomy)
            packed = {"mask": np.packbits(field.mask, axis=1), "anatomy": anatomy}
            self.write(vars(field) | packed, "fields", sha256)

    def field(self, image: Image) -> Field:
        stored = self.read("fields", image.sha256)
        stored["mask"] = np.unpackbits(stored["mask"], axis=1, count=self.framing.size).view(bool)
        stored["box"], stored["original_size"] = tuple(stored["box"]), tuple(stored["original_size"])
        if anatomy := stored.get("anatomy"):
            points = {name: tuple(anatomy[name]) for name in ("fovea", "disc") if anatomy[name]}
            stored["anatomy"] = Anatomy(**anatomy | points)
        return Field(**stored)

    def lesions(self, image: Image) -> np.ndarray | None:
        return self.read("lesions", image)["mask"] if image.mask else None

    @contextmanager
    def working(self) -> Iterator[None]:
        """Deleted once the work is done. A failure keeps whatever was learned, to resume from."""
        try:
            yield
        except RetinaError:
            if names_in(self.root) <= _PICTURES:
                self.delete()
            raise
        self.delete()

    def delete(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
