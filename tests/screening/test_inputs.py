import os
import sys

import pytest

from retina.errors import RetinaError
from retina.screening.inputs import find_entries


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def listed(*paths):
    return [(entry.name, entry.outcome and entry.outcome.status) for entry in find_entries(paths)]


def test_names_are_relative_to_the_path_given_unless_they_would_clash(tmp_path):
    make(tmp_path, "x/day/1.jpg", "y/day/1.jpg", "z/2.jpg")
    assert dict(listed(tmp_path / "x", tmp_path / "z/2.jpg")).keys() == {"day/1.jpg", "2.jpg"}
    both = {"x/day/1.jpg", "y/day/1.jpg"}
    assert dict(listed(tmp_path / "x/day", tmp_path / "y/day")).keys() == both
    assert dict(listed(tmp_path / "x/day/1.jpg", tmp_path / "y/day/1.jpg")).keys() == both


def test_overlapping_paths_list_a_file_once(tmp_path):
    make(tmp_path, "a/1.jpg")
    assert listed(tmp_path / "a/1.jpg", tmp_path / "a", tmp_path, tmp_path) == [("a/1.jpg", None)]


def test_missing_and_empty_paths_and_results_folders_are_refused(tmp_path):
    with pytest.raises(RetinaError, match="no files"):
        listed(tmp_path)
    with pytest.raises(RetinaError, match="does not exist"):
        listed(tmp_path / "typo")
    make(tmp_path, "old/screening.sqlite", "old/thumbnails/1.jpg")
    with pytest.raises(RetinaError, match="screening results"):
        listed(tmp_path / "old")
    assert listed(tmp_path) == [("old/", "skipped")]


def test_an_unreadable_folder_is_an_error_row(tmp_path, monkeypatch):
    make(tmp_path, "locked/1.jpg", "2.jpg")
    scandir = os.scandir

    def guarded(path):  # permissions do not stop the superuser
        if os.fspath(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert listed(tmp_path) == [("2.jpg", None), ("locked/", "error")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and names that are not UTF-8")
def test_links_pipes_and_odd_names(tmp_path):
    photos = tmp_path / "photos"
    make(tmp_path, "photos/real/1.jpg", "elsewhere/2.jpg", os.fsdecode(b"photos/M\xfcller.jpg"))
    links = {"alias": "real", "loop": ".", "up": "..", "more": "../elsewhere", "gone": "no", "self": "self"}
    for name, target in links.items():
        (photos / name).symlink_to(target)
    os.mkfifo(photos / "pipe")
    assert dict(listed(photos)) == {
        **dict.fromkeys(["real/1.jpg", "more/2.jpg", r"M\xfcller.jpg"]),
        **dict.fromkeys(["alias/", "loop/", "up/", "pipe"], "skipped"),
        **dict.fromkeys(["gone", "self"], "error"),
    }
