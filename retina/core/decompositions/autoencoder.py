"""A tied-weight autoencoder of one layer or a greedily trained stack."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, minimize
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from retina.core.checks import check_amount, check_count, warn_unconverged
from retina.core.decompositions.autoencoder_layers import ACTIVATIONS, encode
from retina.core.decompositions.autoencoder_loss import LayerLoss
from retina.core.decompositions.subspace import principal_axes, root_mean_square_norm
from retina.core.dictionaries.learner import FLOATS

# L-BFGS needs a fixed objective, so noise is drawn once, on enough copies that it cannot be memorised.
_NOISY_ROWS_PER_FEATURE = 50
# Single steps of L-BFGS are often tiny long before the end, so progress is judged over several.
_PATIENCE = 10
# A loss on its way to zero is measured against this share of the input's variance instead of itself.
_SMALL_LOSS = 1e-2


class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Minimise |x - activation(x @ W.T + b) @ W - c|^2 plus the chosen penalties, by L-BFGS.

    Each layer sees its input centred and scaled to rows of unit mean square length, so the settings
    have no units. `LayerLoss` states the objective in full.

    Parameters
    ----------
    n_components : int or sequence of int, default=2
        Hidden units, or one number per layer of a stack. Each layer is trained on the one before.
    activation : {"tanh", "sigmoid", "relu", "linear"}, default="tanh"
        The hidden units' function.
    noise : float, default=0.0
        For a denoising autoencoder, the SD of Gaussian noise on the input, as a share of the input's.
    sparsity : float, default=0.0
        The weight of the l1 norm of x @ W.T + b. This norm and the l2,1 norm are rounded off within 0.01
        of zero, so activations become small but not exactly zero.
    contraction : float, default=0.0
        The weight of the encoder's squared Jacobian.
    class_sparsity : float, default=0.0
        The weight of the l2,1 norm of each class's x @ W.T + b, in the last layer. It makes a class use few
        units, and needs labels.
    max_iter : int, default=1000
        The most iterations for a layer. Using them up before reaching `tol` gives a ConvergenceWarning.
    tol : float, default=1e-3
        Stop when ten iterations lower a layer's loss by less than this share.
    random_state : int, RandomState or None, default=None
        Seeds the starting weights and the noise.

    Attributes
    ----------
    weights_ : list of ndarray of shape (n_out, n_in)
        Each layer's W, with the centring and scaling folded in.
    biases_ : list of ndarray of shape (n_out,)
        Each layer's b, likewise.
    decoder_weights_ : list of ndarray of shape (n_out, n_in)
        Each a multiple of the encoder's.
    decoder_biases_ : list of ndarray of shape (n_in,)
        Each layer's c.
    loss_ : list of float
        Each layer's final objective.
    n_iter_ : int
        The most iterations that a layer took.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    Two units keep most of six features that lie in a plane.

    >>> import numpy as np
    >>> from retina.core import Autoencoder
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 6))
    >>> model = Autoencoder(n_components=2, random_state=0).fit(X)
    >>> hidden = model.transform(X)
    >>> hidden.shape
    (100, 2)
    >>> bool((model.inverse_transform(hidden) - X).var() < 0.1 * X.var())
    True
    """

    def __init__(
        self,
        n_components: int | Sequence[int] = 2,
        *,
        activation: str = "tanh",
        noise: float = 0.0,
        sparsity: float = 0.0,
        contraction: float = 0.0,
        class_sparsity: float = 0.0,
        max_iter: int = 1000,
        tol: float = 1e-3,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.activation = activation
        self.noise = noise
        self.sparsity = sparsity
        self.contraction = contraction
        self.class_sparsity = class_sparsity
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit X (n_samples, n_features). The labels y (n_samples,) are used by `class_sparsity` alone."""
        sizes = self._checked_sizes()
        if self.class_sparsity:
            data, labels = validate_data(self, X, y, dtype=FLOATS)
            check_classification_targets(labels)
            classes = (labels[:, None] == np.unique(labels)).astype(data.dtype)
        else:
            data, classes = validate_data(self, X, dtype=FLOATS), None

        random = check_random_state(self.random_state)
        self.weights_, self.biases_, self.decoder_weights_, self.decoder_biases_ = [], [], [], []
        self.loss_, self.n_iter_ = [], 0
        for depth, size in enumerate(sizes, start=1):
            mean = data.mean(axis=0, dtype=np.float64).astype(data.dtype)
            scale = root_mean_square_norm(data - mean)
            loss = self._loss((data - mean) / scale, classes if depth == len(sizes) else None, random)
            result = _descend(loss, _starting_point(loss, size, random), self.max_iter, self.tol)
            if result.status == 1:
                warn_unconverged(
                    f"Layer {depth} did not converge in {self.max_iter} iterations. Raise max_iter."
                )
            weights, bias, offset = loss.unpack(result.x)
            self.weights_.append(weights / scale)
            self.biases_.append(bias - weights @ mean / scale)
            self.decoder_weights_.append(weights * scale)
            self.decoder_biases_.append(offset * scale + mean)
            self.loss_.append(float(result.fun))
            self.n_iter_ = max(self.n_iter_, result.nit)
            data = encode(data, self.weights_[-1:], self.biases_[-1:], self.activation)
        self._n_features_out = sizes[-1]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The last layer's output (n_samples, n_components)."""
        check_is_fitted(self)
        data = validate_data(self, X, dtype=FLOATS, reset=False)
        return encode(data, self.weights_, self.biases_, self.activation)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Decode the output of `transform` to (n_samples, n_features)."""
        check_is_fitted(self)
        data = check_array(X, dtype=FLOATS)
        for weights, bias in zip(self.decoder_weights_[::-1], self.decoder_biases_[::-1], strict=True):
            data = data @ weights + bias
        return data

    def _checked_sizes(self) -> list[int]:
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {list(ACTIVATIONS)}, not {self.activation!r}.")
        for name in ("noise", "sparsity", "contraction", "class_sparsity", "tol"):
            check_amount(getattr(self, name), name)
        check_count(self.max_iter, "max_iter")
        sizes = [check_count(size, "n_components") for size in np.ravel(self.n_components).tolist()]
        if not sizes:
            raise ValueError("n_components must name at least one layer.")
        return sizes

    def _loss(self, X: np.ndarray, classes: np.ndarray | None, random: np.random.RandomState) -> LayerLoss:
        inputs = targets = X
        if self.noise:
            copies = (ceil(_NOISY_ROWS_PER_FEATURE * X.shape[1] / len(X)), 1)
            targets = np.tile(X, copies)
            inputs = random.normal(targets, self.noise / sqrt(X.shape[1])).astype(X.dtype)
            classes = None if classes is None else np.tile(classes, copies)
        penalties = float(self.sparsity), float(self.contraction), float(self.class_sparsity)
        return LayerLoss(inputs, targets, ACTIVATIONS[self.activation], *penalties, classes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = bool(self.class_sparsity)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _descend(loss: LayerLoss, start: np.ndarray, max_iter: int, tol: float) -> OptimizeResult:
    history: list[float] = []

    def stop_when_level(intermediate_result: OptimizeResult) -> None:
        latest = intermediate_result.fun
        history.append(latest)
        if len(history) > _PATIENCE and history[-1 - _PATIENCE] - latest <= tol * max(latest, _SMALL_LOSS):
            raise StopIteration

    options = {"maxiter": max_iter, "maxfun": 20 * max_iter, "ftol": 0, "gtol": 1e-10}
    return minimize(loss, start, jac=True, method="L-BFGS-B", callback=stop_when_level, options=options)


def _starting_point(loss: LayerLoss, n_hidden: int, random: np.random.RandomState) -> np.ndarray:
    """Principal axes, which solve the linear case, mixed at random so that the penalties can part them."""
    n_features = loss.targets.shape[1]
    axes = principal_axes(loss.targets, min(n_hidden, n_features))[1]
    weights = np.linalg.qr(random.standard_normal((n_hidden, len(axes))))[0] @ axes
    at_rest = loss.activation.apply(np.zeros(n_hidden))
    return np.concatenate([weights.ravel(), np.zeros(n_hidden), -at_rest @ weights])
