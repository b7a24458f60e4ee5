"""The Dask side of `Workers`.

Each Dask thread passes its tasks to a `WorkerProcess` of its own. Tasks then run exactly as they do on
one machine, and one that crashes cannot take down a Dask worker with the tasks and results that it holds.
"""

import pickle
import sys
import threading
import uuid
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from retina import __version__
from retina.errors import RetinaError
from retina.workflows.worker_process import Crashed, Job, Reply, WorkerProcess

Task = TypeVar("Task")

_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 4

# On a Dask worker: each thread's process, with the run that it belongs to.
_processes: dict[int, tuple[str, WorkerProcess]] = {}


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

    def run(self, job: Job, tasks: Iterator[Task]) -> Generator[tuple[Task, Reply], None, None]:
        import distributed

        if not self._threads():
            print(f"Waiting for workers to join {self._address}.", file=sys.stderr)
        # A task rather than scattered data: the scheduler can make it again if the worker holding it dies.
        shared = self._client.submit(pickle.loads, pickle.dumps((__version__, self._run, job)), pure=False)
        in_flight: dict[Any, Task] = {}
        finished = distributed.as_completed(loop=self._client.loop)
        try:
            while True:
                room = _TASKS_PER_THREAD * max(1, self._threads()) - len(in_flight)
                for task in islice(tasks, max(0, room)):
                    future = self._client.submit(_relay, shared, pickle.dumps(task), pure=False)
                    in_flight[future] = task
                    finished.add(future)
                if not in_flight:
                    return
                for future in finished.next_batch():
                    yield in_flight.pop(future), self._reply(future)
        finally:
            for future in in_flight:
                future.release()

    def _threads(self) -> int:
        """Asked again and again, because workers join and leave while a queue system has them."""
        try:
            return sum(self._client.nthreads().values())
        except Exception as error:
            raise self._failure(error) from error

    def _reply(self, future: Any) -> Reply:
        from distributed import KilledWorker

        try:
            reply: Reply = future.result()
        except KilledWorker:
            return Crashed("several cluster workers died while running it")
        except RetinaError:
            raise
        except Exception as error:
            raise self._failure(error) from error
        return reply

    def _failure(self, error: Exception) -> RetinaError:
        return RetinaError(
            f"The cluster at {self._address} failed ({type(error).__name__}: {error}). Check that it is "
            f"running and that every worker has retina {__version__}, then run the same command again."
        )


def _relay(shared: tuple[str, str, Job], task: bytes) -> Reply:
    version, run, job = shared
    if version != __version__:
        raise RetinaError(
            f"A cluster worker has retina {__version__} and this machine has {version}. "
            "Install the same version everywhere."
        )
    thread = threading.get_ident()
    if thread in _processes and _processes[thread][0] != run:
        _processes.pop(thread)[1].stop()
    for _attempt in range(2):
        if thread not in _processes:
            _processes[thread] = (run, WorkerProcess())
        process = _processes[thread][1]
        process.send(job, task)
        reply = process.receive()
        if not isinstance(reply, Crashed):
            break
        process.stop()
        run_ended = _processes.pop(thread, None) is None
        if reply.timed_out or run_ended:
            break
    return reply


def _end_run(run: str) -> None:
    for thread, (owner, process) in list(_processes.items()):
        if owner == run:
            _processes.pop(thread, None)
            process.stop()
