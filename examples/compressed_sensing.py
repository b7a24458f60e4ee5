"""Recovering signals from a quarter as many random measurements as they have samples.

Each generated signal is a sum of cosines whose sizes decay quickly, so it is nearly sparse in the DCT.
The baseline is the shortest signal that agrees with the measurements, which ignores sparsity.
"""

import numpy as np

from retina.core import dct_dictionary, lasso, omp


def run(n_signals=200, length=512, noise=0.002):
    rng = np.random.default_rng(0)
    basis = dct_dictionary(length)
    sizes = np.arange(1, length + 1) ** -1.5 * rng.choice([-1, 1], (n_signals, length))
    signals = rng.permuted(sizes, axis=1) @ basis

    n_measurements = length // 4
    sensing = rng.normal(size=(length, n_measurements)) / np.sqrt(n_measurements)
    measurements = rng.normal(signals @ sensing, noise)
    sensed_atoms, noise_energy = basis @ sensing, n_measurements * noise**2
    results = {
        "minimum norm": measurements @ np.linalg.pinv(sensing),
        "OMP": omp(measurements, sensed_atoms, n_nonzero_coefs=n_measurements // 6) @ basis,
        "basis pursuit": lasso(measurements, sensed_atoms, tol=noise_energy) @ basis,
    }
    return {
        method: 20 * np.log10(np.linalg.norm(signals) / np.linalg.norm(estimate - signals))
        for method, estimate in results.items()
    }


if __name__ == "__main__":
    for method, snr in run().items():
        print(f"{method:24} {snr:6.2f} dB")
