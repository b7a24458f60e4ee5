import csv

import cv2
import numpy as np
import pytest

from retina.imaging import reasons
from retina.imaging.errors import NotAnImage, Ungradable, Unreadable
from retina.imaging.load import load_field, load_rgb
from retina.imaging.quality import ungradable_reason
from tests.imaging.makers import difference


def rows(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def status(path):
    try:
        return "ungradable" if ungradable_reason(load_field(path)) else "scored"
    except (NotAnImage, Unreadable, Ungradable) as error:
        return {NotAnImage: "skipped", Unreadable: "error", Ungradable: "ungradable"}[type(error)]


def test_every_awkward_input_has_its_expected_outcome(real_data):
    inputs = real_data.parent / "inputs"
    for row in rows(inputs / "expected.csv"):
        path = inputs / row["path"]
        outcome = status(path)
        assert outcome in row["status"].split(" or "), path.name
        if outcome == "scored":
            field, reference = load_field(path), load_field(path.with_name("reference.png"))
            both = field.mask & reference.mask
            assert difference(field.pixels[both], reference.pixels[both]) < 2.5, path.name


def test_files_made_after_bug_reports_have_their_expected_outcome(real_data):
    photos = real_data.parent / "cases" / "photos"
    reference = load_field(photos / "reference.png")
    for row in rows(photos / "expected.csv"):
        if row["path"] == "film_gate.jpg":  # a matter of finding the field, not of decoding
            continue
        path = photos / row["path"]
        outcome = status(path)
        assert outcome in row["status"].split(" or "), path.name
        if outcome == "scored":
            assert difference(load_field(path).pixels, reference.pixels) < 2.5, path.name


def test_colour_cards_are_decoded_and_not_scored(real_data):
    cards = sorted((real_data.parent / "inputs" / "dicom_colour_cards").iterdir())
    bars = [(255, 0, 0), (255, 128, 128), (0, 255, 0), (128, 255, 128), (0, 0, 255), (128, 128, 255)]
    bars += [(level,) * 3 for level in (0, 64, 192, 255)]
    assert cards
    for card in cards:
        np.testing.assert_allclose(load_rgb(card)[5::10, 50].astype(int), bars, atol=6, err_msg=card.name)
        assert status(card) == "ungradable"


def test_full_size_files_match_their_reduced_twins(real_data):
    for path in sorted((real_data / "full_size").glob("*.jpg")):
        fields = load_field(path), load_field(real_data / "idrid" / path.name)
        full, twin = (field.pixels[110:400, 110:400] for field in fields)
        assert difference(full, twin) < 2
        detail = [cv2.Laplacian(pixels[..., 1], cv2.CV_32F).std() for pixels in (full, twin)]
        assert detail[0] == pytest.approx(detail[1], rel=0.15)


@pytest.mark.parametrize("name", ["odir", "idrid", "heimed"])
def test_at_most_five_percent_of_a_labelled_set_is_refused(real_data, name):
    outcomes = [status(real_data / row["path"]) for row in rows(real_data / f"{name}.csv")]
    assert outcomes.count("scored") >= 0.95 * len(outcomes)


def test_a_picture_with_more_grain_than_vessels_cannot_be_normal(real_data):
    assert ungradable_reason(load_field(real_data / "drimdb/bad_067.jpg")) == reasons.BLURRED
