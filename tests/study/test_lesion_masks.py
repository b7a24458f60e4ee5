import numpy as np
import pandas as pd
import pytest
from PIL import Image

from retina.errors import RetinaError
from retina.imaging.eye import Framing
from retina.imaging.field import Field
from retina.lesions.columns import KINDS
from retina.model.training import cache
from retina.study.lesion_masks import cache_lesion_masks
from tests.in_process import InProcess

CODES = np.zeros((16, 16), np.uint8)
CODES[2, 1:5] = [kind.code for kind in KINDS]


def learned_from(folder, picture, label):
    """The pixels that training takes for the lesions of an eye with that label."""
    picture.save(folder / "mask.png")
    store = cache.Cache(folder / "cache", Framing(16))
    field = Field(np.zeros((16, 16, 3), np.uint8), np.ones((16, 16), bool), (0, 0, 16, 16), (16, 16))
    store.write_field("eye", field)
    rows = pd.DataFrame({"sha256": ["eye"], "mask_file": str(folder / "mask.png"), "label": label})
    [digest] = cache_lesion_masks(rows, ("normal", "exudates", "drusen"), store, InProcess())
    return store.lesions(cache.Image("eye", digest))


@pytest.mark.parametrize("has_palette", [True, False])
@pytest.mark.parametrize(("label", "code"), [("exudates", 1), ("drusen", 2)])
def test_a_mask_of_several_kinds_lends_only_the_kind_that_the_label_names(tmp_path, has_palette, label, code):
    picture = Image.fromarray(CODES)
    if has_palette:  # as `retina screen --measure` writes it
        picture.putpalette(bytes.fromhex("000000" + "".join(kind.colour[1:] for kind in KINDS)))
    np.testing.assert_array_equal(learned_from(tmp_path, picture, label), code == CODES)


@pytest.mark.parametrize("white", [np.uint8(255), np.uint8(1), np.uint16(1)])
def test_a_mask_of_one_colour_is_used_whole(tmp_path, white):
    found = learned_from(tmp_path, Image.fromarray((CODES > 0) * white), "drusen")
    np.testing.assert_array_equal(found, CODES > 0)


def test_a_mask_of_black_on_white_is_refused(tmp_path):
    with pytest.raises(RetinaError, match=r"mask\.png.*white lesions on black"):
        learned_from(tmp_path, Image.fromarray(CODES == 0), "exudates")


@pytest.mark.parametrize(("width", "height"), [(12, 16), (16, 12)])
def test_a_cropped_mask_is_refused_and_not_stretched(tmp_path, width, height):
    with pytest.raises(
        RetinaError, match=rf"mask\.png.*{width} x {height} pixels and its photograph 16 x 16"
    ):
        learned_from(tmp_path, Image.fromarray(CODES[:height, :width]), "exudates")


def test_a_mask_at_another_resolution_is_used(tmp_path):
    doubled = Image.fromarray(CODES.repeat(2, axis=0).repeat(2, axis=1))
    np.testing.assert_array_equal(learned_from(tmp_path, doubled, "exudates"), CODES == 1)
