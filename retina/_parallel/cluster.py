"""The Dask side of `Workers`.

Each Dask thread passes its tasks to a `WorkerProcess` of its own. Tasks then run exactly as they do on
one machine, and one that crashes cannot take down a Dask worker with the tasks and results that it holds.
"""

import math
import pickle
import sys
import threading
import time
import uuid
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from retina import __version__
from retina._parallel.process import Call, Crashed, Reply, WorkerProcess
from retina.errors import RetinaError

Task = TypeVar("Task")

_CONNECT_SECONDS = 10
_PARCELS_PER_THREAD = 3  # enough to hide the trips to the scheduler
# Dask spends milliseconds on each submission, so one image at a time would keep only a few cores busy.
_PARCEL_SECONDS, _PARCEL_TASKS, _PARCEL_BYTES = 0.5, 32, 4 << 20

# On a Dask worker: each thread's process, with the run that it belongs to.
_processes: dict[int, tuple[str, WorkerProcess]] = {}
_ended_runs: set[str] = set()
_lock = threading.Lock()


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise RetinaError(
                "--scheduler needs Dask. Install retina with its `cluster` extra, here and on the workers."
            ) from None
        self._address = address
        self._run = uuid.uuid4().hex
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RetinaError(
                f"No Dask scheduler answered at {address} ({error}). "
                "Check that it is running and give the address that it printed."
            ) from None

    def close(self) -> None:
        with suppress(Exception):  # the cluster may be gone, and its processes with it
            self._client.run(_end_run, self._run, on_error="ignore")
        self._client.close()

    def run(self, call: Call, tasks: Iterator[Task]) -> Generator[tuple[Task, Reply], None, None]:
        import distributed

        if not self._threads():
            print(f"Waiting for workers to join {self._address}.", file=sys.stderr)
        # A task rather than scattered data: the scheduler can make it again if the worker holding it dies.
        shared = self._client.submit(pickle.loads, pickle.dumps((__version__, self._run, call)), pure=False)
        in_flight: dict[Any, tuple[list[Task], str | None]] = {}
        held: Counter[str | None] = Counter()
        finished = distributed.as_completed(loop=self._client.loop)
        size = 1
        try:
            while True:
                threads = self._threads() or {None: 1}
                for _ in range(_PARCELS_PER_THREAD * sum(threads.values()) - len(in_flight)):
                    parcel, pickled = _pack(tasks, size)
                    if not parcel:
                        break
                    # Left to itself, Dask piles the work on the worker that made `shared`.
                    place = min(threads, key=lambda worker: held[worker] / threads[worker])
                    wish = {"workers": [place], "allow_other_workers": True} if place else {}
                    future = self._client.submit(_relay, shared, pickled, pure=False, **wish)
                    in_flight[future] = (parcel, place)
                    held[place] += 1
                    finished.add(future)
                if not in_flight:
                    return
                for future in finished.next_batch():
                    parcel, place = in_flight.pop(future)
                    held[place] -= 1
                    replies, seconds = self._result(future, len(parcel))
                    fitting = int(len(parcel) * _PARCEL_SECONDS / max(seconds, 1e-6))
                    size = max(1, min(fitting, 2 * len(parcel), _PARCEL_TASKS))
                    yield from zip(parcel, replies, strict=True)
        finally:
            for future in in_flight:
                future.release()

    def _threads(self) -> dict[str | None, int]:
        """By worker. Asked again and again, because a queue system adds and removes workers."""
        try:
            return dict(self._client.nthreads())
        except Exception as error:
            raise self._failure(error) from error

    def _result(self, future: Any, count: int) -> tuple[list[Reply], float]:
        from distributed import KilledWorker

        try:
            result: tuple[list[Reply], float] = future.result()
        except KilledWorker:
            return [Crashed("several cluster workers died while running it")] * count, math.inf
        except RetinaError:
            raise
        except Exception as error:
            raise self._failure(error) from error
        return result

    def _failure(self, error: Exception) -> RetinaError:
        return RetinaError(
            f"The cluster at {self._address} failed ({type(error).__name__}: {error}). Check that it is "
            f"running and that every worker has retina {__version__}, then run the same command again."
        )


def _pack(tasks: Iterator[Task], count: int) -> tuple[list[Task], list[bytes]]:
    parcel, pickled = [], []
    for task in islice(tasks, count):
        parcel.append(task)
        pickled.append(pickle.dumps(task, pickle.HIGHEST_PROTOCOL))
        if sum(map(len, pickled)) > _PARCEL_BYTES:
            break
    return parcel, pickled


def _relay(shared: tuple[str, str, Call], tasks: list[bytes]) -> tuple[list[Reply], float]:
    """Run on a Dask worker. Returns the replies, and the seconds that they took."""
    version, run, call = shared
    if version != __version__:
        raise RetinaError(
            f"A cluster worker has retina {__version__} and this machine has {version}. "
            "Install the same version everywhere."
        )
    start = time.monotonic()
    return [_answer(run, call, task) for task in tasks], time.monotonic() - start


def _answer(run: str, call: Call, task: bytes) -> Reply:
    thread = threading.get_ident()
    reply: Reply = Crashed("the run has ended")
    for _attempt in range(2):
        with _lock:
            if run in _ended_runs:
                break
            if thread in _processes and _processes[thread][0] != run:
                _processes.pop(thread)[1].stop()
            if thread not in _processes:
                _processes[thread] = (run, WorkerProcess())
            process = _processes[thread][1]
        process.send(call, task)
        reply = process.receive()
        if not isinstance(reply, Crashed):
            break
        process.stop()
        with _lock:
            _processes.pop(thread, None)
        if reply.timed_out:
            break
    return reply


def _end_run(run: str) -> None:
    with _lock:
        _ended_runs.add(run)
        for thread, (owner, _) in list(_processes.items()):
            if owner == run:
                _processes.pop(thread)[1].stop()
