"""A file in each common format, made from scikit-image's CC0 fundus photograph."""

import io
from functools import cache

import cv2
import imagecodecs
import numpy as np
import pydicom
import skimage.data
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

PRIVATE = "Doe^Jane"


@cache
def eye(width=400):
    """The photograph, clipped a little at top and bottom so that it is not square."""
    rgb = cv2.resize(_photograph(), (width, width), interpolation=cv2.INTER_AREA)[width // 20 : -width // 20]
    rgb.flags.writeable = False
    return rgb


_photograph = cache(skimage.data.retina)


def saved(rgb, format, mode=None, **options):
    image, stream = Image.fromarray(rgb), io.BytesIO()
    (image.convert(mode) if mode else image).save(stream, format, **options)
    return stream.getvalue()


def tiff(samples, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, samples, photometric="rgb", **options)
    return stream.getvalue()


def deep(rgb, bits):
    return np.rint(rgb * ((2**bits - 1) / 255)).astype(np.uint16)


def ybr(rgb):
    return convert_color_space(rgb, "RGB", "YBR_FULL")


def dicom(rgb, pixels=None, syntax=uid.ExplicitVRLittleEndian, *, preamble=True, **tags):
    """A DICOM file of the size of `rgb`. `pixels` is its stored frame; a tag set to None is left out."""
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    pixels = rgb.tobytes() if pixels is None else bytes(pixels)
    values = {
        "SOPClassUID": uid.OphthalmicPhotography8BitImageStorage,
        "SOPInstanceUID": "1.2.3",
        "Modality": "OP",
        "PatientName": PRIVATE,
        "Rows": rgb.shape[0],
        "Columns": rgb.shape[1],
        "SamplesPerPixel": 3,
        "PhotometricInterpretation": "RGB",
        "PlanarConfiguration": 0,
        "BitsAllocated": 8 * rgb.itemsize,
        "BitsStored": 8 * rgb.itemsize,
        "PixelRepresentation": 0,
        "PixelData": encapsulate([pixels]) if syntax.is_compressed else pixels,
    }
    for keyword, value in (values | tags).items():
        if value is not None:
            setattr(dataset, keyword, value)
    stream = io.BytesIO()
    if syntax == uid.RLELossless and pixels == rgb.tobytes():
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.compress(syntax, rgb, encoding_plugin="pydicom")
    if preamble:
        dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(
        stream,
        enforce_file_format=preamble,
        implicit_vr=syntax.is_implicit_VR,
        little_endian=syntax.is_little_endian,
    )
    return stream.getvalue()


def lossless_jpeg(rgb):
    return imagecodecs.jpeg8_encode(rgb, lossless=True, colorspace="RGB", outcolorspace="RGB")


def jpeg(rgb):
    return saved(rgb, "JPEG", quality=95)


LOSSLESS_FORMATS = {
    "png": lambda rgb: saved(rgb, "PNG"),
    "bmp": lambda rgb: saved(rgb, "BMP"),
    "ppm": lambda rgb: saved(rgb, "PPM"),
    "webp": lambda rgb: saved(rgb, "WEBP", lossless=True, method=0),
    "tiff lzw": lambda rgb: tiff(rgb, compression="lzw"),
    "tiff 12 in 16 bits": lambda rgb: tiff(deep(rgb, 12)),
    "dicom": dicom,
    "dicom rle": lambda rgb: dicom(rgb, syntax=uid.RLELossless),
    "dicom lossless jpeg": lambda rgb: dicom(rgb, lossless_jpeg(rgb), uid.JPEGLosslessSV1),
    "dicom jpeg-ls": lambda rgb: dicom(rgb, imagecodecs.jpegls_encode(rgb), uid.JPEGLSLossless),
    "dicom jpeg 2000": lambda rgb: dicom(
        rgb,
        imagecodecs.jpeg2k_encode(rgb, codecformat="j2k", reversible=True, mct=True),
        uid.JPEG2000Lossless,
        PhotometricInterpretation="YBR_RCT",
    ),
}
LOSSY_FORMATS = {
    "jpeg": jpeg,
    "dicom ybr": lambda rgb: dicom(ybr(rgb), PhotometricInterpretation="YBR_FULL"),
    "dicom jpeg": lambda rgb: dicom(
        rgb, jpeg(rgb), uid.JPEGBaseline8Bit, PhotometricInterpretation="YBR_FULL_422"
    ),
}
FORMATS = LOSSLESS_FORMATS | LOSSY_FORMATS
