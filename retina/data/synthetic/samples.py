"""A small synthetic data set for the demo and the tests. It supports no claim about accuracy.

Every image is scikit-image's fundus photograph (Mikael Häggström, CC0), bent into another eye, painted
with lesions, and seen through one of three made-up cameras.
"""

import csv
import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from retina._io.files import replacing, write_text
from retina.data.synthetic.lesions import Image, paint_drusen, paint_exudates

CLASSES = ("normal", "exudates", "drusen")
_FOVEA = 0.0 - 0.01j  # in the photograph, in radii of the field from its centre
_WARP_GRID = 65


@dataclass(frozen=True)
class Camera:
    name: str
    colour: tuple[int, int, int]  # of an average fundus
    frame: tuple[float, float]  # width and height, in diameters of the field
    vignetting: float
    noise: float
    jpeg_quality: int


CAMERAS = (
    Camera("synthetic-a", (165, 98, 52), (1.04, 1.04), 0.30, 1.0, 93),
    Camera("synthetic-b", (178, 92, 38), (1.30, 0.90), 0.40, 0.8, 95),
    Camera("synthetic-c", (140, 96, 66), (1.20, 1.06), 0.22, 1.3, 90),
)


def make_samples(folder: Path, patients_per_class: int = 10, seed: int = 0, size: int = 512) -> Path:
    """Write both eyes of each made-up patient, with a field `size` px wide, and return their manifest.

    Every class has the same mix of cameras, so that the camera cannot give the class away.
    """
    folder = Path(folder)
    for subfolder in ("images", "masks"):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    manifest = io.StringIO()
    rows = csv.writer(manifest, lineterminator="\n")
    rows.writerow(["path", "label", "patient", "eye", "source", "mask", "label_by"])
    for number in range(patients_per_class * len(CLASSES)):
        label = CLASSES[number % len(CLASSES)]
        camera = CAMERAS[number // len(CLASSES) % len(CAMERAS)]
        patient = f"synthetic-{number + 1:03d}"
        rng = np.random.default_rng([seed, number])
        pigment = rng.uniform(0.85, 1.1) * rng.uniform(0.94, 1.06, 3)
        for eye in ("left", "right"):
            pixels, exudates = _photograph(label, eye, camera, pigment, size, rng)
            path, mask = f"images/{patient}-{eye}-{label}.jpg", ""
            _save(folder / path, pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, camera.jpeg_quality])
            if exudates is not None:
                mask = f"masks/{patient}-{eye}.png"
                _save(folder / mask, exudates, [])
            rows.writerow([path, label, patient, eye, camera.name, mask, "synthetic"])
    write_text(folder / "manifest.csv", manifest.getvalue())
    return folder / "manifest.csv"


def _photograph(
    label: str, eye: str, camera: Camera, pigment: NDArray[np.floating], size: int, rng: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
    image, fovea = _new_eye(size, rng)
    exudates = paint_exudates(image, fovea, rng) if label == "exudates" else None
    if label == "drusen":
        paint_drusen(image, fovea, rng)

    radius = _radius(size)
    aperture = np.clip((1 - radius) * size / 2, 0, 1)
    light = aperture * (1 - camera.vignetting * radius**2)
    image *= cv2.merge([light * float(level) for level in pigment * camera.colour])
    image += cv2.merge([rng.standard_normal((size, size), np.float32) * camera.noise * aperture] * 3)

    def framed(plane: np.ndarray) -> np.ndarray:
        width, height = (round(side * size) for side in camera.frame)
        left, top = (width - size) // 2, (height - size) // 2
        place = [[1, 0, left], [0, 1, top]] if eye == "left" else [[-1, 0, left + size - 1], [0, 1, top]]
        pixels = np.clip(plane, 0, 255).astype(np.uint8)
        return cv2.warpAffine(pixels, np.array(place, float), (width, height), flags=cv2.INTER_NEAREST)

    return framed(image), None if exudates is None else framed(exudates * 255)


def _new_eye(size: int, rng: np.random.Generator) -> tuple[np.ndarray, complex]:
    """The photograph, bent until its vessels are no longer those of any other sample, and its fovea."""
    steps = np.linspace(-1, 1, _WARP_GRID)
    grid = steps + 1j * steps[:, None]
    taken_from = grid * rng.uniform(0.80, 0.88) * np.exp(1j * rng.normal(0, 0.1)) - rng.uniform(0.06, 0.16)
    for _ in range(8):
        wave = rng.uniform(2.5, 7) * np.exp(2j * np.pi * rng.random())
        # Pushing across a wave's direction bends the vessels without squeezing the retina.
        taken_from += 0.13j / wave.conjugate() * np.sin((grid * wave.conjugate()).real + rng.uniform(0, 7))
    # Ease what would fall outside the photograph's own field back into it.
    taken_from /= (1 + (np.abs(taken_from) / 0.97) ** 16) ** (1 / 16)
    if rng.random() < 0.5:
        taken_from = taken_from[::-1].conj()  # swaps the upper and lower arcades

    source = _source(size)
    x, y = (
        cv2.resize(
            ((part + 1) * len(source) / 2).astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC
        )
        for part in (taken_from.real, taken_from.imag)
    )
    fovea = grid.flat[np.abs(taken_from - _FOVEA).argmin()]
    return cv2.remap(source, x, y, cv2.INTER_LINEAR), (fovea + 1 + 1j) * size / 2


@cache
def _source(size: int) -> Image:
    """The photograph, finer than `size`, with each channel relative to its typical level."""
    from skimage.data import retina

    side = size * 3 // 2
    image = cv2.resize(retina(), (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    red, green, blue = cv2.split((image + 1) / np.median(image[_radius(side) < 0.9], axis=0))
    # Its red is overexposed. Unless it borrows from the green, a darker copy has a green optic disc.
    return cv2.merge([red**0.5 * green**0.5, green**0.8, green**0.5 * blue**0.25])


@cache
def _radius(size: int) -> Image:
    steps = np.linspace(-1, 1, size, dtype=np.float32)
    return np.hypot(steps, steps[:, None])


def _save(path: Path, pixels: NDArray[np.uint8], options: list[int]) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, pixels, options)[1].tobytes())
