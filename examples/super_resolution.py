"""Doubling a photograph's resolution with a pair of dictionaries.

One dictionary codes the edges (the Laplacian) of a bicubic enlargement. Its partner turns the same codes
into the detail that the enlargement lacks. Both are learnt from other photographs. The baseline is the
bicubic enlargement itself.
"""

import numpy as np
from scipy.ndimage import laplace
from skimage import color, data
from skimage.metrics import peak_signal_noise_ratio
from skimage.transform import downscale_local_mean, rescale

from retina.core import KSVD
from retina.core.patches import Patches

PATCH = 6


def shrink_and_enlarge(image):
    return rescale(downscale_local_mean(image, 2), 2, order=3)


def run(n_atoms=256, n_patches=30_000, size=512):
    random, samples = np.random.RandomState(0), []
    for photograph in (data.astronaut(), data.coffee()):
        sharp = color.rgb2gray(photograph)
        blurred = shrink_and_enlarge(sharp)
        samples.append(
            Patches(np.dstack([laplace(blurred), sharp - blurred]), PATCH).sample(n_patches, random)
        )
    inputs, details = np.split(np.concatenate(samples), 2, axis=-1)

    low = KSVD(n_atoms, n_nonzero_coefs=3, random_state=0)
    codes = low.fit_transform(inputs.reshape(len(inputs), -1))
    high = np.linalg.lstsq((codes.T @ codes).toarray(), codes.T @ details.reshape(len(details), -1))[0]

    truth = data.camera()[:size, 256 - size // 2 : 256 + size // 2] / 255
    bicubic = shrink_and_enlarge(truth)
    edges = Patches(laplace(bicubic)[..., None], PATCH)
    detail = edges.restore(lambda block: low.transform(block.reshape(len(block), -1)) @ high)
    results = {"bicubic": bicubic, "coupled dictionaries": bicubic + detail[..., 0]}
    return {method: peak_signal_noise_ratio(truth, image) for method, image in results.items()}


if __name__ == "__main__":
    for method, psnr in run().items():
        print(f"{method:24} {psnr:6.2f} dB")
