"""A model as the bytes of its file: how it travels to workers, which on a cluster may not see the file."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from retina._io.files import replacing
from retina.errors import RetinaError

if TYPE_CHECKING:
    from retina.model.store import Model

BUILT_IN = Path(__file__).with_name("builtin.retina")
MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    path: Path
    """For messages."""

    @classmethod
    def read(cls, path: Path | None = None) -> ModelFile:
        """Without `path`, the built-in model."""
        path = path or BUILT_IN
        if not path.is_file():
            raise RetinaError(
                f"{path}: there is no such model file. Give a file from `retina train` or `adapt`."
            )
        if path.stat().st_size > MAX_BYTES:
            raise RetinaError(f"{path}: at over {MAX_BYTES >> 20} MB this is too large to be a model file.")
        return cls(path.read_bytes(), path)

    def save(self, path: Path) -> None:
        refuse_to_replace(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(self.content)

    @property
    def is_built_in(self) -> bool:
        return self.path == BUILT_IN

    def load(self) -> Model:
        """Unpacked once in each process."""
        return _load(self)


def refuse_to_replace(path: Path, *, unless_adapted: bool = False) -> None:
    """A model may replace an older one, and nothing else. With `unless_adapted`, only an adapted one."""
    from retina._io.archive import DamagedArchive, read_archive
    from retina.model.store import FORMAT

    if path.is_dir():
        raise RetinaError(f"{path} is a folder. Give the name of a file, such as {path / 'model.retina'}.")
    if not path.exists():
        return
    contents = {}
    with suppress(DamagedArchive):
        contents = read_archive(path)
    if contents.get("format") != FORMAT:
        raise RetinaError(f"{path} exists and is not a model, so it is left alone. Give another name.")
    if unless_adapted and "adaptations" not in contents:
        raise RetinaError(f"{path} is a trained model, which adapting does not replace. Give another name.")


@lru_cache(maxsize=1)
def _load(file: ModelFile) -> Model:
    from retina.model.store import read_model

    return read_model(file.content, str(file.path))
