"""Recovering grey levels from a picture of black and white dots.

A lightly blurred halftone is coded in a dictionary, and a partner dictionary turns the codes into grey
patches. Both are learnt from other photographs. The baseline is a Gaussian blur, with the width that
suits the test picture best.
"""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import color, data, img_as_ubyte
from skimage.metrics import peak_signal_noise_ratio

from retina.core import KSVD
from retina.core.patches import Patches, split_means

PATCH = 7


def halftone(image):
    """Floyd-Steinberg error diffusion."""
    return np.asarray(Image.fromarray(img_as_ubyte(image)).convert("1"), dtype=float)


def run(n_atoms=256, n_patches=30_000, size=512):
    random, samples = np.random.RandomState(0), []
    for photograph in (data.astronaut(), data.coffee()):
        grey = color.rgb2gray(photograph)
        rough = gaussian_filter(halftone(grey), 0.8)
        samples.append(Patches(np.dstack([rough, grey]), PATCH).sample(n_patches, random))
    inputs, targets = np.split(np.concatenate(samples), 2, axis=-1)
    rows, means = split_means(inputs)

    # Coding stops at the level of the dots' grain, so flat areas take no atom and come out smooth.
    dotted = KSVD(n_atoms, coding_tol=np.mean((inputs - targets) ** 2) * PATCH**2, random_state=0)
    codes = dotted.fit_transform(rows)
    smooth = np.linalg.lstsq((codes.T @ codes).toarray(), codes.T @ (targets - means).reshape(rows.shape))[0]

    def to_grey(block):
        rows, means = split_means(block)
        return (dotted.transform(rows) @ smooth).reshape(block.shape) + means

    truth = data.camera()[:size, 256 - size // 2 : 256 + size // 2] / 255
    dots = halftone(truth)
    restored = Patches(gaussian_filter(dots, 0.8)[..., None], PATCH).restore(to_grey)[..., 0]
    blurs = [gaussian_filter(dots, width) for width in np.arange(0.8, 2.5, 0.1)]
    return {
        "best Gaussian blur": max(peak_signal_noise_ratio(truth, blur) for blur in blurs),
        "coupled dictionaries": peak_signal_noise_ratio(truth, restored),
    }


if __name__ == "__main__":
    for method, psnr in run().items():
        print(f"{method:24} {psnr:6.2f} dB")
