"""TIFF, through tifffile. OpenCV passes over damaged strips and scrambles 16-bit colour planes."""

import io
import logging
from itertools import islice
from math import prod
from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from retina.imaging import reasons
from retina.imaging.decoders.picture import Picture, on_black, to_8_bits
from retina.imaging.errors import Unreadable
from retina.imaging.limits import MAX_PIXELS

_MOST_PAGES = 16
_LARGEST_PREVIEW = 0.6  # of the first page's width

# Without a handler, its remarks on odd tags would be printed over the progress bar.
tifffile.logger().addHandler(logging.NullHandler())


def open_picture(stream: BinaryIO) -> Picture:
    page, *others = (page.aspage() for page in islice(tifffile.TiffFile(stream).pages, _MOST_PAGES))
    picture = Picture(page.imagewidth, page.imagelength, lambda reduction: _decode(page))
    if page.imagedepth > 1 or any(other.imagewidth > _LARGEST_PREVIEW * page.imagewidth for other in others):
        raise Unreadable(reasons.SEVERAL_PICTURES)
    if page.samplesperpixel > 4 or page.bitspersample > 16 or prod(page.chunks) > 4 * MAX_PIXELS:
        raise Unreadable(reasons.UNSUPPORTED)
    # tifffile would fill absent strips with black.
    strips, file_size = zip(page.dataoffsets, page.databytecounts, strict=True), stream.seek(0, io.SEEK_END)
    if len(page.dataoffsets) < prod(page.chunked) or not all(
        0 < at < at + n <= file_size for at, n in strips
    ):
        raise Unreadable(reasons.DAMAGED)
    return picture.turned(page.tags.valueof("Orientation"))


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
        return on_black(~to_8_bits(samples, bits))  # inverted, black ink acts as opacity does
    if colours == PHOTOMETRIC.RGB or (colours == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG):
        return on_black(samples, bits)
    raise Unreadable(reasons.UNSUPPORTED)
