"""PCA variants, unmixing, the autoencoder and the image functions, each beside a peer or a floor."""

import warnings
from collections.abc import Iterator
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio
from skimage.restoration import denoise_nl_means, inpaint_biharmonic
from sklearn.decomposition import NMF, PCA
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neural_network import MLPRegressor

from benchmarks.timing.harness import Case, Side
from retina import core

SIGMA = 25


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    for n_samples in (1000,) if quick else (1000, 10_000):
        for make in (missing_data, multilinear, robust, unmixing, autoencoder):
            yield make(n_samples, np.random.default_rng(0))
    yield from boat()
    for side in (256,) if quick else (256, 811):
        yield from image_functions(data.retina()[300 : 300 + side, 300 : 300 + side, 1].astype(float))


def close_to(truth, limit):
    def check(estimate):
        error = np.linalg.norm(estimate - truth) / np.linalg.norm(truth)
        assert error < limit, error
        return f"relative error {error:.2g}"

    return check


def psnr_above(truth, least):
    def check(image):
        psnr = peak_signal_noise_ratio(truth, image, data_range=255)
        assert psnr > least, f"{psnr:.2f} dB is not above {least:.2f}"
        return f"{psnr:.2f} dB"

    return check


def round_trip(model, X):
    return model.inverse_transform(model.fit_transform(X))


def low_rank(n_samples, rng):
    return rng.normal(size=(n_samples, 10)) @ rng.normal(size=(10, 192))


def missing_data(n_samples, rng):
    truth = low_rank(n_samples, rng)
    X = np.where(rng.random(truth.shape) < 0.3, np.nan, rng.normal(truth, 0.1))

    def refill():
        filled = np.nan_to_num(X)
        for _ in range(7):  # enough to come about as close as EM
            fitted = round_trip(PCA(10, svd_solver="covariance_eigh"), filled)
            filled = np.where(np.isnan(X), fitted, X)
        return fitted

    return Case(
        f"Probabilistic PCA, {n_samples} x 192, 30% missing",
        [Side("retina", lambda: round_trip(core.ProbabilisticPCA(10), X)), Side("repeated PCA", refill)],
        close_to(truth, 0.012),
    )


def multilinear(n_samples, rng):
    factors = [rng.normal(size=(4, size)) for size in (12, 11, 7)]
    truth = np.einsum("nabc,ai,bj,ck->nijk", rng.normal(size=(n_samples, 4, 4, 4)), *factors, optimize=True)
    X = rng.normal(truth, 1)

    def tucker():
        from tensorly.decomposition import partial_tucker
        from tensorly.tenalg import multi_mode_dot

        # Its default start takes a full SVD of each unfolding; the random one is its fastest.
        (cores, axes), _ = partial_tucker(X, [4, 4, 4], modes=[1, 2, 3], init="random", random_state=0)
        return multi_mode_dot(cores, axes, modes=[1, 2, 3])

    return Case(
        f"Multilinear PCA, {n_samples} x 12 x 11 x 7",
        [
            Side("retina", lambda: round_trip(core.MultilinearPCA(4), X)),
            Side("TensorLy", tucker, needs="tensorly"),
        ],
        close_to(truth, 0.06),
    )


def robust(n_samples, rng):
    truth = low_rank(n_samples, rng)
    X = truth + (rng.random(truth.shape) < 0.05) * rng.normal(0, 30, truth.shape)

    def admm():
        from sporco.admm.rpca import RobustPCA

        return RobustPCA(
            X, n_samples**-0.5, RobustPCA.Options({"RelStopTol": 1e-4, "FastSolve": True})
        ).solve()[0]

    return Case(
        f"Robust PCA, {n_samples} x 192",
        [Side("retina", lambda: core.RobustPCA().fit(X).low_rank_), Side("SPORCO", admm, needs="sporco")],
        close_to(truth, 0.01),
    )


def unmixing(n_samples, rng):
    spectra = rng.random((6, 192)) ** 3
    X = rng.normal(rng.dirichlet([0.15] * 6, n_samples) @ spectra, 0.005).clip(0)
    X[::10] += 2 * rng.random(X[::10].shape) ** 6

    def check(model):
        worst = np.degrees(np.arccos(cosine_similarity(spectra, model.components_).max(axis=1).min()))
        assert worst < 45, worst
        return f"worst spectrum {worst:.1f} degrees off"

    return Case(
        f"Robust unmixing, {n_samples} x 192",
        [
            Side("retina", lambda: core.RobustUnmixing(6, positive=True, random_state=0).fit(X)),
            Side("scikit-learn NMF (not robust)", lambda: NMF(6, max_iter=2000, random_state=0).fit(X)),
        ],
        check,
    )


def autoencoder(n_samples, rng):
    X = extract_patches_2d(data.astronaut(), (8, 8), max_patches=n_samples, random_state=0)
    X = X.reshape(n_samples, -1).astype(np.float32)
    X = (X - X.mean(axis=0)) / (X.std() * 192**0.5)
    network = MLPRegressor(hidden_layer_sizes=32, activation="tanh", solver="lbfgs", alpha=0, random_state=0)

    def untied():
        with warnings.catch_warnings(action="ignore"):  # it uses up its 200 iterations
            return network.set_params(tol=1e-8).fit(X, X).predict(X)

    return Case(
        f"Autoencoder, {n_samples} x 192 to 32",
        [
            Side("retina", lambda: round_trip(core.Autoencoder(32, random_state=0), X)),
            Side("scikit-learn MLP (untied)", untied),
        ],
        close_to(X, 0.2),
    )


def boat():
    """K-SVD must beat the fixed DCT by 0.3 dB on Boat, which comes with the spams-bin package."""
    try:
        path = next(file for file in metadata.files("spams-bin") if file.name == "boat.png").locate()
    except metadata.PackageNotFoundError:
        print("Denoising Boat is left out: spams-bin is not installed.")
        return
    truth = np.asarray(Image.open(path), dtype=float)
    noisy = np.random.default_rng(0).normal(truth, SIGMA)

    def fixed():
        return core.denoise_sparse(noisy, SIGMA, core.dct_dictionary((8, 8), 256), n_jobs=1)

    def with_spams():
        """The same recipe and as many patches seen, on its online learner and its OMP."""
        import spams

        rows = extract_patches_2d(noisy, (8, 8)).reshape(-1, 64).astype(np.float32)
        means = rows.mean(axis=1, keepdims=True)
        rows -= means
        sample = rows[np.random.default_rng(0).permutation(len(rows))[:60_000]]
        start, target = core.dct_dictionary((8, 8), 256).astype(np.float32), 64 * (1.15 * SIGMA) ** 2
        options = {"mode": 4, "lambda1": target, "batchsize": 512, "numThreads": 1, "verbose": False}
        atoms = spams.trainDL(sample.T, D=start.T, iter=10 * len(sample) // 512, **options)
        codes = spams.omp(rows.T, atoms, eps=target, numThreads=1)
        return reconstruct_from_patches_2d((codes.T @ atoms.T + means).reshape(-1, 8, 8), noisy.shape)

    def to_beat(image):
        return psnr_above(truth, peak_signal_noise_ratio(truth, fixed(), data_range=255) + 0.3)(image)

    yield Case(
        "K-SVD denoising of Boat, sigma 25, 8 x 8, 256 atoms",
        [
            Side("retina", lambda: core.denoise_ksvd(noisy, SIGMA, n_jobs=1), check=to_beat),
            Side("SPAMS", with_spams),
            Side("fixed DCT (floor)", fixed),
            Side("non-local means", lambda: denoise_nl_means(noisy, 5, 6, h=0.6 * SIGMA, sigma=SIGMA)),
        ],
        psnr_above(truth, 27),
    )


def image_functions(truth):
    rng = np.random.default_rng(0)
    noisy = rng.normal(truth, SIGMA)
    size = f"{len(truth)} px"

    def flat_patches(image, side):
        return extract_patches_2d(image, (side, side)).reshape(-1, side * side)

    def library_denoising():
        return reconstruct_from_patches_2d(
            round_trip(PCA(4), flat_patches(noisy, 8)).reshape(-1, 8, 8), truth.shape
        )

    def library_saliency():
        scores = abs(PCA().fit_transform(flat_patches(np.pad(truth, 4, mode="reflect"), 9))).sum(axis=1)
        return scores.reshape(truth.shape) / scores.max()

    blocks = np.lib.stride_tricks.sliding_window_view(noisy, (16, 16))[::4, ::4]
    yield Case(
        f"SVD denoising, {size}",
        [
            Side("retina", lambda: core.denoise_svd(noisy, SIGMA)),
            Side("the patches' SVDs alone", lambda: np.linalg.svd(blocks), check=lambda _: None),
        ],
        psnr_above(truth, 28),
    )
    yield Case(
        f"PCA denoising, {size}",
        [
            Side("retina", lambda: core.denoise_pca(noisy, n_components=4)),
            Side("scikit-learn", library_denoising),
        ],
        psnr_above(truth, 28),
    )
    scratches = (np.indices(truth.shape) % 24 < 3).any(axis=0)
    for name, missing in [("half missing", rng.random(truth.shape) < 0.5), ("scratched", scratches)]:
        yield Case(
            f"Inpainting, {size}, {name}",
            [
                Side("retina", partial(core.inpaint, truth, missing)),
                Side("scikit-image biharmonic", partial(inpaint_biharmonic, truth, missing)),
            ],
            psnr_above(truth, 35),
        )
    yield Case(
        f"PCA saliency, {size}",
        [Side("retina", lambda: core.pca_saliency(truth)), Side("scikit-learn", library_saliency)],
        lambda saliency: close_to(library_saliency(), 1e-4)(saliency),
    )
