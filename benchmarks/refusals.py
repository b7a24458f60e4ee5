"""How often real eyes are refused, as they are and after harmless or ruinous changes.

python -m benchmarks.refusals DATA [--sets odir idrid heimed]

DATA holds the photographs and a manifest for each set, named SET.csv.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from retina.data.synthetic.changes import AFTERWARDS, HARMLESS, RUINOUS
from retina.imaging.errors import Ungradable
from retina.imaging.field import find_field
from retina.imaging.load import load_field, load_rgb
from retina.imaging.quality import ungradable_reason

VANISHED = (
    0.03  # an eye's exudates count as gone when they are less than this much brighter than their ground
)


def is_refused(rgb: np.ndarray) -> bool:
    try:
        return ungradable_reason(find_field(rgb)) is not None
    except Ungradable:
        return True


def exudate_contrast(rgb: np.ndarray, mask: np.ndarray) -> float:
    """How far the brightest tenth of the marked pixels stands above its ground, in green."""
    green = cv2.extractChannel(rgb, 1)
    return float(np.percentile(green[mask] / (cv2.blur(green, (41, 41))[mask] + 0.5) - 1, 90))


def report_set(name: str, files: list[Path], every: int) -> None:
    reasons = [ungradable_reason(load_field(file)) for file in files]
    causes = Counter(reason.split(".")[0] for reason in reasons if reason)
    print(
        f"{name}: {causes.total()} of {len(files)} refused ({causes.total() / len(files):.1%})", dict(causes)
    )
    kept = [file for file, reason in zip(files, reasons, strict=True) if not reason][::every]
    lost: Counter[str] = Counter()
    for rgb in map(load_rgb, kept):
        lost.update({label: int(is_refused(change(rgb))) for label, change in HARMLESS.items()})
    print(f"  of {len(kept)} gradable eyes, refused after", dict(lost))


def report_exudates(pairs: list[tuple[Path, Path]]) -> None:
    vanished: Counter[str] = Counter()
    refused: Counter[tuple[str, str]] = Counter()
    missed: Counter[tuple[str, str]] = Counter()
    for file, mask_file in pairs:
        rgb, mask = load_rgb(file), load_rgb(mask_file)[..., 0] > 0
        for label, change in RUINOUS.items():
            ruined = change(rgb)
            is_gone = exudate_contrast(ruined, mask) < VANISHED
            vanished[label] += is_gone
            for finish, apply in AFTERWARDS.items():
                outcome = is_refused(apply(ruined))
                refused[label, finish] += outcome
                missed[label, finish] += is_gone and not outcome
    print(f"{len(pairs)} eyes with exudate masks; refused (vanished but not refused):")
    for label in RUINOUS:
        cells = (f"{finish} {refused[label, finish]} ({missed[label, finish]})" for finish in AFTERWARDS)
        print(f"  {label}: vanished in {vanished[label]};", ", ".join(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["odir", "idrid", "heimed"])
    parser.add_argument("--every", type=int, default=4, help="change only every nth gradable eye")
    options = parser.parse_args()
    for name in options.sets:
        with (options.data / f"{name}.csv").open(encoding="utf-8", newline="") as stream:
            rows = list(csv.DictReader(stream))
        report_set(name, [options.data / row["path"] for row in rows], options.every)
        if name == "idrid":
            masked = [row for row in rows if row["mask"]]
            report_exudates([(options.data / row["path"], options.data / row["mask"]) for row in masked])


if __name__ == "__main__":
    main()
