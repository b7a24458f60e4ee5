"""numba's disk cache, made so that whatever happens to its files costs a compilation and nothing more."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import caching, serialize


def forgiving_cache(function: Callable, folder: Path) -> Any:
    """A cache of `function` in `folder`, whose name must change whenever the sources do."""

    class Implementation(caching.CompileResultCacheImpl):
        _locator_classes: Any = (_Locator(folder),)

    class Cache(caching.FunctionCache):
        _impl_class = Implementation

    cache = Cache(function)
    cache._cache_file = _CheckedFiles(str(folder), cache._impl.filename_base, source_stamp=folder.name)
    return cache


class _Locator:
    """numba's own locators probe with `TemporaryFile`, which can spin in a read-only folder on Windows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def from_function(self, function: Callable, file: str) -> "_Locator":
        self._py_file, self.line = file, function.__code__.co_firstlineno
        return self

    def get_cache_path(self) -> str:
        return str(self.folder)

    def ensure_cache_path(self) -> None:
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return self.folder.name

    def get_disambiguator(self) -> str:
        return str(self.line)


class _CheckedFiles(caching.IndexDataCacheFile):
    """Damaged machine code would crash the process, so each entry carries a checksum.

    It carries its key too: processes that save at the same moment can give two entries one file name.
    """

    def save(self, key: Any, data: Any) -> None:
        entry = serialize.dumps((key, data))
        with suppress(OSError):
            super().save(key, (hashlib.sha256(entry).digest(), entry))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            checksum, entry = super().load(key)
            if hashlib.sha256(entry).digest() == checksum:
                saved_key, data = pickle.loads(entry)
                return data if saved_key == key else None
        return None

    def _load_index(self) -> dict:
        with suppress(Exception):
            names = super()._load_index()
            usual_names = {self._data_name(number + 1) for number in range(len(names))}
            if set(names.values()) == usual_names:
                return names
        return {}
