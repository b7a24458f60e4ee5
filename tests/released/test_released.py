import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import retina
from retina.data.synthetic.samples import make_samples
from retina.study.config.schema import load_config
from retina.study.report.page import write_report

RELEASE = Path(__file__).parent / "0.1.0"
SCORES = ["p_normal", "p_drusen", "p_exudates"]


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(RELEASE, tmp_path / "stored")
    key = folder / "screening-key.csv"
    key.write_bytes(key.read_bytes().replace(b"PHOTOS", bytes(folder / "photos")))
    return folder


@pytest.mark.parametrize("name", ["ksvd", "bow", "supervised", "blind", "dinov2"])
def test_a_stored_model_gives_the_same_scores(name):
    if name == "dinov2":
        pytest.importorskip("transformers")
    expected = pd.read_csv(RELEASE / "scores.csv").query("model == @name")
    found = retina.screen(RELEASE / "photos", model=RELEASE / "models" / f"{name}.retina", jobs=1, quiet=True)
    assert list(found["label"]) == list(expected["label"])
    # Processors round float32 differently, and bfloat16 far more so.
    tolerance = 0.05 if name == "dinov2" else 2e-3
    assert found[SCORES].to_numpy() == pytest.approx(expected[SCORES].to_numpy(), abs=tolerance)


def test_a_stored_model_is_not_described_by_a_later_recipe(tmp_path):
    manifest = make_samples(tmp_path / "samples", 1, seed=5)
    model = RELEASE / "models/supervised.retina"
    retina.evaluate(manifest, model=model, out=tmp_path / "external", jobs=1, quiet=True)
    methods = (tmp_path / "external/methods.md").read_text("utf-8")
    assert "recipe of retina 0.1.0" in methods and "film" not in methods


def test_a_stored_config_loads():
    assert [arm.name for arm in load_config(RELEASE / "study.toml").arms] == ["ksvd", "bow", "lesion-blind"]


def figures_in(tables):
    """Each row's figures, without the words around them."""
    rows = (line for line in tables.read_text("utf-8").splitlines() if line.startswith("|"))
    return [found for row in rows if (found := re.findall(r"-?\d+\.\d+|undefined|\| \d+ ", row))]


def test_stored_results_give_the_same_figures_in_a_whole_report(stored):
    page = write_report(stored / "results").read_text("utf-8")
    assert figures_in(stored / "results/tables/tables.md") == figures_in(RELEASE / "tables.md") != []
    assert "between bag of words and K-SVD" in page and "dictionary of 8 atoms" in page
    assert "logit intervals" in page and "widened" not in page
    for link in re.findall(r'<a href="([^#"][^"]*)', page):
        assert (stored / "results" / link).is_file()


def test_a_stored_screening_keeps_its_pseudonyms_and_scores(stored):
    before = pd.read_csv(RELEASE / "screening/results.csv")
    after = retina.screen(
        stored / "photos",
        out=stored / "screening",
        model=stored / "models/supervised.retina",
        pseudonymise=True,
        jobs=1,
        quiet=True,
    )
    assert list(after["path"]) == list(before["path"])
    assert after[SCORES].to_numpy() == pytest.approx(before[SCORES].to_numpy(), abs=2e-3)
    assert len(pd.read_csv(stored / "screening-key.csv")) == len(before)
