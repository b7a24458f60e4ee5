"""Each descriptor against an independent implementation."""

import cv2
import numpy as np
import pytest
from skimage.feature import hog, local_binary_pattern

from retina.features.describe import describe
from retina.features.flatten import flatten
from retina.features.patches import lbp
from retina.features.patches.flattened import KNEE
from retina.features.patches.keypoints import detection_image
from retina.features.settings import FlattenedSettings, HogSettings, LbpSettings, RawSettings, SiftSettings


def corners_of(descriptors, side, patch_size):
    return np.rint(descriptors.positions * side - patch_size / 2).astype(int)


def patches_of(image, descriptors, size):
    corners = corners_of(descriptors, len(image), size)
    return np.array([image[y : y + size, x : x + size] for x, y in corners])


@pytest.mark.parametrize("size", [3, 8])
def test_raw_patches_are_the_pixels_less_each_channels_mean(field, size):
    [found] = describe(field, RawSettings(patch_size=size))
    patches = patches_of(field.pixels / 255, found, size)
    expected = patches - patches.mean(axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(found.values, expected.reshape(len(patches), -1), atol=1e-6)


@pytest.mark.parametrize("size", [3, 5, 8])
def test_flattened_patches_follow_the_definition(field, size):
    full = flatten(field)
    half = full.reshape(128, 2, 128, 2, 3).mean(axis=(1, 3))
    for image, found in zip([full, half], describe(field, FlattenedSettings(patch_size=size)), strict=True):
        patches = patches_of(image, found, size)
        rows = patches.reshape(len(patches), -1)
        expected = rows / np.sqrt(KNEE + (rows**2).mean(axis=1, keepdims=True))
        np.testing.assert_allclose(found.values, expected, atol=1e-5)


@pytest.mark.parametrize(
    "keys", [{}, {"patch_size": 12, "stride": 5}, {"patch_size": 32, "stride": 50}, {"sampling": "harris"}]
)
def test_sift_equals_opencv(field, keys):
    settings = SiftSettings(**keys)
    [found] = describe(field, settings)
    # OpenCV's cell is 1.5 keypoint sizes wide.
    keypoints = [cv2.KeyPoint(x, y, settings.patch_size / 6, 0) for x, y in (found.positions * 256).tolist()]
    _, expected = cv2.SIFT.create().compute(field.pixels[..., 1].copy(), keypoints)
    # OpenCV rounds to whole 512ths.
    np.testing.assert_allclose(found.values, np.minimum(expected, 255) / 512, atol=0.004)


@pytest.mark.parametrize("size", [6, 16])
def test_hog_equals_scikit_image(field, size):
    cell = size // 2
    [found] = describe(field, HogSettings(patch_size=size, stride=cell))
    blocks = hog(field.pixels[..., 1], 9, (cell, cell), (2, 2), feature_vector=False)
    x, y = (corners_of(found, 256, size) // cell).T
    np.testing.assert_allclose(found.values, blocks[y, x].reshape(len(x), -1), atol=1e-5)


def test_lbp_equals_scikit_image():
    # Distinct values in every neighbourhood: scikit-image breaks ties by rounding error.
    y, x = np.indices((64, 64))
    image = (np.random.default_rng(0).integers(0, 28, y.shape) * 9 + y % 3 * 3 + x % 3).astype(np.uint8)
    labels = local_binary_pattern(image, 8, 1, "nri_uniform").astype(int)
    corners = np.array([[1, 1], [30, 7], [46, 46]], np.int32)
    expected = [np.bincount(labels[y : y + 17, x : x + 17].ravel(), minlength=59) for x, y in corners]
    np.testing.assert_allclose((lbp.extract(image, corners, 17) * 17) ** 2, expected, atol=1e-3)


def test_lbp_differs_from_scikit_image_in_few_pixels_of_a_photograph(field):
    [found] = describe(field, LbpSettings())
    labels = local_binary_pattern(field.pixels[..., 1], 8, 1, "nri_uniform").astype(int)
    expected = [np.bincount(patch.ravel(), minlength=59) / 256 for patch in patches_of(labels, found, 16)]
    assert np.abs(found.values**2 - expected).sum(axis=1).mean() / 2 < 0.02


def test_sift_keypoints_include_opencvs_strongest(photograph):
    # At the usual size: at half of it, vessels are one pixel wide and only OpenCV's doubling resolves them.
    field = photograph(512)
    [found] = describe(field, RawSettings(sampling="sift", keypoints=300))
    inside = cv2.erode(field.mask.astype(np.uint8), np.ones((11, 11), np.uint8))
    keypoints = cv2.SIFT.create(enable_precise_upscale=True).detect(detection_image(field), inside)
    strongest = sorted(keypoints, key=lambda keypoint: -keypoint.response)[:50]
    distances = np.linalg.norm(cv2.KeyPoint.convert(strongest)[:, None] - found.positions * 512, axis=2)
    # OpenCV places large blobs on a coarser grid, so agreement is to within the blob's sigma.
    assert (distances.min(axis=1) < [max(keypoint.size / 2, 1.5) for keypoint in strongest]).sum() >= 45
