"""Full colour from a Bayer mosaic, which measures one channel at each pixel.

This is inpainting with two values in three missing. The dictionary, learnt from other photographs, knows
that the channels share their edges. The baseline interpolates each channel bilinearly.
"""

import numpy as np
from scipy.ndimage import convolve
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

from retina.core import KSVD, inpaint
from retina.core.patches import Patches, split_means

PATCH = 6


def bayer_mask(height, width):
    y, x = np.mgrid[:height, :width] % 2
    return (y + x)[..., None] == np.arange(3)


def bilinear(mosaic, measured):
    kernel = np.outer([1, 2, 1], [1, 2, 1])[..., None]
    return np.where(measured, mosaic, convolve(mosaic, kernel) / convolve(measured * 1.0, kernel))


def run(n_atoms=256, n_patches=20_000, size=256):
    random = np.random.RandomState(0)
    photographs = (data.coffee(), data.chelsea(), data.rocket())
    patches = np.concatenate([Patches(image / 255, PATCH).sample(n_patches, random) for image in photographs])
    atoms = KSVD(n_atoms, n_nonzero_coefs=5, random_state=0).fit(split_means(patches)[0]).components_

    truth = data.astronaut()[40 : 40 + size, 160 : 160 + size] / 255
    measured = bayer_mask(size, size)
    mosaic = truth * measured
    results = {
        "bilinear": bilinear(mosaic, measured),
        "learnt dictionary": inpaint(mosaic, ~measured, atoms, patch_size=PATCH),
    }
    return {method: peak_signal_noise_ratio(truth, image) for method, image in results.items()}


if __name__ == "__main__":
    for method, psnr in run().items():
        print(f"{method:24} {psnr:6.2f} dB")
