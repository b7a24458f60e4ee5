"""Each descriptor beside its fastest peer or a floor, on scikit-image's CC0 fundus photograph.

Peers are handed the patch positions and the green channel. Our side is the whole of `describe`, which finds
them itself; dense SIFT is also timed on the same inputs as OpenCV.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data, feature

from benchmarks.timing.harness import Case, Side
from retina.features.describe import describe
from retina.features.flatten import BACKGROUND_SIGMA, LOG, flatten
from retina.features.patches import sift
from retina.features.patches.keypoints import detection_image
from retina.features.settings import (
    AnySettings,
    BlindSettings,
    FlattenedSettings,
    HogSettings,
    LbpSettings,
    RawSettings,
    SiftSettings,
)
from retina.imaging.field import Field, find_field


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    cv2.setNumThreads(1)
    # The second size is odd and has ten times the pixels.
    for size in (512,) if quick else (512, 1621):
        pixels = find_field(data.retina(), size).pixels
        noise = np.random.default_rng(0).integers(-2, 3, pixels.shape)
        field = find_field(np.clip(pixels + noise, 0, 255).astype(np.uint8), size)
        for make in (_flatten, _raw, _flattened, _sift, _hog, _lbp, _harris, _sift_keypoints, _blind):
            yield make(field)
        if size == 512:
            yield _sift(field, patch_size=24, stride=5)


def _case(name: str, field: Field, sides: list[Side], check: Callable) -> Case:
    return Case(f"{name}, {len(field.mask)} px", sides, check, unit="image")


def _ours(field: Field, settings: AnySettings) -> Side:
    return Side("retina", lambda: describe(field, settings)[0].values)


def _centres(field: Field, settings: AnySettings) -> np.ndarray:
    return np.rint(describe(field, settings)[0].positions * len(field.mask)).astype(int)


def _near(expected: np.ndarray, tolerance: float) -> Callable:
    def check(values: np.ndarray) -> None:
        assert values.shape == expected.shape
        assert np.abs(values - expected).mean() < tolerance

    return check


def _flatten(field: Field) -> Case:
    def direct() -> np.ndarray:
        weight = field.mask.astype(np.float32)
        log = cv2.LUT(field.pixels, LOG) * weight[..., None]
        sums, counts = (cv2.GaussianBlur(each, (0, 0), BACKGROUND_SIGMA * len(log)) for each in (log, weight))
        flat = (log - sums / np.maximum(counts, 1e-12)[..., None]) * weight[..., None]
        return flat * (3 * weight.sum() / np.abs(flat).sum())

    sides = [Side("retina", lambda: flatten(field)), Side("OpenCV at full resolution", direct)]
    return _case("Flatten", field, sides, _near(direct(), 0.03))


def _raw(field: Field) -> Case:
    x, y = (_centres(field, RawSettings()) - 4).T

    def windows() -> np.ndarray:
        return sliding_window_view(field.pixels, (8, 8, 3))[y, x, 0] / np.float32(255)

    patches = windows()
    expected = (patches - patches.mean(axis=(1, 2), keepdims=True)).reshape(len(x), -1)
    sides = [
        _ours(field, RawSettings()),
        Side("floor: numpy windows, not centred", windows, _near(patches, 1e-6)),
    ]
    return _case("Raw patches", field, sides, _near(expected, 1e-6))


def _flattened(field: Field) -> Case:
    expected = [scale.values for scale in describe(field, FlattenedSettings())]

    def check(scales: list[np.ndarray]) -> str:
        assert [len(values) for values in scales] == [len(values) for values in expected]
        assert all(0 < np.square(values).mean(axis=1).max() < 1 for values in scales)
        return f"{sum(map(len, scales)):,} patches"

    sides = [
        Side("retina", lambda: [scale.values for scale in describe(field, FlattenedSettings())]),
        Side("floor: copying the result", lambda: [values.copy() for values in expected]),
    ]
    return _case("Flattened patches", field, sides, check)


def _sift(field: Field, **keys: int) -> Case:
    settings = SiftSettings.model_validate(keys)
    green, peer = cv2.extractChannel(field.pixels, 1), cv2.SIFT.create()
    keypoints = [
        cv2.KeyPoint(x, y, settings.patch_size / 6, 0) for x, y in _centres(field, settings).tolist()
    ]
    corners = (_centres(field, settings) - settings.patch_size // 2).astype(np.int32)
    expected = peer.compute(green, keypoints)[1]
    sides = [
        Side("retina", lambda: sift.extract(green, corners, settings.patch_size)),
        Side("OpenCV", lambda: peer.compute(green, keypoints)[1], _near(expected, 1e-6)),
        Side("retina, also laying the grid", _ours(field, settings).run),
    ]
    name = f"Dense SIFT, patch {settings.patch_size}, stride {settings.stride}"
    return _case(name, field, sides, _near(expected / 512, 0.001))


def _hog(field: Field) -> Case:
    green = cv2.extractChannel(field.pixels, 1)
    x, y = (_centres(field, HogSettings()) // 8 - 1).T

    def peer() -> np.ndarray:
        return feature.hog(green, 9, (8, 8), (2, 2), feature_vector=False)[y, x].reshape(len(x), -1)

    return _case("HOG", field, [_ours(field, HogSettings()), Side("scikit-image", peer)], _near(peer(), 1e-5))


def _lbp(field: Field) -> Case:
    green = cv2.extractChannel(field.pixels, 1)
    x, y = (_centres(field, LbpSettings()) - 8).T

    def peer() -> np.ndarray:
        labels = feature.local_binary_pattern(green, 8, 1, "nri_uniform").astype(np.intp)
        bins = sliding_window_view(labels, (16, 16))[y, x] + 59 * np.arange(len(x))[:, None, None]
        return np.sqrt(np.bincount(bins.ravel(), minlength=59 * len(x)).reshape(-1, 59) / 256)

    return _case(
        "LBP", field, [_ours(field, LbpSettings()), Side("scikit-image", peer)], _near(peer(), 0.005)
    )


def _harris(field: Field) -> Case:
    image = detection_image(field)
    peer = Side(
        "OpenCV, detection alone",
        lambda: cv2.goodFeaturesToTrack(image, 500, 1e-6, 3, useHarrisDetector=True),
    )
    return _case("Harris sampling", field, [_ours(field, RawSettings(sampling="harris")), peer], _finds_500)


def _sift_keypoints(field: Field) -> Case:
    image, detector = detection_image(field), cv2.SIFT.create(500, contrastThreshold=0.02)
    peer = Side("OpenCV, detection alone", lambda: detector.detect(image, None))
    return _case("SIFT sampling", field, [_ours(field, RawSettings(sampling="sift")), peer], _finds_500)


def _finds_500(found: np.ndarray) -> None:
    assert len(found) >= 500


def _blind(field: Field) -> Case:
    expected = field.pixels.mean(axis=(0, 1)) / 255

    def check(values: np.ndarray) -> None:
        _near(expected, 0.01)(values.ravel()[:48].reshape(16, 3).mean(axis=0))

    floor = Side(
        "floor: the thumbnail alone",
        lambda: cv2.resize(field.pixels, (4, 4), interpolation=cv2.INTER_AREA) / 255,
    )
    return _case("Lesion-blind vector", field, [_ours(field, BlindSettings()), floor], check)
