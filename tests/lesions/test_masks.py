import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from retina.errors import RetinaError
from retina.lesions.columns import DRUSE, EXUDATE, KINDS
from retina.lesions.masks import as_png, compare, draw_mask, read_marks
from tests.lesions.drawn import field, measured, spot


def disc(x, y, radius):
    rows, columns = np.indices((1000, 1400)) + 0.5
    return np.hypot(columns - x, rows - y) <= radius


def test_the_mask_has_the_originals_geometry_and_the_documented_codes():
    picture = Image.open(io.BytesIO(as_png(measured(spot(EXUDATE, 2, -4, 1), spot(DRUSE, -5, 1, 0.6)))))
    assert (picture.mode, picture.size) == ("P", (1400, 1000))
    for code, truth in ((1, disc(900, 100, 50)), (2, disc(200, 600, 30))):
        assert ((np.asarray(picture) == code) != truth).sum() < 0.04 * truth.sum()


@pytest.mark.parametrize("width", [1400, 1399])
def test_the_file_holds_the_mask_whatever_its_width(width):
    spots = [spot(kind, kind.code, 0, 0.2) for kind in KINDS]
    eye = measured(*spots, eye=replace(field(), original_size=(width, 1000)))
    assert set(np.unique(draw_mask(eye))) == {0, 1, 2, 3, 4}
    assert np.array_equal(Image.open(io.BytesIO(as_png(eye))), draw_mask(eye))


def test_no_lesion_is_lost_from_a_coarse_mask():
    spots = [spot(DRUSE, right, 0, 0.035) for right in np.arange(-2, 2, 0.37)]
    assert np.count_nonzero(draw_mask(measured(*spots), (140, 100))) == len(spots)


def test_overlaps_count_areas_and_lesions():
    eye = measured(spot(EXUDATE, 0, 0, 1), spot(EXUDATE, 3, 0, 1), spot(DRUSE, -3, 0, 1))
    marks = disc(700, 500, 25) | disc(400, 500, 25) | disc(700, 200, 25)
    for marked in (marks, marks[1::2, 1::2].copy()):
        (found,) = compare(eye, {(EXUDATE,): marked})
        assert found[-4:] == (3, 1, 2, 1)
        assert (found.marked_mm2, found.outlined_mm2) == pytest.approx((3 * np.pi / 16, np.pi / 2), rel=0.03)
        assert found.common_share / found.marked_share == pytest.approx(1 / 3, rel=0.03)
    with pytest.raises(RetinaError, match="uncropped"):
        list(compare(eye, {(EXUDATE,): marks[:, :1000]}))


def test_a_mask_is_turned_upright_as_its_photograph_is(tmp_path):
    marked, exif = np.zeros((20, 30), np.uint8), Image.Exif()
    marked[:4, :6], exif[0x0112] = 255, 6
    Image.fromarray(np.rot90(marked)).save(tmp_path / "mask.png", exif=exif)
    np.testing.assert_array_equal(read_marks(tmp_path / "mask.png", [EXUDATE])[EXUDATE,], marked > 0)


def test_masks_are_read_by_their_codes_or_else_by_the_label(tmp_path):
    marked, file = disc(700, 500, 25), tmp_path / "mask.png"
    ones = marked.astype(np.uint8)
    red_on_black = Image.fromarray(ones)
    red_on_black.putpalette([0, 0, 0, 255, 0, 0])
    pictures = map(Image.fromarray, (marked, ones, 255 * ones, np.dstack([0 * ones, 200 * ones, 0 * ones])))
    for picture in (*pictures, red_on_black):
        picture.save(file)
        ((kinds, found),) = read_marks(file, [DRUSE]).items()
        assert kinds == (DRUSE,) and np.array_equal(found, marked)

    eye = measured(spot(EXUDATE, 0, 0, 0.5))
    file.write_bytes(as_png(eye))
    found = read_marks(file, [DRUSE])
    assert np.array_equal(found[EXUDATE,], draw_mask(eye)) and not found[DRUSE,].any()
    Image.fromarray(~marked).save(file)
    with pytest.raises(RetinaError, match="white lesions on black"):
        read_marks(file, [DRUSE])
