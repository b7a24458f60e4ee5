"""`@kernel`: numba compilation with a disk cache that is safe to rely on.

numba's own `cache=True` raises if its files are damaged or unwritable, and misses changes to a kernel
called from another file. Its parallel mode aborts after a fork, so kernels only release the GIL and
callers use threads.
"""

import hashlib
import inspect
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

# Lets sums be vectorised and fused while NaN and infinity keep their meaning.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable | None = None, /, *, fastmath: bool = False, **options: Any) -> Any:
    """Compile on first call. Use as `@kernel` or `@kernel(fastmath=True, inline="always")`.

    Division by zero follows numpy. Import kernels from other files by name, so that the cache sees them.
    """
    if function is None:
        return partial(kernel, fastmath=fastmath, **options)
    import numba

    from retina.core.jit_cache import forgiving_cache

    compiled: Any = numba.njit(
        function, nogil=True, error_model="numpy", fastmath=_REORDERING if fastmath else False, **options
    )
    has_file = Path(inspect.getfile(function)).is_file()  # unlike a function typed at a prompt
    if (
        has_file and (folder := cache_folder()) and compiled is not function
    ):  # as it is with NUMBA_DISABLE_JIT
        compiled._cache = forgiving_cache(function, folder / _stamp(_sources(function)))
    return compiled


def will_compile() -> bool:
    """Whether this installation has no compiled kernel yet, so that a run starts slowly. Imports no numba."""
    folder = cache_folder()
    return folder is None or not any(folder.rglob("*.nbi"))


@cache
def cache_folder() -> Path | None:
    """Where this installation keeps compiled kernels; None if nowhere is writable."""
    name = f"{sys.implementation.cache_tag}-{_stamp({Path(__file__)})}"
    for parent in _candidate_folders():
        with suppress(OSError):
            (parent / name).mkdir(parents=True, exist_ok=True)
            # Not `TemporaryFile`: on Windows it retries for hours in a read-only folder (CPython 66305).
            probe = parent / name / f"probe-{uuid.uuid4().hex}"
            probe.touch(exist_ok=False)
            probe.unlink()
            return parent / name
    return None


def _candidate_folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen) / "retina"
    yield Path(__file__).parent / "__pycache__" / "kernels"
    with suppress(RuntimeError):  # No home folder.
        base = os.environ.get("LOCALAPPDATA") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        yield Path(base) / "retina" / "kernels"
    if sys.platform != "win32":
        with suppress(OSError):
            private = Path(tempfile.gettempdir()) / f"retina-kernels-{os.getuid()}"
            private.mkdir(mode=0o700, exist_ok=True)
            # Cached kernels are executed, so a shared folder will do only if nobody else can write to it.
            status = private.lstat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                yield private


def _sources(function: Callable) -> set[Path]:
    """The function's file, and those of the kernels and intrinsics that it can reach."""
    found: set[Path] = set()
    pending = [function]
    while pending:
        current = pending.pop()
        if (path := Path(inspect.getfile(current))) not in found:
            found.add(path)
            pending += [
                value.__wrapped__
                for value in current.__globals__.values()
                if type(value).__module__.startswith("numba.")
                and inspect.isfunction(getattr(value, "__wrapped__", None))
            ]
    return found


def _stamp(paths: set[Path]) -> str:
    states = [(str(path), path.stat().st_mtime_ns) for path in sorted(paths) if path.is_file()]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:10]
