"""Classification by sparse codes: the shared estimator, SRC and D-KSVD."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from retina.core.checks import check_amount, check_count
from retina.core.classifiers.scoring import class_scores
from retina.core.coders.coder import check_atom_count, inverse_norms, unit_rows
from retina.core.coders.greedy import stopping_rule
from retina.core.dictionaries.ksvd import KSVD
from retina.core.dictionaries.learner import FLOATS, initial_atoms, one_blas_thread


class DictionaryClassifier(ClassifierMixin, BaseEstimator):
    """Signals are scaled to unit length, so penalties mean the same for any data."""

    n_jobs: int | None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        signals, y = validate_data(self, X, y, dtype=FLOATS, order="C")
        check_classification_targets(y)
        self.classes_, labels = np.unique(np.asarray(y), return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class; a classifier needs at least two.")
        with one_blas_thread():
            self._fit(unit_rows(signals), labels)
        return self

    def scoring_arrays(self) -> dict[str, np.ndarray]:
        """All that prediction needs, as plain arrays.

        Returns
        -------
        arrays : dict of str to ndarray
            The keyword arguments of `class_scores`.
        """
        check_is_fitted(self)
        return {name: np.asarray(value) for name, value in self._scoring().items()}

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(n_samples, n_classes); for two classes (n_samples,), positive for the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: ArrayLike) -> np.ndarray:
        arrays = self.scoring_arrays()
        return class_scores(validate_data(self, X, dtype=FLOATS, reset=False), n_jobs=self.n_jobs, **arrays)

    def _fit(self, X: np.ndarray, labels: np.ndarray) -> None:
        raise NotImplementedError

    def _scoring(self) -> dict[str, Any]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's test of accuracy has two features, where every class spans the whole space.
        tags.classifier_tags.poor_score = True
        return tags


def class_atoms(
    X: np.ndarray, labels: np.ndarray, counts: ArrayLike, seed: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Starting atoms drawn from each class's own signals, and the class of each atom."""
    random = check_random_state(seed)
    counts = np.broadcast_to(counts, labels.max() + 1)
    atoms = [initial_atoms(X[labels == label], count, random) for label, count in enumerate(counts) if count]
    return np.vstack(atoms), np.repeat(np.arange(len(counts)), counts)


class SRC(DictionaryClassifier):
    """Code a signal over the training signals, and choose the class whose share of the code fits it best.

    Wright, Yang, Ganesh, Sastry and Ma, "Robust face recognition via sparse representation", 2009.

    Parameters
    ----------
    n_nonzero_coefs : int, default=None
        If given, code by OMP in float32 with so many training signals, and not by the lasso.
    alpha : float, default=0.01
        The lasso's penalty. It must be below 1, since signals are scaled to unit length.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    components_ : ndarray of shape (n_samples, n_features)
        The training signals at unit length: whoever gets the model gets them.
    atom_classes_ : ndarray of shape (n_samples,)
        Indices into `classes_`.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    >>> from retina.core import SRC
    >>> X = [[5, 1, 0, 0], [4, 2, 0, 1], [6, 0, 1, 0], [0, 0, 1, 5], [1, 0, 2, 4], [0, 1, 0, 6]]
    >>> y = ["left", "left", "left", "right", "right", "right"]
    >>> model = SRC().fit(X, y)
    >>> model.predict([[9, 2, 1, 0], [0, 1, 1, 3]]).tolist()
    ['left', 'right']
    """

    def __init__(
        self, n_nonzero_coefs: int | None = None, *, alpha: float = 0.01, n_jobs: int | None = None
    ) -> None:
        self.n_nonzero_coefs = n_nonzero_coefs
        self.alpha = alpha
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray, labels: np.ndarray) -> None:
        check_atom_count(len(X))
        # Choosing a few atoms for a unit signal needs no more than float32, which halves time and model size.
        self.components_ = X if self.n_nonzero_coefs is None else X.astype(np.float32)
        self.atom_classes_ = labels
        self._scoring()  # Refuses bad settings now, not at the first prediction.

    def _scoring(self) -> dict[str, Any]:
        shared = {"components": self.components_, "atom_classes": self.atom_classes_}
        if self.n_nonzero_coefs is None:
            return shared | {"alpha": check_penalty(self.alpha)}
        return shared | {"n_nonzero_coefs": check_count(self.n_nonzero_coefs, "n_nonzero_coefs")}


class DKSVD(DictionaryClassifier):
    """One dictionary and a linear classifier on its codes, learned together.

    K-SVD on the signals joined to their one-hot labels H minimises
    ‖X - codes @ atoms‖² + label_weight ‖H - codes @ coef.T‖². Zhang and Li, "Discriminative K-SVD for
    dictionary learning in face recognition", 2010.

    Parameters
    ----------
    n_components : int, default=None
        Atoms in all, which start evenly shared among the classes. By default ten for each class.
    n_nonzero_coefs : int, default=None
        The most atoms for a signal; by default a tenth of n_features.
    label_weight : float, default=1.0
        The weight of the labels' error, above 0. Signals are scaled to unit length.
    max_iter : int, default=10
        Passes of K-SVD.
    tol : float, default=None
        If given, stop once a pass changes the squared error by less than this share, and warn if none does.
    random_state : int, RandomState or None, default=None
        Seeds the choice of starting atoms.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    components_ : ndarray of shape (n_components, n_features)
        Unit atoms.
    coef_ : ndarray of shape (n_classes, n_components)
        The linear classifier on codes.
    error_ : ndarray of shape (n_iter_,)
        Root mean square error per entry of the joined signals and labels, after each pass.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    >>> from retina.core import DKSVD
    >>> X = [[5, 1, 0, 0], [4, 2, 0, 1], [6, 0, 1, 0], [0, 0, 1, 5], [1, 0, 2, 4], [0, 1, 0, 6]]
    >>> y = ["left", "left", "left", "right", "right", "right"]
    >>> model = DKSVD(n_components=2, n_nonzero_coefs=1, random_state=0).fit(X, y)
    >>> model.predict([[9, 2, 1, 0], [0, 1, 1, 3]]).tolist()
    ['left', 'right']
    """

    def __init__(
        self,
        n_components: int | None = None,
        n_nonzero_coefs: int | None = None,
        *,
        label_weight: float = 1.0,
        max_iter: int = 10,
        tol: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_nonzero_coefs = n_nonzero_coefs
        self.label_weight = label_weight
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray, labels: np.ndarray) -> None:
        n_classes = len(self.classes_)
        n_atoms = 10 * n_classes if self.n_components is None else self.n_components
        check_count(n_atoms, "n_components")
        root = check_amount(self.label_weight, "label_weight") ** 0.5
        if root == 0:
            raise ValueError("label_weight must be above 0, or the labels are never learned.")
        joined = np.hstack([X, root * np.eye(n_classes, dtype=X.dtype)[labels]])
        shares = np.bincount(np.arange(n_atoms) % n_classes, minlength=n_classes)
        start = class_atoms(joined, labels, shares, self.random_state)[0]
        learner = KSVD(
            n_nonzero_coefs=stopping_rule(start[:, :-n_classes], self.n_nonzero_coefs, None)[0],
            max_iter=self.max_iter,
            tol=self.tol,
            dict_init=start,
            n_jobs=self.n_jobs,
        ).fit(joined)
        atoms, votes = np.hsplit(learner.components_, [X.shape[1]])
        self.components_ = unit_rows(atoms)
        self.coef_ = votes.T * inverse_norms(atoms) / root
        self.error_, self.n_iter_ = learner.error_, learner.n_iter_

    def _scoring(self) -> dict[str, Any]:
        limit = stopping_rule(self.components_, self.n_nonzero_coefs, None)[0]
        return {"components": self.components_, "coef": self.coef_, "n_nonzero_coefs": limit}


def check_penalty(alpha: float) -> float:
    if check_amount(alpha, "alpha") >= 1:
        raise ValueError(
            f"alpha must be below 1, not {alpha}: signals have unit length, so every code would be 0."
        )
    return float(alpha)
