"""How often real eyes are refused, as they are and after harmless or ruinous changes.

python -m benchmarks.refusals DATA [--sets odir idrid heimed]

DATA holds the photographs and a manifest for each set, named SET.csv.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from retina.imaging.errors import Ungradable
from retina.imaging.field import find_field
from retina.imaging.load import load_field, load_rgb
from retina.imaging.quality import ungradable_reason

VANISHED = (
    0.03  # an eye's exudates count as gone when they are less than this much brighter than their ground
)
Change = Callable[[np.ndarray], np.ndarray]


def gain(rgb: np.ndarray, factors: tuple[float, ...]) -> np.ndarray:
    return cv2.transform(rgb, np.diag(factors))


def compress(rgb: np.ndarray, quality: int) -> np.ndarray:
    return simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(rgb, quality, colorsubsampling="420"))


def turn(rgb: np.ndarray) -> np.ndarray:
    height, width = rgb.shape[:2]
    return cv2.warpAffine(rgb, cv2.getRotationMatrix2D((width / 2, height / 2), 15, 1), (width, height))


def blur(rgb: np.ndarray, sigma: float) -> np.ndarray:
    """`sigma` is in pixels of a 512-pixel field."""
    return cv2.GaussianBlur(rgb, (0, 0), sigma * find_field(rgb).diameter / 512)


def fog(rgb: np.ndarray, share: float) -> np.ndarray:
    veil = cv2.merge([(cv2.extractChannel(rgb, 0) > 25) * np.uint8(level) for level in (190, 160, 130)])
    return cv2.addWeighted(rgb, 1 - share, veil, share, 0)


def add_noise(rgb: np.ndarray, sd: float) -> np.ndarray:
    noise = np.random.default_rng(0).standard_normal(rgb.shape[:2], np.float32) * sd
    return cv2.add(rgb, cv2.merge([noise] * 3), dtype=cv2.CV_8U)


HARMLESS: dict[str, Change] = {
    "exposure -25%": partial(gain, factors=(0.75, 0.75, 0.75)),
    "exposure +25%": partial(gain, factors=(1.25, 1.25, 1.25)),
    "warm cast": partial(gain, factors=(1.1, 1, 0.9)),
    "greenish cast": partial(gain, factors=(0.85, 1.15, 1)),
    "JPEG 75": partial(compress, quality=75),
    "15 degree turn": turn,
}
RUINOUS: dict[str, Change] = {
    **{f"blur {sigma}": partial(blur, sigma=sigma) for sigma in (1, 1.5, 2, 3, 5, 10)},
    **{f"haze {share:.0%}": partial(fog, share=share) for share in (0.6, 0.7, 0.8, 0.9)},
}
AFTERWARDS: dict[str, Change] = {
    "as is": lambda rgb: rgb,
    "noise 3": partial(add_noise, sd=3),
    "noise 8": partial(add_noise, sd=8),
    "JPEG 75": partial(compress, quality=75),
}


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
