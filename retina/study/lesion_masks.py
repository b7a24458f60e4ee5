"""The manifest's lesion masks, mapped onto the fields of their images."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from retina._parallel.workers import Workers
from retina.errors import RetinaError
from retina.imaging.field import Field
from retina.model.training.cache import Cache, Image, key_of


def cache_lesion_masks(rows: pd.DataFrame, cache: Cache, workers: Workers) -> list[str]:
    """For each row, the digest under which its mask is cached, or "" if it has none."""
    pairs = [
        (sha256, file and Path(file).absolute())
        for sha256, file in zip(rows["sha256"], rows["mask_file"], strict=True)
    ]
    tasks = [pair for pair in dict.fromkeys(pairs) if pair[1]]
    digests = dict(
        zip(tasks, workers.run_all("Reading lesion masks", partial(_cache_mask, cache), tasks), strict=True)
    )
    return [digests.get(pair, "") for pair in pairs]


def onto_field(marked: np.ndarray, field: Field) -> np.ndarray:
    """From a bool mask of the whole photograph, at any resolution, to (size, size) bool."""
    size = len(field.mask)
    per_pixel = np.divide(marked.shape[::-1], field.original_size)
    # Looking up each field pixel fills enlarged lesions; placing each marked pixel keeps the tiniest ones.
    centres = np.repeat((np.arange(size)[:, None] + 0.5) / size, 2, axis=1)
    x, y = np.floor(field.to_original(centres) * per_pixel).astype(int).T
    mapped = np.pad(marked, 1)[
        np.ix_(np.clip(y + 1, 0, len(marked) + 1), np.clip(x + 1, 0, marked.shape[1] + 1))
    ]
    places = np.floor(field.from_original((np.argwhere(marked)[:, ::-1] + 0.5) / per_pixel) * size).astype(
        int
    )
    x, y = places[((places >= 0) & (places < size)).all(axis=1)].T
    mapped[y, x] = True
    return mapped & field.mask


def _cache_mask(cache: Cache, task: tuple[str, Path]) -> str:
    sha256, file = task
    content = np.fromfile(file, np.uint8)
    picture = cv2.imdecode(content, cv2.IMREAD_COLOR) if len(content) else None
    if picture is None:
        raise RetinaError(f"{file}: this lesion mask is not a picture. Save it as PNG, or clear its cell.")
    strength = picture.max(axis=2)
    mask = onto_field(strength > strength.max() // 2, cache.field(Image(sha256)))
    image = Image(sha256, key_of(mask))
    cache.write({"mask": mask}, "lesions", image)
    return image.mask
