"""A lack of memory is never blamed on the file."""

import os
import subprocess
import sys

import cv2
import pytest

from benchmarks.image_files import FORMATS, eye
from retina.imaging.errors import plain_memory_errors

# Raises the limit step by step, so that each of a decoder's allocations gets its turn to fail.
STARVING = """
import resource, sys
from pathlib import Path
import cv2
from retina.imaging.load import load_rgb

cv2.setNumThreads(1)
_, unlimited = resource.getrlimit(resource.RLIMIT_AS)
for file in sorted(Path(sys.argv[1]).iterdir()):
    load_rgb(file)
    failures = 0
    for spare in range(2**19, 2**27, 2**19):
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + spare, unlimited))
        try:
            load_rgb(file)
            break
        except MemoryError:
            failures += 1
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (unlimited, unlimited))
    print(file.name, failures, sep=",", flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_every_decoder_gives_a_memory_error_when_starved(tmp_path):
    for name, write in FORMATS.items():
        if name != "dicom rle":  # slow to write
            (tmp_path / name).write_bytes(write(eye(800)))
    # Large blocks go back to the system when freed, instead of serving the next attempt.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}
    run = subprocess.run(
        [sys.executable, "-c", STARVING, tmp_path], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    failures = dict(line.split(",") for line in run.stdout.splitlines())
    assert len(failures) == len(FORMATS) - 1
    assert sum(map(int, failures.values())) > len(failures)


def test_opencv_running_out_of_memory_is_a_memory_error():
    with pytest.raises(MemoryError), plain_memory_errors():
        cv2.resize(eye(), (2**28, 2**28))


def test_other_errors_stay_what_they_are():
    with pytest.raises(cv2.error), plain_memory_errors():
        cv2.resize(eye(), (0, 0))
