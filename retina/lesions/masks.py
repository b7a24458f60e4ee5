"""Outlines as a mask of the whole photograph, and how they compare with a grader's mask."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import imagecodecs
import numpy as np
from PIL import Image, ImageOps

from retina.errors import RetinaError
from retina.lesions.columns import DRUSE, EXUDATE, KINDS, Kind
from retina.lesions.measure import Measured

_PALETTE = bytes.fromhex("000000" + "".join(kind.colour[1:] for kind in KINDS))
_SAME_SHAPE = 0.01  # the most by which a mask's proportions may differ from its photograph's


class Overlap(NamedTuple):
    """One eye's outlines of one kind against a grader's marks. Areas are NaN without a scale."""

    kind: str
    marked_mm2: float
    outlined_mm2: float
    marked_share: float
    """This and the next two are shares of the field's square, so that a large file has no more weight."""
    outlined_share: float
    common_share: float
    marks: int
    marks_found: int
    outlines: int
    outlines_right: int


def draw_mask(measured: Measured, size: tuple[int, int] | None = None) -> np.ndarray:
    """Each lesion's code, in a uint8 picture of the upright original, by default at its own `size`."""
    lines, order = _stretched(measured, size or measured.field.original_size)
    return lines[order]


def as_png(measured: Measured) -> bytes:
    """The mask as a palette PNG. Pillow would take twice as long as decoding the photograph did."""
    width, height = measured.field.original_size
    lines, order = _stretched(measured, (width, height))
    # Each row starts with a 0, for no filter, and then has two pixels to a byte.
    pairs = cv2.copyMakeBorder(lines, 0, 0, 2, width % 2, cv2.BORDER_CONSTANT).view("<u2")
    rows = (pairs << 4 | pairs >> 8).astype(np.uint8)[order]
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 4, 3, 0, 0, 0),  # 4 bits a pixel, with a palette
        b"PLTE" + _PALETTE,
        b"IDAT" + imagecodecs.zlibng_encode(rows, level=2),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def read_marks(file: Path, named: Sequence[Kind]) -> dict[tuple[Kind, ...], np.ndarray]:
    """A grader's mask as bool pictures, by the kinds that each stands for.

    It holds the codes of `draw_mask`, or else marks in any one colour what the eye's label has `named`.
    """
    try:
        with Image.open(file) as picture:
            ImageOps.exif_transpose(picture, in_place=True)
            values = np.asarray(picture if picture.mode[0] in "LPI" else picture.convert("RGB"))
            is_ours = picture.mode == "P" and bytes(picture.getpalette() or ()).startswith(_PALETTE)
            is_coded = values.ndim == 2 and (is_ours or 1 < values.max() <= len(KINDS))
            if picture.mode == "P" and not is_coded:
                values = np.asarray(picture.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise RetinaError("It is not a picture. Save it as PNG.") from None
    if is_coded:
        return {(kind,): values == kind.code for kind in KINDS}
    strength = values if values.ndim == 2 else values[..., :3].max(axis=2)
    marked = strength > strength.max() // 2
    if not marked.any():
        return dict.fromkeys([(EXUDATE,), (DRUSE,), (EXUDATE, DRUSE)], marked)
    if marked.mean() > 0.5:
        raise RetinaError("Most of it is marked. Save it with white lesions on black.")
    return {tuple(named) or (EXUDATE, DRUSE): marked}


def check_proportions(marked: np.ndarray, original_size: tuple[int, int]) -> None:
    """A mask may have any resolution, but a cropped or padded one would put its marks in the wrong places."""
    height, width = marked.shape
    across, down = np.divide(original_size, (width, height))
    if abs(across / down - 1) > _SAME_SHAPE:
        shape = " x ".join(map(str, original_size))
        raise RetinaError(f"It is {width} x {height} pixels and its photograph {shape}. Save it uncropped.")


def compare(measured: Measured, marks: dict[tuple[Kind, ...], np.ndarray]) -> Iterator[Overlap]:
    """A mark is found, and an outline is right, if the two share a pixel."""
    field = measured.field
    first = next(iter(marks.values()))
    check_proportions(first, field.original_size)
    height, width = first.shape
    step = np.divide(field.original_size, (width, height))
    mask = draw_mask(measured, (width, height))
    pixel = float((step / field.box[2:]).prod())
    square_mm2 = float(measured.scale.millimetres.prod()) if measured.scale else np.nan
    for kinds, marked in marks.items():
        outlined = np.logical_or.reduce([mask == kind.code for kind in kinds])
        shares = [pixel * np.count_nonzero(part) for part in (marked, outlined, marked & outlined)]
        yield Overlap(
            " or ".join(kind.plural for kind in kinds),
            shares[0] * square_mm2,
            shares[1] * square_mm2,
            *(shares[0], shares[1], shares[2]),
            *_touched(marked, outlined),
            *_touched(outlined, marked),
        )


def _stretched(measured: Measured, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """A mask as a few lines, and the line of each of its rows: most rows are blank, or like the last.

    Every pixel takes the code of the view's pixel under its centre.
    """
    if not measured.outlines:
        return np.zeros((1, size[0]), np.uint8), np.zeros(size[1], int)
    field, codes = measured.field, measured.codes
    step = np.divide(field.original_size, size)
    x, y = ((np.arange(count) + 0.5) * pixel for count, pixel in zip(size, step, strict=True))
    left, top, width, height = field.box
    # Where each column of the view starts in the mask, and the view's row, from 1, under each of the mask's.
    starts = np.searchsorted(x, np.linspace(left, left + width, codes.shape[1] + 1))
    under = np.searchsorted(np.linspace(top, top + height, len(codes) + 1), y, side="right")

    # In a coarse picture a small lesion can fall between pixels, so its middle is always marked.
    middles = np.array([outline.pixels[len(outline.pixels) // 2] for outline in measured.outlines])
    places = (field.to_original((middles + 0.5) / measured.size) / step).astype(int)
    across = places[:, 0].clip(0, size[0] - 1)
    down = under[places[:, 1].clip(0, size[1] - 1)].clip(1, len(codes))

    columns, rows = measured.pixels.T
    is_marked = np.zeros(len(codes) + 2, bool)
    is_marked[rows + 1] = is_marked[down] = True
    line_of = is_marked.cumsum() * is_marked
    lines = np.zeros((line_of.max() + 1, size[0]), np.uint8)
    widths = np.diff(starts)[columns]
    firsts = line_of[rows + 1] * size[0] + starts[columns] - (widths.cumsum() - widths)
    lines.ravel()[firsts.repeat(widths) + np.arange(widths.sum())] = codes[rows, columns].repeat(widths)
    lines[line_of[down], across] = codes[middles[:, 1], middles[:, 0]]
    return lines, line_of[under]


def _touched(blobs: np.ndarray, other: np.ndarray) -> tuple[int, int]:
    """How many blobs there are, and how many of them share a pixel with `other`."""
    count, numbers = cv2.connectedComponents(blobs.view(np.uint8))
    return count - 1, len(np.unique(numbers[blobs & other]))
