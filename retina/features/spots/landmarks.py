"""Where in the eye each cell lies. Lengths are cells; the optic disc's radius is nearly 5."""

from typing import NamedTuple

import cv2
import numpy as np

from retina.features.spots.cells import CELLS, distances_from
from retina.imaging.field import Field

_MIDDLE = (CELLS - 1) / 2
# The guessed fovea lies about this far from the disc, and is sought this widely.
_DISC_TO_FOVEA = 0.31 * CELLS
_SEARCH = 0.11 * CELLS
_OUT_OF_VIEW = 30  # the distance given for a landmark that the picture lacks
_AROUND_DISC, _AROUND_FOVEA, _FOVEAL_PIT, _RIM = 16, 8, 2, 4
_STEP = 8  # the unit of long distances
_LEAST_PRIORITY = 0.25**2
_MACULA, _MACULA_PRIORITY = 10, 1.3


class Distances(NamedTuple):
    """Each (CELLS, CELLS)."""

    disc: np.ndarray
    fovea: np.ndarray


class Places(NamedTuple):
    features: list[np.ndarray]
    """Each (CELLS, CELLS), from 0 to about 4."""
    priority: np.ndarray
    """(CELLS, CELLS): falls towards the optic disc, whose own spots would crowd out the lesions."""


def guessed_distances(excess: np.ndarray, vessels: np.ndarray, inside: np.ndarray) -> Distances:
    """`excess` (CELLS, CELLS, 3) is log colour above the wide surroundings; `vessels` is their strength."""
    brightness = (excess[..., 0] + excess[..., 1]) / 2
    # The disc is bright and crossed by thick vessels.
    disc_y, disc_x = divmod(int((np.maximum(brightness, 0) * vessels * inside).argmax()), CELLS)
    # The fovea is dark, free of vessels, and level with the disc on the side of the centre.
    expected = distances_from(disc_x + np.sign(_MIDDLE - disc_x) * _DISC_TO_FOVEA, disc_y)
    likeness = (0.05 - brightness) / (vessels / (vessels.mean() + 1e-6) + 0.5)
    likeness *= np.exp(-0.5 * (expected / _SEARCH) ** 2) * inside
    fovea_y, fovea_x = divmod(int(likeness.argmax()), CELLS)
    return Distances(distances_from(disc_x, disc_y), distances_from(fovea_x, fovea_y))


def found_distances(field: Field) -> Distances | None:
    """None if neither landmark was found."""
    anatomy = field.anatomy
    if anatomy is None or (anatomy.disc is None and anatomy.fovea is None):
        return None

    def distances(landmark: tuple[float, float] | None) -> np.ndarray:
        if landmark is None:
            return np.full((CELLS, CELLS), _OUT_OF_VIEW, np.float32)
        return distances_from(*field.from_original(landmark) * CELLS - 0.5)

    return Distances(distances(anatomy.disc), distances(anatomy.fovea))


def rough_places(distances: Distances) -> Places:
    features = [
        np.minimum(distances.disc, _AROUND_DISC) * (4 / _AROUND_DISC),
        np.minimum(distances.fovea, _AROUND_FOVEA) * (4 / _AROUND_FOVEA),
        distances.disc / _STEP,
        distances.fovea / _STEP,
        distances_from(_MIDDLE, _MIDDLE) / _STEP,
    ]
    return Places(features, np.clip((distances.disc / 5) ** 2, _LEAST_PRIORITY, 1))


def exact_places(distances: Distances, inside: np.ndarray) -> Places:
    """Adds what needs true landmarks: the pit, whose reflex is no lesion, and a preference for the macula.

    The rim is measured too, since in a clipped or narrow field the centre does not say where it is.
    """
    from_rim = cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_3)
    features = [
        *rough_places(distances).features,
        np.minimum(distances.fovea, _FOVEAL_PIT),
        np.minimum(from_rim, _RIM) * (2 / _RIM),
    ]
    off_disc = np.clip((distances.disc / 6) ** 4, _LEAST_PRIORITY, 1)
    in_macula = np.exp(-0.5 * (distances.fovea / _MACULA) ** 2)
    return Places(features, off_disc * (1 + (_MACULA_PRIORITY - 1) * in_macula))
