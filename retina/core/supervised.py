"""A dictionary refined with one label for each bag of descriptors."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from retina.core.adam import Adam
from retina.core.bags import Bag, BagClassifier, Batch, Layer, parts_of
from retina.core.checks import as_matrix, check_amount, check_count, check_finite
from retina.core.dictionaries.ksvd import KSVD
from retina.core.dictionaries.learner import one_blas_thread

_START_BAGS = 200
_START_ROWS = 8000
_START_ACTIVE = 0.3  # the share of codes that are non-zero before refinement
_START_SPREAD = 0.6  # the deviation of an atom's response
_LEAST_SPREAD = 0.35  # of the median: a feature that is nearly always zero must not be blown up
_WARM_UP = 0.15
_COPIES_FROM = 0.6  # the share of the updates after which the answers are worth copying
_COPIES_A_STEP, _COPIES_WEIGHT = 4, 1.5


class SupervisedDictionary(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Minimise the cross-entropy of a linear classifier on pooled codes, over atoms, thresholds and weights.

    A descriptor x is coded as max(0, Dx - b), and a further dictionary may code those codes. A bag is the
    logarithm of its mean code. Each dictionary starts as K-SVD atoms in both signs, and AdamW then refines
    everything through the pooling. Compare Mairal, Bach and Ponce, "Task-driven dictionary learning", 2012.

    A bag is an (n_descriptors, n_features) matrix, or a tuple with one for each kind of descriptor, which
    gets its own dictionaries. Bags may differ in their number of descriptors.

    Parameters
    ----------
    n_components : sequence of int, default=(64, 32)
        Atoms of each stacked dictionary.
    n_steps : int, default=800
        Updates.
    batch_size : int, default=32
        Bags drawn for each update.
    learning_rate : float, default=0.01
        The peak of a one-cycle schedule.
    weight_decay : float, default=0.2
        AdamW's decoupled decay.
    offset_noise : float, default=0.1
        In training, all descriptors of a bag move by one random offset of this many standard deviations,
        which imitates a change of instrument.
    random_state : int, RandomState or None, default=None
        Seeds the starting atoms, the batches and the noise.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    classifier_ : BagClassifier
        Plain arrays that act on descriptors as given.
    loss_ : ndarray of shape (n_steps,)
        The cross-entropy of each batch.

    Examples
    --------
    Two descriptors in twenty set the second class apart.

    >>> import numpy as np
    >>> from retina.core import SupervisedDictionary
    >>> bags = np.random.default_rng(0).normal(size=(44, 20, 4))
    >>> y = np.array(["clear", "spotted"] * 22)
    >>> bags[y == "spotted", :2, 0] += 10
    >>> model = SupervisedDictionary((8,), n_steps=100, random_state=0).fit(bags[:40], y[:40])
    >>> model.predict(bags[40:]).tolist()
    ['clear', 'spotted', 'clear', 'spotted']
    >>> model.transform(bags[40:]).shape
    (4, 8)
    """

    def __init__(
        self,
        n_components: Sequence[int] = (64, 32),
        *,
        n_steps: int = 800,
        batch_size: int = 32,
        learning_rate: float = 0.01,
        weight_decay: float = 0.2,
        offset_noise: float = 0.1,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.offset_noise = offset_noise
        self.random_state = random_state

    def fit(
        self,
        bags: Sequence[Bag],
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        vary: Callable[[int, np.random.Generator], Bag] | None = None,
        copied: Callable[[np.random.Generator], tuple[Bag, Bag]] | None = None,
    ) -> Self:
        """Learn the dictionaries and the classifier.

        Parameters
        ----------
        bags : sequence of n_bags bags
            Each a matrix (n_descriptors, n_features), or a tuple of them.
        y : array-like of shape (n_bags,)
            The label of each bag.
        sample_weight : array-like of shape (n_bags,), default=None
            Bags are drawn in proportion to it. By default every class is drawn equally often.
        vary : callable, default=None
            `vary(index, rng)` returns a random variant of a bag to train on in its place.
        copied : callable, default=None
            `copied(rng)` returns a random bag and a slightly changed copy of it. The later updates draw the
            copy's probabilities towards the bag's, which steadies the labels.

        Returns
        -------
        self : SupervisedDictionary
            Fitted.
        """
        self.classes_, labels = np.unique(np.asarray(y), return_inverse=True)
        if labels.shape != (len(bags),) or len(self.classes_) < 2:
            raise ValueError("y must hold one label for each bag, and at least two classes.")
        balanced = 1 / np.bincount(labels)[labels]
        chances = balanced if sample_weight is None else np.asarray(sample_weight, float)
        if chances.shape != labels.shape or not (chances >= 0).all() or not 0 < chances.sum() < np.inf:
            raise ValueError("sample_weight must hold one finite weight of at least 0 for each bag.")
        check_count(np.size(self.n_components), "The length of n_components")
        _check_bags(bags)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        n_steps = check_count(self.n_steps, "n_steps", least=0)
        batch_size = check_count(self.batch_size, "batch_size")
        noise = check_amount(self.offset_noise, "offset_noise")
        peak_rate = check_amount(self.learning_rate, "learning_rate")

        def batches_of(rows: np.ndarray) -> list[Batch]:
            return Batch.of([vary(row, rng) if vary else bags[row] for row in rows])

        chances = chances / chances.sum()
        targets = np.eye(len(self.classes_), dtype=np.float32)[labels]
        with one_blas_thread():
            start = batches_of(rng.choice(len(bags), _START_BAGS, p=chances))
            scales = [_centre_and_spread(batch.rows) for batch in start]
            stacks = [
                self._first_stack((batch.rows - centre) / spread, rng)
                for batch, (centre, spread) in zip(start, scales, strict=True)
            ]
            n_pooled = sum(len(stack[-1].atoms) for stack in stacks)
            weights = np.zeros((len(self.classes_), n_pooled), np.float32)
            model = BagClassifier(stacks, weights, bias=np.zeros(len(weights), np.float32))
            optimiser = Adam(model.parameters(), check_amount(self.weight_decay, "weight_decay"))
            self.loss_ = np.zeros(n_steps)
            for step, rows in enumerate(rng.choice(len(bags), (n_steps, batch_size), p=chances)):
                batches = _standardised(batches_of(rows), scales, noise, rng)
                self.loss_[step], gradients = model.trace(batches).loss(targets[rows])
                if copied and step >= _COPIES_FROM * n_steps:
                    pairs = [copied(rng) for _ in range(_COPIES_A_STEP)]
                    of_bags, of_copies = (
                        model.trace(_standardised(Batch.of(side), scales, 0, rng))
                        for side in zip(*pairs, strict=True)
                    )
                    _, pulls = of_copies.loss(np.exp(of_bags.log_probabilities))
                    for gradient, pull in zip(gradients, pulls, strict=True):
                        gradient += _COPIES_WEIGHT * pull
                optimiser.step(gradients, peak_rate * _one_cycle(step / n_steps))
        # Fold the standardisation into the first dictionaries, so that they take descriptors as given.
        for stack, (centre, spread) in zip(stacks, scales, strict=True):
            atoms = stack[0].atoms / spread
            stack[0] = Layer(atoms, stack[0].thresholds + atoms @ centre)
        self.classifier_ = model
        return self

    def transform(self, bags: Sequence[Bag]) -> np.ndarray:
        """Code each bag and pool its codes.

        Parameters
        ----------
        bags : sequence of n_bags bags
            With the kinds and widths of descriptor that `fit` saw.

        Returns
        -------
        pooled : float32 ndarray of shape (n_bags, n_kinds * n_components[-1])
            The classifier's input: 0 where an atom never fires.
        """
        check_is_fitted(self)
        _check_bags(bags, [stack[0].atoms.shape[1] for stack in self.classifier_.stacks])
        parts = (bags[start : start + self.batch_size] for start in range(0, len(bags), self.batch_size))
        return np.vstack([self.classifier_.trace(Batch.of(part)).pooled for part in parts])

    def predict_proba(self, bags: Sequence[Bag]) -> np.ndarray:
        return softmax(self.transform(bags) @ self.classifier_.weights.T + self.classifier_.bias, axis=1)

    def predict(self, bags: Sequence[Bag]) -> np.ndarray:
        probabilities = self.predict_proba(bags)
        return self.classes_[probabilities.argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _first_stack(self, signals: np.ndarray, rng: np.random.Generator) -> list[Layer]:
        signals = signals[rng.permutation(len(signals))[:_START_ROWS]]
        stack = []
        for wanted in np.atleast_1d(self.n_components):
            n_atoms = ceil(check_count(wanted, "n_components") / 2)  # Each is used in both signs.
            learner = KSVD(n_atoms, min(3, n_atoms), max_iter=5, random_state=rng.integers(2**31), n_jobs=1)
            atoms = learner.fit(signals - signals.mean(axis=0)).components_
            atoms = np.vstack([atoms, -atoms])[:wanted]
            atoms *= _START_SPREAD / np.maximum((signals @ atoms.T).std(axis=0), 0.1)[:, None]
            thresholds = np.quantile(signals @ atoms.T, 1 - _START_ACTIVE, axis=0).astype(np.float32)
            stack.append(Layer(atoms, thresholds))
            signals = stack[-1].encode(signals)
        return stack


def _check_bags(bags: Sequence[Bag], widths: list[int] | None = None) -> None:
    if not len(bags):
        raise ValueError("bags is empty.")
    for index, bag in enumerate(bags):
        parts = [as_matrix(part, f"bag {index}", np.float32) for part in parts_of(bag)]
        widths = widths or [part.shape[1] for part in parts]
        if [part.shape[1] for part in parts] != widths or not all(map(len, parts)):
            raise ValueError(f"bag {index} must hold at least one descriptor for each width in {widths}.")
        for part in parts:
            check_finite(part, f"bag {index}")


def _centre_and_spread(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spread = rows.std(axis=0)
    floor = _LEAST_SPREAD * np.median(spread)
    if floor == 0:  # Most features are constant, or all.
        floor = spread.max() or 1
    return rows.mean(axis=0), np.maximum(spread, floor)


def _standardised(
    batches: list[Batch], scales: list[tuple[np.ndarray, np.ndarray]], noise: float, rng: np.random.Generator
) -> list[Batch]:
    """In place, with each bag moved by a random offset of `noise` standard deviations."""
    for batch, (centre, spread) in zip(batches, scales, strict=True):
        offsets = noise * spread * rng.standard_normal((len(batch.counts), len(centre)))
        batch.shift(offsets - centre, gains=1 / spread)
    return batches


def _one_cycle(progress: float) -> float:
    """From near 0 up to 1 and back."""
    rise = progress / _WARM_UP if progress < _WARM_UP else (1 - progress) / (1 - _WARM_UP)
    return float(np.sin(np.pi / 2 * rise) ** 2 + 1e-3)
