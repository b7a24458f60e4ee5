from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from retina import core
from retina.core.threads import thread_count

SPARSE_CODERS = {
    "omp": partial(core.omp, n_nonzero_coefs=3),
    "matching_pursuit": partial(core.matching_pursuit, n_nonzero_coefs=3),
    "masked_omp": lambda X, atoms: core.masked_omp(X, np.ones(9, bool), atoms, 3),
    "lasso": partial(core.lasso, alpha=0.5),
}
CODERS = SPARSE_CODERS | {"hard_assign": core.hard_assign, "soft_assign": core.soft_assign}
every_coder = pytest.mark.parametrize("coder", CODERS.values(), ids=CODERS)
every_sparse_coder = pytest.mark.parametrize("coder", SPARSE_CODERS.values(), ids=SPARSE_CODERS)

X, ATOMS = np.split(np.random.default_rng(0).normal(size=(220, 9)), [200])


@every_coder
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_are_refused(coder, bad):
    for which, name in enumerate(["X", "atoms"]):
        arguments = [X.copy(), ATOMS.copy()]
        arguments[which][11, 4] = bad
        with pytest.raises(ValueError, match=f"{name} contains NaN"):
            coder(*arguments)


@every_coder
def test_memory_layout_does_not_matter_and_inputs_are_left_alone(coder):
    signals, atoms = np.repeat(X, 2, axis=1)[:, ::2], np.asfortranarray(ATOMS.astype(">f8"))
    signals.flags.writeable = atoms.flags.writeable = False
    assert_array_equal(coder(signals, atoms).toarray(), coder(X, ATOMS).toarray())


@every_coder
def test_no_signals_give_no_codes(coder):
    assert coder(X[:0], ATOMS).shape == (0, 20)


@every_coder
@pytest.mark.parametrize(
    ("signals", "atoms", "cause"),
    [
        (X, ATOMS.T, "9 features but the atoms have 20"),
        (X[0], ATOMS, "2-D"),
        (X, ATOMS[:0], "at least one atom"),
        (X + 1j, ATOMS, "real numbers"),
        (csr_array(X), ATOMS, "dense"),
    ],
)
def test_wrong_shapes_and_types_name_the_cause(coder, signals, atoms, cause):
    with pytest.raises(ValueError, match=cause):
        coder(signals, atoms)


@every_sparse_coder
def test_zero_signals_and_zero_atoms_give_empty_codes(coder):
    assert coder(0 * X, ATOMS).nnz == coder(X, 0 * ATOMS).nnz == 0


@every_sparse_coder
def test_duplicate_and_zero_atoms_change_nothing(coder):
    padded = np.vstack([0 * ATOMS[:1], ATOMS, -ATOMS, ATOMS])
    assert_allclose(coder(X, padded) @ padded, coder(X, ATOMS) @ ATOMS, atol=1e-9)


@pytest.mark.parametrize(
    "option", [{"n_nonzero_coefs": 0}, {"n_nonzero_coefs": 2.5}, {"tol": -1}, {"tol": np.nan}, {"n_jobs": 0}]
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        core.omp(X, ATOMS, **option)


def test_a_gram_matrix_too_large_to_hold_is_refused():
    with pytest.raises(ValueError, match="too many"):
        core.omp([[1.0]], np.ones((100_000, 1)))


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 6), (-1, 6), (-2, 5), (-9, 1), (8, 8)])
def test_threads_follow_the_cores_that_loky_allows(monkeypatch, n_jobs, threads):
    monkeypatch.setattr("loky.cpu_count", lambda: 6)
    assert thread_count(n_jobs) == threads
