"""Recovering the spectra of materials from mixed pixels, when some pixels break the linear model.

The generated pixels each mix a few materials. One in ten also has a bright band that no mixture explains.
The score is the mean angle between each true spectrum and its estimate. The baselines are NMF and sparse NMF.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import NMF
from sklearn.metrics.pairwise import cosine_similarity

from retina.core import RobustUnmixing

WAVELENGTHS = np.linspace(0, 1, 60)


def peaks(centres, width):
    return np.exp(-(((WAVELENGTHS - centres[:, None]) / width) ** 2))


def mean_angle(spectra, estimates):
    angles = np.degrees(np.arccos(cosine_similarity(spectra, estimates).clip(-1, 1)))
    return angles[linear_sum_assignment(angles)].mean()


def run(n_pixels=5000, n_materials=4):
    rng = np.random.default_rng(0)
    spectra = 0.1 + peaks(np.linspace(0.1, 0.9, n_materials), 0.15) + peaks(rng.random(n_materials), 0.08) / 2
    pixels = rng.dirichlet(np.full(n_materials, 0.2), n_pixels) @ spectra
    pixels[::10] += 3 * peaks(rng.random(len(pixels[::10])), 0.04)
    pixels = rng.normal(pixels, 0.01).clip(0)

    models = {
        "NMF": NMF(n_materials, tol=1e-3, max_iter=2000, random_state=0),
        "sparse NMF": NMF(n_materials, alpha_W=1e-3, l1_ratio=0.9, tol=1e-3, max_iter=2000, random_state=0),
        "robust unmixing": RobustUnmixing(n_materials, outlier_threshold=0.05, positive=True, random_state=0),
    }
    return {method: mean_angle(spectra, model.fit(pixels).components_) for method, model in models.items()}


if __name__ == "__main__":
    for method, angle in run().items():
        print(f"{method:24} {angle:6.2f} degrees")
