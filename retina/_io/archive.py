"""Nested JSON values and arrays in one zip file, without pickle: models, checkpoints and caches."""

import hashlib
import json
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from retina._io.files import replacing

State = dict[str, Any]
"""Nested dicts and lists whose leaves are JSON values or numeric arrays. This is all that is ever stored."""

MAX_BYTES = 1 << 30
MAX_JSON_BYTES = 32 << 20
_INDEX = "contents.json"
_ARRAY = "$array"
# What zipfile, zlib, json and numpy's header parser raise between them.
_BROKEN_INPUT = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, KeyError),
    *(tokenize.TokenError, SyntaxError, TypeError, ValueError, ArithmeticError, MemoryError),
)


class DamagedArchive(ValueError):
    """The file is not one that `write_archive` wrote, or has changed since."""


def write_archive(path: Path, state: State) -> None:
    with replacing(path) as scratch:
        pack_archive(scratch, state)


def pack_archive(target: Path | BinaryIO, state: State, *, compress: bool = False) -> None:
    """The same state always gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(name: str, array: np.ndarray) -> State:
        arrays[f"{name}.npy"] = array
        return {_ARRAY: f"{name}.npy"}

    def entry(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)
        info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        return info

    index = json.dumps(_plain(state, "arrays", set_aside), ensure_ascii=False)
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr(entry(_INDEX), index)
        for name, array in arrays.items():
            with archive.open(entry(name), "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(source: Path | BinaryIO) -> State:
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _unpack(archive)
        except _BROKEN_INPUT as error:
            raise DamagedArchive(str(error)) from error


def digest_of(value: Any) -> str:
    """A SHA-256 of anything that can be archived, the same before and after a round trip."""

    def summarise(_name: str, array: np.ndarray) -> list[Any]:
        return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]

    return hashlib.sha256(json.dumps(_plain(value, "", summarise), sort_keys=True).encode()).hexdigest()


def size_of(value: Any) -> int:
    """The bytes in all of its arrays."""
    sizes: list[int] = []
    _plain(value, "", lambda _name, array: sizes.append(array.nbytes))
    return sum(sizes)


def _plain(value: Any, name: str, replace: Callable[[str, np.ndarray], Any]) -> Any:
    if isinstance(value, np.ndarray):
        return replace(name, value)
    if isinstance(value, dict):
        return {str(key): _plain(item, f"{name}/{key}", replace) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, f"{name}/{index}", replace) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _unpack(archive: zipfile.ZipFile) -> State:
    if sum(info.file_size for info in archive.infolist()) > MAX_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
    if any(
        info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in archive.infolist()
    ):
        raise ValueError("it is compressed in an unknown way")
    if archive.getinfo(_INDEX).file_size > MAX_JSON_BYTES:
        raise ValueError(f"its index is larger than {MAX_JSON_BYTES >> 20} MB")
    # Each member is read once at most, or a short index could ask for any amount of memory.
    unread = {info.filename: info for info in archive.infolist()}

    def fetch(value: State) -> Any:
        if _ARRAY not in value:
            return value
        with archive.open(unread.pop(value[_ARRAY])) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    state = json.loads(archive.read(_INDEX), object_hook=fetch)
    if not isinstance(state, dict):
        raise ValueError("its index is not a table")
    return state
