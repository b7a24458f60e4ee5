"""Measurements as Markdown."""

import platform
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from llvmlite.binding import get_host_cpu_name
from threadpoolctl import threadpool_info

from benchmarks.timing.harness import Case, Measurement
from retina import __version__
from retina.core.threads import thread_count


def suite_lines(name: str, results: Iterable[tuple[Case, list[Measurement]]]) -> Iterator[str]:
    yield f"## {name}\n"
    yield "| Case | Side | Time | Time over ours | Peak memory | Output |\n|---|---|---:|---:|---:|---|"
    ratios = defaultdict(list)
    for case, measurements in results:
        ours = measurements[0].seconds_per_item
        for place, result in enumerate(measurements):
            seconds, ratio = result.seconds_per_item, ""
            if place and ours and seconds:
                ratio = f"{seconds / ours:.2f}"
                ratios[case.group, result.side.name].append(seconds / ours)
            cells = [
                "" if place else case.name,
                result.side.name,
                f"{_duration(seconds)} / {case.unit}" if seconds else "",
                ratio,
                "" if result.peak_bytes is None else f"{result.peak_bytes / 1e6:.0f} MB",
                result.note,
            ]
            yield f"| {' | '.join(cells)} |"
    for (group, side), values in ratios.items():
        if group and len(values) > 1:
            mean = statistics.geometric_mean(values)
            yield f"| **{group}: geometric mean of {len(values)}** | {side} | | **{mean:.2f}** | | |"
    yield ""


def machine_line() -> str:
    """Call it last, when every side has loaded its BLAS."""
    details = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    models = [line.partition(": ")[2] for line in details if line.startswith("model name")]
    kernels = {
        f"{library['internal_api']} {library['version']} ({library.get('architecture', 'default')} kernel)"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    return (
        f"retina {__version__}, Python {platform.python_version()}, {platform.system()}, "
        f"{models[0] if models else platform.processor()} ({get_host_cpu_name()}), "
        f"{thread_count(None)} cores. "
        f"BLAS, on one thread: {', '.join(sorted(kernels))}. "
        "Times are the best of several runs; memory is the rise during one."
    )


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"
