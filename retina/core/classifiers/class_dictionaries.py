"""Classifiers that learn atoms for each class: metafaces, incoherent dictionaries and FDDL."""

from typing import Any

import numpy as np
from scipy import linalg

from retina.core.checks import check_amount, check_count
from retina.core.classifiers.estimators import DictionaryClassifier, check_penalty, class_atoms
from retina.core.coders.homotopy import LassoCoder
from retina.core.dictionaries.learner import Progress
from retina.core.dictionaries.updates import descend_atoms

_CODING_STEPS = 30


class ClassDictionaries(DictionaryClassifier):
    """A dictionary D_c for each class; a signal goes to the class whose atoms explain it best, as in `SRC`.

    Minimises Σ_c ½‖X_c - Z_c D_c‖² + alpha ‖Z_c‖₁ + ½ incoherence Σ_{c≠k} ‖D_c D_k'‖² over unit atoms.
    Without incoherence these are the metafaces of Yang, Zhang, Yang and Zhang (2010); with it, the method of
    Ramirez, Sprechmann and Sapiro (2010).

    Parameters
    ----------
    n_components : int, default=10
        Atoms for each class.
    alpha : float, default=0.05
        The lasso's penalty. It must be below 1, since signals are scaled to unit length.
    incoherence : float, default=0.0
        The weight that keeps different classes' atoms apart.
    max_iter : int, default=100
        The most passes. Using them up before reaching `tol` gives a ConvergenceWarning.
    tol : float or None, default=1e-3
        Stop when a pass changes the objective by less than this share.
        With None, all `max_iter` passes are made and there is no warning.
    random_state : int, RandomState or None, default=None
        Seeds the choice of starting atoms.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    components_ : ndarray of shape (n_classes * n_components, n_features)
        Unit atoms, class after class.
    atom_classes_ : ndarray of shape (n_classes * n_components,)
        Indices into `classes_`.
    objective_ : ndarray of shape (n_iter_,)
        After each pass.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    >>> from retina.core import ClassDictionaries
    >>> X = [[5, 1, 0, 0], [4, 2, 0, 1], [6, 0, 1, 0], [0, 0, 1, 5], [1, 0, 2, 4], [0, 1, 0, 6]]
    >>> y = ["left", "left", "left", "right", "right", "right"]
    >>> model = ClassDictionaries(n_components=2, random_state=0).fit(X, y)
    >>> model.predict([[9, 2, 1, 0], [0, 1, 1, 3]]).tolist()
    ['left', 'right']
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        alpha: float = 0.05,
        incoherence: float = 0.0,
        max_iter: int = 100,
        tol: float | None = 1e-3,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.incoherence = incoherence
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray, labels: np.ndarray) -> None:
        alpha, incoherence = check_penalty(self.alpha), check_amount(self.incoherence, "incoherence")
        per_class = check_count(self.n_components, "n_components")
        atoms, owners = class_atoms(X, labels, per_class, self.random_state)
        members = [X[labels == label] for label in range(len(self.classes_))]
        progress = Progress(self)
        for _ in progress:
            objective = 0.0
            for label, own in enumerate(np.split(atoms, len(members))):
                codes = LassoCoder(own, alpha)(members[label], self.n_jobs).toarray()
                pull = codes.T @ members[label]
                if incoherence:
                    # On unit atoms this linear term bounds the penalty from above, so every step descends.
                    others = atoms[owners != label]
                    pull += 2 * incoherence * (_squared_norm(others) * own - own @ others.T @ others)
                descend_atoms(own, codes.T @ codes, pull)
                objective += _energy(members[label] - codes @ own) / 2 + alpha * np.abs(codes).sum()
            if incoherence:
                objective += incoherence / 2 * _energy((atoms @ atoms.T)[owners[:, None] != owners])
            progress.record(objective)
        self.components_, self.atom_classes_ = atoms, owners
        self.objective_, self.n_iter_ = np.array(progress.history), len(progress.history)

    def _scoring(self) -> dict[str, Any]:
        return {"components": self.components_, "atom_classes": self.atom_classes_, "alpha": self.alpha}


class FDDL(DictionaryClassifier):
    """Fisher discrimination dictionary learning (Yang, Zhang, Feng and Zhang, 2011).

    Minimises ½ fidelity + alpha ‖Z‖₁ + ½ fisher (tr S_within - tr S_between + ‖Z‖²) over unit atoms. Fidelity
    is the squared error of the whole code, plus that of its own class's part, plus the energy that each other
    class's part reconstructs. The between-class scatter weighs classes by their size.

    Parameters
    ----------
    n_components : int, default=10
        Atoms for each class.
    alpha : float, default=0.02
        The lasso's penalty. It must be below 1, since signals are scaled to unit length.
    fisher : float, default=0.02
        The weight that draws a class's codes together and pushes the classes apart.
    mean_weight : float, default=0.1
        In prediction, the weight of a code's distance from a class's mean code, beside that class's residual.
    max_iter : int, default=100
        The most passes. Using them up before reaching `tol` gives a ConvergenceWarning.
    tol : float or None, default=1e-3
        Stop when a pass changes the objective by less than this share.
        With None, all `max_iter` passes are made and there is no warning.
    random_state : int, RandomState or None, default=None
        Seeds the choice of starting atoms.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    components_ : ndarray of shape (n_classes * n_components, n_features)
        Unit atoms, class after class.
    atom_classes_ : ndarray of shape (n_classes * n_components,)
        Indices into `classes_`.
    objective_ : ndarray of shape (n_iter_,)
        After each pass.
    codes_ : ndarray of shape (n_samples, n_classes * n_components)
        Of the training signals.
    code_means_ : ndarray of shape (n_classes, n_classes * n_components)
        Each class's mean code.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    >>> from retina.core import FDDL
    >>> X = [[5, 1, 0, 0], [4, 2, 0, 1], [6, 0, 1, 0], [0, 0, 1, 5], [1, 0, 2, 4], [0, 1, 0, 6]]
    >>> y = ["left", "left", "left", "right", "right", "right"]
    >>> model = FDDL(n_components=2, random_state=0).fit(X, y)
    >>> model.predict([[9, 2, 1, 0], [0, 1, 1, 3]]).tolist()
    ['left', 'right']
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        alpha: float = 0.02,
        fisher: float = 0.02,
        mean_weight: float = 0.1,
        max_iter: int = 100,
        tol: float | None = 1e-3,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.fisher = fisher
        self.mean_weight = mean_weight
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray, labels: np.ndarray) -> None:
        check_amount(self.mean_weight, "mean_weight")
        per_class = check_count(self.n_components, "n_components")
        atoms, owners = class_atoms(X, labels, per_class, self.random_state)
        alpha, fisher = check_penalty(self.alpha), check_amount(self.fisher, "fisher")
        problem = _FisherProblem(X, labels, owners, alpha, fisher)
        codes = np.zeros((len(X), len(atoms)), X.dtype)
        progress = Progress(self)
        for _ in progress:
            codes = problem.improve_codes(codes, atoms)
            usage = (codes.T @ codes) * problem.pair_weights
            descend_atoms(atoms, usage, pull=(codes * problem.own_weights).T @ X)
            progress.record(problem.objective(codes, atoms))
        self.components_, self.atom_classes_ = atoms, owners
        self.codes_, self.code_means_ = codes, problem.averaging @ codes
        self.objective_, self.n_iter_ = np.array(progress.history), len(progress.history)

    def _scoring(self) -> dict[str, Any]:
        return {
            "components": self.components_,
            "atom_classes": self.atom_classes_,
            "alpha": self.alpha,
            "code_means": self.code_means_,
            "mean_weight": self.mean_weight,
        }


class _FisherProblem:
    """FDDL's three fidelity terms are one squared error in which a class's own products count twice."""

    def __init__(self, X: np.ndarray, labels: np.ndarray, owners: np.ndarray, alpha: float, fisher: float):
        self.X, self.labels, self.alpha, self.fisher = X, labels, alpha, fisher
        self.pair_weights = np.where(owners[:, None] == owners, 2, 1).astype(X.dtype)
        self.own_weights = np.where(labels[:, None] == owners, 2, 1).astype(X.dtype)
        sizes = np.bincount(labels)
        self.averaging = ((labels == np.arange(len(sizes))[:, None]) / sizes[:, None]).astype(X.dtype)

    def objective(self, codes: np.ndarray, atoms: np.ndarray) -> float:
        gram, correlations = self._products(atoms)
        smooth = np.sum(codes * (self._curvature(codes, gram) / 2 - correlations), dtype=np.float64)
        return _energy(self.X) + smooth + self.alpha * np.abs(codes).sum(dtype=np.float64)

    def improve_codes(self, codes: np.ndarray, atoms: np.ndarray) -> np.ndarray:
        """FISTA from the last codes. The Fisher term couples the signals, which rules out the lasso coder."""
        gram, correlations = self._products(atoms)
        step = 1 / (float(linalg.eigvalsh(gram)[-1]) + 2 * self.fisher)
        ahead = codes
        for count in range(_CODING_STEPS):
            moved = ahead - step * (self._curvature(ahead, gram) - correlations)
            moved -= np.clip(moved, -step * self.alpha, step * self.alpha)
            ahead, codes = moved + count / (count + 3) * (moved - codes), moved
        return codes

    def _products(self, atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (atoms @ atoms.T) * self.pair_weights, (self.X @ atoms.T) * self.own_weights

    def _curvature(self, codes: np.ndarray, gram: np.ndarray) -> np.ndarray:
        """The Hessian of the smooth terms, applied to the codes."""
        spread = codes - (self.averaging @ codes)[self.labels]
        return codes @ gram + self.fisher * (2 * spread + codes.mean(axis=0))


def _energy(values: np.ndarray) -> float:
    return float(np.square(values).sum(dtype=np.float64))


def _squared_norm(matrix: np.ndarray) -> float:
    gram = matrix @ matrix.T if len(matrix) < matrix.shape[1] else matrix.T @ matrix
    return float(linalg.eigvalsh(gram)[-1])
