"""K-SVD on mini-batches, which reaches a lower error than whole passes in the same time."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from retina.core.checks import check_count
from retina.core.coders.coder import unit_rows
from retina.core.coders.greedy import OMPCoder
from retina.core.dictionaries import updates
from retina.core.dictionaries.learner import FLOATS, AtomLearner, initial_atoms, moderate

_SIGNALS_PER_ATOM, _LEAST_BATCH = 4, 256
_FINAL_MEMORY = 0.9


class MiniBatchKSVD(AtomLearner):
    """`KSVD`'s objective, with the atoms updated after every batch.

    An atom moves to the average of the batch's K-SVD update and its present self, weighted by the energy of
    its codes in this batch and in earlier ones. Earlier batches count for nothing at first and for more as
    the passes go by, so early noise shakes the atoms out of poor minima and later averaging settles them.

    Parameters
    ----------
    n_components : int, default=None
        Atoms; by default as many as features.
    n_nonzero_coefs : int, default=None
        The most atoms for a signal; by default a tenth of n_features.
    max_iter : int, default=10
        Passes over X. All are made, since the schedule is spread over them.
    batch_size : int, default=None
        Signals in a batch. By default four for each atom, and at least 256.
    random_state : int, RandomState or None, default=None
        Seeds the starting atoms and the order of the signals.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Unit atoms. `transform` gives CSR codes on them.
    error_ : ndarray of shape (n_iter_,)
        Root mean square error per entry in each pass, as the batches were coded.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    Each signal is a noisy multiple of one of three hidden atoms. All three are found, with cosine 1.

    >>> import numpy as np
    >>> from retina.core import MiniBatchKSVD
    >>> rng = np.random.default_rng(0)
    >>> hidden = np.linalg.qr(rng.normal(size=(8, 3))).Q.T
    >>> X = rng.normal(size=(300, 1)) * hidden[rng.integers(3, size=300)]
    >>> X += rng.normal(scale=0.01, size=X.shape)
    >>> model = MiniBatchKSVD(n_components=3, n_nonzero_coefs=1, random_state=0).fit(X)
    >>> abs(hidden @ model.components_.T).max(axis=1).round(2)
    array([1., 1., 1.])
    """

    def __init__(
        self,
        n_components: int | None = None,
        n_nonzero_coefs: int | None = None,
        *,
        max_iter: int = 10,
        batch_size: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_nonzero_coefs = n_nonzero_coefs
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        signals, scale = moderate(validate_data(self, X, dtype=FLOATS, order="C"))
        random = check_random_state(self.random_state)
        atoms = initial_atoms(signals, self.n_components, random)
        size = self.batch_size
        if size is None:
            size = max(_LEAST_BATCH, _SIGNALS_PER_ATOM * len(atoms))
        n_batches = max(1, len(signals) // check_count(size, "batch_size"))
        n_passes = check_count(self.max_iter, "max_iter")
        errors, remembered = np.zeros(n_passes), np.zeros(len(atoms))
        for done in range(n_passes):
            usage = np.zeros(len(atoms))
            for place, rows in enumerate(np.array_split(random.permutation(len(signals)), n_batches), 1):
                residuals = signals[rows]
                codes = self._coder(atoms)(residuals, self.n_jobs)
                updates.residuals_of(residuals, codes, atoms, residuals)
                errors[done] += updates.energies_of(residuals).sum(dtype=np.float64)
                proposed = atoms.copy()
                updates.approximate_ksvd_update(proposed, codes, residuals)
                energy = updates.usage_of(codes)
                usage += energy
                # Memory is for averaging over batches, so it reaches back no further than one pass.
                memory = min(_FINAL_MEMORY, 1 - 1 / n_batches) * (done + place / n_batches) / n_passes
                remembered = memory * remembered + energy
                shares = np.divide(energy, remembered, out=np.zeros_like(energy), where=energy > 0)
                atoms = unit_rows(atoms + shares.astype(atoms.dtype)[:, None] * (proposed - atoms))
            left = updates.energies_of(residuals)
            sparsity = codes.nnz / len(left)
            replaced = updates.replace_useless(atoms, usage / n_batches, residuals, left, sparsity)
            remembered[replaced] = 0
        self.components_ = atoms
        self.error_, self.n_iter_ = scale * np.sqrt(errors / signals.size), n_passes
        return self

    def _coder(self, atoms: np.ndarray) -> OMPCoder:
        return OMPCoder(atoms, self.n_nonzero_coefs)
