import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from retina.core.decompositions.multilinear_pca import MultilinearPCA


def tensors(shape, n_samples=30):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_samples, *shape)).cumsum(axis=1).cumsum(axis=-1) + 3


def test_subspaces_equal_tensorlys_partial_tucker():
    decomposition = pytest.importorskip("tensorly.decomposition")
    X = tensors((6, 5, 4))
    (_, factors), _ = decomposition.partial_tucker(X - X.mean(axis=0), [3, 2, 2], modes=[1, 2, 3], tol=1e-14)
    for ours, theirs in zip(MultilinearPCA((3, 2, 2), tol=1e-14).fit(X).factors_, factors, strict=True):
        assert_allclose(ours.T @ ours, theirs @ theirs.T, atol=1e-5)


def test_2d_pca_projects_on_eigenvectors_of_the_image_covariance():
    X = tensors((6, 5))
    centred = X - X.mean(axis=0)
    axes = np.linalg.eigh(sum(image.T @ image for image in centred))[1][:, ::-1][:, :2]
    assert_allclose(abs(MultilinearPCA((None, 2)).fit_transform(X)), abs(centred @ axes), atol=1e-9)


@pytest.mark.parametrize("n_features", [8, 100])
def test_one_mode_is_pca(n_features):
    X = tensors((n_features,))
    assert_allclose(MultilinearPCA(3).fit_transform(X), PCA(3).fit_transform(X), atol=1e-8)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_full_ranks_lose_nothing(shape):
    X = tensors(shape, n_samples=3)
    model = MultilinearPCA(shape).fit(X)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-9)


def test_flat_rows_give_the_same_projection_as_one_matrix():
    X = tensors((6, 5, 4))
    rows = X.reshape(30, -1)
    model = MultilinearPCA((3, None, 2), sample_shape=(6, 5, 4)).fit(rows)
    expected = MultilinearPCA((3, None, 2)).fit_transform(X).reshape(30, -1)
    assert_allclose(model.transform(rows), expected)
    assert_allclose((rows - model.mean_.ravel()) @ model.components_.T, expected, atol=1e-9)


def test_shapes_that_do_not_fit_are_refused():
    X = tensors((6, 5))
    with pytest.raises(ValueError, match="one rank per mode"):
        MultilinearPCA((2, 2, 2)).fit(X)
    with pytest.raises(ValueError, match=r"ranks\[1\]"):
        MultilinearPCA((2, 6)).fit(X)
    with pytest.raises(ValueError, match=r"shape \(6, 5\)"):
        MultilinearPCA(2).fit(X).transform(X[:, :, :4])
