"""A pseudonym always leads to the photograph that was scored."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.screening.clinic import photograph


def screen(clinic, folder, out="results"):
    """Each pseudonym's label, with its row of the key."""
    key = clinic.root / "key.csv"
    results = clinic.screen(clinic.photos / folder, out=clinic.root / out, pseudonymise=True, key=key)
    return results[["label"]].join(pd.read_csv(key, index_col="pseudonym"))


def test_two_days_with_the_same_file_names_keep_their_own_pseudonyms(clinic):
    monday, tuesday = clinic.add("monday/IMG1.jpg"), clinic.add("tuesday/IMG1.jpg", dot=True)
    first, second = screen(clinic, "monday", "one"), screen(clinic, "tuesday", "two")
    again = screen(clinic, "monday", "one")
    assert list(again.index) == list(first.index) != list(second.index)
    assert (again.file.item(), second.file.item()) == (str(monday), str(tuesday))


def test_one_output_folder_never_gives_an_old_pseudonym_to_another_photograph(clinic):
    shared = clinic.add("monday/both.jpg").read_bytes()
    clinic.add("monday/IMG1.jpg"), clinic.add("tuesday/both.jpg", shared)
    tuesday = clinic.add("tuesday/IMG1.jpg", dot=True)
    screen(clinic, "monday")
    assert screen(clinic, "tuesday").query("label == 'exudates'").file.item() == str(tuesday)


def test_a_file_that_was_overwritten_gets_a_new_pseudonym_and_the_old_row_says_so(clinic):
    clinic.add("card/IMG1.jpg")
    before = screen(clinic, "card")
    clinic.add("card/IMG1.jpg", dot=True)
    after = screen(clinic, "card")
    replaced = pd.read_csv(clinic.root / "key.csv", index_col="pseudonym").replaced.dropna()
    assert list(replaced.index) == list(before.index) != list(after.index)


@pytest.mark.parametrize("change", ["swapped", "moved", "copied"])
def test_pseudonyms_follow_their_photographs(clinic, change):
    plain, dotted = clinic.add("a/1.jpg"), clinic.add("a/2.jpg", dot=True)
    clinic.add("a/letter.pdf", b"%PDF-1.7")
    before = screen(clinic, "a")
    if change == "swapped":
        contents = plain.read_bytes(), dotted.read_bytes()
        dotted.write_bytes(contents[0]), plain.write_bytes(contents[1])
    else:
        (shutil.move if change == "moved" else shutil.copytree)(clinic.photos / "a", clinic.photos / "b")
    after = screen(clinic, "a" if change == "swapped" else "b")
    assert after.label.dropna().to_dict() == before.label.dropna().to_dict()
    assert change == "copied" or list(after.index) == list(before.index)
    for row in after.dropna(subset="label").itertuples():
        assert Path(row.file).read_bytes().startswith(photograph(row.label == "exudates"))
