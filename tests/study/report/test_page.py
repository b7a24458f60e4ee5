import re
import shutil
from html import unescape
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from retina.cli.app import app
from retina.errors import RetinaError
from retina.study.report.page import write_report
from retina.study.report.table import Table
from retina.study.report.view import StudyView
from retina.study.results.pictures import AtomPicture, ErrorPicture
from retina.study.results.record import Analysis, Arm, Exclusion, Protocol
from retina.study.results.sharing import copy_to_share
from retina.study.results.store import read_results, write_results
from tests.made_up_results import blind, made_up_study, sweep

ODD_CLASSES = ("<b>$x^$ & 5%", "=1+1", "NA")
ODD_ARM = "_a|b </script>"


def read(folder, name="report.html"):
    return (folder / name).read_text("utf-8")


def rows_of(page, name):
    table = re.search(f'<table id="table-{name}".*?</table>', page, re.S)[0]
    cells = (
        re.findall(r"<t[dh][ >].*?(?<=>)([^<]*)</t[dh]>|<t[dh]>([^<]*)", row)
        for row in table.split("<tr")[1:]
    )
    return [[unescape("".join(cell)) for cell in row] for row in cells]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("swept")
    study = made_up_study(
        [*sweep("ksvd", (50, 100), 1.8), *sweep("bow", (50, 100), 1.2), blind(0.1)],
        analysis=Analysis(resamples=200, published=True),
        synthetic=True,
        model_labelled=["exudates"],
        excluded=[Exclusion(path="eyes/dark.jpg", label="drusen", stage="ungradable", reason="too dark")],
    )
    atoms = AtomPicture(
        "ksvd atoms=50", "From fold 0.", np.random.default_rng(0).integers(0, 256, (50, 8, 8, 3), np.uint8)
    )
    pixels = np.full((64, 64, 3), 128, np.uint8)
    error = ErrorPicture("ksvd atoms=50", "eyes/3.jpg", "normal", "drusen", 0.9, pixels, [(0.25, 0.5)])
    assert write_results(out, *study, atoms=[atoms], errors=[error]).warning is None
    write_report(out)
    return out


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Awkward names, a failed audit, and sources of which one holds a single class."""
    out = tmp_path_factory.mktemp("odd")
    predictions, record, images = made_up_study(
        [(ODD_ARM, 3.0), blind(2.8)], ODD_CLASSES, protocol=Protocol(kind="leave-one-source-out", folds=2)
    )
    predictions["fold"] = np.where(predictions.index < 20, "007", "clinic")
    assert "gives the class away" in write_results(out, predictions, record, images).warning
    write_report(out)
    return out


def test_the_class_table_has_sizes_across_and_the_published_rows_below(swept):
    rows = rows_of(read(swept), "class-1")
    metrics = pd.read_csv(swept / "metrics.csv").set_index(["arm", "class", "metric"])
    found = 100 * metrics.loc["bow atoms=100", "normal", "sensitivity"]
    assert rows[0] == ["Method", "Measure", "50 atoms", "100 atoms", "500 atoms", "1000 atoms"]
    assert [row[0] for row in rows[1::3]] == [
        "ksvd",
        "bow",
        "Published: sparse coding",
        "Published: bag of words",
    ]
    assert (rows[5][1], rows[5][3]) == ("Sensitivity", f"{found['value']:.1f} ± {found['sd']:.1f}")


def test_the_headline_of_a_sweep_is_its_nested_estimate(tmp_path):
    nested = Arm(name="k nested", family="k", role="nested")
    write_results(tmp_path, *made_up_study([*sweep("k", (5, 9), 3.0), (nested, 1.0)]))
    assert StudyView(read_results(tmp_path)).best == nested


def test_published_figures_are_left_out_unless_asked_for(odd):
    assert "Published" not in read(odd)


def test_every_table_and_figure_in_every_format_carries_the_caveats(swept):
    workbook = openpyxl.load_workbook(swept / "tables/tables.xlsx")
    pieces = [
        *re.findall(r"<caption>.*?</p>", read(swept), re.S),
        *read(swept, "tables/tables.md").split("\n## ")[1:],
        *read(swept, "tables/tables.tex").split(r"\caption")[1:],
        *(str(list(sheet.values)) for sheet in workbook),
        *(" ".join(ElementTree.parse(file).getroot().itertext()) for file in swept.glob("figures/*.svg")),
        read(swept, "methods.md"),
    ]
    assert len(pieces) > 50
    assert all("synthetic" in piece and "model-labelled" in piece for piece in pieces)


def test_the_page_needs_nothing_from_outside_and_its_links_lead_to_files(swept):
    page = read(swept)
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)', page))
    for link in re.findall(r'<a href="([^"]*)', page):
        assert f'id="{link[1:]}"' in page if link.startswith("#") else (swept / link).is_file()


def test_images_left_out_are_counted_and_named(swept):
    assert rows_of(read(swept), "flow")[1:] == [
        ["Listed", "60", "24", "37", "121"],
        ["Left out: ungradable", "0", "0", "1", "1"],
        ["Scored", "60", "24", "36", "120"],
    ]
    assert "too dark" in read(swept)
    assert "1 further image (1 ungradable)" in read(swept, "methods.md")


def test_a_failed_audit_comes_before_any_score_and_follows_every_table(odd, swept):
    assert read(odd).index("The shortcut audit failed") < read(odd).index('class="cards"')
    latex = read(odd, "tables/tables.tex")
    assert latex.count("audit failed") == latex.count(r"\caption")
    assert "audit failed" not in read(swept)


def test_undefined_is_spelt_out(odd):
    held_out = rows_of(read(odd), "folds")[1]
    assert held_out[1:4] + held_out[5:] == ["007"] + ["undefined"] * 4
    assert not re.search(r"\bnan\b", read(odd, "tables/tables.md"), re.I)


def test_users_text_stays_text_in_every_format(odd):
    assert "<b>$" not in read(odd) and "</script>" not in read(odd)
    assert rows_of(read(odd), "overview")[1][0] == ODD_ARM
    assert r"\_a\|b \</script\>" in read(odd, "tables/tables.md")
    assert r"\textless{}b\textgreater{}\$x\textasciicircum{}\$ \& 5\%" in read(odd, "tables/tables.tex")
    assert {ODD_ARM, *ODD_CLASSES} <= set(ElementTree.parse(odd / "figures/roc.svg").getroot().itertext())
    workbook = openpyxl.load_workbook(odd / "tables/tables.xlsx")
    kinds = {cell.data_type for sheet in workbook for row in sheet for cell in row if cell.value == "=1+1"}
    assert kinds == {"s"}
    assert not any(re.search(r'(^|,)"?=', file.read_text("utf-8"), re.M) for file in odd.rglob("*.csv"))


def test_a_long_latex_table_breaks_across_pages():
    latex = Table("t", "Title", ["a", "b"], [["x", "1"]] * 90, notes=["Synthetic."]).latex()
    assert [latex.count(part) for part in ("x & 1", r"\end{table}", "Synthetic.", r"\label")] == [90, 3, 3, 1]


def test_a_copy_to_share_is_redrawn_without_photographs_or_statistics(swept, tmp_path, monkeypatch):
    monkeypatch.delattr("retina.study.results.store.analyse")
    copy = tmp_path / "copy"
    assert CliRunner().invoke(app, ["report", str(swept), "--out", str(copy)]).exit_code == 0
    assert "image/jpeg" in read(swept) and 'cx="25.0" cy="50.0"' in read(swept)
    assert "image/jpeg" not in read(copy) and "image/png" in read(copy)
    assert not list(copy.rglob("*.jpg"))
    for name in ("tables/tables.tex", "figures/roc.svg", "figures/roc.pdf", "predictions.csv"):
        assert (copy / name).read_bytes() == (swept / name).read_bytes()
    with pytest.raises(RetinaError, match="not empty"):
        copy_to_share(swept, copy)


def test_the_gallery_can_be_left_out_of_the_page(swept, tmp_path, monkeypatch):
    monkeypatch.setattr("retina.study.report.page.study_figures", lambda view: [])
    folder = shutil.copytree(swept, tmp_path / "results")
    assert CliRunner().invoke(app, ["report", str(folder), "--no-gallery"]).exit_code == 0
    assert "image/jpeg" not in read(folder)


@pytest.mark.parametrize("counts", [(30, 20, 0), (1, 0, 0)])
def test_an_external_set_that_lacks_a_class_is_reported_as_such(tmp_path, counts):
    write_results(tmp_path, *made_up_study([("model", 1.0)], counts=counts, folds=1))
    page = write_report(tmp_path).read_text("utf-8")
    assert "No image is of class “drusen”" in page
    assert {row[0]: row[3] for row in rows_of(page, "arm-1")}["Sensitivity, %"] == "undefined"
    assert "±" not in page
