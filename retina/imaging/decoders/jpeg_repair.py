"""A JPEG without the faults that cost no pixels: odd metadata, and padding before markers.

Padding needs care. Damage in the middle of a scan can make the decoder finish early, and the real data that
is then left over draws the same warning as padding does.
"""

import re
import struct

import numpy as np
import simplejpeg

from retina.imaging.decoders.jpeg_segments import (
    ADOBE,
    END,
    JFIF,
    MARKER,
    START,
    START_OF_SCAN,
    adobe_segment,
    frame_header,
    frame_size,
    segments,
)

_QUANTISATION, _RESTART_INTERVAL, _PROGRESSIVE = 0xDB, 0xDD, 0xC2
_METADATA = {*range(0xE0, 0xF0), 0xFE}
_PLAIN_JFIF = b"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"
_RESTART = re.compile(rb"\xff([\xd0-\xd7])")
_UNREAD = re.compile(r"(\d+) extraneous bytes")
_FEW_BYTES = 16  # damage seldom leaves so little over
_FEW_BYTES_OF_DETAIL = 64
_READ_AHEAD = 8  # bytes that the decoder may take without needing them
_SAME_COLOUR = 2  # grey levels
_MOST_SCANS = 64


def repaired(data: bytes) -> bytes:
    """A copy in which every scan is known to be whole. Raises ValueError if pixels may be missing."""
    frame = frame_header(data)
    is_progressive, components = data[frame + 1] == _PROGRESSIVE, data[frame + 9]
    copy, position = START, len(START)
    for _ in range(_MOST_SCANS):
        for marker, start, end in segments(data, position):
            copy += _plain_segment(marker, data[start:end], components)
        if not is_progressive:
            copy = copy[:-3] + b"\x00\x3f\x00"  # fields that mean nothing here, and that some cameras zero
        if not (following := MARKER.search(data, end)):
            break
        scan, position = data[end : following.start()], following.start()
        if _RESTART.search(scan) and not is_progressive:
            copy += _unpadded_intervals(copy, scan)
        else:
            copy += _unpadded(copy, scan)
        if _ends_at(data, position):
            return copy + END
    raise ValueError("The JPEG stream has no end")


def _plain_segment(marker: int, segment: bytes, components: int) -> bytes:
    """Of the metadata, only what names the colour space is kept."""
    if marker == JFIF and segment[4:9] == b"JFIF\x00" and len(segment) >= len(_PLAIN_JFIF):
        return _PLAIN_JFIF
    if marker == ADOBE and segment[4:9] == b"Adobe" and len(segment) >= len(adobe_segment(0)):
        usual_transform = 2 if components == 4 else 1
        return adobe_segment(usual_transform if segment[15] else 0)
    return b"" if marker in _METADATA else segment


def _ends_at(data: bytes, position: int) -> bool:
    """Whether the end marker comes before any further scan."""
    return (
        next(marker for marker, _, _ in segments(data, position) if marker in (END[1], START_OF_SCAN))
        == END[1]
    )


def _unpadded_intervals(header: bytes, scan: bytes) -> bytes:
    """Restart intervals are independent, so each is checked as a little picture of its own."""
    frame = frame_header(header)
    samplings = header[frame + 11 : frame + 10 + 3 * header[frame + 9] : 3]
    unit_width, unit_height = 8 * max(s >> 4 for s in samplings), 8 * max(s & 15 for s in samplings)
    width, height = frame_size(header)
    columns, rows = -(-width // unit_width), -(-height // unit_height)
    *_, interval = (
        int.from_bytes(header[end - 2 : end]) for m, _, end in segments(header) if m == _RESTART_INTERVAL
    )

    parts = _RESTART.split(scan)
    unpadded = []
    for number, (first, part) in enumerate(zip(range(0, columns * rows, interval), parts[::2], strict=True)):
        if number:
            if parts[2 * number - 1][0] % 8 != (number - 1) % 8:
                raise ValueError("A restart interval is missing")
            unpadded.append(b"\xff" + parts[2 * number - 1])
        units = min(interval, columns * rows - first)
        across, down = (units, 1) if units % columns else (columns, units // columns)
        size = struct.pack(">HH", down * unit_height, across * unit_width)
        unpadded.append(_unpadded(header[: frame + 5] + size + header[frame + 9 :], part))
    return b"".join(unpadded)


def _unpadded(before: bytes, scan: bytes) -> bytes:
    """The coded data without its padding. `before` is the stream up to there."""
    scan = scan.rstrip(b"\xff")
    unread = _unread_bytes(before + scan)
    if not unread:
        return scan
    # A run of one value decodes as pixels, so it may stand in for lost data. The scan must do without it.
    run = len(scan) - len(scan.rstrip(scan[-1:]))
    if run > unread + _READ_AHEAD + 2:
        raise ValueError("Filler was decoded as pixels")
    kept = scan[:-unread] if scan[-unread - 1] != 0xFF else scan[: -unread - 1]
    if unread <= _FEW_BYTES or run >= unread:
        return kept
    is_detail = before[-3] > 0  # a progressive scan that holds no colours to judge by
    is_padding = unread <= _FEW_BYTES_OF_DETAIL if is_detail else _ends_as_it_began(before, kept)
    if is_padding:
        return kept
    raise ValueError("The decoder lost its place")


def _unread_bytes(stream: bytes) -> int:
    """Raises ValueError for any other fault, such as data that runs out."""
    try:
        _block_colours(stream)
    except ValueError as error:
        if found := _UNREAD.search(str(error)):
            return int(found[1])
        raise
    return 0


def _ends_as_it_began(before: bytes, scan: bytes) -> bool:
    """Whether the last block has the colour of a top corner, as the surround of a whole photograph does.

    Each block's colour is coded as a change from the one before, so damage tints all that follows it.
    """
    # With their steps halved, colours move towards grey, and a tint cannot hide beyond black or white.
    header = bytearray(before)
    for marker, start, end in segments(before):
        table = start + 4
        while marker == _QUANTISATION and table < end:
            step_bytes = 2 if header[table] >> 4 else 1
            header[table + step_bytes] = max(1, header[table + step_bytes] // 2)
            table += 1 + 64 * step_bytes
    colours = _block_colours(bytes(header) + scan, strict=False).astype(int)
    last, top_corners = colours[-1, -1], colours[0, [0, -1] if len(colours) > 2 else [0]]
    return bool(np.abs(top_corners - last).max(axis=1).min() <= _SAME_COLOUR)


def _block_colours(stream: bytes, strict: bool = True) -> np.ndarray:
    """One pixel for each block of 8 x 8, which is the quickest way through the data."""
    return simplejpeg.decode_jpeg(stream + END, strict=strict, min_width=1, min_height=1, min_factor=8)
