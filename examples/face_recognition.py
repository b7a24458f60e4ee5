"""Recognising faces under new lighting by sparse representation (SRC).

Each generated person is one of scikit-image's small face pictures, lit by random smooth light. A person's
pictures then lie near a subspace, so a new one is a sparse mix of that person's training pictures. The
baselines are the nearest training picture and the nearest class mean, on pictures scaled to unit length.
"""

import numpy as np
from skimage import data
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import normalize

from retina.core import SRC


def photograph(faces, n_each, rng):
    """Unit rows (n_faces * n_each, n_pixels) and who is in each."""
    y, x = np.mgrid[-1:1:25j, -1:1:25j].reshape(2, -1)
    people = np.repeat(np.arange(len(faces)), n_each)
    light = 1 + rng.normal(0, 0.8, (len(people), 3)) @ [x, y, x * y]
    return normalize(rng.normal(faces[people] * light.clip(0), 0.05)), people


def run(n_people=60, n_training=6):
    rng = np.random.default_rng(0)
    faces = data.lfw_subset()[:n_people].reshape(n_people, -1)
    training, test = photograph(faces, n_training, rng), photograph(faces, 10, rng)
    models = {"nearest neighbour": KNeighborsClassifier(1), "nearest mean": NearestCentroid(), "SRC": SRC()}
    return {method: model.fit(*training).score(*test) for method, model in models.items()}


if __name__ == "__main__":
    for method, accuracy in run().items():
        print(f"{method:24} {accuracy:6.1%} right")
