"""The largest and smallest images that are accepted."""

MAX_PIXELS = 100_000_000
MAX_FILE_BYTES = 400_000_000  # holds 60 megapixels of uncompressed 16-bit colour
MIN_DIAMETER = 300  # pixels across the field; below it a small exudate is less than one pixel
