"""What a suite is made of, and how a case is measured.

A suite is a module in `speed` whose `cases(quick, scratch)` yields `Case`s.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.timing.memory import PeakMemory

# A side is repeated until it has had either, and its best time counts.
_ENOUGH_RUNS, _ENOUGH_SECONDS = 7, 1.5


@dataclass(frozen=True)
class Side:
    name: str
    run: Callable[[], Any]
    check: Callable[[Any], str | None] | None = None
    """Takes the place of the case's check, for a side whose output has another form."""
    needs: str | None = None
    """A module without which this side is skipped."""
    warm_up: Callable[[], Any] | None = None
    """A cheaper call than `run` that loads and compiles the same code."""
    processes: bool = False
    """Whether it starts other processes, whose memory then counts too."""
    items: int | None = None
    """For a slow side that is given less work than the case's `items`."""


@dataclass(frozen=True)
class Case:
    name: str
    sides: Sequence[Side]
    """Ours first; the others are peers or floors."""
    check: Callable[[Any], str | None]
    """Asserts that an output is right, and may return a note on its quality for the table."""
    items: int = 1
    unit: str = "run"
    group: str | None = None
    """Cases of one group also get the geometric mean of their ratios."""


@dataclass
class Measurement:
    side: Side
    items: int
    times: list[float] = field(default_factory=list)
    peak_bytes: int | None = None
    note: str = ""
    wrong: bool = False

    @property
    def seconds_per_item(self) -> float | None:
        return min(self.times) / self.items if self.times and not self.wrong else None


def command(*arguments: object, exit_codes: Sequence[int] = (0,)) -> str:
    """Run `retina ARGUMENTS` in a new process and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-m", "retina", *map(str, arguments)], capture_output=True, encoding="utf-8"
    )
    assert done.returncode in exit_codes, done.stderr
    return done.stdout


def measure(case: Case, *, quick: bool, clock: Callable[[], float] = time.perf_counter) -> list[Measurement]:
    """Time the sides in turns, so that a busy spell on the machine hits all alike. BLAS gets one thread."""
    results = [Measurement(side, side.items or case.items) for side in case.sides]
    present = []
    for result in results:
        if result.side.needs and not find_spec(result.side.needs):
            result.note = f"{result.side.needs} is not installed"
        else:
            (result.side.warm_up or result.side.run)()
            present.append(result)
    # After the warm-up, which is when a peer loads its own BLAS.
    with threadpool_limits(1):
        for _ in range(2 if quick else _ENOUGH_RUNS):
            for result in present:
                if not result.wrong and sum(result.times) < _ENOUGH_SECONDS:
                    _run_once(result, result.side.check or case.check, clock)
    return results


def _run_once(result: Measurement, check: Callable[[Any], str | None], clock: Callable[[], float]) -> None:
    with PeakMemory(children=result.side.processes, enabled=not result.times) as memory:
        start = clock()
        output = result.side.run()
        result.times.append(clock() - start)
    result.peak_bytes = memory.bytes if len(result.times) == 1 else result.peak_bytes
    try:  # Every run is checked, since a peer may fail only now and then.
        result.note = check(output) or ""
    except AssertionError as error:
        result.note, result.wrong = f"WRONG OUTPUT {' '.join(str(error).split())[:200]}", True
