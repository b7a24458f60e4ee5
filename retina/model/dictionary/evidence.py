"""Tracing a linear classifier's score back through the pooling to places and atoms."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest

import cv2
import numpy as np

from retina.core.pooling import partitions
from retina.imaging.field import Field
from retina.model.assessment import Spot
from retina.model.classes import normal_class
from retina.model.dictionary.encoding import Coded

_CELLS = 48  # along the side of the field: about the size of a lesion
_SPOTS_PER_CLASS = 6
_ATOMS_PER_SPOT = 3


def shares(part: Coded, effects: np.ndarray) -> np.ndarray:
    """Divide each pooled feature's effect (n_classes, n_features) among the codes that made it.

    Returns (n_classes, n_non_zero_codes). A maximum goes to the code that reached it, and a mean to all
    its codes in proportion, so the shares add up to the effects.
    """
    codes, settings = part.codes, part.pooling
    rows, n_atoms = codes.tocoo().row, codes.shape[1]
    columns = codes.indices + n_atoms * (settings.split_signs & (codes.data < 0))
    width = n_atoms * (1 + settings.split_signs)
    result, start = np.zeros((len(effects), codes.nnz)), 0
    for method in settings.pooling.split("+"):
        for regions, n_regions in partitions(
            codes.shape[0], part.positions, settings.pyramid, settings.rings
        ):
            features = regions[rows] * width + columns
            amounts = codes.data if method == "average" and not settings.split_signs else np.abs(codes.data)
            if method == "max":
                peaks = np.zeros(n_regions * width, amounts.dtype)
                np.maximum.at(peaks, features, amounts)
                amounts = amounts == peaks[features]
            totals = np.bincount(features, amounts, n_regions * width)
            per_unit = effects[:, start : start + len(totals)] / np.where(totals == 0, np.inf, totals)
            result += per_unit.take(features, axis=1) * amounts
            start += len(totals)
    return result


def find_spots(
    coded: Sequence[Coded], effects: Sequence[np.ndarray], classes: tuple[str, ...], field: Field
) -> tuple[Spot, ...]:
    """The places that raised each class's score most, strongest first."""
    # The absence of lesions has no place.
    wanted = [index for index, name in enumerate(classes) if name != normal_class(classes)]
    gains = np.hstack([shares(part, effect[wanted]) for part, effect in zip(coded, effects, strict=True)])
    places = np.vstack([np.repeat(part.positions, np.diff(part.codes.indptr), axis=0) for part in coded])
    parts = np.repeat(np.arange(len(coded)), [part.codes.nnz for part in coded])
    atoms = np.concatenate([part.codes.indices for part in coded])
    x, y = np.minimum((places * _CELLS).astype(np.intp), _CELLS - 1).T
    cells = y * _CELLS + x

    spots = []
    for index, gain in zip(wanted, gains, strict=True):
        heat = np.bincount(cells, gain, _CELLS**2).astype(np.float64).reshape(_CELLS, _CELLS)
        peaks = np.flatnonzero((heat > 0) & (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))))
        for cell in peaks[np.argsort(-heat.flat[peaks])[:_SPOTS_PER_CLASS]]:
            inside = np.flatnonzero(cells == cell)
            centre = np.average(places[inside], axis=0, weights=np.maximum(gain[inside], 0))
            by_atom: dict[str, float] = defaultdict(float)
            for part, atom, added in zip(parts[inside], atoms[inside], gain[inside].tolist(), strict=True):
                by_atom[f"{coded[part].name}:{atom}"] += added
            strongest = nlargest(_ATOMS_PER_SPOT, by_atom, key=by_atom.__getitem__)
            names = tuple(name for name in strongest if by_atom[name] > 0)
            left, top = field.to_original(centre).tolist()
            spots.append(Spot(classes[index], left, top, float(heat.flat[cell]), names))
    return tuple(sorted(spots, key=lambda spot: -spot.strength))
