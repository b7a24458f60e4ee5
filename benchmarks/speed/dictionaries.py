"""Dictionary learners and dictionary classifiers against dictlearn, SPAMS and scikit-learn."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn import cluster
from sklearn.datasets import load_digits
from sklearn.svm import LinearSVC

from benchmarks.timing.harness import Case, Side
from benchmarks.timing.signals import patches, relative_error
from retina import core

HELD_OUT, NONZEROS, PASSES = 5000, 5, 10


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    n, n_atoms = (4000, 100) if quick else (40_000, 500)
    X, held_out = np.split(patches(n + HELD_OUT), [n])
    size = f"{n} x 192, {n_atoms} atoms, {NONZEROS} non-zeros, {PASSES} passes"

    def side(name: str, learn: Callable[[np.ndarray], np.ndarray], **options) -> Side:
        return Side(name, lambda: learn(X), warm_up=lambda: learn(X[: n_atoms + 12]), **options)

    def ours(learner: type, X: np.ndarray, n_jobs: int = 1) -> np.ndarray:
        return learner(n_atoms, NONZEROS, max_iter=PASSES, random_state=0, n_jobs=n_jobs).fit(X).components_

    def dictlearn(algorithm: str, X: np.ndarray) -> np.ndarray:
        options = {
            "fit_algorithm": algorithm,
            "n_nonzero_coefs": NONZEROS,
            "max_iter": PASSES,
            "random_state": 0,
        }
        return import_module("dictlearn").DictionaryLearning(n_atoms, **options).fit(X).components_

    def spams(X: np.ndarray) -> np.ndarray:
        options = {"mode": 3, "lambda1": NONZEROS, "batchsize": 512, "numThreads": 1, "verbose": False}
        return import_module("spams").trainDL(X.T, K=n_atoms, iter=PASSES * len(X) // 512, **options).T

    def error(atoms: np.ndarray) -> float:
        return relative_error(held_out, core.omp(held_out, atoms, NONZEROS), atoms)

    def check(atoms: np.ndarray) -> str:
        assert error(atoms) < error(X[:n_atoms]), "no better than random signals"
        return f"held-out error {error(atoms):.4f}"

    for learner, algorithm in [(core.KSVD, "aksvd"), (core.MOD, "mod")]:
        peer = side("dictlearn", partial(dictlearn, algorithm), needs="dictlearn")
        yield Case(f"{learner.__name__}, {size}", [side("retina", partial(ours, learner)), peer], check)
    sides = [side("retina", partial(ours, core.MiniBatchKSVD)), side("SPAMS trainDL", spams, needs="spams")]
    yield Case(f"MiniBatchKSVD, {size}", sides, check)
    sides = [side(f"n_jobs={jobs}", partial(ours, core.KSVD, n_jobs=jobs)) for jobs in (2, 1)]
    yield Case(f"KSVD on two cores, {size}", sides, check)
    yield _kmeans(X, held_out, 2 * n_atoms)
    yield from _classifiers()
    yield _large_src(*((300, 1000) if quick else (1200, 5000)))


def _kmeans(X: np.ndarray, held_out: np.ndarray, n_words: int) -> Case:
    def ours(X: np.ndarray) -> np.ndarray:
        return core.KMeans(n_words, max_iter=PASSES, tol=None, random_state=0, n_jobs=1).fit(X).components_

    def peer(init: str, X: np.ndarray) -> np.ndarray:
        return (
            cluster.KMeans(n_words, init=init, n_init=1, max_iter=PASSES, random_state=0)
            .fit(X)
            .cluster_centers_
        )

    def error(words: np.ndarray) -> float:
        return relative_error(held_out, core.hard_assign(held_out, words), words)

    def check(words: np.ndarray) -> str:
        assert error(words) < error(X[:n_words]), "no better than random signals"
        return f"held-out error {error(words):.4f}"

    learners = {
        "retina": ours,
        "scikit-learn": partial(peer, "k-means++"),
        "scikit-learn, random seeds": partial(peer, "random"),
    }
    sides = [
        Side(name, partial(fit, X), warm_up=partial(fit, X[: 2 * n_words])) for name, fit in learners.items()
    ]
    return Case(f"k-means, {len(X)} x 192, {n_words} words, {PASSES} passes", sides, check)


@cache
def _digits() -> tuple[np.ndarray, np.ndarray]:
    X, y = load_digits(return_X_y=True)
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def _classifiers() -> Iterator[Case]:
    """Each is fitted on half of scikit-learn's digits and predicts the other half."""

    def side(name: str, make: Callable, needs: str | None = None) -> Side:
        X, y = _digits()
        return Side(name, lambda: make().fit(X[::2], y[::2]).predict(X[1::2]), needs=needs)

    def dictlearn(name: str, **options) -> Side:
        return side(
            "dictlearn",
            lambda: getattr(import_module("dictlearn.classification"), name)(**options),
            "dictlearn",
        )

    def check(predicted: np.ndarray) -> str:
        accuracy = np.mean(predicted == _digits()[1][1::2])
        assert accuracy > 0.85, f"accuracy {accuracy:.3f}"
        return f"accuracy {accuracy:.3f}"

    shared = {"n_components": 200, "n_nonzero_coefs": 5, "max_iter": PASSES, "random_state": 0}
    linear = side("scikit-learn's linear SVM", LinearSVC)
    for name, ours, peer in [
        ("SRC", partial(core.SRC, 6), dictlearn("SRCClassifier", n_nonzero_coefs=6)),
        (
            "D-KSVD",
            partial(core.DKSVD, **shared),
            dictlearn("DDLClassifier", init_method="trained", **shared),
        ),
        ("Metafaces", partial(core.ClassDictionaries, random_state=0), linear),
        (
            "Incoherent dictionaries",
            partial(core.ClassDictionaries, incoherence=0.01, random_state=0),
            linear,
        ),
        ("FDDL", partial(core.FDDL, random_state=0), linear),
    ]:
        yield Case(f"{name}, digits", [side("retina", partial(ours, n_jobs=1)), peer], check)


def _large_src(n_train: int, n_test: int) -> Case:
    """Shaped like face recognition: many classes, each near a subspace of its own."""
    random = np.random.default_rng(0)
    y = np.arange(n_train + n_test) % 38
    X = np.einsum("ij,ijk->ik", random.normal(size=(len(y), 5)), random.normal(size=(38, 5, 300))[y])
    X += random.normal(size=X.shape)

    def run(model) -> np.ndarray:
        return model.fit(X[:n_train], y[:n_train]).predict(X[n_train:])

    def check(predicted: np.ndarray) -> str:
        accuracy = np.mean(predicted == y[n_train:])
        assert accuracy > 0.85
        return f"accuracy {accuracy:.3f}"

    sides = [
        Side("retina", lambda: run(core.SRC(10, n_jobs=1))),
        Side(
            "dictlearn",
            lambda: run(import_module("dictlearn.classification").SRCClassifier(n_nonzero_coefs=10)),
            needs="dictlearn",
        ),
    ]
    return Case(f"SRC, {n_train} x 300 in 38 classes, {n_test} to classify", sides, check)
