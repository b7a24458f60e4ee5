"""A beating, enhancing phantom rebuilt from a fifth of each frame's k-space.

The frames are the rows of a matrix X, and both models use that it has few temporal patterns. Low rank
penalises its nuclear norm. Blind compressed sensing writes X = U V, learning the patterns U together with
sparse coefficients V. The baselines fill unmeasured k-space with zeros or from the nearest measured frame.
"""

import numpy as np
from scipy.fft import fft2, fftfreq, ifft2
from scipy.ndimage import gaussian_filter
from skimage import data
from skimage.metrics import peak_signal_noise_ratio
from skimage.transform import resize

from retina.core.shrinkage import shrink_singular_values


def phantom(size, n_frames):
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    time = np.arange(n_frames)[:, None, None]
    heart = np.hypot(x, y - 0.1) < 0.22 + 0.08 * np.sin(2 * np.pi * time / 7.3)
    uptake = (np.hypot(x - 0.3, y + 0.45) < 0.15) * time / n_frames
    moving = gaussian_filter(0.6 * heart + 0.6 * uptake, (0, 0.7, 0.7))
    return resize(data.shepp_logan_phantom(), (size, size)) + moving


def sampling_mask(size, n_frames, rng):
    """New random frequencies in each frame, the low ones most often."""
    density = 1 / (np.hypot(*np.meshgrid(fftfreq(size), fftfreq(size))) + 0.03)
    return rng.random((n_frames, size, size)) < 0.2 * density / density.mean()


def share_views(kspace, mask):
    frames = np.arange(len(mask))
    nearest = [np.where(mask, abs(frames - frame)[:, None, None], np.inf).argmin(axis=0) for frame in frames]
    return np.take_along_axis(kspace, np.array(nearest), axis=0)


def low_rank(X, consistent, n_iter):
    for threshold in np.geomspace(3, 0.1, n_iter):
        X = shrink_singular_values(consistent(X), threshold)[0]
    return X


def blind_compressed_sensing(X, consistent, n_iter, n_patterns=12):
    """Alternate proximal steps on |kspace - sampled FFT of U V|^2 / 2 + penalty |V|_1, U of unit columns."""
    U = np.linalg.svd(X, full_matrices=False)[0][:, :n_patterns]
    V = U.T @ X
    for penalty in np.geomspace(0.1, 0.005, n_iter):
        X, step = consistent(U @ V), np.linalg.norm(U, 2) ** -2
        V += step * U.T @ (X - U @ V)
        V -= np.clip(V, -step * penalty, step * penalty)
        for k in np.flatnonzero(V.any(axis=1)):
            pattern = X @ V[k] - U @ (V @ V[k]) + U[:, k] * (V[k] @ V[k])
            U[:, k] = pattern / np.linalg.norm(pattern)
    return U @ V


def run(size=64, n_frames=60, n_iter=150):
    rng = np.random.default_rng(0)
    truth, mask = phantom(size, n_frames), sampling_mask(size, n_frames, rng)
    noise = 0.005 * rng.normal(size=(*truth.shape, 2)) @ [1, 1j]
    kspace = mask * (fft2(truth, norm="ortho") + noise)

    def to_rows(spectra):
        return ifft2(spectra, norm="ortho").real.reshape(n_frames, -1)

    def consistent(X):
        """X with the measured frequencies put back."""
        return to_rows(np.where(mask, kspace, fft2(X.reshape(truth.shape), norm="ortho")))

    shared = to_rows(share_views(kspace, mask))
    results = {
        "zero filling": to_rows(kspace),
        "view sharing": shared,
        "low rank": low_rank(shared, consistent, n_iter),
        "blind compressed sensing": blind_compressed_sensing(shared, consistent, n_iter),
    }
    return {
        method: peak_signal_noise_ratio(truth, X.reshape(truth.shape), data_range=1)
        for method, X in results.items()
    }


if __name__ == "__main__":
    for method, psnr in run().items():
        print(f"{method:24} {psnr:6.2f} dB")
