"""PNG, TIFF, BMP, PPM and WebP. Pillow reads the header; OpenCV, which keeps 16-bit colour, the pixels."""

from importlib import import_module
from typing import Any, BinaryIO

import cv2
import numpy as np

from retina.imaging import reasons
from retina.imaging.errors import Unreadable
from retina.imaging.picture import Picture, to_8_bits

_MOST_PAGES = 16


def open_picture(stream: BinaryIO, kind: str) -> Picture:
    """`kind` is the name of Pillow's plug-in, used directly because `Image.open` has its own size limit."""
    header = getattr(import_module(f"PIL.{kind}ImagePlugin"), f"{kind}ImageFile")(stream)
    if kind == "Tiff" and _has_several_photographs(header):
        raise Unreadable(reasons.SEVERAL_PICTURES)

    def decode(reduction: int) -> np.ndarray:
        stream.seek(0)
        return _decode(stream.read())

    picture = Picture(header.width, header.height, decode).turned(header.info.get("exif"))
    header.verify()  # PNG's checksums: libpng would print its own complaint on the terminal
    return picture


def _has_several_photographs(tiff: Any) -> bool:
    """Whether a later page is more than a preview of the first."""
    first_width, widths = tiff.width, []
    try:
        for page in range(1, _MOST_PAGES):
            tiff.seek(page)
            widths.append(tiff.width)
    except EOFError:
        pass
    tiff.seek(0)
    return any(width > first_width * 0.6 for width in widths)


def _decode(data: bytes) -> np.ndarray:
    log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(log_level)
    if samples is None:
        raise Unreadable(reasons.DAMAGED)
    if samples.ndim == 2:
        return cv2.cvtColor(to_8_bits(samples), cv2.COLOR_GRAY2RGB)
    if samples.shape[2] == 3:
        bgr = to_8_bits(samples)
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr)
    rgb = to_8_bits(cv2.cvtColor(samples, cv2.COLOR_BGRA2RGB))
    opacity = to_8_bits(cv2.extractChannel(samples, 3))
    # A fourth channel of zeros is filler, not a wholly transparent picture.
    return cv2.multiply(rgb, cv2.merge([opacity] * 3), scale=1 / 255) if opacity.any() else rgb
