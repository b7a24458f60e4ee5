"""Whatever the bytes, the reader gives a well-formed field or one of its fixed reasons."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from retina.imaging import reasons
from retina.imaging.errors import ImageError
from retina.imaging.load import load_field
from retina.imaging.quality import ungradable_reason
from tests.imaging.makers import EXACT, LOSSY, dicom, example, eye, jpeg, saved

REASONS = {text for name, text in vars(reasons).items() if name.isupper() and isinstance(text, str)}


def check(data):
    try:
        field = load_field(data, 64)
    except ImageError as error:
        assert error.reason in REASONS
        return
    assert field.pixels.shape == (64, 64, 3)
    assert not field.pixels[~field.mask].any()
    assert np.isfinite(field.box).all()
    assert field.laterality in (None, "left", "right")
    assert ungradable_reason(field) in REASONS | {None}


@pytest.mark.parametrize("name", EXACT | LOSSY)
def test_damaged_headers(name):
    random = np.random.default_rng(0)
    original = np.frombuffer(example(name, 80), np.uint8)
    for _ in range(25):
        data = original.copy()
        places = random.integers(0, random.choice([40, 200, 700]), random.integers(1, 4))
        data[places] = random.choice([0, 1, 255, random.integers(256)], len(places))
        check(data.tobytes())


SHORT = st.none() | st.sampled_from([0, 1, 2, 3, 4, 8, 12, 16, 32, 72, 80, 65535])
TAGS = {
    **dict.fromkeys(["Rows", "Columns", "SamplesPerPixel", "PlanarConfiguration"], SHORT),
    **dict.fromkeys(["BitsStored", "PixelRepresentation", "NumberOfFrames"], SHORT),
    "ImageLaterality": st.sampled_from(["", "L", ["L", "R"], "SMITH"]),
    "PhotometricInterpretation": st.sampled_from(
        [None, "", "MONOCHROME1", "PALETTE COLOR", "YBR_FULL_422", "SMITH"]
    ),
}


@settings(max_examples=150)
@given(
    tags=st.lists(st.sampled_from(sorted(TAGS)), max_size=3).flatmap(
        lambda names: st.fixed_dictionaries({name: TAGS[name] for name in names})
    ),
    syntax=st.sampled_from(
        [uid.ExplicitVRLittleEndian, uid.JPEGBaseline8Bit, uid.JPEGLSLossless, uid.RLELossless]
    ),
)
def test_dicom_headers_that_contradict_the_pixels(tags, syntax):
    check(dicom(eye(80), jpeg(eye(80)) if syntax.is_compressed else None, syntax, **tags))


@settings(max_examples=100)
@given(
    shape=st.tuples(*[st.sampled_from([1, 2, 5, 9, 40, 300, 1500])] * 2).filter(
        lambda shape: min(shape) < 1500
    ),
    blocks=st.integers(1, 12),
    seed=st.integers(0, 1000),
)
def test_pictures_of_any_shape_and_content(shape, blocks, seed):
    random = np.random.default_rng(seed)
    pattern = random.integers(0, 256, (blocks, blocks, 3), np.uint8) * (
        random.random((blocks, blocks, 1)) < 0.6
    )
    rows, columns = (np.arange(length) * blocks // length for length in shape)
    check(saved(pattern[rows][:, columns], "BMP"))
