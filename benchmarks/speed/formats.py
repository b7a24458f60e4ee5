"""Each image format, from bytes to a judged field, beside the bare decoding of the same bytes."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import pydicom
from pydicom.encaps import get_frame

from benchmarks.image_files import FORMATS, eye
from benchmarks.timing.harness import Case, Side
from retina.imaging.field import Field, find_field
from retina.imaging.load import load_field
from retina.imaging.quality import ungradable_reason

SMALL, LARGE = 1111, 3650  # widths: 1 and 12 megapixels


def opencv(data: bytes, reduce: bool = False) -> np.ndarray:
    flags = cv2.IMREAD_REDUCED_COLOR_4 if reduce else cv2.IMREAD_UNCHANGED
    return cv2.imdecode(np.frombuffer(data, np.uint8), flags)


def pixel_array(data: bytes) -> np.ndarray:
    return pydicom.dcmread(io.BytesIO(data)).pixel_array


def in_dicom(decode: Callable[[bytes], np.ndarray], data: bytes) -> np.ndarray:
    return decode(get_frame(pydicom.dcmread(io.BytesIO(data)).PixelData, 0, number_of_frames=1))


def floors(large: bool) -> dict[str, tuple[str, Callable[[bytes], np.ndarray]]]:
    jpeg_name, jpeg = "OpenCV, quarter size" if large else "OpenCV", partial(opencv, reduce=large)
    by_format = {
        "jpeg": (jpeg_name, jpeg),
        "dicom jpeg": (f"pydicom + {jpeg_name}", partial(in_dicom, jpeg)),
        **dict.fromkeys(["png", "bmp", "ppm", "webp", "tiff lzw", "tiff 12 in 16 bits"], ("OpenCV", opencv)),
        **dict.fromkeys(["dicom", "dicom ybr"], ("pydicom", pixel_array)),
        "dicom lossless jpeg": ("pydicom + imagecodecs", partial(in_dicom, imagecodecs.jpeg8_decode)),
        "dicom jpeg-ls": ("pydicom + imagecodecs", partial(in_dicom, imagecodecs.jpegls_decode)),
        "dicom jpeg 2000": ("pydicom + imagecodecs", partial(in_dicom, imagecodecs.jpeg2k_decode)),
    }
    # Writing a large RLE file with pydicom takes longer than all the rest together.
    return by_format if large else by_format | {"dicom rle": ("pydicom", pixel_array)}


def judged_field(data: bytes) -> tuple[Field, str | None]:
    field = load_field(data)
    return field, ungradable_reason(field)


def check_field(expected: Field, output: tuple[Field, str | None]) -> None:
    field, reason = output
    assert reason is None, reason
    assert cv2.absdiff(field.pixels, expected.pixels).mean() < 3


def check_decoded(samples: Any) -> None:
    assert samples.shape[2] == 3 and samples[::50, ::50].std() > 20


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # as in a worker
    try:
        for width in [SMALL] if quick else [SMALL, LARGE]:
            rgb = eye(width)
            size = f"{rgb.size / 3e6:.0f} MP"
            for name, (floor_name, floor) in floors(width == LARGE).items():
                data = bytes(FORMATS[name](rgb))
                sides = [
                    Side("retina", partial(judged_field, data)),
                    Side(f"decoding only: {floor_name}", partial(floor, data), check=check_decoded),
                ]
                yield Case(f"{name}, {size}", sides, partial(check_field, find_field(rgb)), unit="image")
    finally:
        cv2.setNumThreads(threads)
