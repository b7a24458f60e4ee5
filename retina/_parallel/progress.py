"""Progress with the time left: a bar on a terminal, an occasional line in a log or notebook."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

_REDRAW_SECONDS = 0.2
_FIRST_LINE_SECONDS = 5.0
_LONGEST_INTERVAL_SECONDS = 60.0
_WATCH_SECONDS = 5.0
_STEPS_TO_JUDGE_BY = 50


_is_quiet = ContextVar("is_quiet", default=False)


@contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    """Hide all progress and remarks within the block."""
    before = _is_quiet.set(quiet)
    try:
        yield
    finally:
        _is_quiet.reset(before)


def say(message: str) -> None:
    """Tell the user something while work goes on. Standard output is kept for results."""
    if not _is_quiet.get():
        print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


class Progress:
    """`with Progress("Reading images", total) as progress: ... progress.advance()`.

    `done` is what an earlier run finished. Give `total` as a float when steps have unequal weights; a
    percentage is then shown instead of a count.
    """

    def __init__(
        self,
        title: str,
        total: float,
        *,
        done: float = 0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._title, self._total, self._done, self._clock = title, total, done, clock
        self._quiet = _is_quiet.get() or done >= total
        self._on_terminal = not self._quiet and sys.stderr is not None and sys.stderr.isatty()
        self._start = (clock(), done)
        self._first_step: tuple[float, float] | None = None
        self._interval = _REDRAW_SECONDS if self._on_terminal else _FIRST_LINE_SECONDS
        self._due = clock() + self._interval
        self._last_shown = clock()
        self._over = threading.Event()
        self._watcher = threading.Thread(target=self._break_silences, daemon=True)

    def __enter__(self) -> Self:
        if self._on_terminal:
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.fields[state]}"),
                console=Console(stderr=True),
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task(self._title, total=self._total, state="")
            self._show(self._amount())
            self._bar.start()
        elif not self._quiet:
            self._watcher.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._over.set()
        if self._watcher.is_alive():
            self._watcher.join()
        if not self._quiet and failure is None:
            self._show(f"{self._amount()} in {duration(self._clock() - self._start[0])}")
        if self._on_terminal:
            self._bar.stop()

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        now = self._clock()
        self._first_step = self._first_step or (now, self._done)
        if self._quiet or now < self._due or self._done >= self._total:
            return
        left = self.seconds_left()
        self._show(self._amount() + ("" if left is None else f", about {duration(max(1, left))} left"))
        if not self._on_terminal:
            self._interval = min(2 * self._interval, _LONGEST_INTERVAL_SECONDS)
        self._due = now + self._interval

    def seconds_left(self) -> float | None:
        """None until there is something to judge by."""
        if self._first_step is None:
            return None
        now, (started, done_before), (stepped, done_then) = self._clock(), self._start, self._first_step
        left = max(0, self._total - self._done)
        # The first step also pays for start-up and compiling, and each worker's first result comes with it.
        # So the pace is taken from there on, once that burst is too small a part to matter.
        many_since = self._done - done_before >= _STEPS_TO_JUDGE_BY * (done_then - done_before)
        if self._done > done_then and (many_since or now - stepped >= stepped - started):
            return (now - stepped) / (self._done - done_then) * left
        if self._done - done_before >= 0.1 * (self._total - done_before):
            return (now - started) / (self._done - done_before) * left
        return None

    def _break_silences(self) -> None:
        """A step can take many minutes, and a log has no spinner to show that work goes on."""
        while not self._over.wait(_WATCH_SECONDS):
            now = self._clock()
            # The longer a stage has run, the less often this is worth saying.
            patience = _LONGEST_INTERVAL_SECONDS + min(240, self._last_shown - self._start[0])
            if now - self._last_shown >= patience:
                self._show(f"{self._amount()}, still working after {duration(now - self._start[0])}")

    def _amount(self) -> str:
        if isinstance(self._total, int):
            return f"{self._done:,.0f} of {self._total:,}"
        return f"{self._done / self._total:.0%}"

    def _show(self, state: str) -> None:
        self._last_shown = self._clock()
        if self._on_terminal:
            self._bar.update(self._task, completed=self._done, state=state)
        else:
            say(f"{self._title}: {state}")
