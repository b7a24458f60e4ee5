"""Paths, models and images as callers give them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from retina.errors import RetinaError

if TYPE_CHECKING:
    import numpy as np

PathLike = str | os.PathLike[str]
Image: TypeAlias = "PathLike | np.ndarray"
"""A file, or a (height, width, 3) uint8 RGB array."""


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise RetinaError(
            f"A path was expected, not {type(path).__name__}. "
            "To label arrays, use retina.load_model().predict."
        )
    return Path(path).expanduser()


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else as_path(path)


def as_labels(labels: Mapping[Any, str] | None) -> dict[str, str]:
    """A sheet's codes may be given as numbers."""
    return {str(value): name for value, name in (labels or {}).items()}


def as_names(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


@contextmanager
def output_folder(out: PathLike | None) -> Iterator[Path]:
    """`out`, or else a folder that is deleted afterwards."""
    if out is not None:
        yield as_path(out)
        return
    with tempfile.TemporaryDirectory(prefix="retina-") as temporary:
        yield Path(temporary)


def as_images(images: Image | Iterable[Image]) -> Iterator[Path | np.ndarray]:
    """One image or many, each as a path or a checked array."""
    import numpy as np

    # A one-dimensional array holds names, and a four-dimensional one is a stack of images.
    is_one = (
        not isinstance(images, Iterable) or isinstance(images, str) or getattr(images, "ndim", 1) in (2, 3)
    )
    many: Any = [images] if is_one else images
    for number, image in enumerate(many):
        if isinstance(image, str | os.PathLike):
            yield as_path(image)
            continue
        array = np.asarray(image)
        if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
            raise RetinaError(
                f"Image {number} is {array.dtype} of shape {array.shape}. Give a file's path, or a "
                "(height, width, 3) uint8 array in the order red, green, blue."
            )
        yield np.ascontiguousarray(array)
