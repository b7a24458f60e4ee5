"""DICOM. pydicom parses the header; nothing from it but the side of the eye and the scale is passed on.

Compressed frames go straight to one fixed decoder each, because what pydicom makes of them depends on the
plug-ins that happen to be installed.
"""

import io
import re
import struct
from typing import Any, BinaryIO

import cv2
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.pixels import apply_color_lut, get_decoder

from retina.imaging import reasons
from retina.imaging.decoders import jpeg, jpeg_segments
from retina.imaging.decoders.picture import Picture, check_size, to_8_bits
from retina.imaging.errors import NotAnImage, Ungradable, Unreadable

_SMALLEST_HOLE = 2048  # zero bytes in a row, which arithmetic coding never gives and its decoder accepts
_SIDES = {"L": "left", "R": "right", "OS": "left", "OD": "right"}
_BOTH_SIDES = {"B", "OU", "BOTH"}
_OTHER_MODALITIES = {"CT", "MR", "US", "CR", "DX", "MG", "NM", "PT", "XA", "RF", "OPM", "OPV"}
_OCT_MODALITIES = {"OPT", "OCT", "OPTENF", "OPTBSV"}
_OCT_CLASSES = {f"1.2.840.10008.5.1.4.1.1.77.1.5.{last}" for last in (4, 7, 8)}
_WIDE_FIELD_CLASSES = {f"1.2.840.10008.5.1.4.1.1.77.1.5.{last}" for last in (5, 6)}
_WIDEST_FIELD = 60  # degrees: the most that an ordinary fundus camera takes in
_JPEG_2000_START = re.compile(rb"\xff\x4f\xff\x51\x00[\x29\x2f]")  # with one component or three
_YBR_TO_RGB = np.array([[1, 0, 1.402, -179.456], [1, -0.344136, -0.714136, 135.459], [1, 1.772, 0, -226.816]])
# Black, as it shows when RGB is taken for YBR and when YBR is taken for RGB.
_FALSE_BLACKS = np.array([[0, 135, 0], [0, 128, 128]])


def open_picture(stream: BinaryIO) -> Picture:
    # pydicom would inflate such a file whole, before its size could be checked.
    if uid.DeflatedExplicitVRLittleEndian.encode() in stream.read(4096):
        raise Unreadable(reasons.UNSUPPORTED)
    stream.seek(0)
    dataset = pydicom.dcmread(stream, force=True, defer_size=2**16)
    _refuse_other_content(dataset)
    _refuse_other_photographs(dataset)
    check_size(dataset.Columns, dataset.Rows)
    sides = _sides(dataset)
    if int(dataset.get("NumberOfFrames") or 1) > 1 or sides & _BOTH_SIDES or sides >= {"left", "right"}:
        raise Unreadable(reasons.SEVERAL_PICTURES)

    def decode(reduction: int) -> np.ndarray:
        rgb = _decode(dataset, reduction)
        surround = np.median(rgb[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
        if np.abs(surround - _FALSE_BLACKS).max(axis=1).min() < 30:
            raise Unreadable(reasons.FALSE_COLOURS)
        return rgb

    side = next((side for side in ("left", "right") if side in sides), None)
    return Picture(dataset.Columns, dataset.Rows, decode, side, _spacing(dataset))


def _spacing(dataset: pydicom.Dataset) -> tuple[float, float] | None:
    try:
        between_rows, between_columns = map(float, dataset.PixelSpacing)
    except (AttributeError, TypeError, ValueError):  # absent or malformed, which spoils nothing else
        return None
    return between_columns, between_rows


def _sides(dataset: pydicom.Dataset) -> set[str]:
    codes = str(dataset.get("ImageLaterality") or dataset.get("Laterality") or "")
    return {_SIDES.get(code, code) for code in re.findall("[A-Z]+", codes.upper())}


def _sop_class(dataset: pydicom.FileDataset) -> uid.UID:
    return uid.UID(str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID", "")))


def _refuse_other_photographs(dataset: pydicom.FileDataset) -> None:
    """Their pixels can pass for an ordinary photograph's, but lesions have another size or colour."""
    angle = dataset.get("HorizontalFieldOfView")
    if _sop_class(dataset) in _WIDE_FIELD_CLASSES or (isinstance(angle, float) and angle > _WIDEST_FIELD):
        raise Ungradable(reasons.TAGGED_WIDE_FIELD)
    channels = dataset.get("SamplesPerPixelUsed") or len(dataset.get("ChannelDescriptionCodeSequence") or [])
    if channels == 2:
        raise Ungradable(reasons.TAGGED_TWO_COLOURS)


def _refuse_other_content(dataset: pydicom.FileDataset) -> None:
    kind = _sop_class(dataset)
    modality = str(dataset.get("Modality"))
    if kind == uid.MediaStorageDirectoryStorage:
        raise NotAnImage(reasons.DICOM_INDEX)
    # Converters file the photograph that comes with a scan under the scan's class.
    is_colour_still = dataset.get("SamplesPerPixel") == 3 and int(dataset.get("NumberOfFrames") or 1) == 1
    if (kind in _OCT_CLASSES and not is_colour_still) or modality in _OCT_MODALITIES:
        raise NotAnImage(reasons.OCT)
    if modality in _OTHER_MODALITIES:
        raise NotAnImage(reasons.OTHER_SCAN)
    if "PixelData" not in dataset:
        # A photograph that was cut short has no pixels either, and must not be passed over as a report.
        is_known = kind.name != kind and "Image Storage" not in kind.name
        if "Rows" not in dataset and (is_known or (kind and kind.is_private)):
            raise NotAnImage(reasons.DICOM_DOCUMENT)
        raise Unreadable(reasons.DAMAGED)


def _decode(dataset: pydicom.FileDataset, reduction: int) -> np.ndarray:
    syntax = dataset.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    colours = dataset.PhotometricInterpretation
    if dataset.SamplesPerPixel not in (1, 3) or dataset.BitsAllocated not in (8, 16):
        raise Unreadable(reasons.UNSUPPORTED)
    if syntax in uid.UncompressedTransferSyntaxes:
        return _to_rgb(_native_samples(dataset, syntax), colours, dataset)
    if syntax not in uid.AllTransferSyntaxes or syntax in uid.MPEGTransferSyntaxes:
        raise Unreadable(reasons.UNSUPPORTED)

    frame = _only_frame(dataset.PixelData, syntax)
    if syntax != uid.RLELossless and _frame_size(frame, syntax) != (dataset.Columns, dataset.Rows):
        raise Unreadable(reasons.DAMAGED)
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit) and dataset.BitsAllocated == 8:
        # The stream knows its own colour space better than the header does.
        return jpeg.from_bytes(jpeg.marked_as_rgb(frame) if colours == "RGB" else frame).decode(reduction)
    return _to_rgb(*_decompress(frame, syntax, dataset), dataset)


def _native_samples(dataset: pydicom.FileDataset, syntax: uid.UID) -> np.ndarray:
    frame_bytes = dataset.Rows * dataset.Columns * dataset.SamplesPerPixel * dataset.BitsAllocated // 8
    frames = len(dataset.PixelData) / frame_bytes
    options: dict[str, Any] = {"index": 0, "raw": True, "view_only": True}
    if dataset.PhotometricInterpretation == "YBR_FULL_422":
        if 1 <= frames < 4 / 3:  # decompressed by a program that left the tag as it was
            options["photometric_interpretation"] = "YBR_FULL"
        else:
            frames *= 3 / 2
    if frames >= 2:
        raise Unreadable(reasons.SEVERAL_PICTURES)
    return get_decoder(syntax).as_array(dataset, **options)[0]


def _only_frame(encapsulated: bytes, syntax: uid.UID) -> bytes:
    """The one compressed frame. Number of Frames may be missing or wrong, so the frames are counted."""
    stream = io.BytesIO(encapsulated)
    parse_basic_offsets(stream)  # skipped: some programs list every fragment there as if it were a frame
    fragments = list(generate_fragments(stream))
    frame = b"".join(fragments)
    if syntax == uid.RLELossless:
        has_more = len(fragments) > 1  # an RLE frame is never split
    elif syntax in uid.JPEG2000TransferSyntaxes:
        has_more = len(_JPEG_2000_START.findall(frame)) > 1
    else:
        has_more = bool(jpeg_segments.next_stream(frame))
    if has_more:
        raise Unreadable(reasons.SEVERAL_PICTURES)
    return frame


def _frame_size(frame: bytes, syntax: uid.UID) -> tuple[int, int]:
    """The size that the decoder will allocate, whatever the DICOM header claims."""
    if syntax not in uid.JPEG2000TransferSyntaxes:
        return jpeg_segments.frame_size(frame)
    right, bottom, left, top = struct.unpack_from(">4I", frame, frame.index(b"\xff\x4f\xff\x51") + 8)
    return right - left, bottom - top


def _decompress(frame: bytes, syntax: uid.UID, dataset: pydicom.Dataset) -> tuple[np.ndarray, str]:
    """The samples, and the colour space that they are in once decoded."""
    import imagecodecs

    colours = dataset.PhotometricInterpretation
    if syntax == uid.RLELossless:
        planes = np.empty(
            (dataset.SamplesPerPixel, dataset.Rows, dataset.Columns), f"u{dataset.BitsAllocated // 8}"
        )
        decoded = imagecodecs.dicomrle_decode(frame, planes.dtype, out=planes.nbytes)
        planes = np.frombuffer(decoded, planes.dtype).reshape(planes.shape)
        return cv2.merge(list(planes)), colours
    if syntax in uid.JPEG2000TransferSyntaxes:
        if bytes(_SMALLEST_HOLE) in frame.rstrip(b"\x00\xff\xd9"):
            raise Unreadable(reasons.DAMAGED)
        return imagecodecs.jpeg2k_decode(frame), "RGB" if colours in ("YBR_ICT", "YBR_RCT") else colours
    if syntax in uid.JPEGLSTransferSyntaxes:
        if jpeg_segments.END not in frame:  # the decoder takes many seconds to find that out
            raise Unreadable(reasons.DAMAGED)
        return imagecodecs.jpegls_decode(frame), colours
    if (dataset.SamplesPerPixel, dataset.BitsStored) == (3, 8):
        return jpeg.decode_unconverted(frame), colours
    # Naming the same space twice stops libjpeg from guessing at a conversion.
    space = "RGB" if dataset.SamplesPerPixel == 3 else "GRAY"
    samples = imagecodecs.jpeg8_decode(frame, colorspace=space, outcolorspace=space)
    # This decoder has no strict mode; it shows that the data ran out by filling the rest with mid-grey.
    if np.isin(samples[-1, samples.shape[1] // 2 :], (2**7, 2**11, 2**15)).all():
        raise Unreadable(reasons.DAMAGED)
    return samples, colours


def _to_rgb(samples: np.ndarray, colours: str, dataset: pydicom.Dataset) -> np.ndarray:
    if colours == "PALETTE COLOR":
        return to_8_bits(apply_color_lut(samples, dataset)[..., :3])
    if samples.ndim == 3 and samples.shape[:2] != (dataset.Rows, dataset.Columns):
        samples = np.moveaxis(samples, 0, 2)  # JPEG-LS may come plane by plane
    samples = np.ascontiguousarray(to_8_bits(samples, dataset.BitsStored))
    if samples.ndim == 2:
        return cv2.cvtColor(~samples if colours == "MONOCHROME1" else samples, cv2.COLOR_GRAY2RGB)
    if colours in ("YBR_FULL", "YBR_FULL_422"):
        return cv2.transform(samples, _YBR_TO_RGB)
    if colours != "RGB" or samples.shape[2] != 3:
        raise Unreadable(reasons.UNSUPPORTED)
    return samples
