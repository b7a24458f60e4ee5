import cv2
import numpy as np
import pytest
from scipy.special import expit, logit

from retina.imaging.load import load_field
from retina.lesions.columns import DRUSE, EXUDATE, HAEMORRHAGE
from retina.lesions.network import Scores
from retina.lesions.outlines import find_outlines, kinds_named
from retina.lesions.view import draw_view
from tests.imaging.makers import eye

CLASSES = ("normal", "exudates", "drusen")


def kinds_found(label, *blobs, both_lesions=False, shape=(4, 4)):
    """Each blob is a kind and its log odds."""
    pixels = np.argwhere(np.ones(shape)) + [[[40 * number, 5]] for number in range(len(blobs) or 1)]
    chances = np.zeros((*pixels.shape[:2], 4), np.float32)
    for number, (kind, odds) in enumerate(blobs):
        chances[number, :, kind.code - 1] = expit(odds)
    scores = Scores(pixels.reshape(-1, 2), chances.reshape(-1, 4))
    outlines = find_outlines(scores, kinds_named(label, CLASSES), both_lesions)
    return [outline.kind for outline in outlines]


def test_outlines_never_contradict_the_label():
    blobs = (EXUDATE, 3), (DRUSE, 3)
    assert kinds_found("other", *blobs, both_lesions=True) == []
    assert kinds_found("exudates", *blobs) == [EXUDATE]
    assert kinds_found("drusen", *blobs) == [DRUSE, DRUSE]


def test_red_lesions_are_outlined_only_where_several_are_plain():
    assert kinds_found("other", *[(HAEMORRHAGE, 9)] * 2, *[(HAEMORRHAGE, 3)] * 5) == []
    assert kinds_found("other", *[(HAEMORRHAGE, 9)] * 4, (HAEMORRHAGE, 3)) == [HAEMORRHAGE] * 5


def test_an_eye_has_both_kinds_if_the_model_says_so_or_both_are_plain():
    assert kinds_found("drusen", (EXUDATE, 3), (DRUSE, 3), both_lesions=True) == [EXUDATE, DRUSE]
    assert set(kinds_found("exudates", (EXUDATE, 3), *[(DRUSE, 9)] * 15)) == {EXUDATE, DRUSE}
    assert kinds_found("diabetic", (EXUDATE, 3), (DRUSE, 3)) == [EXUDATE, DRUSE]


def test_round_spots_in_an_eye_with_drusen_are_drusen_however_bright():
    assert kinds_found("drusen", *[(EXUDATE, 9)] * 6) == [DRUSE] * 6
    assert kinds_found("drusen", *[(EXUDATE, 9)] * 6, shape=(3, 7)) == [EXUDATE] * 6


def test_in_an_eye_with_drusen_a_spot_is_no_less_sure_for_looking_like_either_kind():
    pixels = np.argwhere(np.ones((4, 4)))
    scores = Scores(pixels, np.tile(np.float32([0.35, 0.38, 0, 0]), (len(pixels), 1)))
    [outline] = find_outlines(scores, (DRUSE,), both_lesions=False)
    assert (outline.kind, outline.confidence) == (DRUSE, pytest.approx(expit(logit(0.73) + np.log(2))))


def test_a_broad_patch_must_be_surer_than_a_dot_to_be_an_exudate():
    blobs = (EXUDATE, 2), (EXUDATE, 6)
    assert kinds_found("exudates", *blobs) == [EXUDATE] * 2
    assert kinds_found("exudates", *blobs, shape=(30, 30)) == [EXUDATE]


def test_a_doubtful_outline_counts_only_if_the_label_has_nothing_else_to_show():
    assert kinds_found("exudates", (EXUDATE, -0.2), (EXUDATE, -0.1), (EXUDATE, 5)) == [EXUDATE]
    assert kinds_found("exudates", (EXUDATE, -0.2), (EXUDATE, -0.1)) == [EXUDATE]
    assert kinds_found("exudates") == []
    assert kinds_found("exudates", (EXUDATE, 2), shape=(36, 36)) == []


@pytest.mark.parametrize("width", [620, 1200, 2300])
def test_the_view_is_the_fields_square_with_the_detail_that_the_file_has(width):
    content = cv2.imencode(".jpg", eye(width)[..., ::-1])[1].tobytes()
    field = load_field(content)
    view = draw_view(field, content)
    assert view.resolution >= min(field.diameter, 800) / 1.15
    small = cv2.resize(view.rgb, (512, 512), interpolation=cv2.INTER_AREA)
    assert np.abs(small.astype(int) - field.pixels)[field.mask].mean() < 1.5
