"""TIFF, through tifffile. OpenCV passes over damaged strips and scrambles 16-bit colour planes."""

import io
import logging
from itertools import islice
from math import prod
from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from retina.imaging import reasons
from retina.imaging.decoders.picture import Picture, on_black, to_8_bits
from retina.imaging.decoders.previews import is_second_photograph
from retina.imaging.errors import Unreadable
from retina.imaging.limits import MAX_PIXELS

_MOST_PAGES = 16
_MOST_CHANNELS = 6

# Without a handler, its remarks on odd tags would be printed over the progress bar.
tifffile.logger().addHandler(logging.NullHandler())


def open_picture(stream: BinaryIO) -> Picture:
    page, *others = (page.aspage() for page in islice(tifffile.TiffFile(stream).pages, _MOST_PAGES))
    picture = _picture(page)
    pictures = (_picture(other) for other in others if not other.is_mask)
    if (
        page.imagedepth > 1
        or _is_stack(page)
        or any(is_second_photograph(other, picture) for other in pictures)
    ):
        raise Unreadable(reasons.SEVERAL_PICTURES)
    # tifffile would fill absent strips with black.
    strips, file_size = zip(page.dataoffsets, page.databytecounts, strict=True), stream.seek(0, io.SEEK_END)
    if len(page.dataoffsets) < prod(page.chunked) or not all(
        0 < at < at + n <= file_size for at, n in strips
    ):
        raise Unreadable(reasons.DAMAGED)
    return picture.turned(page.tags.valueof("Orientation"))


def _picture(page: tifffile.TiffPage) -> Picture:
    picture = Picture(page.imagewidth, page.imagelength, lambda reduction: _decode(page))
    if page.samplesperpixel > _MOST_CHANNELS or page.bitspersample > 16 or prod(page.chunks) > 4 * MAX_PIXELS:
        raise Unreadable(reasons.UNSUPPORTED)
    return picture


def _is_stack(page: tifffile.TiffPage) -> bool:
    """ImageJ may store further pictures behind the first page, with no pages of their own."""
    return page.is_imagej and (page.parent.imagej_metadata or {}).get("images", 1) > 1


def _decode(page: tifffile.TiffPage) -> np.ndarray:
    planes, _, *shape = page.shaped
    samples = page.asarray(maxworkers=1).reshape(planes, *shape)
    samples = samples[0] if planes == 1 else np.dstack(list(samples))
    colours, bits = page.photometric, page.bitspersample
    if colours == PHOTOMETRIC.PALETTE:
        return to_8_bits(np.asarray(page.colormap).T)[samples[..., 0]]
    if colours in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        grey = to_8_bits(samples[..., 0], bits)
        return np.dstack([~grey if colours == PHOTOMETRIC.MINISWHITE else grey] * 3)
    if colours == PHOTOMETRIC.SEPARATED:
        return on_black(~to_8_bits(samples[..., :4], bits))  # inverted, black ink acts as opacity does
    if colours == PHOTOMETRIC.RGB or (colours == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG):
        # A fourth channel is opacity only if the file says so, and associated opacity is applied already.
        has_opacity = page.extrasamples[:1] == (EXTRASAMPLE.UNASSALPHA,)
        return on_black(np.ascontiguousarray(samples[..., : 4 if has_opacity else 3]), bits)
    raise Unreadable(reasons.UNSUPPORTED)
