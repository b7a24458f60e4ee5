from dataclasses import replace

import cv2
import numpy as np
import pytest

from retina.features.settings import BrightSpotsSettings
from retina.features.spots.camera import another_camera, another_copy
from retina.features.spots.describe import describe_spots
from retina.imaging.anatomy.landmarks import Anatomy

PLACES = np.array([[330, 200], [300, 330], [380, 260]])
PLAIN, SHARP = {}, {"landmarks": True, "fine": True}


@pytest.fixture(scope="module")
def eye(photograph):
    return photograph(512)


def spots(field, count, keys=SHARP, dark=False):
    return describe_spots(field, BrightSpotsSettings(spots=count, **keys), dark=dark)


def painted(field, gain, sigma=2):
    blobs = np.zeros(field.mask.shape, np.float32)
    blobs[PLACES[:, 1], PLACES[:, 0]] = 1
    blobs = cv2.GaussianBlur(blobs, (0, 0), sigma)
    pixels = field.pixels * (1 + gain * blobs / blobs.max())[..., None]
    return replace(field, pixels=np.clip(pixels, 0, 255).astype(np.uint8))


def distances(places, found):
    return np.linalg.norm(places[:, None] - (found.positions * 512 - 0.5), axis=2).min(axis=1)


def nearest_rows(found):
    return np.linalg.norm(PLACES[:, None] - found.positions * 512, axis=2).argmin(axis=1)


def strengths(found):
    return found.salience[nearest_rows(found)]


def with_landmarks(field, fovea=None, disc=None):
    """At those pixels of the field."""
    fovea, disc = (place and tuple(field.to_original(np.add(place, 0.5) / 512)) for place in (fovea, disc))
    return replace(field, anatomy=Anatomy(fovea, disc))


def with_detail(field):
    return replace(field, detail=cv2.resize(field.pixels, (850, 853), interpolation=cv2.INTER_CUBIC))


@pytest.mark.parametrize("keys", [PLAIN, SHARP])
@pytest.mark.parametrize(("gain", "dark"), [(0.5, False), (-0.5, True)])
def test_painted_spots_are_among_the_strongest_found(eye, gain, dark, keys):
    assert distances(PLACES, spots(painted(eye, gain), 8, keys, dark)).max() <= 1.5


@pytest.mark.parametrize(("keys", "tolerance"), [(PLAIN, 0.1), (SHARP, 0.001)])
def test_a_mirrored_eye_has_the_same_descriptors(eye, keys, tolerance):
    field = with_detail(with_landmarks(painted(eye, 0.5), (250, 260), (90, 240)))
    flipped = {name: getattr(field, name)[:, ::-1].copy() for name in ("pixels", "mask", "detail")}
    mirrored = with_landmarks(replace(field, **flipped), (511 - 250, 260), (511 - 90, 240))
    first, second = (spots(one, 20, keys) for one in (field, mirrored))
    np.testing.assert_allclose(first.positions[:, 0], 1 - second.positions[:, 0], atol=1e-6)
    np.testing.assert_allclose(first.values, second.values, atol=0.1)
    assert np.median(np.abs(first.values - second.values), axis=0).max() < tolerance


def test_spots_on_the_disc_that_was_found_give_way(eye):
    field = painted(eye, 0.5)
    on_first, elsewhere = (with_landmarks(field, disc=disc) for disc in (tuple(PLACES[0]), (90, 240)))
    before, after = spots(elsewhere, 1000), spots(on_first, 1000)
    assert distances(PLACES, spots(elsewhere, 8)).max() <= 1.5
    assert strengths(after)[0] < 0.2 * strengths(before)[0]
    assert strengths(after)[1:] == pytest.approx(strengths(before)[1:])


def test_plain_spots_ignore_landmarks_and_detail(eye):
    other = with_detail(with_landmarks(eye, (100, 100), (300, 300)))
    bare = replace(eye, anatomy=None, detail=None)
    np.testing.assert_array_equal(spots(other, 20, PLAIN).values, spots(bare, 20, PLAIN).values)


def test_tiny_spots_are_stronger_in_a_file_with_detail(eye):
    field = painted(eye, 0.5, sigma=0.7)
    assert (strengths(spots(with_detail(field), 160)) > 1.5 * strengths(spots(field, 160))).all()


def test_an_enlarged_copy_as_detail_hardly_changes_a_spots_description(eye):
    field = painted(eye, 0.8, sigma=3)
    cores = []
    for found in (spots(field, 40), spots(with_detail(field), 40)):
        cores.append(found.values[nearest_rows(found), -24:])
    assert np.abs(cores[0] - cores[1]).mean() < 0.1 * np.abs(cores[0]).mean()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("retake", [another_camera, another_copy])
def test_another_view_moves_the_landmarks_with_the_picture(eye, retake, seed):
    marked = [(330, 200), (300, 330)]
    pixels = np.full_like(eye.pixels, 60)
    for place in marked:
        cv2.circle(pixels, place, 10, (200, 200, 200), -1)
    field = with_detail(with_landmarks(replace(eye, pixels=pixels), *marked))
    view = retake(field, np.random.default_rng(seed))
    landmarks = list(filter(None, (view.anatomy.fovea, view.anatomy.disc)))
    assert landmarks
    for picture in filter(lambda picture: picture is not None, (view.pixels, view.detail)):
        for landmark in landmarks:
            x, y = (view.from_original(landmark) * picture.shape[1::-1]).astype(int)
            assert picture[y, x, 1] > 1.4 * np.median(picture[..., 1][picture[..., 1] > 0])


@pytest.mark.parametrize("anatomy", [None, Anatomy(), Anatomy(disc=(-20.0, 100.0))])
def test_a_blank_field_still_gives_one_finite_descriptor(field, anatomy):
    blank = replace(field, pixels=np.full_like(field.pixels, 90), anatomy=anatomy)
    found = spots(blank, 160)
    assert found.values.shape == (1, 197) and np.isfinite(found.values).all()
    assert np.isfinite(spots(another_camera(blank, np.random.default_rng(0)), 160).values).all()
