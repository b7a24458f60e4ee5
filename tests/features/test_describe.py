import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from retina.errors import RetinaError
from retina.features.describe import describe, draw_atom, sample
from retina.features.patches.sampling import weighted_choice
from retina.features.settings import DESCRIPTORS, DescriptorSettings, PatchSettings
from retina.imaging.field import find_field

PATCHES = [name for name, model in DESCRIPTORS.items() if issubclass(model, PatchSettings)]
SAMPLINGS = ["grid", "harris", "sift"]


def settings(descriptor, **keys):
    return TypeAdapter(DescriptorSettings).validate_python({"descriptor": descriptor, **keys})


def painted(field, spots):
    """A featureless field with small bright spots."""
    pixels = (field.mask[..., None] * [180, 90, 40]).astype(np.uint8)
    for centre in spots:
        cv2.circle(pixels, centre, 2, (230, 190, 60), -1, cv2.LINE_AA)
    return replace(field, pixels=pixels)


@given(
    name=st.sampled_from(PATCHES),
    sampling=st.sampled_from(SAMPLINGS),
    size=st.sampled_from([8, 12, 16]),
    stride=st.integers(3, 64),
    scale=st.floats(0.3, 1),
    lid=st.integers(0, 100),
)
def test_nothing_outside_the_field_is_read(field, name, sampling, size, stride, scale, lid):
    chosen = settings(name, sampling=sampling, patch_size=size, stride=stride, scales=scale)
    mask = field.mask & (np.arange(256) >= lid)[:, None]
    dark, bright = (
        describe(replace(field, mask=mask, pixels=np.where(mask[..., None], field.pixels, fill)), chosen)[0]
        for fill in (0, 255)
    )
    assert len(dark.values) == len(dark.positions) > 0
    assert dark.values.dtype == dark.positions.dtype == np.float32
    np.testing.assert_array_equal(dark.values, bright.values)
    x, y = (dark.positions * 256).astype(int).T
    assert mask[y, x].all()


@pytest.mark.parametrize("name", PATCHES)
@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_a_field_without_keypoints_is_still_described(field, name, sampling):
    for found in describe(painted(field, []), settings(name, sampling=sampling)):
        assert len(found.values) > 100
        assert np.isfinite(found.values).all()
        assert np.ptp(found.values, axis=0).max() < 0.01


@pytest.mark.parametrize("sampling", ["harris", "sift"])
def test_keypoints_fall_on_spots(field, sampling):
    spots = [(70, 100), (180, 60), (130, 200)]
    [found] = describe(painted(field, spots), settings("raw", sampling=sampling, keypoints=16))
    distances = np.linalg.norm(found.positions[:, None] * 256 - spots, axis=2)
    assert len(found.values) <= 16
    assert distances.min(axis=0).max() <= 3


@pytest.mark.parametrize("name", PATCHES)
def test_a_sample_is_a_subset_of_the_descriptors(field, name):
    drawn = sample(field, settings(name), 50, np.random.default_rng(0))
    for some, every in zip(drawn, describe(field, settings(name)), strict=True):
        row_at = {tuple(position): row for row, position in enumerate(every.positions)}
        rows = [row_at[tuple(position)] for position in some.positions]
        assert len(set(rows)) == 50
        np.testing.assert_allclose(some.values, every.values[rows], atol=1e-6)


def test_flattened_samples_gather_on_bright_spots(field):
    drawn = sample(painted(field, [(70, 100)]), settings("flattened"), 5, np.random.default_rng(0))
    assert np.linalg.norm(drawn[0].positions * 256 - (70, 100), axis=1).max() < 10


def test_draws_are_in_proportion_to_weight():
    rng, weights = np.random.default_rng(0), np.array([0, 1, 3, 6], np.float32)
    draws = np.concatenate([weighted_choice(4, weights, 1, rng) for _ in range(3000)])
    np.testing.assert_allclose(np.bincount(draws) / 3000, weights / 10, atol=0.03)


def test_a_patch_too_large_for_the_field_names_the_remedy(field):
    with pytest.raises(RetinaError, match="smaller patch_size"):
        describe(field, settings("sift", patch_size=64, scales=[1, 0.25]))


def test_the_blind_descriptor_sees_the_camera_and_not_a_lesion(field):
    def blind(field):
        [[values]] = (found.values for found in describe(field, settings("blind")))
        return values

    healthy = blind(painted(field, []))
    assert np.abs(blind(painted(field, [(70, 100), (150, 150)])) - healthy).max() < 0.01
    pixels = painted(field, []).pixels
    usual = blind(find_field(pixels, 256))
    for other in (pixels[30:-30], pixels[..., ::-1], np.pad(pixels, [(0, 0), (60, 60), (0, 0)])):
        assert np.abs(blind(find_field(other.copy(), 256)) - usual).max() > 0.1


@pytest.mark.parametrize("name", [name for name in DESCRIPTORS if name != "blind"])
def test_atoms_are_drawn_as_rgb_tiles(field, name):
    atom = describe(field, settings(name))[0].values[0]
    tile, opposite, blank = (draw_atom(gain * atom, settings(name)) for gain in (1, -1, 0))
    assert tile.dtype == np.uint8 and tile.shape[2] == 3
    assert (tile != opposite).any()
    assert np.ptp(blank) == 0


@pytest.mark.parametrize(
    "keys", [{"patch_size": 18}, {"stride": 0}, {"scales": []}, {"scales": [2]}, {"sampling": "x"}, {"x": 1}]
)
def test_senseless_settings_are_refused(keys):
    with pytest.raises(ValidationError, match=next(iter(keys))):
        settings("sift", **keys)


def test_every_key_is_described_for_the_config_reference():
    for model in DESCRIPTORS.values():
        assert model.__doc__
        assert all(key.description for name, key in model.model_fields.items() if name != "descriptor")


def test_describing_imports_no_slow_library():
    descriptors = [f"retina.features{settings.folder}.{name}" for name, settings in DESCRIPTORS.items()]
    modules = ", ".join(["retina.features.describe", *descriptors])
    slow = "{'sklearn', 'pandas', 'skimage', 'matplotlib'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert not {slow} & set(sys.modules)"], check=True
    )
