"""One worker process: the parent's handle on it, and the loop that it runs.

The pools of `multiprocessing` run the user's script again in every worker, and cannot tell which task killed
one. A plain child interpreter that answers its tasks in order has neither fault.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from retina.errors import RetinaError

_ENVIRONMENT = {
    # Threads inside workers would only compete for cores, and make sums depend on the machine.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # Otherwise glibc hands image-sized buffers back after each task and faults them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    # It always hands back those over 32 MB, such as an uncompressed DICOM. Huge pages make that cheap.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
_READY = b"ready"


@dataclass(frozen=True)
class Crashed:
    """The outcome of a task that killed its process or never finished."""

    reason: str
    timed_out: bool = False


@dataclass(frozen=True)
class Call:
    """A function, pickled once, and the seconds that one call of it may take."""

    function: bytes
    timeout: float | None
    key: bytes = field(default_factory=lambda: os.urandom(16))


Reply = bytes | Crashed


def outcome_of(reply: Reply) -> Any:
    """What the task returned, or `Crashed`. Raises what the task raised."""
    if isinstance(reply, Crashed):
        return reply
    error, result = pickle.loads(reply)
    if error is not None:
        raise error
    return result


class WorkerProcess:
    """A child interpreter that answers pickled tasks in the order in which they were sent."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._call: Call | None = None
        self._started = False
        self._busy_since = time.monotonic()
        self._sent = self._answered = 0

    def send(self, call: Call, task: bytes) -> None:
        known = self._call is not None and self._call.key == call.key
        self._call = call
        if self._sent == self._answered:
            self._busy_since = time.monotonic()
        self._sent += 1
        with suppress(OSError):  # `receive` reports the death
            pickle.dump((None if known else call.function, call.timeout, task), self._requests)
            self._requests.flush()

    def receive(self) -> Reply:
        """Wait for the answer to the oldest task. After `Crashed` the process is gone."""
        try:
            # Skipping to the greeting drops whatever start-up scripts printed.
            while not self._started:
                line = self._replies.readline()
                if not line:
                    raise EOFError
                self._started = line.rstrip().endswith(_READY)
            reply: bytes = pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            return self._cause_of_death()
        self._answered += 1
        self._busy_since = time.monotonic()
        return reply

    def _cause_of_death(self) -> Crashed:
        self._replies.close()
        code = self._process.wait()
        if not self._started and code > 0:
            raise RetinaError(
                f"A worker process could not start with {sys.executable}. Install retina again."
            )
        timeout = self._call and self._call.timeout
        if timeout and code == 1 and time.monotonic() - self._busy_since >= timeout:
            return Crashed(f"it did not finish in {timeout:g} seconds", timed_out=True)
        return Crashed(f"its process ended: {signal.strsignal(-code) if code < 0 else f'exit code {code}'}")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()


def serve() -> None:
    """Run in the child: answer tasks until the parent goes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):  # so that a library that prints cannot garble the replies
        os.dup2(nowhere, descriptor)
    inbox: SimpleQueue[tuple[bytes | None, float | None, bytes]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:  # the pipe closes however the parent ends, even by kill -9
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    pickled_function = b""
    function: Callable[[Any], Any] | None = None
    with suppress(OSError):
        replies.write(_READY + b"\n")
        replies.flush()
        while True:
            new_function, timeout, task = inbox.get()
            if new_function is not None:
                pickled_function, function = new_function, None
            if timeout:  # this watchdog needs no GIL, so it also ends a decoder that is stuck in C
                faulthandler.dump_traceback_later(timeout, exit=True, file=nowhere)
            try:
                function = function or pickle.loads(pickled_function)
                reply = pickle.dumps((None, function(pickle.loads(task))), pickle.HIGHEST_PROTOCOL)
            except Exception as error:
                reply = _pickled_failure(error)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(reply, replies)
            replies.flush()
    os._exit(0)


def _pickled_failure(error: Exception) -> bytes:
    trace = "".join(traceback.format_exception(error))
    error.add_note(f"In the worker:\n{trace}")
    try:
        reply = pickle.dumps((error, None))
        pickle.loads(reply)
    except Exception:  # an exception with its own constructor may not survive the journey
        plain = RetinaError(str(error)) if isinstance(error, RetinaError) else RuntimeError(trace)
        reply = pickle.dumps((plain, None))
    return reply
