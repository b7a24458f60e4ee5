"""A closer look at the fovea and the disc, whose places the sketch is too coarse to give exactly."""

from pathlib import Path

import cv2
import numpy as np

from retina.imaging.anatomy.sketch import LOG
from retina.imaging.network import run_network

WEIGHTS = Path(__file__).with_name("closeup.onnx")
SIDE = 40
REACH = 0.36  # spans from a close-up's middle to its edge


def refine(rgb: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Better (2, 2) places of the fovea and the disc in `rgb`, given nearly right ones."""
    axes = axes_of(points)
    shifts = run_network(WEIGHTS, planes(closeups(rgb, points, axes)))["shifts"]
    return points + shifts.reshape(2, 2) @ axes


def axes_of(points: np.ndarray) -> np.ndarray:
    """The ways from a close-up's middle to its right and lower edges. Every eye is shown as a right eye."""
    x, y = REACH * (points[1] - points[0])
    return np.array([[x, y], [-y, x] if x > 0 else [y, -x]])


def closeups(rgb: np.ndarray, points: np.ndarray, axes: np.ndarray) -> list[np.ndarray]:
    step = axes / SIDE  # sampled twice as finely, as for the sketch
    pictures = []
    for point in points:
        to_picture = np.column_stack([step.T, point - (SIDE - 0.5) * step.sum(axis=0) - 0.5])
        fine = cv2.warpAffine(rgb, to_picture, (2 * SIDE,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        pictures.append(cv2.resize(fine, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    return pictures


def planes(pictures: list[np.ndarray]) -> np.ndarray:
    """(4, SIDE, SIDE): the red and green of each close-up against their own medians, at a like contrast."""
    light = LOG[np.stack(pictures).transpose(0, 3, 1, 2)[:, :2]].reshape(2, 2, -1)
    sample = np.sort(light[..., ::7])
    low, middle, high = (sample[..., [sample.shape[2] * quarter // 4]] for quarter in (1, 2, 3))
    contrast = (light - middle) / (3 * (high - low)[:, 1:] + 0.1)
    return (3 * contrast / (1 + np.abs(contrast))).reshape(4, SIDE, SIDE)
