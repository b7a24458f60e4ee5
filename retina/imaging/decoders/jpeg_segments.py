"""The marked segments that a JPEG stream is made of."""

import re
import struct
from collections.abc import Iterator

START, END = b"\xff\xd8", b"\xff\xd9"
SIGNATURE = START + b"\xff"
START_OF_SCAN, JFIF, EXIF, ADOBE = 0xDA, 0xE0, 0xE1, 0xEE
FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}  # 0xF7 is JPEG-LS
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")  # restart markers have no segment

_MOST_SEGMENTS = 10_000


def segments(data: bytes, position: int = len(START)) -> Iterator[tuple[int, int, int]]:
    """Marker, start and end of each segment from `position`, up to and including the next scan's header."""
    for _ in range(_MOST_SEGMENTS):
        if not (found := MARKER.search(data, position)):
            break
        marker, start = found[0][1], found.start()
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield marker, start, position
        if marker == START_OF_SCAN:
            return
    raise ValueError("The JPEG stream has no scan")


def frame_header(data: bytes) -> int:
    """Where the segment starts that gives the picture's size and components."""
    (start,) = (at for marker, at, _ in segments(data) if marker in FRAME_MARKERS)
    return start


def frame_size(data: bytes) -> tuple[int, int]:
    """Width and height from the header of any JPEG, lossless JPEG or JPEG-LS stream."""
    height, width = struct.unpack_from(">HH", data, frame_header(data) + 5)
    return width, height


def next_stream(data: bytes) -> bytes:
    """Whatever starts like another JPEG after this one's header, which may hold a thumbnail. Often empty."""
    *_, (_, _, scan_start) = segments(data)
    found = re.compile(SIGNATURE).search(data, scan_start)  # twice as fast as `find`
    return data[found.start() :] if found else b""


def adobe_segment(transform: int) -> bytes:
    """Says how the colours are stored: 0 as they are, 1 as YCbCr, 2 as YCCK."""
    return b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00" + bytes([transform])
