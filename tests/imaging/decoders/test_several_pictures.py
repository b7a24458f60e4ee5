"""A second photograph in a file is never dropped in silence. A preview of the first is no second one."""

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from benchmarks.image_files import dicom, eye, jpeg, lossless_jpeg, saved, tiff, ybr
from retina.imaging import reasons
from retina.imaging.errors import Unreadable
from retina.imaging.load import load_rgb
from tests.imaging.makers import difference


def other_eye(width=400):
    return np.ascontiguousarray(eye(width)[:, ::-1])


def together(format, *others):
    return saved(eye(), format, save_all=True, append_images=[Image.fromarray(rgb) for rgb in others])


def assert_refused(data):
    with pytest.raises(Unreadable) as caught:
        load_rgb(data)
    assert caught.value.reason == reasons.SEVERAL_PICTURES


@pytest.mark.parametrize("format", ["MPO", "TIFF", "PNG", "WEBP"])
def test_a_second_picture_of_the_same_size_is_refused(format):
    assert_refused(together(format, other_eye()))


@pytest.mark.parametrize("format", ["MPO", "TIFF"])
def test_a_smaller_second_photograph_is_refused_even_behind_a_preview(format):
    assert_refused(together(format, eye(200), other_eye(200)))


@pytest.mark.parametrize("format", ["JPEG", "PPM"])
def test_files_joined_end_to_end_are_refused(format):
    assert_refused(saved(eye(), format) + saved(other_eye(), format))


def test_a_stack_behind_one_tiff_page_is_refused():
    assert_refused(tiff(np.stack([eye(), other_eye()]), imagej=True, truncate=True))


PREVIEWS = {
    "small": lambda: eye(80),
    "large": lambda: eye(320),
    "with bars": lambda: cv2.copyMakeBorder(eye(200), 0, 0, 60, 60, cv2.BORDER_CONSTANT),
    "turned": lambda: np.rot90(eye(200)),
    "blank": lambda: np.full((240, 320, 3), 128, np.uint8),
}


@pytest.mark.parametrize("format", ["MPO", "TIFF"])
@pytest.mark.parametrize("preview", PREVIEWS)
def test_a_preview_is_harmless(format, preview):
    assert difference(load_rgb(together(format, PREVIEWS[preview]())), eye()) < 3


def subsampled(rgb):
    luma, blue, red = np.moveaxis(ybr(rgb), 2, 0)
    return np.dstack([luma[:, ::2], luma[:, 1::2], blue[:, ::2], red[:, ::2]]).tobytes()


@pytest.mark.parametrize("frames", [None, 1])
@pytest.mark.parametrize(
    ("colours", "store"),
    [
        ("RGB", np.ndarray.tobytes),
        ("YBR_FULL_422", subsampled),
        ("YBR_FULL_422", lambda rgb: ybr(rgb).tobytes()),
    ],
)
def test_an_uncounted_native_frame_is_refused(colours, store, frames):
    tags = {"PhotometricInterpretation": colours, "NumberOfFrames": frames}
    assert difference(load_rgb(dicom(eye(), store(eye()), **tags)), eye()) < 2
    assert_refused(dicom(eye(), store(eye()) + store(other_eye()), **tags))


@pytest.mark.parametrize("has_offsets", [False, True])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGBaseline8Bit, jpeg),
        (uid.JPEGLosslessSV1, lossless_jpeg),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode),
    ],
)
def test_an_uncounted_compressed_frame_is_refused_but_fragments_are_joined(syntax, encode, has_offsets):
    def holding(*frames):
        return dicom(eye(), b"..", syntax, PixelData=encapsulate(list(frames), 3, has_offsets))

    frame = bytes(encode(eye()))
    assert difference(load_rgb(holding(frame)), eye()) < 2
    assert_refused(holding(frame, frame))


def test_an_uncounted_rle_frame_is_refused():
    assert_refused(dicom(eye(), b"..", uid.RLELossless, PixelData=encapsulate([bytes(64), bytes(64)])))
