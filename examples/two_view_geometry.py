"""A homography and a fundamental matrix from noisy point matches, each the null vector of a linear system.

The scenes are generated. The baselines are the affine versions of both models, which ignore perspective.
Errors are distances in pixels, on noise-free matches that the fits did not see.
"""

import numpy as np
from scipy.spatial.transform import Rotation

CAMERA = np.array([[800, 0, 320], [0, 800, 240], [0, 0, 1.0]])


def matches(n, relief, rng):
    """Homogeneous pixels (2, n, 3) of the same points in two views; with no relief they lie on a plane."""
    points = rng.uniform(-1, 1, (n, 3)) * [1.5, 1.2, relief] + [0, 0, 5]
    moved = Rotation.from_rotvec([0.05, -0.35, 0.03]).apply(points) + np.array([1.8, 0.2, 1.0])
    pixels = np.stack([points, moved]) @ CAMERA.T
    return pixels / pixels[..., 2:]


def null_vector(rows):
    return np.linalg.svd(rows)[2][-1]


def conditioner(x):
    """The similarity that centres and scales points, so that all columns of the system weigh alike."""
    (u, v), scale = x[:, :2].mean(axis=0), x[:, :2].std(axis=0).mean()
    return np.array([[1, 0, -u], [0, 1, -v], [0, 0, scale]]) / scale


def homography(x, y):
    """H such that y is parallel to H x."""
    S, T = conditioner(x), conditioner(y)
    rows = [np.kron(np.cross(np.eye(3), b)[:2], a) for a, b in zip(x @ S.T, y @ T.T, strict=True)]
    return np.linalg.inv(T) @ null_vector(np.vstack(rows)).reshape(3, 3) @ S


def fundamental_matrix(x, y):
    """F of rank 2 such that y' F x = 0."""
    S, T = conditioner(x), conditioner(y)
    rows = [np.kron(b, a) for a, b in zip(x @ S.T, y @ T.T, strict=True)]
    left, values, right = np.linalg.svd(null_vector(np.array(rows)).reshape(3, 3))
    return T.T @ (left * values * [1, 1, 0]) @ right @ S


def affine_fundamental_matrix(x, y):
    pairs = np.hstack([y[:, :2], x[:, :2]])
    a, b, c, d = normal = null_vector(pairs - pairs.mean(axis=0))
    return np.array([[0, 0, a], [0, 0, b], [c, d, -normal @ pairs.mean(axis=0)]])


def transfer_error(H, x, y):
    mapped = x @ H.T
    return np.linalg.norm(mapped / mapped[:, 2:] - y, axis=1).mean()


def epipolar_error(F, x, y):
    lines = x @ F.T
    return np.mean(abs(np.vecdot(lines, y)) / np.linalg.norm(lines[:, :2], axis=1))


def run(n_matches=100, noise=0.5):
    rng = np.random.default_rng(0)
    jitter = rng.normal(size=(2, n_matches, 3)) * [noise, noise, 0]
    x, y = matches(n_matches, 0, rng) + jitter
    p, q = matches(n_matches, 2, rng) + jitter
    plane, scene = matches(500, 0, rng), matches(500, 2, rng)
    return {
        "affine map": transfer_error(np.linalg.lstsq(x, y)[0].T, *plane),
        "homography": transfer_error(homography(x, y), *plane),
        "affine epipolar lines": epipolar_error(affine_fundamental_matrix(p, q), *scene),
        "fundamental matrix": epipolar_error(fundamental_matrix(p, q), *scene),
    }


if __name__ == "__main__":
    for method, error in run().items():
        print(f"{method:24} {error:6.2f} px")
