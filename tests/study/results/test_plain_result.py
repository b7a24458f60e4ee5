import math
from dataclasses import replace

import pytest

from retina.study.config.schema import config_from
from retina.study.report.methods_text import methods_sections
from retina.study.report.tables.study import study_tables
from retina.study.results.names import Names
from retina.study.results.record import Analysis, Arm, Protocol, Record
from tests.made_up_results import blind, made_up_study, sweep
from tests.study.report.reading import view_of

QUICK = Analysis(resamples=200, subgroups=[])


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    view_of(folder, *made_up_study([("poor", 1.0), ("good", 2.0)], analysis=QUICK))
    return folder


def with_differences(folder, accuracy, auc):
    """Each is the difference of poor less good, its interval and its corrected p."""
    view = view_of(folder)
    table = view.statistics.differences.copy()
    table[["difference", "ci_low", "ci_high", "p_holm"]] = [accuracy, auc]
    view.statistics = replace(view.statistics, differences=table)
    return view


UNCLEAR, CLEAR, BY_LUCK = (
    (-0.014, -0.053, 0.024, 0.9),
    (-0.12, -0.16, -0.08, 0.0001),
    (-0.03, -0.06, -0.01, 0.16),
)


@pytest.mark.parametrize(
    ("accuracy", "auc", "lead", "detail", "verdict"),
    [
        (UNCLEAR, UNCLEAR, "No clear difference: 1.4 points (-2.4 to 5.3)", "equally good", "neither"),
        (CLEAR, CLEAR, "good did better than poor, by 12.0 points (8.0 to 16.0)", "p < 0.001", "second"),
        (UNCLEAR, (0.05, 0.02, 0.08, 0.01), "No clear", "AUC poor is clearly ahead", "first, in AUC"),
        (BY_LUCK, UNCLEAR, "No clear difference: 3.0 points (1.0 to 6.0)", "Believe the p-value", "neither"),
    ],
)
def test_the_result_opens_with_the_comparison(pair, accuracy, auc, lead, detail, verdict):
    view = with_differences(pair, accuracy, auc)
    assert view.paragraphs[0].startswith(lead) and detail in view.paragraphs[1]
    [table] = study_tables(view)["differences"]
    assert table.rows[0][:3] == ["poor", "good", verdict]
    assert table.rows[0][3].endswith("†") == ("Believe" in " ".join(table.notes)) == (accuracy == BY_LUCK)


def test_a_comparison_that_could_not_be_made_is_not_called_a_draw(pair):
    untested = (-0.2, math.nan, math.nan, math.nan)
    view = with_differences(pair, untested, untested)
    lead = "The gap between good and poor could not be tested"
    assert view.paragraphs[0] == f"{lead}: a class has too few patients."
    [table] = study_tables(view)["differences"]
    assert table.rows[0][2] == "not tested" and "Holm" not in " ".join(table.notes)
    assert "Holm" not in methods_sections(view)["Statistics"][0]
    old = with_differences(pair, untested, untested)
    old.record.format_version = 1
    assert old.paragraphs[0] == f"{lead}."


def test_only_the_tests_that_were_made_are_counted(tmp_path):
    study = made_up_study([("a", 3.0), ("b", 2.0), ("c", 1.0), blind(0)], analysis=QUICK)
    view = view_of(tmp_path, *study)
    table = view.statistics.differences.copy()
    table[["difference", "ci_low", "ci_high", "p_holm"]] = (0.03, 0.01, 0.06, 0.16)
    table.loc[3:, ["ci_low", "ci_high", "p_holm"]] = math.nan
    view.statistics = replace(view.statistics, differences=table)
    assert "the 3 tests that were made" in view.paragraphs[1] and "Of 1 other pair" in view.paragraphs[1]
    notes = " ".join(study_tables(view)["differences"][0].notes)
    assert "over 3 tests" in notes and "the 3 tests" in notes
    told = "over 3 tests between methods and, separately, 6 tests against the lesion-blind control."
    assert methods_sections(view)["Statistics"][0].endswith(told)


def test_each_score_is_named_and_a_tie_proves_nothing(tmp_path):
    view = view_of(tmp_path, *made_up_study([("a", 20.0), ("b", 20.0)], analysis=QUICK))
    assert view.paragraphs[1].startswith("a scored 100.0% and b 100.0% (corrected p = 1.000).")
    assert "does not show that they are equally good" in view.paragraphs[1]


def test_a_perfect_method_beats_a_constant_one(tmp_path):
    predictions, record, images = made_up_study([("a", 20.0), ("b", 0.0)], analysis=QUICK)
    predictions.loc[predictions["arm"] == "b", "predicted"] = "normal"
    view = view_of(tmp_path, predictions, record, images)
    assert view.paragraphs[0].startswith("a did better than b, by 66.7 points (")


def test_a_lone_method_that_may_be_guessing_is_said_to_be(tmp_path):
    view = view_of(tmp_path, *made_up_study([("coin", 0.0)], analysis=QUICK))
    assert view.paragraphs[0].startswith("coin reached a balanced accuracy of")
    assert "not clearly better than guessing, which gives 33.3%" in view.paragraphs[1]


def test_a_sweep_is_told_by_its_nested_arm_which_is_no_rival_of_its_own_settings(tmp_path):
    nested = Arm(name="k (nested)", family="k", role="nested")
    text = view_of(
        tmp_path, *made_up_study([*sweep("k", (5, 9), 3.0), (nested, 1.0)], analysis=QUICK)
    ).paragraphs
    assert "k (atoms 5)" in text[0] and "k (atoms 9)" in text[0]
    assert text[2].startswith("k (nested) reached") and "the one to quote" in text[2]


def test_a_win_over_the_reference_is_not_passed_off_as_a_win_over_all(tmp_path):
    analysis = QUICK.model_copy(update={"reference": "old"})
    view = view_of(tmp_path, *made_up_study([("old", 0.2), ("a", 4.0), ("b", 2.0)], analysis=analysis))
    assert view.paragraphs[0].startswith("a did better than old")
    assert "b scored" in view.paragraphs[1] and "was not tested against a" in view.paragraphs[1]


@pytest.mark.parametrize(
    ("arms", "expected"),
    [
        ({"ksvd": {}, "bow": {"vocabulary": "kmeans"}}, ["K-SVD", "Bag of words"]),
        ({"ksvd": {"atoms": [8, 9]}}, ["K-SVD (8 atoms)", "K-SVD (9 atoms)"]),
        ({"ksvd": {"descriptor": ["sift", "hog"]}}, ["K-SVD (SIFT)", "K-SVD (HOG)"]),
        ({"mine": {"vocabulary": ["ksvd", "kmeans"]}}, ["K-SVD (mine)", "Bag of words (mine)"]),
        (
            {"supervised": {"method": "supervised"}, "x": {"method": "dinov2"}},
            ["Supervised dictionary", "DINOv2 (x)"],
        ),
        ({"ksvd": {}, "k-svd": {"atoms": 9}}, ["K-SVD (ksvd)", "K-SVD (k-svd)"]),
    ],
)
def test_arms_are_named_for_their_methods_and_never_alike(arms, expected):
    specs = config_from({"manifest": "m.csv", "arms": arms}).arms
    described = [
        Arm(name=arm.name, family=arm.family, swept=arm.swept, settings=arm.settings.model_dump(mode="json"))
        for arm in specs
    ]
    names = Names(Record(title="", classes=[], protocol=Protocol(kind="cross-validation"), arms=described))
    assert [names[arm.name] for arm in specs] == [*expected, "Lesion-blind control"]
