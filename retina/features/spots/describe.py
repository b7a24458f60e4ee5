"""The strongest small blobs of a field, each described by its look and its surroundings."""

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.features.descriptors import Descriptors
from retina.features.settings import Settings, SpotSettings
from retina.features.spots.cells import SIDE, cells_of
from retina.features.spots.cores import core_statistics
from retina.features.spots.maps import SpotMaps, spot_maps
from retina.features.spots.rings import N_COLOURS, RADII, ring_statistics
from retina.features.tiles import colour_tile
from retina.imaging.field import Field

_FAINTEST = 0.02
_NEIGHBOURHOODS = ((8, 3.0), (20, 1.5), (50, 0.6))  # (sigma in pixels, gain)
_BRIGHT_SCALES = (1.0, 1.0, 0.8)
_DARK_SCALES = (-1.0, -1.0)
_RESPONSE_UNIT = 5  # brings blob responses to about 1


def describe_spots(field: Field, settings: SpotSettings, *, dark: bool) -> Descriptors:
    """At most `settings.spots` spots, and at least one, strongest first."""
    maps = spot_maps(field, landmarks=settings.landmarks, fine=settings.fine)
    x, y, strength = _strongest(maps, settings.spots, _DARK_SCALES if dark else _BRIGHT_SCALES)
    responses = [
        response[y >> level, x >> level]
        for level, pair in enumerate(zip(maps.blobs, maps.vessels, strict=True))
        for response in pair
    ]
    cells = cells_of(x, y)
    parts = [
        ring_statistics(maps.contrast, maps.gains, x, y),
        _RESPONSE_UNIT * np.column_stack([*responses, strength]),
        *(values.take(cells, axis=0) for values in maps.context),
        np.tile(maps.overall, (len(x), 1)),
        _crowding(x, y, strength),
    ]
    if settings.fine:
        parts.append(core_statistics(field, maps.log, maps.gains, x, y))
    values = np.column_stack(parts)
    positions = (np.column_stack([x, y]).astype(np.float32) + 0.5) / SIDE
    # Linear for faint spots and logarithmic for glaring ones, so that neither kind drowns the other.
    return Descriptors(np.arcsinh(values), positions, strength)


def draw(atom: np.ndarray, settings: Settings) -> np.ndarray:
    """The atom's colour on each ring, as a round spot on grey."""
    colours = atom[:N_COLOURS].reshape(-1, 3)
    offsets = np.arange(-RADII[-1], RADII[-1] + 1)
    radius = np.hypot(offsets, offsets[:, None])
    tile = np.dstack([np.interp(radius, [0, *RADII], channel) for channel in colours.T])
    return colour_tile(tile)


def _strongest(maps: SpotMaps, count: int, gains: tuple[float, ...]) -> tuple[np.ndarray, ...]:
    """x, y and strength of the highest peaks of the blob responses, merged over the scales in `gains`."""
    response = maps.blobs[len(gains) - 1] * np.float32(gains[-1])
    for level in reversed(range(len(gains) - 1)):
        response = cv2.resize(response, None, fx=2, fy=2)
        _raise_to(response, maps.blobs[level], np.float32(gains[level]))
    if maps.specks is not None:
        _raise_to(response, maps.specks, np.float32(gains[0]))
    places = _peaks(response)
    if not len(places):
        places = np.array([SIDE * (SIDE + 1) // 2])  # the middle, so that no bag is empty
    y = places // SIDE
    x = places - y * SIDE
    strength = response.take(places) * maps.priority.take(cells_of(x, y))
    chosen = np.argpartition(-strength, min(count, len(strength)) - 1)[:count]
    chosen = chosen[np.argsort(-strength[chosen])]
    return x[chosen], y[chosen], strength[chosen]


@kernel(fastmath=True)
def _raise_to(response: np.ndarray, blobs: np.ndarray, gain: np.float32) -> None:
    for y in range(len(response)):
        row, other = response[y], blobs[y]
        for x in range(len(row)):
            row[x] = max(row[x], gain * other[x])


@kernel(fastmath=True)
def _peaks(response: np.ndarray) -> np.ndarray:
    """Flat indices of the points that are the highest within two pixels."""
    places, count = np.empty(response.size, np.int32), 0
    column_tops, flags = np.zeros(SIDE + 4, np.float32), np.zeros(SIDE, np.uint8)
    eights = flags.view(np.uint64)  # Peaks are rare, so flags are searched eight at a time.
    for y in range(SIDE):
        a, b, row = response[max(y - 2, 0)], response[max(y - 1, 0)], response[y]
        c, d = response[min(y + 1, SIDE - 1)], response[min(y + 2, SIDE - 1)]
        for x in range(SIDE):
            column_tops[x + 2] = max(a[x], b[x], row[x], c[x], d[x], np.float32(_FAINTEST))
        for x in range(SIDE):
            top = max(column_tops[x], column_tops[x + 1], column_tops[x + 2])
            flags[x] = row[x] >= max(top, column_tops[x + 3], column_tops[x + 4])
        for eight in range(len(eights)):
            if eights[eight]:
                for x in range(8 * eight, 8 * eight + 8):
                    places[count] = y * SIDE + x
                    count += flags[x]
    return places[:count]


def _crowding(x: np.ndarray, y: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """(n_spots, 3): the strength of the other spots, near and far."""
    squared = (np.subtract.outer(x, x) ** 2 + np.subtract.outer(y, y) ** 2).astype(np.float32)
    return np.column_stack(
        [
            gain * (np.exp(np.maximum(squared * np.float32(-0.5 / sigma**2), -20)) @ strength - strength)
            for sigma, gain in _NEIGHBOURHOODS
        ]
    )
