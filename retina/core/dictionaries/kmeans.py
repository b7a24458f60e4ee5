"""k-means for large vocabularies, on the same kernel that assigns words afterwards."""

from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from retina.core.checks import check_count, read_only
from retina.core.coders.assignment import AssignmentCoder
from retina.core.dictionaries.learner import FLOATS, AtomLearner, Progress, moderate
from retina.core.jit import kernel

_SEEDING_ROUNDS = 32
_SEEDING_SAMPLES_PER_WORD = 10
_CANDIDATES_PER_SEED = 5


class KMeans(AtomLearner):
    """Lloyd's algorithm from k-means++ seeds. `transform` gives hard or soft assignments.

    Unlike scikit-learn's, it seeds a thousand words quickly and gives the same ones on any number of threads.

    Parameters
    ----------
    n_components : int, default=8
        Words.
    n_neighbors : int, default=1
        Words that share a signal's vote in `transform`; 1 is hard assignment.
    max_iter : int, default=100
        The most passes. Using them up before reaching `tol` gives a ConvergenceWarning.
    tol : float or None, default=1e-3
        Stop when a pass lowers the squared error by less than this share.
        With None, all `max_iter` passes are made and there is no warning.
    random_state : int, RandomState or None, default=None
        Seeds the choice of starting words.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The words: the centres of the clusters.
    error_ : ndarray of shape (n_iter_,)
        Root mean square error per entry at the start of each pass.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    >>> from retina.core import KMeans
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> model = KMeans(n_components=2, random_state=0).fit(X)
    >>> sorted(model.components_.tolist())
    [[0.0, 1.0], [10.0, 1.0]]
    >>> model.inverse_transform(model.transform([[9, 0]]))
    array([[10.,  1.]])
    """

    def __init__(
        self,
        n_components: int = 8,
        *,
        n_neighbors: int = 1,
        max_iter: int = 100,
        tol: float | None = 1e-3,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        signals, scale = moderate(validate_data(self, X, dtype=FLOATS, order="C"))
        if check_count(self.n_components, "n_components") > len(signals):
            raise ValueError(f"n_samples={len(signals)} is too few for n_components={self.n_components}.")
        words = self._seeds(signals, check_random_state(self.random_state))
        progress = Progress(self)
        for _ in progress:
            distances, sums, counts = self._assign(signals, words)
            progress.record(distances.sum())
            words = (sums / np.maximum(counts, 1)[:, None]).astype(signals.dtype)
            if len(empty := np.flatnonzero(counts == 0)):
                words[empty] = signals[np.argsort(-distances, kind="stable")[: len(empty)]]
        self.components_ = words * scale
        self.error_ = scale * np.sqrt(np.array(progress.history) / signals.size)
        self.n_iter_ = len(progress.history)
        return self

    def _coder(self, atoms: np.ndarray) -> AssignmentCoder:
        return AssignmentCoder(atoms, self.n_neighbors)

    def _assign(self, X: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _tally(read_only(X), words, AssignmentCoder(words)(X, self.n_jobs).indices)

    def _seeds(self, X: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """Greedy k-means++ on a sample, several seeds a round so that distances are matrix products."""
        X = X[random.permutation(len(X))[: max(2000, _SEEDING_SAMPLES_PER_WORD * self.n_components)]]
        chosen = latest = np.zeros(1, np.intp)
        distances = np.full(len(X), np.inf)
        while len(chosen) < self.n_components:
            distances = np.minimum(distances, self._assign(X, X[latest])[0])
            count = min(ceil(self.n_components / _SEEDING_ROUNDS), self.n_components - len(chosen))
            # The largest weights over exponential noise are a weighted draw without replacement.
            drawn = np.argsort(-distances / random.exponential(size=len(X)))[: _CANDIDATES_PER_SEED * count]
            nearest = AssignmentCoder(X[drawn])(X, self.n_jobs).indices
            gains = np.maximum(distances - _tally(read_only(X), X[drawn], nearest)[0], 0)
            candidate_gains = np.bincount(nearest, weights=gains, minlength=len(drawn))
            latest = drawn[np.argsort(-candidate_gains, kind="stable")[:count]]
            chosen = np.concatenate([chosen, latest])
        return X[chosen]


@kernel(fastmath=True)
def _tally(
    X: np.ndarray, words: np.ndarray, nearest: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each signal's squared distance to its word, and each word's sum and number of signals."""
    distances, sums, counts = np.empty(len(X)), np.zeros(words.shape), np.zeros(len(words), np.intp)
    for i, word in enumerate(nearest):
        distance = X.dtype.type(0)
        for f in range(X.shape[1]):
            difference = X[i, f] - words[word, f]
            distance += difference * difference
            sums[word, f] += X[i, f]
        distances[i] = distance
        counts[word] += 1
    return distances, sums, counts
