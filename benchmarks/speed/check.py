"""`retina check` on 1,000 and 10,000 synthetic eyes, beside the bare decoding of their files.

It scales linearly if the time for one image is the same at both sizes.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import pandas as pd

from benchmarks.timing.harness import Case, Side, command
from retina._io.spreadsheet import write_csv
from retina.data.check.findings import DataCheck, check
from retina.data.folds import patient_groups, stratified_folds
from retina.data.manifest import read_manifest
from retina.data.synthetic.samples import make_samples

COPY_EVERY = 20  # every so many rows, one is a mirrored copy of the row before


def plant_copies(samples: pd.DataFrame) -> None:
    for row in range(1, len(samples), COPY_EVERY):
        cv2.imwrite(samples["file"][row], cv2.imread(samples["file"][row - 1])[:, ::-1])


def check_printed(planted: int, printed: str) -> None:
    sets = sum(int(n.replace(",", "")) for n in re.findall(r"Duplicates with .*: ([\d,]+)", printed))
    assert sets >= 0.9 * planted, printed  # Chance twins can join two planted pairs into one set.


def check_findings(planted: int, findings: DataCheck) -> str:
    """Every sample is a warp of one eye, so among thousands some are twins by chance."""
    set_of = {row: number for number, rows in enumerate(findings.copy_sets) for row in rows.index}
    pairs = [(COPY_EVERY * n, COPY_EVERY * n + 1) for n in range(planted)]
    assert all(first in set_of and set_of[first] == set_of.get(second) for first, second in pairs)
    return f"all {planted} planted copies, in {len(findings.copy_sets)} sets"


def check_count(expected: int, found: int) -> None:
    assert found == expected


def decode_all(files: list[str]) -> int:
    return sum(cv2.imread(file) is not None for file in files)


def read_and_split(manifest: Path) -> int:
    frame = read_manifest(manifest)
    return sum(len(fold.test) for fold in stratified_folds(frame["label"], patient_groups(frame), 5))


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    sizes = (60, 300) if quick else (1_000, 10_000)
    samples = read_manifest(make_samples(scratch, patients_per_class=sizes[-1] // 6 + 1))
    plant_copies(samples)
    for size in sizes:
        rows, manifest, planted = samples[:size], scratch / f"{size}.csv", size // COPY_EVERY
        sheet = rows[["path", "label", "patient", "source"]]
        write_csv(manifest, sheet)
        sheet.to_excel(manifest.with_suffix(".xlsx"), index=False)
        counted = partial(check_count, size)
        few = partial(decode_all, list(rows["file"][:2]))
        sides = [
            Side(
                "retina check",
                partial(command, "check", manifest, "--jobs", 1, exit_codes=(0, 1)),
                warm_up=few,
                processes=True,
            ),
            Side(
                "Python",
                partial(check, [manifest], jobs=1),
                partial(check_findings, planted),
                warm_up=few,
                processes=True,
            ),
            Side("cv2.imread", partial(decode_all, list(rows["file"])), counted, warm_up=few),
        ]
        yield Case(f"check, {size:,} images", sides, partial(check_printed, planted), size, "image")
        for file, peer in ((manifest, pd.read_csv), (manifest.with_suffix(".xlsx"), pd.read_excel)):
            sides = [
                Side("retina", partial(read_and_split, file)),
                Side(
                    "pandas, reading only",
                    partial(peer, file),
                    lambda frame, counted=counted: counted(len(frame)),
                ),
            ]
            yield Case(f"manifest to folds, {size:,} rows, {file.suffix}", sides, counted, size, "row")
