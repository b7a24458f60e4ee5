import pytest

from retina.data.manifest import inspect_manifest, read_manifest
from retina.data.roster.listed import read_roster
from retina.errors import RetinaError

ROWS = "\nA,a.jpg,Y,N,b.jpg,N,N\nB,,,,c.jpg,N,Y"
LABELS = "\nA,a.jpg,drusen,b.jpg,normal\nB,,,c.jpg,exudates"


@pytest.fixture
def sheet(tmp_path, touch):
    touch("a.jpg", "b.jpg", "c.jpg", "d.jpg")

    def save(text):
        (tmp_path / "grades.csv").write_text(text, "utf-8")
        return tmp_path / "grades.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "Patient,Photo OD,Drusen OD,Exudates OD,Photo OS,Drusen OS,Exudates OS" + ROWS,
        "Our study\nPatient,file_r,drusen_r,exudates_r,file_l,drusen_l,exudates_l" + ROWS,
        "Patient,RightImage,RightDrusen,RightExudates,LeftImage,LeftDrusen,LeftExudates" + ROWS,
        "Patient,Photo (RE),Drusen R1 (RE),Exudates R1 (RE),Photo (LE),Drusen R1 (LE),Exudates R1 (LE)"
        + ROWS,
        ",Right eye,,,Left eye,,\nPatient,Photo,Drusen,Exudates,Photo,Drusen,Exudates" + ROWS,
        "Patient,Right-Fundus,Right eye diagnosis,Left-Fundus,Left eye diagnosis" + LABELS,
        "Patient,Photo OD,OD,Photo OS,OS" + LABELS,
        "Patient,Eye,Label,Photo L,Photo R,Label R,Label L\n"
        "A,left,drusen,b.jpg,a.jpg,drusen,normal\nB,right,exudates,c.jpg,,,exudates",
    ],
)
def test_each_eye_gets_its_own_photograph_and_grade(sheet, text):
    expected = [["a.jpg", "A", "right", "drusen"], ["b.jpg", "A", "left", "normal"]]
    expected += [["c.jpg", "B", "left", "exudates"]]
    path = sheet(text)
    assert read_manifest(path)[["path", "patient", "eye", "label"]].to_numpy().tolist() == expected
    assert read_roster(path).frame[["path", "patient", "eye", "findings"]].to_numpy().tolist() == expected


def test_a_row_is_one_patient_and_is_named_as_the_user_sees_it(sheet):
    found = inspect_manifest(
        sheet("Photo OD,Photo OS,Label OD,Label OS\na.jpg,b.jpg,normal,drusen\nc.jpg,x.jpg,normal,normal")
    )
    assert found.frame["patient"].factorize()[0].tolist() == [0, 0, 1, 1]
    assert found.problems == ["row 3, x.jpg: file not found"]


@pytest.mark.parametrize(
    "text",
    [
        "Photo OD,Photo OS,Diagnosis\na.jpg,b.jpg,drusen",
        "Photo OD,Photo OS,Drusen,Exudates\na.jpg,b.jpg,Y,N",
        ",OD,,OS,\nPhoto,Drusen,Exudates,Drusen,Exudates\na.jpg,Y,N,N,N",
    ],
)
def test_a_grade_that_may_be_the_other_eyes_is_never_used(sheet, text):
    with pytest.raises(RetinaError, match=r"does not say which eye|grade two eyes"):
        read_manifest(sheet(text))
    assert (read_roster(sheet(text)).frame["findings"] == "").all()


def test_one_of_two_fields_is_not_chosen_silently(sheet):
    path = sheet("Macula OD,Disc OD,Macula OS,Disc OS\na.jpg,b.jpg,c.jpg,d.jpg")
    with pytest.raises(RetinaError, match="no column 'path'"):
        read_roster(path)
    assert read_roster(path, columns={"path": "Macula"}).frame["path"].tolist() == ["a.jpg", "c.jpg"]
