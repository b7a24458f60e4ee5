"""Dictionary learning that alternates OMP with an update of the atoms: K-SVD and MOD."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from retina.core.checks import as_atoms, check_amount
from retina.core.coders.coder import unit_rows
from retina.core.coders.greedy import OMPCoder
from retina.core.dictionaries import updates
from retina.core.dictionaries.learner import (
    FLOATS,
    AtomLearner,
    Progress,
    initial_atoms,
    moderate,
    one_blas_thread,
)
from retina.core.simd import aligned_zeros
from retina.core.threads import thread_count


class _Alternating(AtomLearner):
    def __init__(
        self,
        n_components: int | None = None,
        n_nonzero_coefs: int | None = None,
        *,
        coding_tol: float | None = None,
        relaxation: float = 1.7,
        max_iter: int = 10,
        tol: float | None = None,
        dict_init: ArrayLike | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_nonzero_coefs = n_nonzero_coefs
        self.coding_tol = coding_tol
        self.relaxation = relaxation
        self.max_iter = max_iter
        self.tol = tol
        self.dict_init = dict_init
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        signals, scale = moderate(validate_data(self, X, dtype=FLOATS, order="C"))
        update = self._update()
        relaxation = check_amount(self.relaxation, "relaxation")
        if not 0 < relaxation < 2:
            raise ValueError(f"relaxation must lie between 0 and 2, not {relaxation}.")
        atoms = self._start(signals, check_random_state(self.random_state))
        residuals, moves = aligned_zeros(signals.shape, signals.dtype), np.zeros_like(atoms)
        progress, n_threads = Progress(self), thread_count(self.n_jobs)
        with one_blas_thread():
            for _ in progress:
                start = unit_rows(atoms + (relaxation - 1) * moves)
                atoms = start.copy()
                codes = self._coder(atoms, scale)(signals, n_threads)
                updates.residuals_of(signals, codes, atoms, residuals, n_threads)
                update(atoms, codes, residuals)
                left = updates.energies_of(residuals, n_threads)
                progress.record(left.sum(dtype=np.float64))
                moves = atoms - start
                usage, sparsity = updates.usage_of(codes), codes.nnz / len(left)
                replaced = updates.replace_useless(atoms, usage, residuals, left, sparsity)
                moves[replaced] = 0
        self.components_ = atoms
        self.error_ = scale * np.sqrt(np.array(progress.history) / signals.size)
        self.n_iter_ = len(progress.history)
        return self

    def _start(self, X: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        if self.dict_init is None:
            return initial_atoms(X, self.n_components, random)
        atoms = as_atoms(self.dict_init)
        expected = (self.n_components or len(atoms), X.shape[1])
        if atoms.shape != expected:
            raise ValueError(f"dict_init must have shape {expected}, not {atoms.shape}.")
        return unit_rows(atoms).astype(X.dtype)

    def _coder(self, atoms: np.ndarray, scale: float = 1) -> OMPCoder:
        tol = None if self.coding_tol is None else check_amount(self.coding_tol, "coding_tol") / scale / scale
        return OMPCoder(atoms, self.n_nonzero_coefs, tol=tol)

    def _update(self) -> Callable:
        raise NotImplementedError


class KSVD(_Alternating):
    """Minimise ‖X - codes @ atoms‖² over unit atoms and codes with few non-zeros, one atom at a time.

    Unused and duplicate atoms are replaced after every pass. Aharon, Elad and Bruckstein, "K-SVD: an
    algorithm for designing overcomplete dictionaries for sparse representation", 2006.

    Parameters
    ----------
    n_components : int, default=None
        Atoms; by default as many as `dict_init` has, or else as features.
    n_nonzero_coefs : int, default=None
        The most atoms for a signal. With neither this nor `coding_tol`, a tenth of n_features.
    coding_tol : float, default=None
        Stop coding a signal once the squared norm of its residual is at most this.
    exact : bool, default=False
        Update by the first singular vectors, not by one power iteration towards them. Slower, rarely better.
    relaxation : float, default=1.7
        Each pass starts from the atoms' last move stretched by this factor, between 0 and 2, which about
        halves the passes needed. 1 is the published algorithm.
    max_iter : int, default=10
        Passes over X.
    tol : float, default=None
        If given, stop once a pass changes the squared error by less than this share, and warn if none does.
    dict_init : array-like of shape (n_components, n_features), default=None
        Atoms to start from; by default random signals.
    random_state : int, RandomState or None, default=None
        Seeds the choice of starting atoms.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Unit atoms. `transform` gives CSR codes on them.
    error_ : ndarray of shape (n_iter_,)
        Root mean square error per entry after each pass.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    Each signal is a noisy multiple of one of three hidden atoms. All three are found, with cosine 1.

    >>> import numpy as np
    >>> from retina.core import KSVD
    >>> rng = np.random.default_rng(0)
    >>> hidden = np.linalg.qr(rng.normal(size=(8, 3))).Q.T
    >>> X = rng.normal(size=(300, 1)) * hidden[rng.integers(3, size=300)]
    >>> X += rng.normal(scale=0.01, size=X.shape)
    >>> model = KSVD(n_components=3, n_nonzero_coefs=1, random_state=0).fit(X)
    >>> abs(hidden @ model.components_.T).max(axis=1).round(2)
    array([1., 1., 1.])
    """

    def __init__(
        self,
        n_components: int | None = None,
        n_nonzero_coefs: int | None = None,
        *,
        coding_tol: float | None = None,
        exact: bool = False,
        relaxation: float = 1.7,
        max_iter: int = 10,
        tol: float | None = None,
        dict_init: ArrayLike | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_components,
            n_nonzero_coefs,
            coding_tol=coding_tol,
            relaxation=relaxation,
            max_iter=max_iter,
            tol=tol,
            dict_init=dict_init,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.exact = exact

    def _update(self) -> Callable:
        return updates.exact_ksvd_update if self.exact else updates.approximate_ksvd_update


class MOD(_Alternating):
    """The method of optimal directions: `KSVD`'s objective, with all atoms solved at once.

    Engan, Aase and Husøy, "Method of optimal directions for frame design", 1999.

    Parameters
    ----------
    n_components : int, default=None
        Atoms; by default as many as `dict_init` has, or else as features.
    n_nonzero_coefs : int, default=None
        The most atoms for a signal. With neither this nor `coding_tol`, a tenth of n_features.
    coding_tol : float, default=None
        Stop coding a signal once the squared norm of its residual is at most this.
    relaxation : float, default=1.7
        Each pass starts from the atoms' last move stretched by this factor, between 0 and 2, which about
        halves the passes needed. 1 is the published algorithm.
    max_iter : int, default=10
        Passes over X.
    tol : float, default=None
        If given, stop once a pass changes the squared error by less than this share, and warn if none does.
    dict_init : array-like of shape (n_components, n_features), default=None
        Atoms to start from; by default random signals.
    random_state : int, RandomState or None, default=None
        Seeds the choice of starting atoms.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Unit atoms. `transform` gives CSR codes on them.
    error_ : ndarray of shape (n_iter_,)
        Root mean square error per entry after each pass.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    Each signal is a noisy multiple of one of three hidden atoms. All three are found, with cosine 1.

    >>> import numpy as np
    >>> from retina.core import MOD
    >>> rng = np.random.default_rng(0)
    >>> hidden = np.linalg.qr(rng.normal(size=(8, 3))).Q.T
    >>> X = rng.normal(size=(300, 1)) * hidden[rng.integers(3, size=300)]
    >>> X += rng.normal(scale=0.01, size=X.shape)
    >>> model = MOD(n_components=3, n_nonzero_coefs=1, random_state=0).fit(X)
    >>> abs(hidden @ model.components_.T).max(axis=1).round(2)
    array([1., 1., 1.])
    """

    def _update(self) -> Callable:
        return updates.mod_update
