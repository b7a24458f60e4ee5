"""How far resident memory rises during a block, native allocations included."""

import ctypes
import re
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

_SAMPLING_SECONDS = 0.1


class PeakMemory:
    """`bytes` is this process's rise (Linux only) plus, with `children`, their sampled total; else None."""

    def __init__(self, *, children: bool, enabled: bool = True) -> None:
        self.bytes: int | None = None
        self._own = enabled and sys.platform == "linux"
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample) if enabled and children else None

    def __enter__(self) -> Self:
        if self._own:
            with suppress(AttributeError):  # Freed memory that glibc holds on to would hide the rise.
                ctypes.CDLL(None).malloc_trim(0)
            try:
                Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
                self._before = _high_water_mark()
            except OSError:
                self._own = False
        if self._sampler:
            self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._sampler:
            self._sampler.join()
        if self._own:
            self.bytes = (self.bytes or 0) + max(0, _high_water_mark() - self._before)

    def _sample(self) -> None:
        while not self._done.wait(_SAMPLING_SECONDS):
            with suppress(psutil.Error):
                total = sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))
                self.bytes = max(self.bytes or 0, total)


def _high_water_mark() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
