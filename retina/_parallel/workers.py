"""Running many independent tasks on this machine's cores or on a Dask cluster."""

import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self, TypeVar

import psutil

from retina._parallel.process import Call, Crashed, Reply, WorkerProcess, outcome_of
from retina._parallel.progress import Progress
from retina.errors import RetinaError

__all__ = ["Crashed", "Workers", "available_cores"]

Task = TypeVar("Task")
Result = TypeVar("Result")

# A worker whose tasks are this short is sent its next one early, so that it never waits for the parent.
# Longer tasks are not, or one worker could hold the last two while another sat idle.
_SHORT_TASK_SECONDS = 0.25
_STUDY_MEMORY = 600 << 20


def available_cores() -> int:
    """Within the limits of a container or a queue system."""
    from loky import cpu_count

    return int(cpu_count())


class Workers:
    """Single-threaded worker processes, started as they are needed and kept until the block ends.

    `jobs` is their number. By default it is every core for which `memory_each` bytes are free. With
    `scheduler`, the address of a Dask scheduler, the cluster sets the number instead.
    """

    def __init__(
        self, jobs: int | None = None, scheduler: str | None = None, memory_each: int = _STUDY_MEMORY
    ) -> None:
        if jobs is not None and jobs < 1:
            raise RetinaError(f"jobs must be 1 or more, not {jobs}. Leave it out to use all cores.")
        self.jobs = jobs or max(1, min(available_cores(), psutil.virtual_memory().available // memory_each))
        self.scheduler = scheduler

    def __enter__(self) -> Self:
        if self.scheduler:
            from retina._parallel.cluster import Cluster

            self._backend: _Pool | Cluster = Cluster(self.scheduler)
        else:
            self._backend = _Pool(self.jobs)
        return self

    def __exit__(self, *_: object) -> None:
        self._backend.close()

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], *, timeout: float | None = None
    ) -> Iterator[tuple[Task, Result | Crashed]]:
        """Yield each task with what `function` returned for it, in the order in which they finish.

        `function` must be importable, or a `functools.partial` or callable object of something that is. It
        travels to each worker once, so bind large shared arguments to it. `tasks` is read only a little
        ahead of the work. An exception in `function` is raised here. A task that kills its process twice,
        or runs for more than `timeout` seconds, has the outcome `Crashed` and disturbs no other.
        """
        call = Call(pickle.dumps(function, pickle.HIGHEST_PROTOCOL), timeout)
        with closing(self._backend.run(call, iter(tasks))) as replies:
            for task, reply in replies:
                yield task, outcome_of(reply)

    def run_all(
        self,
        title: str,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        weight: Callable[[Task], float] = lambda _: 1,
    ) -> list[Result]:
        """The results in the order of `tasks`, which must all succeed. Shows progress."""
        results = {}
        with Progress(title, sum(map(weight, tasks))) as progress:
            for task, outcome in self.map(function, tasks):
                if isinstance(outcome, Crashed):
                    raise RetinaError(
                        f"{title}: a worker process died twice, most likely for lack of memory. "
                        "Run the same command again with a lower --jobs."
                    )
                results[id(task)] = outcome
                progress.advance(weight(task))
        return [results[id(task)] for task in tasks]


@dataclass
class _Attempt(Generic[Task]):
    task: Task
    is_second: bool = False


class _Lane:
    """A worker process, the tasks that it has yet to answer, and a thread that waits for the answers."""

    def __init__(self) -> None:
        self.process = WorkerProcess()
        self.attempts: deque[_Attempt[Any]] = deque()
        self.depth = 1
        self.last_event = time.monotonic()
        self.inbox: SimpleQueue[tuple[_Lane, Reply | RetinaError]] = SimpleQueue()
        self._expected = threading.Semaphore(0)
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, call: Call, attempt: _Attempt[Any]) -> None:
        if not self.attempts:
            self.last_event = time.monotonic()
        self.attempts.append(attempt)
        self.process.send(call, pickle.dumps(attempt.task, pickle.HIGHEST_PROTOCOL))
        self._expected.release()

    def take_answered(self) -> _Attempt[Any]:
        now = time.monotonic()
        self.depth = 3 if now - self.last_event < _SHORT_TASK_SECONDS else 1
        self.last_event = now
        return self.attempts.popleft()

    def stop(self) -> None:
        self.process.stop()
        self._expected.release()

    def _listen(self) -> None:
        reply: Reply | RetinaError = b""
        while isinstance(reply, bytes):
            self._expected.acquire()
            try:
                reply = self.process.receive()
            except RetinaError as error:
                reply = error
            self.inbox.put((self, reply))


class _Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._idle: list[_Lane] = []
        self._all: list[_Lane] = []

    def close(self) -> None:
        for lane in self._all:
            lane.stop()

    def run(self, call: Call, tasks: Iterator[Task]) -> Generator[tuple[Task, Reply], None, None]:
        fresh = map(_Attempt, tasks)
        returned: deque[_Attempt[Task]] = deque()
        inbox: SimpleQueue[tuple[_Lane, Reply | RetinaError]] = SimpleQueue()
        lanes: list[_Lane] = []

        def hand_out() -> None:
            while True:
                lane = min(lanes, key=lambda lane: len(lane.attempts) / lane.depth, default=None)
                add_lane = lane is None or (bool(lane.attempts) and len(lanes) < self._size)
                if lane and not add_lane and len(lane.attempts) >= lane.depth:
                    return
                attempt = returned.popleft() if returned else next(fresh, None)
                if attempt is None:
                    return
                if lane is None or add_lane:
                    lane = self._borrow()
                    lane.inbox, lane.depth = inbox, 1
                    lanes.append(lane)
                lane.send(call, attempt)

        try:
            hand_out()
            while any(lane.attempts for lane in lanes):
                lane, reply = _next_item(inbox)
                if isinstance(reply, RetinaError):
                    raise reply
                attempt = lane.take_answered()
                again = isinstance(reply, Crashed) and not reply.timed_out and not attempt.is_second
                if isinstance(reply, Crashed):
                    lanes.remove(lane)
                    self._discard(lane)
                    returned.extend(lane.attempts)
                if again:  # the process may have been killed from outside, or damaged by an earlier task
                    returned.append(_Attempt(attempt.task, is_second=True))
                hand_out()
                if not again:
                    yield attempt.task, reply
        finally:
            for lane in lanes:
                if lane.attempts:
                    self._discard(lane)
                else:
                    self._idle.append(lane)

    def _borrow(self) -> _Lane:
        if self._idle:
            return self._idle.pop()
        self._all.append(_Lane())
        return self._all[-1]

    def _discard(self, lane: _Lane) -> None:
        lane.stop()
        self._all.remove(lane)


def _next_item(queue: SimpleQueue[Result]) -> Result:
    while True:
        with suppress(Empty):  # on Windows, Ctrl-C cannot interrupt a wait that has no time limit
            return queue.get(timeout=0.5)
