import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data
from skimage.restoration import inpaint_biharmonic
from sklearn.decomposition import PCA
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d
from sklearn.linear_model import orthogonal_mp

from retina.core import patches
from retina.core.dictionaries.fixed import dct_dictionary
from retina.core.images.denoising import denoise_ksvd, denoise_pca, denoise_sparse, denoise_svd
from retina.core.images.inpainting import inpaint
from retina.core.images.saliency import pca_saliency
from retina.core.images.smooth_fill import fill_smoothly

GREY, COLOUR = data.camera()[100:164, 200:270], data.astronaut()[80:128, 170:220]
DENOISERS = {
    "svd": denoise_svd,
    "pca": denoise_pca,
    "dct": lambda image, sigma: denoise_sparse(image, sigma, dct_dictionary((8, 8, *np.shape(image)[2:]))),
    "ksvd": lambda image, sigma: denoise_ksvd(image, sigma, n_iter=2),
}
each_denoiser = pytest.mark.parametrize("denoise", DENOISERS.values(), ids=DENOISERS)


def noisy(image):
    return np.random.default_rng(0).normal(image, 25)


def gain(before, after, truth):
    return 20 * np.log10(np.linalg.norm(before - truth) / np.linalg.norm(after - truth))


@given(st.integers(4, 15), st.integers(4, 15), st.integers(1, 3), st.integers(1, 4), st.integers(1, 4))
def test_unchanged_patches_rebuild_the_image(height, width, n_channels, size, stride):
    image = np.random.default_rng(0).random((height, width, n_channels))
    assert_allclose(patches.Patches(image, size, min(stride, size)).restore(lambda block: block), image)


def test_pca_denoising_equals_scikit_learns_parts(monkeypatch):
    monkeypatch.setattr(patches, "_BLOCK_ENTRIES", 5000)
    image = noisy(COLOUR)
    cut = extract_patches_2d(image, (4, 4))
    pca = PCA(5, svd_solver="full")
    kept = pca.inverse_transform(pca.fit_transform(cut.reshape(len(cut), -1))).reshape(cut.shape)
    assert_allclose(
        denoise_pca(image, n_components=5, patch_size=4), reconstruct_from_patches_2d(kept, image.shape)
    )


def test_svd_denoising_of_one_patch_is_its_best_low_rank_approximation():
    image = noisy(GREY[:16, :16])
    left, values, right = np.linalg.svd(image - image.mean())
    assert_allclose(denoise_svd(image, rank=3), left[:, :3] * values[:3] @ right[:3] + image.mean())


def test_sparse_denoising_equals_scikit_learns_parts():
    image, atoms = noisy(GREY[20:36, 20:36]), dct_dictionary((8, 8), 100)
    rows = extract_patches_2d(image, (8, 8)).reshape(-1, 64)
    means = rows.mean(axis=1, keepdims=True)
    kept = orthogonal_mp(atoms.T, (rows - means).T, tol=64 * (1.15 * 15) ** 2).T @ atoms + means
    expected = reconstruct_from_patches_2d(kept.reshape(-1, 8, 8), image.shape)
    assert_allclose(denoise_sparse(image, 15, atoms), expected, atol=1e-3)


@each_denoiser
@pytest.mark.parametrize("image", [GREY, COLOUR], ids=["grey", "colour"])
def test_denoising_removes_most_of_the_noise_in_any_unit(denoise, image):
    result = denoise(noisy(image), 25)
    assert gain(noisy(image), result, image) > 4
    assert_allclose(denoise(noisy(image) * 2.0**-100, 25 * 2.0**-100) * 2.0**100, result, atol=1e-6)


def test_learnt_atoms_denoise_better_than_the_dct():
    image = data.brick()[:192, :192]
    fixed = denoise_sparse(noisy(image), 25, dct_dictionary((8, 8), 256))
    assert gain(fixed, denoise_ksvd(noisy(image), 25), image) > 0.3


@each_denoiser
def test_noise_free_and_uniform_images_come_back_unchanged(denoise):
    crop = GREY[:40:2, :40:2]
    crop.flags.writeable = False
    assert_allclose(denoise(crop, 0), crop, atol=0.05)
    assert_allclose(denoise(np.full((20, 20), 7), 25), 7)


@each_denoiser
@pytest.mark.parametrize(
    ("image", "sigma", "cause"),
    [
        (np.full((20, 20), np.nan), 1, "NaN"),
        (np.zeros((5, 20)), 1, "shorter side"),
        (np.zeros(400), 1, "height, width"),
        (np.zeros((20, 20)), -1, "sigma"),
        (np.zeros((20, 20)), None, "sigma"),
    ],
)
def test_bad_input_is_named(denoise, image, sigma, cause):
    with pytest.raises(ValueError, match=cause):
        denoise(image, sigma)


@pytest.mark.parametrize("image", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("damage", ["scattered", "scratched"])
def test_inpainting_beats_the_smoothest_fill_and_reads_no_missing_value(image, damage):
    missing = np.random.default_rng(0).random(image.shape[:2]) < 0.5
    if damage == "scratched":
        missing = (np.indices(image.shape[:2]) % 16 > 13).any(axis=0)
    damaged = image.astype(float)
    damaged[missing] = np.nan
    result = inpaint(damaged, missing)
    smoothest = inpaint_biharmonic(image.astype(float), missing, channel_axis=2 if image.ndim == 3 else None)
    assert gain(smoothest, result, image) > 0
    assert_array_equal(result[~missing], image[~missing])
    assert_array_equal(result, inpaint(image, missing))
    assert_allclose(inpaint(image * 2.0**-200, missing) * 2.0**200, result)


def test_the_smooth_fill_continues_a_bowl_through_a_wide_hole():
    bowl = np.square(np.indices((90, 101)) / 50 - 1).sum(axis=0).astype(np.float32)
    holed = bowl.copy()
    holed[25:65, 30:70] = np.nan
    assert_allclose(fill_smoothly(holed), bowl, atol=0.03)


@given(st.integers(2, 9), st.integers(0, 12), st.integers(0, 12), st.integers(1, 4), st.floats(0, 1))
def test_inpainting_keeps_a_flat_colour_whatever_the_sizes(size, taller, wider, n_channels, share):
    image = np.broadcast_to(np.arange(n_channels) + 7.0, (size + taller, size + wider, n_channels))
    missing = np.random.default_rng(0).random(image.shape) < share
    missing[-1, 0] = False
    assert_allclose(inpaint(image, missing, patch_size=size), image, atol=1e-3)


def test_inpainting_continues_a_pattern_through_a_hole_wider_than_a_patch():
    phase = np.arange(48) * np.pi / 2
    image, missing = np.tile(np.sin(phase), (48, 1)), np.zeros((48, 48), bool)
    missing[12:36, 12:36] = True
    atoms = np.tile([np.sin(phase[:8]), np.cos(phase[:8]), np.ones(8)], 8)
    assert_allclose(inpaint(image, missing, atoms), image, atol=1e-6)


@pytest.mark.parametrize(
    ("missing", "atoms", "cause"),
    [
        (np.ones(GREY.shape), None, "Too much is missing"),
        (np.zeros((3, 3)), None, "mask has shape"),
        (GREY, None, "True or False"),
        (GREY > 100, np.eye(9), "patch_size"),
    ],
)
def test_inpainting_names_what_it_cannot_do(missing, atoms, cause):
    with pytest.raises(ValueError, match=cause):
        inpaint(GREY, missing, atoms)


def test_saliency_is_the_l1_norm_of_scikit_learns_pca_coordinates():
    cut = extract_patches_2d(np.pad(GREY / 255, 2, mode="reflect"), (5, 5)).reshape(-1, 25)
    expected = abs(PCA(6, svd_solver="full").fit_transform(cut)).sum(axis=1).reshape(GREY.shape)
    assert_allclose(pca_saliency(GREY, patch_size=5, n_components=6), expected / expected.max())


def test_odd_texture_pops_out_and_a_uniform_image_has_no_saliency():
    image = np.tile(np.sin(np.arange(64.0)), (64, 1))
    image[20:32, 40:52] = np.random.default_rng(0).normal(0, image.std(), (12, 12))
    row, column = np.unravel_index(pca_saliency(image, patch_size=8).argmax(), image.shape)
    assert 20 <= row < 32 and 40 <= column < 52
    assert not pca_saliency(np.full((20, 20, 3), 0.1)).any()
