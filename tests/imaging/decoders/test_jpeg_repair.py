import io
import re

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from benchmarks.image_files import dicom, eye, saved
from retina.imaging import reasons
from retina.imaging.errors import Unreadable
from retina.imaging.load import load_rgb

KINDS = {
    "baseline": {},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
    "short restarts": {"restart_marker_blocks": 7},
}


def whole(kind):
    return saved(eye(), "JPEG", quality=95, **KINDS[kind])


def noise(length):
    return np.random.default_rng(0).integers(1, 255, length, np.uint8).tobytes()


def with_segment(data, marker, content, length=None):
    length = len(content) + 2 if length is None else length
    return data[:2] + bytes([0xFF, marker]) + length.to_bytes(2) + content + data[2:]


def padded_everywhere(data, padding):
    return re.sub(rb"(?=\xff[\xc4\xd0-\xd7\xd9\xda])", lambda _: padding, data)


HARMLESS = {
    "40 bytes before the end": lambda data: data[:-2] + noise(40) + data[-2:],
    "one value before the end": lambda data: data[:-2] + b"U" * 3000 + data[-2:],
    "zeros before every marker": lambda data: padded_everywhere(data, bytes(100)),
    "a few bytes before every marker": lambda data: padded_everywhere(data, noise(9)),
    "an unknown JFIF version": lambda data: data.replace(b"JFIF\x00\x01", b"JFIF\x00\x02"),
    "a bad colour profile": lambda data: with_segment(data, 0xE2, b"ICC_PROFILE\x00\x05\x01" + noise(50)),
    "a segment longer than it says": lambda data: with_segment(data, 0xE1, b"Exif\x00\x00" + noise(50), 20),
    "a segment of no length": lambda data: with_segment(data, 0xFE, b"", 0),
    "an unknown Adobe transform": lambda data: with_segment(
        data[:2] + data[20:], 0xEE, b"Adobe\x00\x64\x00\x00\x00\x00\x07"
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", HARMLESS)
def test_a_fault_that_costs_no_pixels_is_passed_over(kind, fault):
    faulty = HARMLESS[fault](whole(kind))
    np.testing.assert_array_equal(Image.open(io.BytesIO(faulty)), Image.open(io.BytesIO(whole(kind))))
    np.testing.assert_array_equal(load_rgb(faulty), load_rgb(whole(kind)))


def test_long_padding_is_passed_over_inside_dicom_too():
    frame = whole("baseline")[:-2] + noise(3000) + b"\xff\xd9"
    np.testing.assert_array_equal(
        load_rgb(dicom(eye(), frame, uid.JPEGBaseline8Bit)), load_rgb(whole("baseline"))
    )


LOSSES = {
    "zeroed": lambda data, at: data[:at] + bytes(3000) + data[at + 3000 :],
    "overwritten": lambda data, at: data[:at] + noise(3000) + data[at + 3000 :],
    "left out": lambda data, at: data[:at] + data[at + 3000 :],
    "repeated": lambda data, at: data[: at + 3000] + data[at:],
    "ended with noise": lambda data, at: data[:at] + noise(100_000) + data[-2:],
    "ended with one value": lambda data, at: data[:at] + b"U" * 100_000 + data[-2:],
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("place", [0.3, 0.5])  # zeros in the last progressive scan can be valid data
def test_a_harmless_fault_does_not_hide_missing_pixels(kind, loss, place):
    data = HARMLESS["an unknown JFIF version"](whole(kind))
    with pytest.raises(Unreadable) as caught:
        load_rgb(LOSSES[loss](data, int(place * len(data))))
    assert caught.value.reason == reasons.DAMAGED
