import os
import struct
import subprocess
import sys
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps
from pydicom import Dataset, uid

from benchmarks.image_files import PRIVATE, deep, dicom, eye, jpeg, lossless_jpeg, saved, tiff, ybr
from retina.imaging import reasons
from retina.imaging.errors import ImageError, NotAnImage, Ungradable, Unreadable
from retina.imaging.limits import MAX_FILE_BYTES
from retina.imaging.load import load_field, load_rgb
from tests.imaging.makers import EXACT, LOSSY, difference, example


def refusal(source):
    with pytest.raises(ImageError) as caught:
        load_field(source)
    assert PRIVATE not in str(caught.value)
    return type(caught.value), caught.value.reason


@pytest.mark.parametrize("name", EXACT)
def test_lossless_formats_give_the_original_pixels(name):
    np.testing.assert_array_equal(load_rgb(example(name)), eye())


@pytest.mark.parametrize("name", LOSSY)
def test_lossy_formats_give_nearly_the_original_pixels(name):
    assert difference(load_rgb(example(name)), eye()) < 2


@pytest.mark.parametrize("name", ["jpeg turned", "tiff turned"])
def test_the_original_size_is_that_of_the_upright_picture(name):
    assert load_field(example(name)).original_size == (400, 360)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_agrees_with_pillow(orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(eye()).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as image:
        assert difference(load_rgb(tmp_path / "a.jpg"), np.array(ImageOps.exif_transpose(image))) < 1


@pytest.mark.parametrize(
    "write", [lambda rgba: saved(rgba, "PNG"), lambda rgba: tiff(rgba, extrasamples=["unassalpha"])]
)
def test_transparent_parts_are_black(write):
    opaque = eye()[..., :1] > 20
    rgba = np.dstack([np.where(opaque, eye(), 200), opaque * 255]).astype(np.uint8)
    np.testing.assert_array_equal(load_rgb(write(rgba)), eye() * opaque)


@pytest.mark.parametrize("name", [name for name in EXACT | LOSSY if name != "tiff with preview"])
def test_a_file_cut_short_is_an_error_and_prints_nothing(name, capfd):
    data = example(name)
    assert refusal(data[: len(data) * 2 // 3]) == (Unreadable, reasons.DAMAGED)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "name",
    [
        "jpeg",
        "png",
        "tiff lzw",
        "tiff deflate tiles",
        "dicom jpeg",
        "dicom jpeg-ls",
        "dicom rle",
        "dicom lossless jpeg",
        "dicom jpeg 2000",
    ],
)
@pytest.mark.parametrize("place", [0.3, 0.5, 0.7])
def test_a_zeroed_block_is_an_error(name, place):
    data = bytearray(example(name))
    start = int(len(data) * place)
    data[start : start + 4096] = bytes(4096)
    assert refusal(bytes(data)) == (Unreadable, reasons.DAMAGED)


@pytest.mark.parametrize("filler", [b"", bytes(20_000)])
def test_a_jpeg_cut_and_closed_is_an_error(filler):
    assert refusal(example("jpeg")[:20_000] + filler + b"\xff\xd9") == (Unreadable, reasons.DAMAGED)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGBaseline8Bit, jpeg),
        (uid.JPEGLosslessSV1, lossless_jpeg),
        (uid.JPEGExtended12Bit, jpeg),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode),
    ],
)
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
def test_a_cut_frame_in_a_whole_dicom_file_is_an_error(syntax, encode, ending):
    frame = bytes(encode(eye()))
    assert refusal(dicom(eye(), frame[: len(frame) * 4 // 5] + ending, syntax)) == (
        Unreadable,
        reasons.DAMAGED,
    )


def test_a_cut_12_bit_frame_is_an_error():
    frame = bytes(imagecodecs.jpeg8_encode(deep(eye(), 12), 95, bitspersample=12))
    data = dicom(
        deep(eye(), 12), frame[: len(frame) // 2] + b"\xff\xd9", uid.JPEGExtended12Bit, BitsStored=12
    )
    assert refusal(data) == (Unreadable, reasons.DAMAGED)


@pytest.mark.parametrize(
    ("tags", "side"),
    [
        ({"ImageLaterality": "L"}, "left"),
        ({"Laterality": "R"}, "right"),
        ({"ImageLaterality": "R", "Laterality": "L"}, "right"),
        ({"ImageLaterality": "U"}, None),
        ({}, None),
    ],
)
def test_laterality_comes_from_the_header(tags, side):
    assert load_field(dicom(eye(), **tags)).laterality == side


@pytest.mark.parametrize(
    ("stated", "spacing"), [([0.02, 0.03], (0.03, 0.02)), (0.02, None), ("", None), (None, None)]
)
def test_pixel_spacing_comes_from_the_header_as_width_then_height(stated, spacing):
    assert load_field(dicom(eye(), PixelSpacing=stated)).spacing == spacing


NO_PICTURE = {"PixelData": None, "Rows": None}


@pytest.mark.parametrize(
    ("tags", "kind", "reason"),
    [
        ({"SOPClassUID": uid.MediaStorageDirectoryStorage, **NO_PICTURE}, NotAnImage, reasons.DICOM_INDEX),
        ({"SOPClassUID": uid.EncapsulatedPDFStorage, **NO_PICTURE}, NotAnImage, reasons.DICOM_DOCUMENT),
        (
            {"SOPClassUID": uid.OphthalmicTomographyImageStorage, "NumberOfFrames": 99},
            NotAnImage,
            reasons.OCT,
        ),
        (
            {"SOPClassUID": uid.OphthalmicTomographyImageStorage, "SamplesPerPixel": 1},
            NotAnImage,
            reasons.OCT,
        ),
        ({"SOPClassUID": uid.OphthalmicTomographyImageStorage, "Modality": "OPT"}, NotAnImage, reasons.OCT),
        ({"SOPClassUID": "1.2.840.10008.5.1.4.1.1.77.1.5.5"}, Ungradable, reasons.TAGGED_WIDE_FIELD),
        ({"SOPClassUID": "1.2.840.10008.5.1.4.1.1.77.1.5.6"}, Ungradable, reasons.TAGGED_WIDE_FIELD),
        ({"HorizontalFieldOfView": 133.0}, Ungradable, reasons.TAGGED_WIDE_FIELD),
        ({"SamplesPerPixelUsed": 2}, Ungradable, reasons.TAGGED_TWO_COLOURS),
        ({"ChannelDescriptionCodeSequence": [Dataset(), Dataset()]}, Ungradable, reasons.TAGGED_TWO_COLOURS),
        ({"ImageLaterality": "B"}, Unreadable, reasons.SEVERAL_PICTURES),
        ({"Laterality": ["R", "L"]}, Unreadable, reasons.SEVERAL_PICTURES),
        ({"Modality": "MR"}, NotAnImage, reasons.OTHER_SCAN),
        (NO_PICTURE, Unreadable, reasons.DAMAGED),
        ({"NumberOfFrames": 2}, Unreadable, reasons.SEVERAL_PICTURES),
        ({"Rows": 11_000, "Columns": 10_000}, Unreadable, reasons.TOO_MANY_PIXELS),
        ({"PhotometricInterpretation": "YBR_FULL"}, Unreadable, reasons.FALSE_COLOURS),
        ({"pixels": ybr(eye()).tobytes()}, Unreadable, reasons.FALSE_COLOURS),
        ({"syntax": uid.DeflatedExplicitVRLittleEndian}, Unreadable, reasons.UNSUPPORTED),
        ({"syntax": uid.JPEGBaseline8Bit, "pixels": jpeg(eye(200))}, Unreadable, reasons.DAMAGED),
    ],
)
def test_dicom_files_that_give_no_field(tags, kind, reason):
    assert refusal(dicom(eye(), **tags)) == (kind, reason)


@pytest.mark.parametrize(
    ("name", "content", "kind", "reason"),
    [
        ("notes.txt", b"seen today", NotAnImage, reasons.OTHER_FILE),
        ("weights.csv", b"BMI,age,sex,eye,date\n21,50,f,left,today\n", NotAnImage, reasons.OTHER_FILE),
        ("visits.csv", b"P2 left,P3 right", NotAnImage, reasons.OTHER_FILE),
        (".keep", b"", NotAnImage, reasons.OTHER_FILE),
        ("report.jpg", b"%PDF-1.7", NotAnImage, reasons.PDF),
        ("._eye.jpg", b"\x00\x05\x16\x07", NotAnImage, reasons.MAC_COMPANION),
        ("scan.E2E", b"CMDb", NotAnImage, reasons.OCT),
        ("all.zip", b"PK\x03\x04", NotAnImage, reasons.ARCHIVE),
        ("eye.JPG", b"", Unreadable, reasons.EMPTY),
        ("IM0001", b"", Unreadable, reasons.EMPTY),
        ("eye.dcm", b"<html>Please sign in</html>", Unreadable, reasons.MISNAMED),
        ("phone.heic", b"\x00\x00\x00\x18ftypheic", Unreadable, reasons.UNSUPPORTED),
    ],
)
def test_other_files_are_told_from_damaged_photographs(name, content, kind, reason, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert refusal(tmp_path / name) == (kind, reason)


def test_content_decides_and_not_the_name(tmp_path):
    (tmp_path / "眼底 é.txt").write_bytes(example("png"))
    np.testing.assert_array_equal(load_rgb(tmp_path / "眼底 é.txt"), eye())


def test_the_message_names_the_file_and_the_reason_does_not(tmp_path):
    with pytest.raises(Unreadable, match=r"smith\.jpg") as caught:
        load_field(tmp_path / "smith.jpg")
    assert caught.value.reason == reasons.MISSING


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "eye.jpg")
    assert refusal(tmp_path / "eye.jpg") == (NotAnImage, reasons.OTHER_FILE)


def huge_png():
    chunk = b"IHDR" + struct.pack(">II", 11_000, 10_000) + example("png")[24:29]
    return example("png")[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + example("png")[33:]


def huge_jpeg():
    return example("jpeg").replace(struct.pack(">HH", 360, 400), struct.pack(">HH", 11_000, 10_000), 1)


@pytest.mark.parametrize(
    ("make", "size", "reason"),
    [
        (huge_png, 10**6, reasons.TOO_MANY_PIXELS),
        (huge_jpeg, 10**6, reasons.TOO_MANY_PIXELS),
        (lambda: b"P6 11000 10000 255\n", 330 * 10**6, reasons.TOO_MANY_PIXELS),
        (lambda: example("jpeg"), MAX_FILE_BYTES + 1, reasons.TOO_MANY_BYTES),
        (lambda: example("bmp"), MAX_FILE_BYTES + 1, reasons.TOO_MANY_BYTES),
        (lambda: b"a video", MAX_FILE_BYTES + 1, reasons.OTHER_FILE),
    ],
)
def test_huge_files_are_refused_without_being_read(make, size, reason, tmp_path):
    with (tmp_path / "huge").open("wb") as stream:
        stream.write(make())
        stream.truncate(size)
    tracemalloc.start()
    try:
        assert refusal(tmp_path / "huge")[1] == reason
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_jpeg_needs_no_other_decoder(tmp_path):
    (tmp_path / "a.jpg").write_bytes(example("jpeg"))
    script = (
        "import sys, pathlib, retina.imaging.load as load, retina.imaging.quality;"
        "load.load_field(pathlib.Path(sys.argv[1]));"
        "assert not {'pydicom', 'imagecodecs', 'PIL', 'tifffile', 'scipy', 'skimage'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.jpg"], check=True)
