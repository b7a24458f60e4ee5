"""From a field to its descriptors.

Each descriptor is the module that has its name, in its settings' `folder`. One whose settings are
`PatchSettings` says only what to do with a patch; scales and sampling are added here:

- `prepare(field)`: the image that patches are taken from;
- `margin(patch_size)`: how many pixels beyond a patch it reads;
- `extract(image, corners, patch_size)`: one row for each top left corner;
- optionally `salience(image, corners, patch_size)`: weights for `sample`.

Any other offers `describe(field, settings)` itself. All but `blind`, which is never coded, also offer
`draw(atom, settings)`.
"""

import importlib
import math
from collections.abc import Iterator
from types import ModuleType

import numpy as np

from retina.features.descriptors import Descriptors
from retina.features.patches.keypoints import detection_image, keypoint_corners
from retina.features.patches.sampling import fitting_corners, grid_corners, rescale, weighted_choice
from retina.features.settings import AnySettings, PatchSettings
from retina.imaging.field import Field


def describe(field: Field, settings: AnySettings) -> list[Descriptors]:
    """The descriptors of each scale, taken inside the field only."""
    module = _module(settings)
    if not isinstance(settings, PatchSettings):
        return module.describe(field, settings)
    size = settings.patch_size
    return [
        Descriptors(module.extract(image, corners, size), _positions(image, corners, size))
        for image, corners in _patches(field, settings, module)
    ]


def sample(field: Field, settings: AnySettings, count: int, rng: np.random.Generator) -> list[Descriptors]:
    """At most `count` of each scale's descriptors, drawn in proportion to their salience.

    They keep the order that `describe` gives them. Patches that are not drawn are never computed, and
    since coding has no use for the salience of patches, `describe` leaves it out.
    """
    module = _module(settings)
    drawn = []
    if isinstance(settings, PatchSettings):
        size = settings.patch_size
        for image, corners in _patches(field, settings, module):
            salience = module.salience(image, corners, size) if hasattr(module, "salience") else None
            chosen = corners[weighted_choice(len(corners), salience, count, rng)]
            drawn.append(Descriptors(module.extract(image, chosen, size), _positions(image, chosen, size)))
    else:
        for values, positions, salience in module.describe(field, settings):
            chosen = weighted_choice(len(values), salience, count, rng)
            drawn.append(Descriptors(values[chosen], positions[chosen]))
    return drawn


def draw_atom(atom: np.ndarray, settings: AnySettings) -> np.ndarray:
    """A picture of one atom, (height, width, 3) uint8 RGB. A whitened atom must be mapped back first."""
    return _module(settings).draw(np.asarray(atom, dtype=np.float64), settings)


def _module(settings: AnySettings) -> ModuleType:
    return importlib.import_module(f"{__package__}{settings.folder}.{settings.descriptor}")


def _patches(
    field: Field, settings: PatchSettings, module: ModuleType
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each scale: the image and the top left corners of its patches."""
    size = settings.patch_size
    prepared = module.prepare(field)
    detected = None if settings.sampling == "grid" else detection_image(field)
    for scale in settings.scales:
        image = rescale(prepared, scale)
        fits = fitting_corners(field.mask, scale, size, module.margin(size))
        if detected is None:
            corners = grid_corners(fits, math.ceil(settings.stride * scale))
        else:
            corners = keypoint_corners(rescale(detected, scale), fits, settings)
        yield image, corners


def _positions(image: np.ndarray, corners: np.ndarray, patch_size: int) -> np.ndarray:
    return (corners.astype(np.float32) + patch_size / 2) / len(image)
