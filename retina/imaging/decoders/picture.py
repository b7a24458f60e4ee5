"""What every reader gives: a picture whose header has been checked and whose pixels are not yet decoded."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from retina.imaging import reasons
from retina.imaging.errors import Unreadable
from retina.imaging.limits import MAX_PIXELS

_ORIENTATION_TAG = 0x0112
# EXIF orientation: whether to transpose, then OpenCV's flip code.
_TURNS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    # Gives upright (rows, columns, 3) uint8 RGB. The argument (1, 2, 4 or 8) permits a copy that many
    # times smaller, which only some formats can make cheaply.
    decode: Callable[[int], np.ndarray]
    laterality: str | None = None
    spacing: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_size(self.width, self.height)

    def turned(self, orientation: int | None) -> "Picture":
        """The picture as a viewer shows it, given its EXIF or TIFF orientation."""
        if orientation not in _TURNS:
            return self
        transpose, flip = _TURNS[orientation]

        def decode(reduction: int) -> np.ndarray:
            rgb = cv2.transpose(self.decode(reduction)) if transpose else self.decode(reduction)
            return rgb if flip is None else cv2.flip(rgb, flip)

        width, height = (self.height, self.width) if transpose else (self.width, self.height)
        return Picture(width, height, decode, self.laterality)


def exif_orientation(exif: bytes | None) -> int | None:
    """EXIF data that cannot be parsed is ignored, as viewers ignore it."""
    if not exif:
        return None
    from PIL import Image

    tags = Image.Exif()
    try:
        tags.load(exif)
        return int(tags[_ORIENTATION_TAG])
    except MemoryError:
        raise
    except Exception:
        return None


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise Unreadable(reasons.DAMAGED)
    if width * height > MAX_PIXELS:
        raise Unreadable(reasons.TOO_MANY_PIXELS)


def on_black(samples: np.ndarray, bits: int = 16) -> np.ndarray:
    """RGB or RGBA samples as uint8 RGB, black where they are transparent."""
    if samples.shape[2] == 3:
        return to_8_bits(samples, bits)
    rgb = to_8_bits(cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB), bits)
    opacity = to_8_bits(cv2.extractChannel(samples, 3), bits)
    # A fourth channel of zeros is filler, not a wholly transparent picture.
    return cv2.multiply(rgb, cv2.merge([opacity] * 3), scale=1 / 255) if opacity.any() else rgb


def to_8_bits(samples: np.ndarray, bits: int = 16) -> np.ndarray:
    """Scale samples of `bits` bits to uint8.

    Cameras often put 10, 12 or 14 bits into 16 without saying so, so 16 is checked against the data.
    """
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind not in "iu" or samples.itemsize > 2:
        raise Unreadable(reasons.UNSUPPORTED)
    if samples.dtype.kind == "i":
        samples = np.maximum(samples, 0)
    samples = samples.astype(np.uint16, copy=False)
    if bits >= 16:
        used = int(samples.max()).bit_length()
        bits = max(8, used + used % 2)
    return cv2.convertScaleAbs(samples, alpha=255 / (2**bits - 1))
