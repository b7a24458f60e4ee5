"""DICOM. pydicom parses the header; nothing from it but the side of the eye is passed on.

Compressed frames go straight to one fixed decoder each, because what pydicom makes of them depends on the
plug-ins that happen to be installed.
"""

import struct
from typing import Any, BinaryIO

import cv2
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, get_decoder

from retina.imaging import reasons
from retina.imaging.decoders import jpeg
from retina.imaging.decoders.picture import Picture, check_size, to_8_bits
from retina.imaging.errors import NotAnImage, Unreadable

_SMALLEST_HOLE = 2048  # zero bytes in a row, which arithmetic coding never gives and its decoder accepts
_SIDES = {"L": "left", "R": "right", "OS": "left", "OD": "right"}
_OTHER_MODALITIES = {"CT", "MR", "US", "CR", "DX", "MG", "NM", "PT", "XA", "RF", "OPM", "OPV"}
_OCT_MODALITIES = {"OPT", "OCT", "OPTENF", "OPTBSV"}
_OCT_CLASSES = {f"1.2.840.10008.5.1.4.1.1.77.1.5.{last}" for last in (4, 7, 8)}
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
    check_size(dataset.Columns, dataset.Rows)
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise Unreadable(reasons.SEVERAL_PICTURES)

    def decode(reduction: int) -> np.ndarray:
        rgb = _decode(dataset, reduction)
        surround = np.median(rgb[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
        if np.abs(surround - _FALSE_BLACKS).max(axis=1).min() < 30:
            raise Unreadable(reasons.FALSE_COLOURS)
        return rgb

    side = dataset.get("ImageLaterality") or dataset.get("Laterality")
    return Picture(dataset.Columns, dataset.Rows, decode, _SIDES.get(str(side).strip().upper()))


def _refuse_other_content(dataset: pydicom.FileDataset) -> None:
    kind = uid.UID(str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID", "")))
    modality = str(dataset.get("Modality"))
    if kind == uid.MediaStorageDirectoryStorage:
        raise NotAnImage(reasons.DICOM_INDEX)
    if kind in _OCT_CLASSES or modality in _OCT_MODALITIES:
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
        options: dict[str, Any] = {"index": 0, "raw": True, "view_only": True}
        samples, _ = get_decoder(syntax).as_array(dataset, **options)
        return _to_rgb(samples, colours, dataset)
    if syntax not in uid.AllTransferSyntaxes or syntax in uid.MPEGTransferSyntaxes:
        raise Unreadable(reasons.UNSUPPORTED)

    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if syntax != uid.RLELossless and _frame_size(frame, syntax) != (dataset.Columns, dataset.Rows):
        raise Unreadable(reasons.DAMAGED)
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit) and dataset.BitsAllocated == 8:
        # The stream knows its own colour space better than the header does.
        return jpeg.from_bytes(jpeg.marked_as_rgb(frame) if colours == "RGB" else frame).decode(reduction)
    return _to_rgb(*_decompress(frame, syntax, dataset), dataset)


def _frame_size(frame: bytes, syntax: uid.UID) -> tuple[int, int]:
    """The size that the decoder will allocate, whatever the DICOM header claims."""
    if syntax not in uid.JPEG2000TransferSyntaxes:
        return jpeg.frame_size(frame)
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
