"""Finding what moves differently in a video, by multilinear PCA of its space-time patches.

In the generated video a texture pans sideways while a disc of the same texture moves downwards. A patch
is salient when its coefficients are large for their variance. The baselines are PCA saliency of one
frame and the difference between frames. The score is the AUC of the disc's pixels against the rest.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter
from skimage import data
from sklearn.metrics import roc_auc_score

from retina.core import MultilinearPCA, pca_saliency

SIDE = 5  # of a patch, in pixels and in frames


def make_video(size, rng):
    """SIDE frames, and where the disc is in the middle one."""
    texture = data.gravel() / 255
    y, x = np.mgrid[:size, :size]
    discs = [np.hypot(x - size / 2, y - size / 2 - t) < size / 8 for t in range(SIDE)]
    frames = [np.where(disc, texture[y + 250 - t, x], texture[y, x + t]) for t, disc in enumerate(discs)]
    return rng.normal(frames, 0.01), discs[SIDE // 2]


def multilinear_saliency(video):
    margin = (SIDE // 2, SIDE // 2)
    padded = np.pad(video, ((0, 0), margin, margin), mode="reflect")
    cubes = sliding_window_view(padded, (SIDE, SIDE, SIDE)).reshape(-1, SIDE, SIDE, SIDE)
    model = MultilinearPCA(ranks=SIDE).fit(cubes)
    coefficients = model.transform(cubes) / np.sqrt(model.explained_variance_)
    return (coefficients**2).sum(axis=(1, 2, 3)).reshape(video.shape[1:])


def run(size=192):
    video, disc = make_video(size, np.random.default_rng(0))
    maps = {
        "PCA of one frame": pca_saliency(video[SIDE // 2], patch_size=SIDE),
        "frame difference": uniform_filter(abs(np.diff(video, axis=0)).mean(axis=0), SIDE),
        "multilinear PCA": multilinear_saliency(video),
    }
    return {method: roc_auc_score(disc.ravel(), saliency.ravel()) for method, saliency in maps.items()}


if __name__ == "__main__":
    for method, auc in run().items():
        print(f"{method:24} {auc:6.2f} AUC")
