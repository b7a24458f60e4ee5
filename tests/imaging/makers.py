"""Awkward files, all made from scikit-image's CC0 fundus photograph."""

import io
import struct
from functools import cache

import imagecodecs
import numpy as np
from PIL import Image
from pydicom import uid

from benchmarks.image_files import LOSSLESS_FORMATS, LOSSY_FORMATS, deep, dicom, eye, jpeg, saved, tiff, ybr


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def _turned_jpeg(rgb):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(np.rot90(rgb), "JPEG", quality=95, exif=exif)


def _bmp_with_spare_channel(rgb):
    """32 bits a pixel under the plain header, which declares no opacity."""
    rows = np.dstack([rgb[..., ::-1], rgb[..., 2]])[::-1].tobytes()
    header = struct.pack("<IiiHH24x", 40, rgb.shape[1], rgb.shape[0], 1, 32)
    return struct.pack("<2sI4xI", b"BM", 54 + len(rows), 54) + header + rows


def _indexed(rgb):
    return Image.fromarray(rgb).quantize(256, Image.Quantize.MEDIANCUT)


def _palette_dicom(rgb):
    indexed = _indexed(rgb)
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


def _with_stray_header_bytes(data):
    return data.replace(b"\xff\xdb", b"\x00\x00\x00\xff\xdb", 1)


EXACT = LOSSLESS_FORMATS | {
    "png 16 bits": lambda rgb: imagecodecs.png_encode(deep(rgb, 16)),
    "png opaque alpha": lambda rgb: saved(rgb, "PNG", "RGBA"),
    "ppm 12 bits": lambda rgb: b"P6 %d %d 4095\n" % rgb.shape[1::-1] + deep(rgb, 12).astype(">u2").tobytes(),
    "tiff deflate tiles": lambda rgb: tiff(rgb, compression="zlib", tile=(64, 64)),
    "tiff big-endian": lambda rgb: tiff(deep(rgb, 16), byteorder=">"),
    "tiff planes": lambda rgb: tiff(np.moveaxis(rgb, 2, 0), planarconfig="separate"),
    "tiff planes 16 bits": lambda rgb: tiff(np.moveaxis(deep(rgb, 16), 2, 0), planarconfig="separate"),
    "tiff turned": lambda rgb: tiff(np.rot90(rgb), extratags=[(274, "H", 1, 6)]),
    "tiff spare channel": lambda rgb: tiff(np.dstack([rgb, rgb[..., 2]]), extrasamples=["unspecified"]),
    "tiff two spare channels": lambda rgb: tiff(
        np.dstack([rgb, rgb[..., 1:]]), extrasamples=["unspecified"] * 2, planarconfig="contig"
    ),
    "tiff opacity applied": lambda rgb: tiff(np.dstack([rgb, rgb.max(axis=2)]), extrasamples=["assocalpha"]),
    "bmp spare channel": _bmp_with_spare_channel,
    "dicom in the oct class": lambda rgb: dicom(rgb, SOPClassUID=uid.OphthalmicTomographyImageStorage),
    "dicom of 60 degrees": lambda rgb: dicom(rgb, HorizontalFieldOfView=60.0),
    "tiff cmyk": lambda rgb: saved(rgb, "TIFF", "CMYK"),
    "tiff with preview": lambda rgb: saved(
        rgb, "TIFF", save_all=True, append_images=[Image.fromarray(rgb[::8, ::8])]
    ),
    "dicom no preamble": lambda rgb: dicom(rgb, syntax=uid.ImplicitVRLittleEndian, preamble=False),
    "dicom big-endian": lambda rgb: dicom(
        deep(rgb, 16), deep(rgb, 16).astype(">u2").tobytes(), uid.ExplicitVRBigEndian
    ),
    "dicom planes": lambda rgb: dicom(rgb, np.moveaxis(rgb, 2, 0).tobytes(), PlanarConfiguration=1),
    "dicom 12 bits": lambda rgb: dicom(deep(rgb, 12), BitsStored=12),
    "dicom 12 bits called 16": lambda rgb: dicom(deep(rgb, 12)),
    "dicom rle 12 bits": lambda rgb: dicom(deep(rgb, 12), syntax=uid.RLELossless, BitsStored=12),
}
LOSSY = LOSSY_FORMATS | {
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
    "dicom ybr wrongly called 422": lambda rgb: dicom(ybr(rgb), PhotometricInterpretation="YBR_FULL_422"),
    "dicom palette": _palette_dicom,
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
    _indexed(rgb).save(stream, format)
    return stream.getvalue()


@cache
def example(name, width=400):
    return bytes((EXACT | LOSSY)[name](eye(width)))
