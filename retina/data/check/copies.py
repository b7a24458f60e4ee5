"""Finding copies of one photograph after they were re-encoded, resized, brightened, mirrored or turned.

A signature is the pattern of the vessels on rings round the centre of the field. Turning a photograph
shifts every ring and mirroring reverses it, so one Fourier transform compares two signatures in every
such position. The vessels of two eyes, even of one person, differ like fingerprints.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

Signature = NDArray[np.int8]

SAME_PHOTOGRAPH = 0.65  # different eyes seldom pass 0.4, or 0.6 behind the same dirty lens
_WORTH_ALIGNING = 0.2
_SIZE = 128
_RINGS, _ANGLES = 32, 192
_RADII = np.linspace(0.12, 0.76, _RINGS)  # of the field's; many cameras clip the top and bottom beyond this
_SKETCH_HARMONICS = 24
_CANDIDATES = 4
_BLOCK = 256
_PRINT_HARMONICS = slice(2, 50)
_SAME_PRINT = 0.17  # the prints of different eyes correlate by 0 ± 0.026


def vessel_signature(pixels: NDArray[np.uint8], mask: NDArray[np.bool_]) -> Signature:
    """The signature, shape (rings, angles), of a square RGB image whose field is its inscribed circle."""
    green, weight = (
        cv2.resize(plane.astype(np.float32), (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
        for plane in (pixels[..., 1] * mask, mask)
    )

    def local_mean(plane: np.ndarray, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(plane, (0, 0), sigma) / (cv2.GaussianBlur(weight, (0, 0), sigma) + 1e-6)

    detail = (local_mean(green, 0.9) - local_mean(green, 2.2)) * (weight > 0.99)
    # Levelling the contrast keeps the optic disc, which every eye has, from outweighing the vessels.
    detail /= local_mean(np.abs(detail), 4.0) + 0.02
    around = np.exp(2j * np.pi * np.arange(_ANGLES) / _ANGLES)
    points = (np.outer(_RADII, around) * _SIZE / 2).astype(np.complex64)
    centre = (_SIZE - 1) / 2
    rings = cv2.remap(detail, points.real + centre, points.imag + centre, cv2.INTER_LINEAR)
    # Whole rings of light or shade come from the camera.
    rings = np.tanh(rings / 2)
    rings -= rings.mean(axis=1, keepdims=True)
    return np.round(rings * 63).astype(np.int8)


def similarity(first: Signature, others: Signature) -> NDArray[np.floating]:
    """The correlation of one signature with each of a stack, in their best turn and mirroring.

    If the best of the stack is a near miss, it is aligned more finely and scored again.
    """
    spectrum, spectra = _spectrum(first), _spectrum(others)
    products = np.stack([(spectra * side).sum(axis=-2) for side in (spectrum.conj(), spectrum)], axis=1)
    # Twice the angles, so that a turn of half a step loses little.
    by_pose = 2 * np.fft.irfft(products, 2 * _ANGLES).reshape(len(others), -1)
    scores = by_pose.max(axis=1)
    at = scores.argmax()
    if _WORTH_ALIGNING < scores[at] < SAME_PHOTOGRAPH:
        mirrored, half_steps = divmod(int(by_pose[at].argmax()), 2 * _ANGLES)
        posed = _as_picture(others[at], -1 if mirrored else 1, half_steps / 2)
        scores[at] = max(scores[at], _aligned_correlation(_as_picture(first, 1, 0), posed))
    return scores


def similar_pairs(signatures: Sequence[Signature]) -> Iterator[tuple[int, int]]:
    """Enough pairs of copies to connect every set of copies.

    Each signature is compared in full with only the few earlier ones whose sketches are nearest, so the
    costly part grows with the number of images even when thousands are copies of one.
    """
    sketches = np.array([_sketch(signature) for signature in signatures])
    half_norms = (sketches**2).sum(axis=-1) / 2
    for start in range(1, len(signatures), _BLOCK):
        stop = min(start + _BLOCK, len(signatures))
        distances = half_norms[:stop] - sketches[start:stop] @ sketches[:stop].T
        for later, row in enumerate(distances, start):
            nearest = np.argpartition(row[:later], min(_CANDIDATES, later) - 1)[:_CANDIDATES]
            scores = similarity(signatures[later], np.array([signatures[at] for at in nearest]))
            yield from ((int(earlier), later) for earlier in nearest[scores >= SAME_PHOTOGRAPH])


def vessel_print(signature: Signature) -> NDArray[np.uint8]:
    """192 bytes by which a model knows a training image again. No picture can be made from them.

    Each bit says whether one harmonic of one ring is stronger than its neighbours. Phases are dropped.
    """
    return np.packbits(_excess(signature) > 0)


def have_prints(signatures: Sequence[Signature], prints: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Which signatures are of a photograph among `prints`."""
    excesses = _unit_length(np.array([_excess(signature) for signature in signatures]))
    best = np.zeros(len(signatures))
    for start in range(0, len(prints), _BLOCK):
        known = _unit_length(np.unpackbits(prints[start : start + _BLOCK], axis=1).astype(np.float32))
        best = np.maximum(best, (excesses @ known.T).max(axis=1))
    return best >= _SAME_PRINT


def _excess(signature: Signature) -> NDArray[np.float32]:
    strengths = np.abs(_spectrum(signature)[:, _PRINT_HARMONICS]).astype(np.float32)
    return (strengths / (cv2.blur(strengths, (9, 1)) + 1e-6) - 1).ravel()


def _unit_length(rows: np.ndarray) -> np.ndarray:
    """Centred ring by ring, or any two narrow fields would be alike in their blank outer rings."""
    rings = rows.reshape(len(rows), _RINGS, -1)
    centred = (rings - rings.mean(axis=2, keepdims=True)).reshape(rows.shape)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-6)


def _spectrum(signatures: Signature) -> NDArray[np.complexfloating]:
    # Outer rings are longer, and count for more.
    rings = signatures * np.sqrt(_RADII, dtype=np.float32)[:, None]
    return np.fft.rfft(rings / (np.linalg.norm(rings, axis=(-2, -1), keepdims=True) + 1e-6))


def _sketch(signature: Signature) -> NDArray[np.floating]:
    """A short vector that turning and mirroring leave unchanged: the strength of each ring's harmonics."""
    return np.abs(_spectrum(signature)[::2, 1 : _SKETCH_HARMONICS + 1]).ravel()


def _as_picture(signature: Signature, direction: int, turn: float) -> np.ndarray:
    """The rings put back in the plane, after turning them by `turn` steps and reversing them or not."""
    steps = np.arange(-(reach := int(_RADII[-1] * _SIZE / 2) + 2), reach + 1, dtype=np.float32)
    radius, angle = cv2.cartToPolar(*np.meshgrid(steps, steps))
    ring = (radius * 2 / _SIZE - _RADII[0]) / (_RADII[1] - _RADII[0])
    around = (direction * angle * _ANGLES / (2 * np.pi) + turn) % _ANGLES
    closed = np.hstack([signature, signature[:, :1]]).astype(np.float32)
    return cv2.remap(closed, around.astype(np.float32), ring.astype(np.float32), cv2.INTER_LINEAR)


def _aligned_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Allow a small shift and stretch, since a dim edge is not found in the same place in each copy."""
    warp: np.ndarray = np.eye(2, 3, dtype=np.float32)
    everywhere = np.ones(second.shape, np.uint8)
    try:
        for blur in (9, 1):
            stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.002)
            score, warp = cv2.findTransformECC(first, second, warp, cv2.MOTION_AFFINE, stop, everywhere, blur)
    except cv2.error:  # how OpenCV says that the pictures have nothing in common
        return 0.0
    return score
