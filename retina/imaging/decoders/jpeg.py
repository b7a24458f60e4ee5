"""JPEG, decoded at reduced size and strictly: lenient decoders fill a hole in the data without a word."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import simplejpeg

from retina.imaging import reasons
from retina.imaging.decoders.jpeg_repair import repaired
from retina.imaging.decoders.jpeg_segments import (
    ADOBE,
    EXIF,
    JFIF,
    START,
    adobe_segment,
    frame_header,
    frame_size,
    next_stream,
    segments,
)
from retina.imaging.decoders.picture import Picture, exif_orientation
from retina.imaging.decoders.previews import is_second_photograph
from retina.imaging.errors import Unreadable

_MOST_APPENDED = 8
_ADOBE_RGB = adobe_segment(0)
_SAMPLED_FULLY = b"\x11\x11\x11"


def open_picture(stream: BinaryIO) -> Picture:
    data = stream.read()
    picture = from_bytes(data)
    if any(is_second_photograph(other, picture) for other in _appended_pictures(data)):
        raise Unreadable(reasons.SEVERAL_PICTURES)
    blocks = (data[start + 4 : end] for marker, start, end in segments(data) if marker == EXIF)
    exif = next((block for block in blocks if block.startswith(b"Exif")), None)
    return picture.turned(exif_orientation(exif))


def from_bytes(data: bytes, strict: bool = True) -> Picture:
    width, height = frame_size(data)

    def decode(reduction: int) -> np.ndarray:
        size = {"min_width": -(-width // reduction), "min_height": -(-height // reduction)}
        try:
            return simplejpeg.decode_jpeg(data, strict=strict, **size)
        except ValueError:
            # The repair checks every scan strictly. The last few bytes of padding may still draw a warning.
            return simplejpeg.decode_jpeg(repaired(data), strict=False, **size)

    return Picture(width, height, decode)


def marked_as_rgb(data: bytes) -> bytes:
    """Tell the decoder that the stream holds RGB, unless its markers or its subsampling say otherwise."""
    if any(marker in (JFIF, ADOBE) for marker, _, _ in segments(data)):
        return data
    frame = frame_header(data)
    is_subsampled = data[frame + 11 : frame + 18 : 3] != _SAMPLED_FULLY
    return data if is_subsampled else START + _ADOBE_RGB + data[2:]


def decode_unconverted(data: bytes) -> np.ndarray:
    """Three 8-bit components as they are stored, whatever colour space the markers claim."""
    header = list(segments(data))
    kept = (data[start:end] for marker, start, end in header if marker not in (JFIF, ADOBE))
    return from_bytes(b"".join([START, _ADOBE_RGB, *kept, data[header[-1][2] :]])).decode(1)


def _appended_pictures(data: bytes) -> Iterator[Picture]:
    """The colour JPEGs that follow the first, as in an MPO file. Grey ones map depth or brightness."""
    for _ in range(_MOST_APPENDED):
        try:
            if not (data := next_stream(data)):
                return
            colour_space = simplejpeg.decode_jpeg_header(data, strict=False)[2]
        except ValueError:  # a maker's own data, which only starts like a JPEG
            return
        if colour_space != "Gray":
            yield from_bytes(data, strict=False)
