"""Time features beside their peers, after checking what each returns."""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import speed


def main() -> None:
    suites = [module.name for module in pkgutil.iter_modules(speed.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"any of {', '.join(suites)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small inputs and few repeats")
    parser.add_argument("--only", default="", metavar="TEXT", help="only cases whose name contains this")
    parser.add_argument("--cpu-time", action="store_true", help="this process's CPU time, for a busy machine")
    parser.add_argument("--out", type=Path, metavar="FILE", help="also save the Markdown here")
    options = parser.parse_args()
    if unknown := set(options.suite) - set(suites):
        parser.error(f"no suite named {', '.join(sorted(unknown))}; choose from {', '.join(suites)}")
    _choose_blas_kernel()

    from benchmarks.timing.harness import Case, Measurement, measure
    from benchmarks.timing.table import machine_line, suite_lines

    clock = time.process_time if options.cpu_time else time.perf_counter
    lines, wrong = [], []

    def results(suite: str) -> Iterator[tuple[Case, list[Measurement]]]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            module = importlib.import_module(f"benchmarks.speed.{suite}")
            for case in module.cases(options.quick, Path(scratch)):
                if options.only.lower() in case.name.lower():
                    measurements = measure(case, quick=options.quick, clock=clock)
                    wrong.extend(f"{case.name} ({one.side.name})" for one in measurements if one.wrong)
                    yield case, measurements

    for suite in options.suite or suites:
        for line in suite_lines(suite, results(suite)):
            print(line, flush=True)
            lines.append(line)
    lines.append(machine_line() + (" They are CPU times." if options.cpu_time else ""))
    print(lines[-1])
    if options.out:
        options.out.write_text("\n".join(lines) + "\n", encoding="utf-8")
    if wrong:
        sys.exit(f"Wrong output, so no time is given: {', '.join(wrong)}")


def _choose_blas_kernel() -> None:
    """Older OpenBLAS builds, such as that of SPAMS, pick a slow kernel on processors they do not know."""
    from llvmlite.binding import get_host_cpu_features

    if get_host_cpu_features().get("avx512vl"):
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
        os.environ.pop("OPENBLAS_L2_SIZE", None)


if __name__ == "__main__":
    main()
