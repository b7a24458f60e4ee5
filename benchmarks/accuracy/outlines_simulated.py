"""Synthetic drusen and a simulated camera, to test outlines. They share no code with training's."""

import cv2
import numpy as np

from retina.data.synthetic import changes
from retina.lesions.scale import find_scale

# A druse's height against the distance from its centre, which is 1 where it is half as high.
PROFILES = {
    "flat-topped": lambda reach: 0.5 ** (reach**4),
    "soft": lambda reach: 0.5 ** (reach**2),
    "hard": lambda reach: (reach <= 1).astype(np.float32),
}
_FINER = 3  # samples along a pixel, so that a hard edge covers a part of one


def with_drusen(rgb, field, microns, profile, rng):
    """Twelve drusen about the fovea, the largest `microns` wide at half its height."""
    pixel_um = 1000 * find_scale(field).millimetres[0] / field.box[2]
    layer = np.zeros(rgb.shape[:2], np.float32)
    rows, columns = (np.indices((60 * _FINER, 60 * _FINER), np.float32) + 0.5) / _FINER
    for number, width in enumerate([microns, *rng.uniform(0.6, 1, 11) * microns]):
        way = (500 + 130 * number) / pixel_um * np.exp(1j * (2.4 * number + rng.uniform(0, 0.3)))
        centre = np.add(field.anatomy.fovea, (way.real, way.imag))
        left, top = corner = np.clip(centre.astype(int) - 30, 0, np.subtract(rgb.shape[1::-1], 60))
        x, y = (centre - corner).tolist()
        druse = PROFILES[profile](np.hypot(columns - x, rows - y) * (2 * float(pixel_um / width)))
        layer[top : top + 60, left : left + 60] += cv2.resize(druse, (60, 60), interpolation=cv2.INTER_AREA)
    return changes.compress(_lit(rgb, layer, np.array([0.7, 1, 0.6]) * rng.uniform(0.18, 0.36)), 92)


def with_sheen(rgb, field, rng):
    """Broad, patchy and pale, in the arcs where the large vessels run above and below the fovea."""
    fovea, disc = (complex(*place) for place in (field.anatomy.fovea, field.anatomy.disc))
    rows, columns = np.indices(rgb.shape[:2], np.float32)
    place = (columns + 1j * rows - fovea) / (disc - fovea)
    arcs = (
        np.exp(-(((np.hypot(0.85 * place.real, place.imag) - 0.7) / 0.18) ** 2))
        * np.tanh(3 * place.imag) ** 2
    )
    patches, grain = (
        cv2.resize(rng.standard_normal((cells, cells)), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        for cells in (30, 120)
    )
    green = cv2.GaussianBlur(rgb[..., 1], (0, 0), 1.5)
    off_vessels = cv2.GaussianBlur(np.float32(green > 0.96 * cv2.medianBlur(green, 31)), (0, 0), 1.5)
    layer = arcs * np.clip(0.4 + 0.6 * patches + 0.2 * grain, 0, 1) * off_vessels
    return _lit(rgb, layer, np.array([0.5, 1, 1.2]) * rng.uniform(0.2, 0.4))


def through_flat_camera(rgb):
    """Hazy, soft, dark and noisy, with hardly any blue."""
    return changes.add_noise(changes.gain(changes.blur(changes.fog(rgb, 0.2), 0.8), (0.7, 0.5, 0.15)), 1.2)


def _lit(rgb, layer, gains):
    return cv2.convertScaleAbs(rgb * cv2.merge([1 + float(gain) * np.float32(layer) for gain in gains]))
