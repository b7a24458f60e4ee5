import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA

from retina.core.decompositions.robust_pca import RobustPCA
from retina.core.shrinkage import shrink_singular_values


def planted(shape):
    rng = np.random.default_rng(0)
    low_rank = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
    return low_rank, (rng.random(shape) < 0.05) * rng.normal(scale=30, size=shape)


@pytest.mark.parametrize("shape", [(120, 60), (60, 120)])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_planted_parts_are_recovered_in_any_unit(shape, unit):
    low_rank, sparse = planted(shape)
    model = RobustPCA().fit((low_rank + sparse) * unit)
    assert model.rank_ == 3
    assert_allclose(model.low_rank_ / unit, low_rank, atol=0.02)
    assert_allclose(model.sparse_ / unit, sparse, atol=0.02)


def test_axes_resist_errors_that_bend_pca():
    low_rank, sparse = planted((120, 60))
    robust, plain = (model.fit(low_rank + sparse).components_ for model in (RobustPCA(3), PCA(3)))
    assert (
        subspace_angles(robust.T, low_rank.T).max() < 1e-3 < 0.5 < subspace_angles(plain.T, low_rank.T).max()
    )


def test_optimum_on_a_full_rank_matrix_equals_sporcos():
    rpca = pytest.importorskip("sporco.admm.rpca")
    X = np.random.default_rng(0).normal(size=(30, 20))
    options = rpca.RobustPCA.Options({"RelStopTol": 1e-8, "MaxMainIter": 2000, "FastSolve": True})
    low_rank, _ = rpca.RobustPCA(X, 0.2, options).solve()
    assert_allclose(RobustPCA(alpha=0.2, tol=1e-8).fit(X).low_rank_, low_rank, atol=1e-4)


@given(st.integers(1, 6), st.integers(1, 6), st.floats(0.01, 8), st.sampled_from([0, 1j]))
def test_shrinkage_equals_the_svd_formula(n_rows, n_columns, threshold, imaginary):
    real, other = np.random.default_rng(0).normal(size=(2, n_rows, n_columns))
    X = real + imaginary * other
    left, values, right = np.linalg.svd(X, full_matrices=False)
    shrunk, rank = shrink_singular_values(X, threshold)
    assert_allclose(shrunk, left * np.maximum(values - threshold, 0) @ right, atol=1e-9)
    assert rank == (values > threshold).sum()


@pytest.mark.parametrize(("offset", "gain"), [(0, 1e4), (0, 1e7), (1e4, 1)])
def test_huge_errors_or_a_huge_mean_do_not_hide_the_low_rank_part(offset, gain):
    low_rank, sparse = planted((120, 60))
    assert_allclose(
        RobustPCA().fit(low_rank + offset + gain * sparse).low_rank_ - offset, low_rank, atol=0.02
    )
