"""JPEG, decoded at reduced size and strictly: lenient decoders fill a hole in the data without a word."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import simplejpeg

from retina.imaging.decoders.picture import Picture, exif_orientation

_MARKER = re.compile(rb"\xff[^\x00\xff]")
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}  # 0xF7 is JPEG-LS
_SEQUENTIAL_FRAMES = {0xC0, 0xC1}
_START_OF_SCAN, _JFIF, _EXIF, _ADOBE = 0xDA, 0xE0, 0xE1, 0xEE
_START, _END = b"\xff\xd8", b"\xff\xd9"
_ADOBE_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
_MOST_SEGMENTS = 10_000
_MOST_STRAY_BYTES = 16  # some cameras leave a few; data lost in the middle leaves many more undecoded


def open_picture(stream: BinaryIO) -> Picture:
    data = stream.read()
    blocks = (data[start + 4 : end] for marker, start, end in _segments(data) if marker == _EXIF)
    exif = next((block for block in blocks if block.startswith(b"Exif")), None)
    return from_bytes(data).turned(exif_orientation(exif))


def from_bytes(data: bytes) -> Picture:
    width, height = frame_size(data)

    def decode(reduction: int) -> np.ndarray:
        size = {"min_width": -(-width // reduction), "min_height": -(-height // reduction)}
        try:
            return simplejpeg.decode_jpeg(data, strict=True, **size)
        except ValueError:
            for tidied in _without_harmless_faults(data):
                with suppress(ValueError):
                    return simplejpeg.decode_jpeg(tidied, strict=True, **size)
            raise

    return Picture(width, height, decode)


def frame_size(data: bytes) -> tuple[int, int]:
    """Width and height from the header of any JPEG, lossless JPEG or JPEG-LS stream."""
    (start,) = (at for marker, at, _ in _segments(data) if marker in _FRAME_MARKERS)
    height, width = struct.unpack_from(">HH", data, start + 5)
    return width, height


def marked_as_rgb(data: bytes) -> bytes:
    """Tell the decoder that the stream holds RGB, unless its markers or its subsampling say otherwise."""
    if any(marker in (_JFIF, _ADOBE) for marker, _, _ in _segments(data)):
        return data
    return _START + _ADOBE_RGB + data[2:] if simplejpeg.decode_jpeg_header(data)[3] == "444" else data


def decode_unconverted(data: bytes) -> np.ndarray:
    """Three 8-bit components as they are stored, whatever colour space the markers claim."""
    segments = list(_segments(data))
    kept = (data[start:end] for marker, start, end in segments if marker not in (_JFIF, _ADOBE))
    return from_bytes(b"".join([_START, _ADOBE_RGB, *kept, data[segments[-1][2] :]])).decode(1)


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Marker, start and end of each header segment, up to and including the first scan's."""
    end = len(_START)
    for _ in range(_MOST_SEGMENTS):
        if not (found := _MARKER.search(data, end)):
            break
        marker, start = found[0][1], found.start()
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield marker, start, end
        if marker == _START_OF_SCAN:
            return
    raise ValueError("The JPEG stream has no scan")


def _without_harmless_faults(data: bytes) -> Iterator[bytes]:
    """Copies without padding. Each must still decode strictly, so that no real loss of data slips through."""
    segments = list(_segments(data))
    header = _START + b"".join(data[start:end] for _, start, end in segments)
    if any(marker in _SEQUENTIAL_FRAMES for marker, _, _ in segments):
        header = header[:-3] + b"\x00\x3f\x00"  # fields that mean nothing here, and that some cameras zero
    scan = data[segments[-1][2] : data.index(_END, segments[-1][2])]
    unpadded = len(scan.rstrip(b"\x00"))
    # The decoder reads a few bytes ahead without complaint, so every second length is enough to try.
    lengths = {unpadded, unpadded + 2, *range(len(scan), len(scan) - _MOST_STRAY_BYTES - 1, -2)}
    for length in sorted(lengths, reverse=True):
        yield header + scan[:length] + _END
