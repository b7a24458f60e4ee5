import numpy as np
import pytest

from retina.lesions.columns import DRUSE, EXUDATE, MEASUREMENTS, SUBFIELDS
from retina.lesions.outlines import Outline
from retina.lesions.scale import find_scale
from tests.lesions.drawn import field, measured, spot


def test_a_lesion_has_the_size_and_place_that_it_was_given():
    eye = measured(spot(EXUDATE, 2, 0, 0.4))
    (lesion,), cells = eye.lesions(), eye.cells()
    assert (lesion.x, lesion.y) == pytest.approx((900, 500), abs=0.5)
    assert lesion.area_mm2 == cells["exudate_mm2"] == pytest.approx(np.pi * 0.2**2, rel=0.02)
    assert lesion.diameter_um == pytest.approx(400, rel=0.01)
    assert lesion.fovea_distance_mm == cells["nearest_exudate_mm"] == pytest.approx(1.8, abs=0.015)
    assert (cells["drusen_count"], cells["drusen_mm2"], cells["largest_druse_class"]) == (0, 0, "none")
    assert cells["microns_per_pixel"] == pytest.approx(10)
    assert set(cells) <= set(MEASUREMENTS)


@pytest.mark.parametrize(
    ("place", "in_right_eye", "in_left_eye"),
    [
        ((0.1, 0.1), "central", "central"),
        ((0, -1), "inner_superior", "inner_superior"),
        ((1, 0.3), "inner_nasal", "inner_temporal"),
        ((-2, 1), "outer_temporal", "outer_nasal"),
        ((1, 2), "outer_inferior", "outer_inferior"),
    ],
)
def test_nasal_is_towards_the_disc(place, in_right_eye, in_left_eye):
    for disc_x, subfield in ((1170, in_right_eye), (230, in_left_eye)):
        eye = measured(spot(DRUSE, *place, 0.2), eye=field(disc=(disc_x, 500)))
        cells = eye.cells()
        assert eye.lesions()[0].subfield == subfield
        assert {name: cells[f"drusen_{name}_count"] for name in SUBFIELDS} == {
            name: name == subfield for name in SUBFIELDS
        }


def test_a_lesion_over_the_whole_grid_gives_each_subfield_its_known_area():
    cells = measured(spot(EXUDATE, 0, 0, 7)).cells()
    areas = [cells[f"exudate_{name}_mm2"] for name in SUBFIELDS]
    assert areas == pytest.approx([np.pi / 4, *[np.pi / 2] * 4, *[6.75 * np.pi / 4] * 4], rel=0.02)


def test_what_is_out_of_view_is_empty_and_not_zero():
    def measured_in(cells):
        return {name for name in SUBFIELDS if cells.get(f"exudate_{name}_mm2") is not None}

    cut_above = measured(eye=field(lit=np.s_[170:])).cells()  # 2 mm above the fovea
    assert measured_in(cut_above) == set(SUBFIELDS) - {"outer_superior"}
    assert cut_above["oedema_grade"] == 0
    assert measured(eye=field(lit=np.s_[240:])).cells()["oedema_grade"] is None
    assert measured_in(measured(eye=field(disc=(700, 30))).cells()) == {"central"}  # on its side
    assert "inner_nasal" not in measured_in(measured(eye=field(disc=None)).cells())

    no_fovea = measured(spot(EXUDATE, 0, 0, 0.4), eye=field(fovea=None)).cells()
    assert not measured_in(no_fovea) and "oedema_grade" not in no_fovea
    assert no_fovea["exudate_mm2"] > 0 and no_fovea["scale_from"] == "disc to fovea, estimated"
    no_scale = measured(spot(EXUDATE, 0, 0, 0.4), eye=field(None, None, None)).cells()
    assert (no_scale["exudate_count"], no_scale["exudate_mm2"]) == (1, None)


@pytest.mark.parametrize(("kind", "distance", "grade"), [(DRUSE, 0, 0), (EXUDATE, 1.9, 2), (EXUDATE, 2.2, 1)])
def test_the_oedema_grade_follows_the_nearest_exudate(kind, distance, grade):
    assert measured(spot(kind, 0, distance, 0.2)).cells()["oedema_grade"] == grade


@pytest.mark.parametrize(
    ("microns", "fine", "coarse"),
    [(45, "small", None), (95, "intermediate", None), (140, "large", None), (300, "large", "large")],
)
def test_a_size_class_is_given_only_where_the_picture_can_tell(microns, fine, coarse):
    drusen = spot(DRUSE, 1, 1, microns / 1000), spot(DRUSE, 0, 0, 0.03)
    assert measured(*drusen).cells()["largest_druse_class"] == fine
    assert measured(*drusen, resolution=480).cells().get("largest_druse_class") == coarse
    assert "largest_druse_class" not in measured(*drusen, resolution=256).cells()


def test_a_chain_of_small_drusen_is_not_a_large_one():
    chain = Outline(DRUSE, np.argwhere(np.ones((40, 2))) + 400, 0.9)
    assert measured(chain).cells()["largest_druse_class"] == "small"


@pytest.mark.parametrize(
    ("given", "spacing", "source", "width"),
    [
        (None, None, "disc to fovea", 12),
        (None, (0.011, 0.011), "dicom", 13.2),
        (9, (0.011, 0.011), "given", 10.8),
        (3, (0.011, 0.011), "dicom", 13.2),
        *((None, (wrong, 0.01), "disc to fovea", 12) for wrong in (0.2646, 0.004, 0, -0.01, np.nan)),
    ],
)
def test_a_stated_scale_is_used_if_it_fits_the_eye(given, spacing, source, width):
    scale = find_scale(field(spacing=spacing), given)
    assert (scale.source, scale.millimetres[0]) == (source, pytest.approx(width))


def test_a_druse_beyond_the_grid_sets_the_size_class_only_if_there_is_none_within():
    within, beyond = spot(DRUSE, 1, 0, 0.09), spot(DRUSE, -3.5, 0, 0.3)
    assert measured(within, beyond).cells()["largest_druse_class"] == "intermediate"
    assert measured(beyond).cells()["largest_druse_class"] == "large"


def test_the_foveal_reflex_sets_no_size_class_but_a_large_druse_under_the_fovea_does():
    small = spot(DRUSE, 1, 0, 0.05)
    assert measured(small, spot(DRUSE, 0, 0, 0.09)).cells()["largest_druse_class"] == "small"
    assert measured(small, spot(DRUSE, 0, 0, 0.2)).cells()["largest_druse_class"] == "large"
