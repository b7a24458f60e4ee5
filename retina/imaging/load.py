"""One file to one field: decode it, find the eye and cut it out."""

import io
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from retina.imaging import reasons
from retina.imaging.decoders import jpeg, raster
from retina.imaging.decoders.formats import HEAD_BYTES, identify
from retina.imaging.decoders.picture import Picture
from retina.imaging.errors import ImageError, NotAnImage, Unreadable, plain_memory_errors
from retina.imaging.field import Field, cut_field, survey_picture
from retina.imaging.limits import MAX_FILE_BYTES
from retina.imaging.several_eyes import shows_several_eyes

Source = Path | bytes | np.ndarray

_LARGE_FILE_BYTES = 80_000_000  # from here on, parsing the header twice is cheaper than reading in vain
_USUAL_FIELD = 0.9  # of the picture's shorter side
_HEADER_MEMORY = 2**27  # bytes: ample to load a decoder and read a header
_MEMORY_PER_PIXEL = 32  # bytes: JPEG 2000, the hungriest, holds each sample as 32 bits, twice


def load_field(source: Source, size: int = 512, scaling: str = "anatomy") -> Field:
    """Cut the field of view, at `size` x `size` pixels, out of a file, its content or an RGB uint8 array.

    `scaling` is "edge" or "anatomy", as `Field` explains.
    Raises NotAnImage, Unreadable, or Ungradable if the picture is blank. Quality is not judged here.
    A lack of memory is no fault of the file, and is always a MemoryError.
    """
    with _naming(source):
        picture = _open(source)
        reduction = _reduction(_USUAL_FIELD * min(picture.width, picture.height), size)
        survey = survey_picture(_decode(picture, reduction), scaling)
        if shows_several_eyes(survey.rgb, survey.outline):
            raise Unreadable(reasons.SEVERAL_PICTURES)
        reduced_by = picture.width / survey.rgb.shape[1]
        needed = _reduction(survey.extent.min() * reduced_by, size)
        if needed < round(reduced_by):  # a small field in a large frame
            survey = survey_picture(_decode(picture, needed), scaling)
        field = cut_field(survey, size, (picture.width, picture.height), picture.laterality)
        return replace(field, spacing=picture.spacing)


def load_rgb(source: Source, reduction: int = 1) -> np.ndarray:
    """The whole picture, upright, as (height, width, 3) uint8 RGB. A decoder may shrink it by `reduction`."""
    with _naming(source):
        return _decode(_open(source), reduction)


def read_image_bytes(path: Path) -> bytes:
    """The content of an image file. Other files, and those over a limit, are refused without reading them."""
    with _naming(path):
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
                raise NotAnImage(reasons.OTHER_FILE)
            with plain_memory_errors(), path.open("rb", buffering=0) as stream:
                kind = identify(stream.read(HEAD_BYTES), path.name)
                if status.st_size > MAX_FILE_BYTES:
                    raise Unreadable(reasons.TOO_MANY_BYTES)
                if status.st_size > _LARGE_FILE_BYTES:
                    _read_header(stream, kind)
                stream.seek(0)
                return stream.read()
        except FileNotFoundError:
            raise Unreadable(reasons.MISSING) from None
        except OSError:
            raise Unreadable(reasons.NO_ACCESS) from None


def _open(source: Source) -> Picture:
    if isinstance(source, np.ndarray):
        return _wrap(source)
    data = source if isinstance(source, bytes) else read_image_bytes(Path(source))
    return _read_header(io.BytesIO(data), identify(data[:HEAD_BYTES]))


def _wrap(rgb: np.ndarray) -> Picture:
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8 or rgb.size == 0:
        raise Unreadable(reasons.WRONG_ARRAY.format(shape=rgb.shape, dtype=rgb.dtype.name))
    return Picture(rgb.shape[1], rgb.shape[0], lambda _reduction: np.ascontiguousarray(rgb))


def _read_header(stream: BinaryIO, kind: str) -> Picture:
    stream.seek(0)
    with _parsing(_HEADER_MEMORY):
        if kind == "Dicom":
            from retina.imaging.decoders import dicom  # pydicom takes a tenth of a second to import

            return dicom.open_picture(stream)
        if kind == "Tiff":
            from retina.imaging.decoders import tiff

            return tiff.open_picture(stream)
        return jpeg.open_picture(stream) if kind == "Jpeg" else raster.open_picture(stream, kind)


def _decode(picture: Picture, reduction: int) -> np.ndarray:
    with _parsing(_HEADER_MEMORY + _MEMORY_PER_PIXEL * picture.width * picture.height):
        return picture.decode(reduction)


def _reduction(diameter: float, size: int) -> int:
    """The most that a picture can be reduced by while its field stays `size` pixels across."""
    return next((factor for factor in (8, 4, 2) if diameter / factor >= size), 1)


@contextmanager
def _parsing(memory_needed: int) -> Iterator[None]:
    """Decoders meet bad data with every kind of exception, in words that may quote a patient's details."""
    with warnings.catch_warnings(action="ignore"):
        try:
            with plain_memory_errors():
                yield
        except (ImageError, MemoryError):
            raise
        except Exception as error:
            # Some fail in the same words when memory runs out. Reserving it, untouched, tells which it was.
            np.empty(memory_needed, np.uint8)
            if isinstance(error, ImportError):
                raise
            raise Unreadable(reasons.DAMAGED) from None


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        with plain_memory_errors():
            yield
    except ImageError as error:
        error.file = None if isinstance(source, bytes | np.ndarray) else str(source)
        raise
