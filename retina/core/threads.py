"""Sharing rows among threads. Kernels release the GIL, so these run side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

_LARGEST_CHUNK = 12_288

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a whole number other than 0, or None, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    from loky import cpu_count  # Slow to import. Unlike os, it knows a container's limits.

    spared = 0 if n_jobs is None else -n_jobs - 1
    return max(1, cpu_count() - spared)


def thread_map(function: Callable[[Task], Result], tasks: Sequence[Task], n_threads: int) -> list[Result]:
    if n_threads == 1 or len(tasks) == 1:
        return [function(task) for task in tasks]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, tasks))


def map_rows(
    function: Callable[[slice], Result], n_rows: int, n_jobs: int | None, least: int
) -> list[Result]:
    """The results for consecutive chunks of rows, of which there is at least one.

    With threads the chunks shrink towards the end, down to `least` rows, so that all threads finish together.
    """
    n_threads = thread_count(n_jobs)
    shares = 1 if n_threads == 1 else 2 * n_threads
    chunks, start = [], 0
    while start < max(n_rows, 1):
        size = min(max((n_rows - start) // shares, least), _LARGEST_CHUNK)
        chunks.append(slice(start, start + size))
        start += size
    return thread_map(function, chunks, n_threads)
