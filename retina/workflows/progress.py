"""Progress with the time left: a bar on a terminal, an occasional line in a log or notebook."""

import sys
import time
from collections.abc import Callable
from typing import Self

_REDRAW_SECONDS = 0.2
_FIRST_LINE_SECONDS = 5.0
_LONGEST_SILENCE_SECONDS = 60.0
_START_UP_SECONDS = 60.0


def say(message: str) -> None:
    """Tell the user something while work goes on. Standard output is kept for results."""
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
        quiet: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._title, self._total, self._done, self._clock = title, total, done, clock
        self._quiet = quiet or done >= total
        self._on_terminal = not self._quiet and sys.stderr is not None and sys.stderr.isatty()
        self._start = (clock(), done)
        self._first_step: tuple[float, float] | None = None
        self._interval = _REDRAW_SECONDS if self._on_terminal else _FIRST_LINE_SECONDS
        self._due = clock() + self._interval

    def __enter__(self) -> Self:
        if self._on_terminal:
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TextColumn("{task.fields[state]}"),
                console=Console(stderr=True),
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task(self._title, total=self._total, state="")
            self._show(self._amount())
            self._bar.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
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
            self._interval = min(2 * self._interval, _LONGEST_SILENCE_SECONDS)
        self._due = now + self._interval

    def seconds_left(self) -> float | None:
        now, (since, done_then) = self._clock(), self._start
        # The first step also pays for start-up and compiling, so leave it out once enough others are known.
        if self._first_step and self._done - done_then >= 10 * (self._first_step[1] - done_then):
            since, done_then = self._first_step
        elif self._done - done_then < 0.1 * (self._total - done_then) and now - since < _START_UP_SECONDS:
            return None
        if self._done <= done_then:
            return None
        return (now - since) / (self._done - done_then) * max(0, self._total - self._done)

    def _amount(self) -> str:
        if isinstance(self._total, int):
            return f"{self._done:,.0f} of {self._total:,}"
        return f"{self._done / self._total:.0%}"

    def _show(self, state: str) -> None:
        if self._on_terminal:
            self._bar.update(self._task, completed=self._done, state=state)
        else:
            say(f"{self._title}: {state}")
