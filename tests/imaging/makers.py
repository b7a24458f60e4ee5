"""Awkward files, all made from scikit-image's CC0 fundus photograph."""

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


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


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


def _turned_jpeg(rgb):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(np.rot90(rgb), "JPEG", quality=95, exif=exif)


def _palette_dicom(rgb):
    indexed = Image.fromarray(rgb).quantize(256)
    table = np.resize(indexed.getpalette(), (256, 3)).astype("<u2") * 257
    tags = {}
    for colour, column in zip(("Red", "Green", "Blue"), table.T, strict=True):
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = column.tobytes()
    return dicom(np.array(indexed), SamplesPerPixel=1, PhotometricInterpretation="PALETTE COLOR", **tags)


def _unmarked_rgb_jpeg(rgb):
    """RGB components numbered 1 to 3 with no Adobe marker: only the DICOM header says that they are RGB."""
    data = imagecodecs.jpeg8_encode(rgb, 95, colorspace="YCbCr", outcolorspace="YCbCr", subsampling="444")
    return data[:2] + data[20:]


def lossless_jpeg(rgb):
    return imagecodecs.jpeg8_encode(rgb, lossless=True, colorspace="RGB", outcolorspace="RGB")


def jpeg(rgb):
    return saved(rgb, "JPEG", quality=95)


def _with_stray_header_bytes(data):
    return data.replace(b"\xff\xdb", b"\x00\x00\x00\xff\xdb", 1)


EXACT = {
    "png": lambda rgb: saved(rgb, "PNG"),
    "png 16 bits": lambda rgb: imagecodecs.png_encode(deep(rgb, 16)),
    "png opaque alpha": lambda rgb: saved(rgb, "PNG", "RGBA"),
    "bmp": lambda rgb: saved(rgb, "BMP"),
    "ppm": lambda rgb: saved(rgb, "PPM"),
    "ppm 12 bits": lambda rgb: b"P6 %d %d 4095\n" % rgb.shape[1::-1] + deep(rgb, 12).astype(">u2").tobytes(),
    "webp": lambda rgb: saved(rgb, "WEBP", lossless=True, method=0),
    "tiff lzw": lambda rgb: tiff(rgb, compression="lzw"),
    "tiff deflate tiles": lambda rgb: tiff(rgb, compression="zlib", tile=(64, 64)),
    "tiff 12 in 16 bits": lambda rgb: tiff(deep(rgb, 12)),
    "tiff big-endian": lambda rgb: tiff(deep(rgb, 16), byteorder=">"),
    "tiff planes": lambda rgb: tiff(np.moveaxis(rgb, 2, 0), planarconfig="separate"),
    "tiff planes 16 bits": lambda rgb: tiff(np.moveaxis(deep(rgb, 16), 2, 0), planarconfig="separate"),
    "tiff turned": lambda rgb: tiff(np.rot90(rgb), extratags=[(274, "H", 1, 6)]),
    "tiff cmyk": lambda rgb: saved(rgb, "TIFF", "CMYK"),
    "tiff with preview": lambda rgb: saved(
        rgb, "TIFF", save_all=True, append_images=[Image.fromarray(rgb[::8, ::8])]
    ),
    "dicom": dicom,
    "dicom no preamble": lambda rgb: dicom(rgb, syntax=uid.ImplicitVRLittleEndian, preamble=False),
    "dicom big-endian": lambda rgb: dicom(
        deep(rgb, 16), deep(rgb, 16).astype(">u2").tobytes(), uid.ExplicitVRBigEndian
    ),
    "dicom planes": lambda rgb: dicom(rgb, np.moveaxis(rgb, 2, 0).tobytes(), PlanarConfiguration=1),
    "dicom 12 bits": lambda rgb: dicom(deep(rgb, 12), BitsStored=12),
    "dicom 12 bits called 16": lambda rgb: dicom(deep(rgb, 12)),
    "dicom rle": lambda rgb: dicom(rgb, syntax=uid.RLELossless),
    "dicom rle 12 bits": lambda rgb: dicom(deep(rgb, 12), syntax=uid.RLELossless, BitsStored=12),
    "dicom lossless jpeg": lambda rgb: dicom(rgb, lossless_jpeg(rgb), uid.JPEGLosslessSV1),
    "dicom jpeg-ls": lambda rgb: dicom(rgb, imagecodecs.jpegls_encode(rgb), uid.JPEGLSLossless),
    "dicom jpeg 2000": lambda rgb: dicom(
        rgb,
        imagecodecs.jpeg2k_encode(rgb, codecformat="j2k", reversible=True, mct=True),
        uid.JPEG2000Lossless,
        PhotometricInterpretation="YBR_RCT",
    ),
}
LOSSY = {
    "jpeg": jpeg,
    "jpeg progressive": lambda rgb: saved(rgb, "JPEG", quality=95, progressive=True),
    "jpeg cmyk": lambda rgb: saved(rgb, "JPEG", "CMYK", quality=95),
    "jpeg turned": _turned_jpeg,
    "jpeg broken exif": lambda rgb: saved(rgb, "JPEG", quality=95, exif=b"Exif\x00\x00nonsense"),
    "jpeg vendor trailer": lambda rgb: jpeg(rgb) + b"vendor" * 100,
    "jpeg padded": lambda rgb: jpeg(rgb)[:-2] + bytes(500) + b"\xff\xd9",
    "jpeg stray bytes": lambda rgb: jpeg(rgb)[:-2] + b"stray bytes" + b"\xff\xd9",
    "jpeg stray header bytes": lambda rgb: _with_stray_header_bytes(jpeg(rgb)),
    "jpeg blank scan fields": lambda rgb: jpeg(rgb).replace(
        b"\x03\x11\x00\x3f\x00", b"\x03\x11\x00\x00\x00", 1
    ),
    "png palette": lambda rgb: _with_palette(rgb, "PNG"),
    "tiff palette": lambda rgb: _with_palette(rgb, "TIFF"),
    "tiff jpeg ycbcr": lambda rgb: tiff(rgb, compression="jpeg", compressionargs={"level": 95}),
    "tiff jpeg": lambda rgb: saved(rgb, "TIFF", compression="jpeg", quality=95),
    "dicom ybr": lambda rgb: dicom(ybr(rgb), PhotometricInterpretation="YBR_FULL"),
    "dicom palette": _palette_dicom,
    "dicom jpeg": lambda rgb: dicom(
        rgb, jpeg(rgb), uid.JPEGBaseline8Bit, PhotometricInterpretation="YBR_FULL_422"
    ),
    "dicom jpeg wrongly called rgb": lambda rgb: dicom(rgb, jpeg(rgb), uid.JPEGBaseline8Bit),
    "dicom jpeg unmarked rgb": lambda rgb: dicom(rgb, _unmarked_rgb_jpeg(rgb), uid.JPEGBaseline8Bit),
    "dicom jpeg 12 bits": lambda rgb: dicom(
        deep(rgb, 12),
        imagecodecs.jpeg8_encode(deep(rgb, 12), 95, bitspersample=12),
        uid.JPEGExtended12Bit,
        BitsStored=12,
        PhotometricInterpretation="YBR_FULL_422",
    ),
}


def _with_palette(rgb, format):
    stream = io.BytesIO()
    Image.fromarray(rgb).quantize(256).save(stream, format)
    return stream.getvalue()


@cache
def example(name, width=400):
    return bytes((EXACT | LOSSY)[name](eye(width)))
