from functools import partial

import pandas as pd
import pytest
from typer.testing import CliRunner

from retina.cli.app import app
from retina.data.synthetic import samples as synthetic
from retina.errors import RetinaError


def demo(out):
    return CliRunner().invoke(app, ["demo", "--out", str(out)], catch_exceptions=False)


def test_the_demo_screens_then_studies_says_that_it_is_synthetic_and_can_be_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic, "make_samples", partial(synthetic.make_samples, patients_per_class=3))
    first = demo(tmp_path)
    assert first.exit_code == 0 and "images are synthetic" in first.stdout
    assert first.stdout.index("retina screen") < first.stdout.index("retina run")
    for folder in ("screening", "study"):
        assert "synthetic" in (tmp_path / folder / "report.html").read_text(encoding="utf-8")
    results = pd.read_csv(tmp_path / "screening/results.csv").set_index("patient")
    assert results.label["synthetic-scar"] == "other" and results.status["synthetic-shadow"] == "ungradable"
    assert (results.status == "scored").sum() == 19 and results.exudate_mm2.max() > 0
    assert len(pd.read_csv(tmp_path / "screening/patients.csv")) == 11
    assert f"review {tmp_path / 'screening'}" in first.stdout.partition("What to do next")[2]

    predictions = (tmp_path / "study/predictions.csv").read_bytes()
    second = demo(tmp_path)
    assert second.exit_code == 0 and "20 of 20 files were screened before" in second.output
    assert (tmp_path / "study/predictions.csv").read_bytes() == predictions


def test_the_demo_leaves_other_folders_alone(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(RetinaError, match="other than the demo"):
        demo(tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
