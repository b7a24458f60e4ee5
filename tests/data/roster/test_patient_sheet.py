import pytest

from retina.data.roster.patient_sheet import with_patient_sheet
from retina.data.roster.roster import roster_from_paths
from retina.errors import RetinaError

NAMES = ["007/v1/OD.jpg", "007/v1/OS.jpg", "007/v2/OD.jpg", "8/v1/OS.jpg", "9/v1/OD.jpg", "stray.jpg"]


@pytest.fixture
def joined(tmp_path):
    def join(text, pattern="{patient}/{visit}/{eye}", **options):
        (tmp_path / "people.csv").write_text(text, "utf-8")
        return with_patient_sheet(roster_from_paths(pattern, NAMES), tmp_path / "people.csv", **options)

    return join


def test_a_patients_columns_go_to_all_their_photographs(joined):
    roster = joined(
        "Our clinic\nSex,Study ID,Date,VA OD,VA OS\nF,7,2024-01-31,6/6,6/9\nM,8,,,\nM,10,,,\nF,,,,"
    )
    assert roster.own_columns == ["Sex", "Date", "VA OD", "VA OS"]
    assert roster.frame["Sex"].tolist() == ["F", "F", "F", "M", "", ""]
    assert roster.frame["patient"].tolist() == ["007", "007", "007", "8", "9", ""]
    assert {
        "Photographed, but not in the sheet: 1 patient.",
        "In the sheet, but not photographed: 1 patient.",
    } < set(roster.notes)


def test_a_title_is_not_the_header(joined):
    roster = joined("Patients,,,\nStudy ID,Sex,Grade OD,Grade OS\n8,M,normal,drusen")
    assert roster.own_columns == ["Sex"] and roster.frame["findings"][3] == "drusen"


def test_visits_that_the_sheet_names_otherwise_are_counted(joined):
    notes = joined("ID,Visit,HbA1c\n7,v1,50\n7,month 6,60").notes
    assert any("does not have for that patient: 1 photograph." in note for note in notes)


def test_what_changes_goes_to_its_own_visit(joined):
    frame = joined("Code,Visit,HbA1c,Sex\n7,V1,50,F\n7,V3,60,\n8,V1,70,M", columns={"patient": "Code"}).frame
    assert frame["HbA1c"].tolist() == ["50", "50", "", "70", "", ""]
    assert frame["Sex"].tolist() == ["F", "F", "F", "M", "", ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ID,Visit,Grade OD,Grade OS\n7,v1,drusen,normal\n8,v2,normal,normal", ["drusen", "normal", "", ""]),
        ("ID,Grade OD,Grade OS\n7,drusen,normal\n8,normal,exudates", ["", "", "", "exudates"]),
        ("ID,Eye,Diagnosis\n8,L,drusen\n8,R,normal", ["", "", "", "drusen"]),
        ("ID,Grade OD,Grade OS\n8,normal,drusen\n8,normal,normal", ["", "", "", ""]),
        ("ID,Diagnosis\n7,drusen\n8,drusen", ["", "", "", ""]),
        ("ID,Study eye,Diagnosis\n8,L,drusen", ["", "", "", ""]),
    ],
)
def test_a_grade_is_used_only_for_its_own_eye_and_visit(joined, text, expected):
    assert joined(text).frame["findings"].tolist() == [*expected, "", ""]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Age,Sex\n7,F\n8,M", {}, "no column says who"),
        ("MRN,Sex\n5551,F", {}, "no id under 'MRN'"),
        ("Patient,Photo\n7,a.jpg", {}, "lists photographs"),
        ("Patient,Town,Sex\n7,Leeds, West,F", {}, "row 2: .* stray comma"),
        ("Patient,Sex\n7,F", {"pattern": "*/*/{eye}"}, "Put {patient} in it"),
    ],
)
def test_refusals(joined, text, options, message):
    with pytest.raises(RetinaError, match=message):
        joined(text, **options)
