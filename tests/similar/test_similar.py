import csv
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.feature_extraction.text import TfidfTransformer
from typer.testing import CliRunner

from retina.cli.app import app
from retina.data.synthetic.samples import make_samples
from retina.errors import RetinaError
from retina.similar.report import write_search
from retina.similar.search import INDEX, cosines, find_similar

MARKUP = "=<script>alert(1)</script>"


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """Six synthetic patients, an unreadable file and a blank one, already searched once."""
    folder = tmp_path_factory.mktemp("cases")
    rows = pd.read_csv(make_samples(folder, patients_per_class=2), dtype=str, keep_default_na=False)
    (folder / "broken.jpg").write_bytes((folder / rows["path"][0]).read_bytes()[:300])
    Image.new("RGB", (600, 600)).save(folder / "black.png")
    faulty = pd.DataFrame({"path": ["broken.jpg", "black.png"], "label": "normal"})
    rows = pd.concat([rows.assign(label_by="Synthetic"), faulty], ignore_index=True)
    rows.loc[rows["label"] == "drusen", "label"] = MARKUP
    rows.to_csv(folder / "cases.csv", index=False)
    search = find_similar(folder / rows["path"][0], folder / "cases.csv", folder / "out", jobs=1)
    return folder, rows, search


def test_each_other_patient_is_shown_once_best_first(collection):
    _, rows, search = collection
    assert sorted(search.matches["patient"]) == sorted(set(rows["patient"].dropna()) - {rows["patient"][0]})
    assert search.matches["similarity"].is_monotonic_decreasing
    assert search.copies == [rows["path"][0]]
    assert [path for path, _ in search.left_out] == ["broken.jpg", "black.png"]


def test_a_resaved_copy_is_recognised_and_nothing_is_coded_again(collection, tmp_path):
    folder, rows, _ = collection
    Image.open(folder / rows["path"][5]).save(tmp_path / "copy.jpg", quality=90)
    kept = {file: file.stat().st_mtime_ns for file in (folder / "out" / INDEX).rglob("*")}
    search = find_similar(tmp_path / "copy.jpg", folder / "cases.csv", folder / "out", jobs=1)
    assert search.copies == [rows["path"][5]]
    assert rows["patient"][5] not in set(search.matches["patient"])
    assert {file: file.stat().st_mtime_ns for file in (folder / "out" / INDEX).rglob("*")} == kept


def test_the_command_writes_a_page_and_a_table_in_which_text_stays_text(collection, tmp_path):
    folder, rows, first = collection
    rows[::-1].rename(columns={"label": "Verdict"}).to_csv(tmp_path / "reversed.csv", index=False)
    shutil.copytree(folder / "out", tmp_path / "out")
    arguments = [folder / rows["path"][0], "--in", tmp_path / "reversed.csv", "--data", folder]
    arguments += ["--column", "label=Verdict"]
    result = CliRunner().invoke(app, ["similar", *map(str, arguments), "--out", str(tmp_path / "out")])
    assert result.exit_code == 0, result.exception
    assert "not searched: 2" in result.stdout
    [page], [table] = (list((tmp_path / "out").glob(pattern)) for pattern in ("*.html", "*.csv"))
    text = page.read_text(encoding="utf-8")
    assert text.count("data:image/jpeg") == 6
    assert "<script>" not in text and "&lt;script&gt;" in text
    assert "broken.jpg" in text and "synthetic images" in text
    written = list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))
    assert [row["path"] for row in written] == first.matches["path"].tolist()
    assert "'" + MARKUP in [row["label"] for row in written]


def test_a_replaced_file_is_coded_afresh(collection, tmp_path):
    original, rows, first = collection
    folder = shutil.copytree(original, tmp_path / "cases")
    last = first.matches["path"].iloc[-1]
    shutil.copy(folder / rows["path"][0], folder / last)
    search = find_similar(folder / rows["path"][0], folder / "cases.csv", folder / "out", jobs=1)
    assert last in search.copies


def test_bad_input_is_refused_with_its_cause(collection, tmp_path):
    folder, rows, _ = collection
    image, manifest = folder / rows["path"][0], folder / "cases.csv"
    for name in ("black.png", "broken.jpg", "absent.jpg"):
        with pytest.raises(RetinaError, match=name):
            find_similar(folder / name, manifest, tmp_path / "out")
    with pytest.raises(RetinaError, match="new folder"):
        find_similar(image, manifest, folder / "images")
    rows[-2:].to_csv(tmp_path / "faulty.csv", index=False)
    with pytest.raises(RetinaError, match="Only 0"):
        find_similar(image, tmp_path / "faulty.csv", tmp_path / "out", data_dir=folder, jobs=1)


def test_cosines_are_those_of_scikit_learns_tfidf():
    vectors = np.random.default_rng(0).gamma(0.5, size=(20, 30))
    excess = np.maximum(vectors - vectors.mean(axis=0), 0) / vectors.std(axis=0)
    weighted = TfidfTransformer().fit_transform(excess).toarray()
    np.testing.assert_allclose(cosines(vectors, vectors), weighted @ weighted.T, atol=1e-9)
    np.testing.assert_allclose(cosines(vectors, vectors, lsi=500), weighted @ weighted.T, atol=1e-6)


def test_latent_semantic_indexing_links_atoms_that_occur_together():
    cases = np.array([[1, 1, 0, 0]] * 4 + [[0, 0, 1, 1]] * 4 + [[0, 1, 0, 0]], float)
    query = np.array([[1.0, 0, 0, 0]])
    assert cosines(query, cases)[0, -1] == 0
    assert cosines(query, cases, lsi=2)[0, -1] > 0.99


@pytest.mark.parametrize(
    ("unnamed", "promise"),
    [(0, "Each patient appears once."), (3, "names none for 3 photographs"), (12, "names no patients")],
)
def test_the_page_promises_only_what_is_known_of_patients(collection, tmp_path, unnamed, promise):
    search = collection[2]
    patients = search.searched["patient"].mask(search.searched.index < unnamed, "")
    page = write_search(replace(search, searched=search.searched.assign(patient=patients)), tmp_path)
    text = page.read_text("utf-8")
    assert promise in text and ("Each patient appears once" in text) == (not unnamed)
    assert ("other photographs of its patient may be" in text) == bool(unnamed)
    # Two of six patients are normal, and the one that was searched for is not shown.
    assert '<td>normal</td><td class="num">1 (20%)</td><td class="num">4 (33%)</td>' in text
