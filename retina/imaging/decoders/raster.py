"""PNG, BMP, PPM and WebP. Pillow reads the header; OpenCV, which keeps 16-bit colour, the pixels."""

import re
from importlib import import_module
from typing import Any, BinaryIO

import cv2
import numpy as np

from retina.imaging import reasons
from retina.imaging.decoders.picture import Picture, exif_orientation, on_black, to_8_bits
from retina.imaging.errors import Unreadable


def open_picture(stream: BinaryIO, kind: str) -> Picture:
    """`kind` names Pillow's plug-in, which is used directly because `Image.open` has its own size limit."""
    header = getattr(import_module(f"PIL.{kind}ImagePlugin"), f"{kind}ImageFile")(stream)

    def decode(reduction: int) -> np.ndarray:
        stream.seek(0)
        return _decode(stream.read(), has_spare_channel=kind == "Bmp" and header.mode != "RGBA")

    picture = Picture(header.width, header.height, decode)
    if getattr(header, "n_frames", 1) > 1 or (kind == "Ppm" and _has_second_raster(stream, header)):
        raise Unreadable(reasons.SEVERAL_PICTURES)
    header.verify()  # PNG's checksums: libpng would print its own complaint on the terminal
    return picture.turned(exif_orientation(header.info.get("exif")))


def _has_second_raster(stream: BinaryIO, header: Any) -> bool:
    """A PPM file may hold one picture after another."""
    start, samples = header.tile[0][2], header.width * header.height * len(header.getbands())
    for bytes_per_sample in (1, 2):
        stream.seek(start + samples * bytes_per_sample)
        if re.match(rb"\s*P[56]\s+[#\d]", stream.read(16)):
            return True
    return False


def _decode(data: bytes, has_spare_channel: bool) -> np.ndarray:
    log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(log_level)
    if samples is None:
        raise ValueError("OpenCV gave no picture")  # for damage and for a lack of memory alike
    if samples.ndim == 2:
        return cv2.cvtColor(to_8_bits(samples), cv2.COLOR_GRAY2RGB)
    swap = cv2.COLOR_BGR2RGB if samples.shape[2] == 3 or has_spare_channel else cv2.COLOR_BGRA2RGBA
    return on_black(cv2.cvtColor(samples, swap))
