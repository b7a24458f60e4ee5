import cv2
import pandas as pd
import pytest

from retina.data.check.findings import check, labels_conflict
from retina.data.check.summary import summarise
from retina.data.check.visits import visits_of
from retina.data.manifest import read_manifest
from retina.data.synthetic.samples import make_samples

TWO_VISITS = {
    "label": ["normal", "drusen"],
    "patient": ["7", "007"],
    "visit": ["1", "2"],
    "sha256": ["a", "b"],
}


@pytest.mark.parametrize(
    "change",
    [{"visit": "1"}, {"visit": ["1", ""]}, {"sha256": "a"}, {"patient": ["7", "8"]}, {"eye": ["L", "OD"]}],
)
def test_labels_may_differ_only_between_visits_of_one_eye(change):
    assert not labels_conflict(pd.DataFrame(TWO_VISITS))
    assert labels_conflict(pd.DataFrame(TWO_VISITS | change))


def test_where_visits_come_from():
    paths = ["P1/visit 2/a.jpg", "7/2024-01-02/a.jpg", "P1/drusen/a.jpg", "b.jpg"]
    manifest = pd.DataFrame(
        {"path": paths, "exam date": ["", "", "", "2 Jan 2024"], "date graded": "2025-01-01"}
    )
    assert list(visits_of(manifest)) == ["visit 2", "2024-01-02", "", "2024-01-02"]


def test_an_eye_that_changed_is_no_fault(tmp_path):
    first = read_manifest(make_samples(tmp_path, patients_per_class=1))["file"][0]
    cv2.imwrite(str(tmp_path / "later.jpg"), cv2.convertScaleAbs(cv2.imread(first), alpha=1.1))
    (tmp_path / "list.csv").write_text(
        f"path,label,patient,Visit\n{first},normal,7,V1\nlater.jpg,drusen,7,V2"
    )
    found = check([tmp_path / "list.csv"], jobs=1)
    assert found.n_faults == 0
    assert "Eyes graded differently at different visits: 1" in summarise(found)
