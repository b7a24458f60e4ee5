import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import cosine_similarity

from retina.core.decompositions.unmixing import RobustUnmixing


def planted(seed=0):
    rng = np.random.default_rng(seed)
    spectra = rng.random((3, 20)) ** 3
    X = rng.normal(rng.dirichlet([0.15] * 3, 200) @ spectra, 0.003)
    X[:20] += 2 * rng.random((20, 20)) ** 6
    return X, spectra


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_planted_spectra_and_outliers_are_found(seed, positive):
    X, spectra = planted(seed)
    model = RobustUnmixing(3, positive=positive, random_state=seed).fit(X)
    assert abs(cosine_similarity(spectra, model.components_)).max(axis=1).min() > 0.995
    assert np.flatnonzero(model.outliers_.any(axis=1)).tolist() == list(range(20))
    assert np.diff(model.objective_).max() < 1e-9


@pytest.mark.parametrize("positive", [False, True])
def test_solution_meets_the_optimality_conditions(positive):
    X, _ = planted()
    model = RobustUnmixing(
        3, alpha=0.05, outlier_threshold=0.1, positive=positive, tol=1e-12, random_state=0
    ).fit(X)
    S, M, E = model.transform(X), model.components_, model.outliers_
    residual = (X - S @ M - E) / model.scale_

    pull = residual @ M.T
    assert_allclose(pull[S != 0], 0.05 * np.sign(S[S != 0]), atol=1e-5)
    assert (pull if positive else abs(pull)).max() < 0.05 + 1e-5

    outlying = E.any(axis=1)
    directions = E[outlying] / np.linalg.norm(E[outlying], axis=1, keepdims=True)
    assert_allclose(residual[outlying], 0.1 * directions, atol=1e-5)
    assert np.linalg.norm(residual[~outlying], axis=1).max() <= 0.1

    descent = S.T @ residual
    along_sphere = descent - np.vecdot(descent, M)[:, None] * M
    assert_allclose(along_sphere[M != 0], 0, atol=1e-3)
    assert not positive or min(S.min(), M.min()) >= 0


def test_fit_does_not_depend_on_the_unit():
    X, _ = planted()
    model = RobustUnmixing(3, random_state=0)
    assert_allclose(model.fit_transform(X * 1e-8) * 1e8, model.fit_transform(X), atol=1e-7)


def test_a_large_penalty_does_not_silently_empty_the_codes():
    X, _ = planted()
    assert RobustUnmixing(3, alpha=0.2, random_state=0).fit_transform(X).any(axis=1).all()
    with pytest.raises(ValueError, match="must exceed alpha"):
        RobustUnmixing(3, alpha=0.2, outlier_threshold=0.1).fit(X)
