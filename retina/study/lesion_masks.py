"""The manifest's lesion masks, mapped onto the fields of their images."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from retina._parallel.workers import Workers
from retina.errors import RetinaError
from retina.imaging.field import Field
from retina.lesions.columns import Kind
from retina.lesions.masks import check_proportions, read_marks
from retina.lesions.outlines import BRIGHT, kinds_named
from retina.model.training.cache import Cache, Image, key_of


class _Task(NamedTuple):
    sha256: str
    file: Path
    kinds: tuple[Kind, ...]
    """Those that the eye's label stands for. A mask may mark others too."""


def cache_lesion_masks(
    rows: pd.DataFrame, classes: Sequence[str], cache: Cache, workers: Workers
) -> list[str]:
    """For each row, the digest under which its mask is cached, or "" if it has none."""
    tasks = [
        _Task(sha256, Path(file).absolute(), kinds_named(label, classes) or BRIGHT) if file else None
        for sha256, file, label in zip(rows["sha256"], rows["mask_file"], rows["label"], strict=True)
    ]
    distinct = [task for task in dict.fromkeys(tasks) if task]
    digests = workers.run_all("Reading lesion masks", partial(_cache_mask, cache), distinct)
    digest_of = dict(zip(distinct, digests, strict=True))
    return [digest_of[task] if task else "" for task in tasks]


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
    in_original = (np.argwhere(marked)[:, ::-1] + 0.5) / per_pixel
    places = np.floor(field.from_original(in_original) * size).astype(int)
    x, y = places[((places >= 0) & (places < size)).all(axis=1)].T
    mapped[y, x] = True
    return mapped & field.mask


def _cache_mask(cache: Cache, task: _Task) -> str:
    field = cache.field(Image(task.sha256))
    try:
        marks = read_marks(task.file, task.kinds)
        check_proportions(next(iter(marks.values())), field.original_size)
    except RetinaError as error:
        raise RetinaError(
            f"{task.file}: this lesion mask cannot be used. {error} Or clear its cell."
        ) from error
    marked = np.logical_or.reduce([part for kinds, part in marks.items() if set(kinds) <= set(task.kinds)])
    mask = onto_field(marked, field)
    image = Image(task.sha256, key_of(mask))
    cache.write({"mask": mask}, "lesions", image)
    return image.mask
