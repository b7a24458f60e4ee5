"""What a journal gets, opened by other people's programs."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import openpyxl
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from retina.study.report.figures.drawing import house_style
from retina.study.report.figures.study import study_figures, styles
from retina.study.report.methods_text import methods_sections
from retina.study.report.tables.checklist import checklist
from retina.study.report.tables.latex import latex_tables
from retina.study.report.tables.study import study_tables
from retina.study.report.tables.table import Table
from tests.made_up_results import blind, made_up_study
from tests.study.report.reading import read, rows_of, view_of


def run(program, *arguments, **options):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *arguments], capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-2000:]
    return done.stdout.decode(errors="replace")


def test_the_latex_compiles_whatever_the_names(swept, odd, tmp_path):
    letters = "".join(map(chr, range(0x250))) + "眼底 Друзы βκΩ ≥ 😀 e\u0301"
    names = [letters[start : start + 20] for start in range(0, len(letters), 20)]
    awkward = Table(
        "awkward", names[-1], ["[a]", "*b"], [[name, r"\input{x} --"] for name in names], notes=names
    )
    body = read(swept, "tables/tables.tex") + read(odd, "tables/tables.tex") + latex_tables([awkward])
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}", "utf-8")
    for _ in range(2):  # The second run reads the captions back.
        log = run(
            "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper", cwd=tmp_path
        )
    assert "Float too large" not in log
    assert read(tmp_path, "paper.aux").count(r"\newlabel{tab:") == body.count(r"\label")


def test_no_latex_table_is_shrunk_beyond_reading(swept, tmp_path):
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    measure = r"\renewcommand{\resizebox}[3]{\sbox0{#3}\typeout{natural \the\wd0}}"
    body = read(swept, "tables/tables.tex")
    (tmp_path / "paper.tex").write_text(f"{start}{measure}\n{body}\\end{{document}}", "utf-8")
    log = run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper", cwd=tmp_path)
    widest = max(map(float, re.findall(r"natural ([\d.]+)pt", log)))
    assert 9 * 345 / widest > 6  # points of type, on an article's line of 345


def test_a_continued_latex_table_names_the_block_that_it_continues():
    rows = [["K-SVD", "1"], ["Bag", "2"], *[["", "3"]] * 40]
    assert "\\midrule\nBag & 3" in latex_tables([Table("t", "Title", ["a", "b"], rows)])


def test_a_long_latex_table_breaks_across_pages():
    latex = latex_tables([Table("t", "Title", ["a", "b"], [["x", "1"]] * 90, notes=["Synthetic."])])
    assert [latex.count(part) for part in ("x & 1", r"\end{table}", "Synthetic.", r"\label")] == [90, 3, 3, 1]


@pytest.mark.parametrize("study", ["swept", "odd"])
def test_the_word_file_opens_with_the_tables_of_the_page(study, request):
    folder = request.getfixturevalue(study)
    word, page = (
        BeautifulSoup(html, "html.parser")
        for html in (run("pandoc", "--to=html", "--wrap=none", folder / "report.docx"), read(folder))
    )

    def cells(tables):
        return sorted([" ".join(cell.get_text().split()) for cell in one.select("th, td")] for one in tables)

    assert cells(word.select("table")) == cells(page.select("table[id]"))
    assert len(word.select("img")) == len(list(folder.glob("figures/*.png"))) > 4
    assert methods_sections(view_of(folder))["Statistics"][0] in word.get_text()


def test_every_figure_is_also_a_png_of_300_dpi(swept):
    for svg in swept.glob("figures/*.svg"):
        inches = float(ElementTree.parse(svg).getroot().get("width").removesuffix("pt")) / 72
        with Image.open(svg.with_suffix(".png")) as png:
            assert png.mode == "RGB" and png.info["dpi"] == pytest.approx((300, 300), abs=0.01)
            assert png.width == pytest.approx(300 * inches, abs=1) and png.convert("L").getextrema() == (
                0,
                255,
            )


def test_a_method_has_one_look_in_every_figure(swept):
    looks = {"K-SVD": set(), "Bag of words": set()}
    with house_style():
        figures = [drawing.figure for drawing in study_figures(view_of(swept))]
    legends = [
        legend for figure in figures for legend in (*figure.legends, *(a.get_legend() for a in figure.axes))
    ]
    for legend in filter(None, legends):
        for line, text in zip(legend.get_lines(), legend.get_texts(), strict=True):
            for name in (name for name in looks if name in text.get_text().replace("\n", " ")):
                looks[name].add((line.get_color(), line.get_linestyle(), line.get_marker()))
    assert looks == {"Bag of words": {("#0072b2", "-", "o")}, "K-SVD": {("#d55e00", "--", "s")}}
    points = [line for line in figures[0].axes[0].lines if line.get_marker() in "os"]
    assert {(line.get_color(), line.get_marker()) for line in points} == {("#0072b2", "o"), ("#d55e00", "s")}


def test_the_lines_of_one_figure_differ_in_grey(tmp_path):
    view = view_of(tmp_path, *made_up_study([*((f"m{n}", 0.5 + n % 4) for n in range(9)), blind(0)]))
    drawn = view.statistics.roc["arm"].unique()
    assert len({styles(view)[arm]["linestyle"] for arm in drawn}) == len(drawn) == 7


def test_the_roc_legend_gives_each_curves_auc(swept):
    view = view_of(swept)
    legend = " ".join(" ".join(ElementTree.parse(swept / "figures/roc.svg").getroot().itertext()).split())
    expected = [view.metric("bow (nested)", name, "auc")["value"] for name in view.record.classes]
    assert re.findall(r"AUC (\S+): Bag of words", legend) == [f"{auc:.3f}" for auc in expected]


def test_the_sheets_are_named_for_their_class(swept):
    workbook = openpyxl.load_workbook(swept / "tables/tables.xlsx")
    assert workbook.sheetnames[1:4] == ["Class normal", "Class exudates", "Class drusen"]
    assert workbook["Class drusen"].column_dimensions["A"].width > len("Published: sparse coding")


def test_the_checklist_has_every_item_and_points_only_to_what_is_there(swept, odd, tmp_path):
    external = view_of(tmp_path, *made_up_study([("model", 1.0)], folds=1))
    status = []
    for view in (view_of(swept), view_of(odd), external):
        rows = checklist(view).rows
        assert len(rows) == 52 and {int(row[0].rstrip("abcdefg")) for row in rows} == set(range(1, 28))
        titles = [table.title for tables in study_tables(view).values() for table in tables]
        for place in (place for row in rows if row[3] for place in row[3].split("; ")):
            place = place.partition(" (")[0]
            if place.startswith("Methods: "):
                assert set(place.removeprefix("Methods: ").split(" and ")) <= set(methods_sections(view))
            else:
                assert any(title.startswith(place) for title in titles)
        status.append({row[0]: row[2] for row in rows})
    assert all(each[item] == "Left to the author" for each in status for item in ("8b", "10", "14", "17"))
    assert [each["23b"] for each in status] == ["Left to the author", "In part", "Left to the author"]
    assert [each["12c"] for each in status] == ["In part", "In part", "Does not apply"]
    assert len(rows_of(read(swept), "checklist")) == 53
