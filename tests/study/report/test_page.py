import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from retina.cli.app import app
from retina.errors import RetinaError
from retina.study.report.figures.study import study_figures
from retina.study.report.methods_text import methods_sections
from retina.study.report.outlines import outline_table
from retina.study.report.page import write_report
from retina.study.report.tables.study import study_tables
from retina.study.report.terms import terms_in
from retina.study.results.record import FOUND_GRADABLE, Analysis, Arm, Protocol
from retina.study.results.sharing import copy_to_share
from tests.made_up_results import made_up_study, sweep
from tests.study.report.reading import ODD_ARM, ODD_CLASSES, read, rows_of, text_of, view_of, word_text


def test_the_class_table_has_sizes_across_and_the_published_rows_below(swept):
    rows = rows_of(read(swept), "class-1")
    metrics = pd.read_csv(swept / "metrics.csv").set_index(["arm", "class", "metric"])
    found = 100 * metrics.loc["bow atoms=100", "normal", "sensitivity"]
    assert rows[0] == [
        "Method",
        "Measure",
        "50 atoms",
        "100 atoms",
        "500 atoms",
        "1000 atoms",
        "Best setting (nested)",
    ]
    assert [row[0] for row in rows[1::3]] == [
        "Bag of words",
        "K-SVD",
        "Published: sparse coding",
        "Published: bag of words",
    ]
    assert (rows[2][1], rows[2][3]) == ("Sensitivity", f"{found['value']:.1f} ± {found['sd']:.1f}")
    nested = 100 * metrics.loc["bow (nested)", "normal", "sensitivity"]
    assert rows[2][-1] == f"{nested['value']:.1f} ± {nested['sd']:.1f}"


def test_a_nested_arm_over_several_series_has_rows_of_its_own(tmp_path):
    arms = [*sweep("k", (5, 9), 1, pooling="max"), *sweep("k", (5, 9), 1, pooling="average")]
    view = view_of(tmp_path, *made_up_study([*arms, (Arm(name="k (nested)", family="k", role="nested"), 1)]))
    rows = study_tables(view)["classes"][0].rows[::3]
    assert [(row[0], *map(bool, row[2:])) for row in rows] == [
        ("k (pooling max)", True, True, False),
        ("k (pooling average)", True, True, False),
        ("k (nested)", False, False, True),
    ]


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
        *re.split(r"\nTable \d+\. ", word_text(swept).partition("\nFigure 1")[0]),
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
    assert read(odd).index("The shortcut audit failed") < read(odd).index("balanced accuracy")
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
    drawn = set(ElementTree.parse(odd / "figures/calibration.svg").getroot().itertext())
    assert {ODD_ARM, *ODD_CLASSES} <= drawn
    assert all(name in word_text(odd) for name in (ODD_ARM, *ODD_CLASSES))
    workbook = openpyxl.load_workbook(odd / "tables/tables.xlsx")
    kinds = {cell.data_type for sheet in workbook for row in sheet for cell in row if cell.value == "=1+1"}
    assert kinds == {"s"}
    assert not any(re.search(r'(^|,)"?=', file.read_text("utf-8"), re.M) for file in odd.rglob("*.csv"))


def test_a_copy_to_share_is_redrawn_without_photographs_or_statistics(swept, tmp_path, monkeypatch):
    monkeypatch.delattr("retina.study.results.store.analyse")
    copy = tmp_path / "copy"
    assert CliRunner().invoke(app, ["report", str(swept), "--out", str(copy)]).exit_code == 0
    assert "image/jpeg" in read(swept) and 'cx="25.0" cy="50.0"' in read(swept)
    assert "image/jpeg" not in read(copy) and "image/png" in read(copy)
    assert not list(copy.rglob("*.jpg")) and "eyes/" in read(swept) and "eyes/" not in read(copy)
    for name in ("tables/tables.tex", "figures/roc.svg", "figures/roc.pdf", "figures/roc.png", "metrics.csv"):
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
    view_of(tmp_path, *made_up_study([("model", 1.0)], counts=counts, folds=1))
    page = write_report(tmp_path).read_text("utf-8")
    assert "No image is of class “drusen”" in page
    assert "this test cannot judge it" in text_of(page, "#result")
    assert [row[3] for row in rows_of(page, "arm-1")] == ["drusen (n = 0, not judged)"] + ["undefined"] * 9
    numbers = openpyxl.load_workbook(tmp_path / "tables/tables.xlsx")["metrics"].values
    assert {row[3] for row in numbers if row[1] == "drusen"} == {"undefined"}
    assert "±" not in page


def test_the_page_the_word_file_and_the_terminal_open_with_the_same_words(swept, monkeypatch):
    result = view_of(swept).paragraphs
    assert re.match(r"K-SVD \(nested\) did better than bag of words \(nested\), by \d", result[0])
    assert text_of(read(swept), "#result p:not(.alert)") == " ".join(result)
    assert word_text(swept).replace("\N{MINUS SIGN}", "-").splitlines()[2 : 2 + len(result)] == result
    monkeypatch.setattr("retina.study.report.page.write_report", lambda *_, **__: None)
    printed = CliRunner().invoke(app, ["report", str(swept)]).stdout
    assert " ".join(printed.split()).startswith(" ".join(result))


def test_a_method_goes_by_its_name_everywhere_but_in_the_key_to_the_files(swept):
    texts = [read(swept, name) for name in ("methods.md", "tables/tables.md", "figures/roc.svg")]
    texts += [word_text(swept), text_of(read(swept), "main > :not(.screen-only)")]
    assert all("K-SVD (" in text and not re.search(r"atoms=|\bksvd\b|\bbow\b", text) for text in texts)
    assert "Bag of words (100 atoms) bow atoms=100" in text_of(read(swept), "section.screen-only td")


def test_each_term_that_is_used_is_defined_once(swept, odd):
    terms = text_of(read(swept), "dt").split(": ")
    assert len(terms) == len(set(terms))
    assert {"Balanced accuracy", "AUC", "Corrected p", "Atom", "Nested", "PPV", "Brier score"} <= set(terms)
    assert "Atom" not in text_of(read(odd), "dt")


def test_the_methods_give_the_dictionary_the_field_and_the_intervals(swept):
    methods = read(swept, "methods.md")
    assert "resampled to 384 by 384 pixels" in methods
    assert "factor between 1 and 2" in methods and "logit" not in methods
    assert "at most 3 of those atoms for each descriptor" in methods
    assert re.search(r"K-SVD \((\d+) atoms\)\. SIFT[^\n]* dictionary of \1 atoms", methods)


def test_the_methods_of_an_external_test_name_the_test_set_apart_from_the_training_sets(tmp_path):
    trained = "The model was trained on 90 images from north."
    predictions, record, images = made_up_study(
        [("clinic", 1.0)], folds=1, config={"data": [{"manifest": "visit.xlsx"}]}, notes=[trained]
    )
    methods = methods_sections(view_of(tmp_path, predictions, record, images.assign(source="007")))
    assert "test set was 120 colour fundus photographs from 007, listed in visit.xlsx" in methods["Images"][0]
    assert "binormal" in methods["Statistics"][0] and "factor" not in methods["Statistics"][0]
    assert "north" not in methods["Images"][0] and methods["Models"][-1] == trained


def test_each_error_says_what_its_rings_are_evidence_of(swept):
    captions = text_of(read(swept), ".gallery figcaption").split("Labelled")[1:]
    expected = [
        "Solid rings: what it took for drusen, the wrong call.",
        "Dashed rings: what looked to it most like drusen, the true class.",
        # The rest are as release 0.1.0 saved them, without the class.
        "Dashed rings: what looked to it most like exudates, the true class.",
        "Rings: what it took for drusen or, if nothing, what looked most like exudates.",
        "No rings",
    ]
    assert all(words in caption for words, caption in zip(expected, captions, strict=True))
    assert read(swept).count("enlarge true-class") == 2


def test_a_mosaic_has_a_key_and_says_how_many_atoms_it_leaves_out(swept):
    assert text_of(read(swept), ".atoms figcaption") == "K-SVD (100 atoms). The first 64 of 100 atoms."
    assert "strokes point to the brighter side" in text_of(read(swept), "#atoms + p")


def test_an_old_folders_subgroups_by_graders_or_by_spelling_are_not_shown(swept):
    view = view_of(swept)
    left = view.statistics.subgroups.query("subgroup == 'left'")
    saved = {"drusen g1": "Y N", "grader 2": "a b", "gradable": "Y CG", "smoker": "Y yes", "camera": "A B"}
    parts = [left.assign(column=name, subgroup=level) for name in saved for level in saved[name].split()]
    view.statistics = replace(view.statistics, subgroups=pd.concat(parts))
    assert set(view.subgroups["column"]) == {"camera"}


def test_a_sweeps_winner_is_never_shown_alone_without_saying_that_it_was_picked(swept, tmp_path):
    arms = [*sweep("ksvd", [5], 0.5), *sweep("ksvd", [9], 3.0), ("lone", 1.0)]
    view = view_of(tmp_path, *made_up_study(arms, protocol=Protocol(kind="fixed-folds", folds=3)))
    warning = "and so perhaps too high: K-SVD (9 atoms)."

    tables = [table for some in study_tables(view).values() for table in some]
    assert {table.name for table in tables if warning in " ".join(table.notes)} == {
        "arm-1",
        "subgroups-1",
        "folds",
    }
    figures = {drawing.name for drawing in study_figures(view) if drawing.caption.endswith(warning)}
    assert figures == {"confusion", "roc", "calibration", "calibration-balanced"}
    assert "Picked" not in read(swept)


def test_nested_arms_are_not_said_to_have_scored_highest(swept):
    assert text_of(read(swept), "#curves + p").startswith("A method with several settings is shown once")


@pytest.mark.parametrize("chosen", [None, ["gradable"]])
def test_our_gradable_subgroup_is_not_taken_for_the_graders(tmp_path, chosen):
    predictions, record, images = made_up_study(
        [("a", 1.0)], analysis=Analysis(resamples=200, subgroups=chosen)
    )
    answers = ["yes", "no"] * 60
    view = view_of(
        tmp_path, predictions, record, images.assign(gradable=answers, **{FOUND_GRADABLE: answers})
    )
    [table] = study_tables(view)["subgroups"]
    assert ("automatic quality check" in " ".join(table.notes)) == (chosen is None)


def test_the_outlines_table_has_its_terms_defined_and_warns_of_training_eyes():
    metrics = ["dice", "lesion_sensitivity", "lesion_precision", "area_icc"]
    figures = {"kind": "exudates", "images": 9, "value": 0.5, "ci_low": 0.4, "ci_high": 0.6}
    text = outline_table(pd.DataFrame({"metric": metrics} | figures)).markdown()
    wanted = {"Dice", "Intraclass correlation", "Lesion-level precision", "Limits of agreement"}
    assert wanted <= set(terms_in(text)) and "inflate these figures" in text
