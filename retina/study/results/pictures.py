"""The pictures that a results folder keeps: learned atoms, and the worst errors with their evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import BaseModel

from retina._io.files import replacing, write_text

ATOMS_FOLDER, GALLERY_FOLDER = "atoms", "gallery"
_MOST_MOSAICS, _MOST_TILES, _LARGEST_TILE = 6, 256, 24
_MOST_SPOTS = 5


@dataclass(frozen=True)
class AtomPicture:
    arm: str
    tiles: np.ndarray
    """(n, height, width, 3) uint8, from the first fold."""


@dataclass(frozen=True)
class ErrorPicture:
    arm: str
    path: str
    label: str
    predicted: str
    probability: float
    """Of the predicted class."""
    pixels: np.ndarray
    """(size, size, 3) uint8: the field of view alone, so that no burnt-in text is kept."""
    spots: Sequence[tuple[float, float]] = ()
    """x and y as fractions of the field, strongest first."""
    spots_for: str = ""
    """The class that the spots are evidence of."""


class SavedAtoms(BaseModel):
    arm: str
    shown: int
    total: int


class SavedError(BaseModel):
    arm: str
    path: str
    label: str
    predicted: str
    probability: float
    spots: list[tuple[float, float]]
    spots_for: str = ""
    """Release 0.1.0 did not save it."""


def mosaic_file(folder: Path, index: int) -> Path:
    return folder / ATOMS_FOLDER / f"{index + 1}.png"


def photograph_file(folder: Path, index: int) -> Path:
    return folder / GALLERY_FOLDER / f"{index + 1}.jpg"


def save_atoms(folder: Path, pictures: Sequence[AtomPicture], first: Sequence[str]) -> list[SavedAtoms]:
    """Keep a few mosaics, starting with those of the arms named in `first`."""
    rank = {arm: place for place, arm in enumerate(first)}
    kept = sorted((one for one in pictures if len(one.tiles)), key=lambda one: rank.get(one.arm, len(rank)))
    saved = []
    for index, picture in enumerate(kept[:_MOST_MOSAICS]):
        tiles = np.asarray(picture.tiles[:_MOST_TILES])
        _save(_mosaic(tiles), mosaic_file(folder, index))
        saved.append(SavedAtoms(arm=picture.arm, shown=len(tiles), total=len(picture.tiles)))
    return saved


def save_errors(folder: Path, pictures: Sequence[ErrorPicture]) -> list[SavedError]:
    for index, picture in enumerate(pictures):
        _save(Image.fromarray(picture.pixels), photograph_file(folder, index), quality=85)
    if pictures:  # Results are often kept in a repository, and patients' photographs must not follow them.
        write_text(folder / GALLERY_FOLDER / ".gitignore", "*\n")
    return [
        SavedError.model_validate({**vars(picture), "spots": list(picture.spots)[:_MOST_SPOTS]})
        for picture in pictures
    ]


def _save(image: Image.Image, path: Path, **options: int) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as scratch:
        image.save(scratch, None, **options)


def _mosaic(tiles: np.ndarray) -> Image.Image:
    shrink = max(1, max(tiles.shape[1:3]) / _LARGEST_TILE)
    height, width = (max(1, round(side / shrink)) for side in tiles.shape[1:3])
    across = math.ceil(math.sqrt(len(tiles)))
    mosaic = Image.new(
        "RGB", (across * (width + 1) - 1, math.ceil(len(tiles) / across) * (height + 1) - 1), "white"
    )
    for index, tile in enumerate(tiles):
        corner = (index % across * (width + 1), index // across * (height + 1))
        mosaic.paste(Image.fromarray(tile).resize((width, height), Image.Resampling.BOX), corner)
    # Learned atoms hardly compress; a palette keeps a report small enough to commit.
    return mosaic.quantize(256)
