"""One file to one field: the only route by which studies and screening read images."""

from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from retina.imaging.errors import Unreadable
from retina.imaging.field import Field, cut_field
from retina.imaging.outline import find_outline


def load_field(source: Path | bytes, size: int = 512) -> Field:
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(data)
        reduction = next((r for r in (8, 4, 2) if min(height, width) / r >= size), 1)
        rgb = simplejpeg.decode_jpeg(data, min_height=height // reduction, min_width=width // reduction)
    except ValueError:
        rgb = cv2.imdecode(np.frombuffer(data or b"0", np.uint8), cv2.IMREAD_COLOR_RGB)
        if rgb is None:
            raise Unreadable("The file is damaged. Export it again.") from None
        height, width = rgb.shape[:2]
    return cut_field(rgb, find_outline(rgb), size, (width, height))
