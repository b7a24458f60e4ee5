import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from retina.evaluation.prevalence import COLUMNS, estimate_prevalence
from retina.model.held_out import HeldOut

CLASSES = ("normal", "drusen", "exudates")
NAMES = np.array(CLASSES)
P = [f"p_{name}" for name in CLASSES]


def scored(truth, rng, apart=2.0, haze=0.0):
    """(people, eyes) classes to probabilities. Fellow eyes share errors, and haze looks like drusen."""
    noise = 0.6 * rng.normal(size=(len(truth), 1, 3)) + 0.8 * rng.normal(size=(*truth.shape, 3))
    noise[..., 1] += haze * (truth == 0)
    return softmax(apart * (apart * np.eye(3)[truth] + noise), axis=2).reshape(-1, 3)


def held_out(per_class=400, apart=2.0, seed=0):
    truth = np.repeat([0, 1, 2], per_class)
    probabilities = scored(truth[:, None], np.random.default_rng(seed), apart)
    return HeldOut(probabilities, truth, np.full(len(truth), "elsewhere"), np.arange(len(truth)))


def clinic(size, drusen=0.2, eyes=2, bilateral=0.7, seed=1, **scoring):
    rng = np.random.default_rng(seed)
    truth = np.repeat(rng.choice(3, (size, 1), p=[0.9 - drusen, drusen, 0.1]), eyes, axis=1)
    truth[rng.random(size) > bilateral, 1:] = 0
    truth = rng.permuted(truth, axis=1)
    probabilities = scored(truth, rng, **scoring)
    return pd.DataFrame(probabilities, columns=P).assign(
        patient=np.repeat([f"P{number}" for number in range(size)], eyes),
        visit="",
        eye=["left", "right"][:eyes] * size,
        label=NAMES[probabilities.argmax(axis=1)],
        findings="",
        truth=NAMES[truth.ravel()],
    )


def drusen_rows(images, stored=None, by=()):
    table = estimate_prevalence(images, CLASSES, stored, by)
    return table[table["lesion"] == "drusen"].reset_index(drop=True)


def drusen(images, stored=None):
    return drusen_rows(images, stored).iloc[0]


@pytest.mark.parametrize(("eyes", "bilateral"), [(1, 1), (2, 0), (2, 1)])
@pytest.mark.parametrize("share", [0.05, 0.4])
def test_stored_scores_correct_the_count_of_people(share, eyes, bilateral):
    row = drusen(clinic(8000, share, eyes, bilateral), held_out(2000))
    assert row.prevalence == pytest.approx(share, abs=0.025)
    assert row.ci_low < share < row.ci_high < row.ci_low + 0.2
    assert row.method == "other clinics" and "other clinics: 6,000 patients" in row.basis
    assert share > 0.1 or row.labelled / row.people > 2 * share


def test_small_cohorts_are_covered():
    images = clinic(6000).assign(cohort=np.arange(12_000) // 60)
    rows = drusen_rows(images, held_out(), ["cohort"])[1:]
    assert list(rows["value"]) == [str(number) for number in range(200)]
    assert 0.93 <= ((rows["ci_low"] <= 0.2) & (rows["ci_high"] >= 0.2)).mean() < 1


def test_fewer_held_out_patients_widen_the_interval():
    few, many = (drusen(clinic(3000, 0.4), held_out(count)) for count in (15, 1000))
    assert few.ci_high - few.ci_low > 1.5 * (many.ci_high - many.ci_low)


def test_either_of_two_unlike_sources_gets_the_right_answer():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], 1000)[:, None]
    scores = np.vstack([scored(truth, rng, haze=haze) for haze in (-0.7, 0.7)])
    stored = HeldOut(scores, np.tile(truth[:, 0], 2), np.repeat(["clear", "hazy"], 3000), np.arange(6000))
    rows = [drusen(clinic(8000, 0.1, eyes=1, haze=haze), stored) for haze in (-0.7, 0.7)]
    assert (rows[1].labelled - rows[0].labelled) / 8000 > 0.1
    assert [row.prevalence for row in rows] == pytest.approx([0.1, 0.1], abs=0.04)
    assert all(row.ci_low < 0.1 < row.ci_high for row in rows)


@pytest.mark.parametrize("eyes", [1, 2])
def test_grading_mostly_referred_eyes_on_another_camera_is_not_biased(eyes):
    images = clinic(6000, eyes=eyes, haze=1.5)
    chance = np.where(images["label"] == "normal", 0.05, 0.4)
    images["findings"] = images["truth"].where(np.random.default_rng(0).random(len(images)) < chance, "")
    row = drusen(images, held_out())
    assert row.method == "graded sample" and row.prevalence == pytest.approx(0.2, abs=0.02)
    assert row.ci_low < 0.2 < row.ci_high < row.ci_low + 0.06
    assert drusen(images.assign(findings=""), held_out()).prevalence > 0.3


def test_grading_only_referred_eyes_is_told():
    images = clinic(300)
    row = drusen(images.assign(findings=images["truth"].where(images["label"] != "normal", "")))
    assert "few or no eyes labelled normal" in row.basis and row.ci_low < 0.2 < row.ci_high


@pytest.mark.parametrize("cases", [0, 7, 30])
def test_grades_of_every_eye_give_their_own_share_whatever_the_model_says(cases):
    images = clinic(30).assign(findings="other")
    images.loc[np.arange(cases) * 2, "findings"] = "Exudates; drusen"
    exact = binomtest(cases, 30).proportion_ci()
    for row in estimate_prevalence(images, CLASSES, None).itertuples():
        assert row.prevalence == pytest.approx(cases / 30)
        assert (row.ci_low, row.ci_high) == pytest.approx(exact, abs=0.015)


def test_an_ungraded_visit_takes_the_error_rates_of_the_graded_one():
    first, second = clinic(3000, 0.3, haze=1.5), clinic(3000, 0.1, haze=1.5, seed=2)
    first["findings"] = first["truth"].where(first.index < 1200, "")
    rows = drusen_rows(pd.concat([first.assign(visit="baseline"), second.assign(visit="year 1")]), held_out())
    assert list(rows["method"]) == ["graded sample", "own error rates"]
    assert rows["ci_low"][0] < 0.3 < rows["ci_high"][0]
    assert rows["ci_low"][1] < 0.1 < rows["ci_high"][1] < drusen(second, held_out()).prevalence


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (None, "holds no scores"),
        (held_out(5), "too few"),
        (held_out(apart=0), "mistaken"),
        (held_out(apart=0.05), ""),
    ],
)
def test_without_usable_error_rates_there_are_only_counts(stored, cause):
    images = clinic(100)
    row = drusen(images.assign(findings=images["truth"].where(images.index < 10, "")), stored)
    assert np.isnan([row.prevalence, row.ci_low, row.ci_high]).all()
    assert row.method == "none" and cause in row.basis and "grade at least 30" in row.basis
    assert row.labelled == images.query("label == 'drusen'")["patient"].nunique()


def test_who_is_counted():
    rows = [
        ("A", "left", "drusen", "north"),
        ("A", "left", "drusen", "north"),
        ("A", "right", "drusen", "south"),
        ("B", "left", "other", "north"),
        ("B", "right", "", "north"),
        ("C", "left", "", ""),
        ("", "", "drusen", "south"),
        ("", "", "normal", "south"),
    ]
    images = pd.DataFrame(rows, columns=["patient", "eye", "label", "camera"])
    images[P] = np.where(images[["label"]] == "", np.nan, np.full((1, 3), 1 / 3))
    found = drusen_rows(images.assign(findings="cannot grade"), held_out(), ["camera"])
    assert found[["value", "people", "one_eye", "ungradable", "labelled", "graded"]].to_numpy().tolist() == [
        ["", 4, 3, 1, 2, 0],
        ["north", 2, 2, 0, 1, 0],
        ["south", 3, 3, 0, 2, 0],
        ["", 0, 0, 1, 0, 0],
    ]
    assert list(found["prevalence"].isna()) == [False, False, False, True]
    assert list(estimate_prevalence(images[:0], CLASSES, None, ["camera"]).columns) == list(COLUMNS)


def test_more_photographs_unknown_sides_and_the_order_of_rows_change_nothing():
    images, stored = clinic(200), held_out()
    twice = pd.concat([images, images]).sample(frac=1, random_state=0)
    expected = drusen(images, stored)[["prevalence", "ci_low", "ci_high", "people"]].tolist()
    for changed in (twice, twice.assign(eye=""), images.assign(eye=None)):
        assert drusen(changed, stored)[
            ["prevalence", "ci_low", "ci_high", "people"]
        ].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("visits", "expected"),
    [
        (["month 12", "month 6", "month 6"], {"month 6": (2, 0), "month 12": (1, 1)}),
        (["2019", "2021", "2021"], {"each person's visit 1": (2, 1), "2019": (1, 1), "2021": (2, 0)}),
        (
            ["2024-05-01", "2023-01-09", "2025-02-03"],
            {"each person's visit 1": (2, 0), "each person's visit 2": (1, 1)},
        ),
    ],
)
def test_a_person_counts_once_in_each_visit(visits, expected):
    images = clinic(3, eyes=1).assign(
        patient=["A", "A", "B"], visit=visits, label=["drusen", "normal", "normal"]
    )
    found = [(row.visit, (row.people, row.labelled)) for row in drusen_rows(images).itertuples()]
    assert found == list(expected.items())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [("drusen", "healthy"), ("mild", "severe"), ("a", "normal", "b", "c")])
def test_any_classes_and_any_small_table_give_an_ordered_interval(classes):
    rng, truth = np.random.default_rng(0), np.arange(120) % len(classes)
    certain = np.eye(len(classes))
    stored = HeldOut(certain[truth], truth, np.full(120, ""), np.arange(120))
    for size in (1, 2, 3, 5, 8, 200, 200):
        probabilities = rng.dirichlet(np.full(len(classes), rng.choice([0.01, 1])), size).round(4)
        images = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes]).assign(
            patient=rng.integers(size, size=size),
            visit=rng.choice(["", "1", "end"][: rng.integers(1, 4)], size),
            eye=rng.choice(["left", "right", ""], size),
            label=rng.choice([*classes, "other", ""], size),
            findings=rng.choice([*classes, ";".join(classes), *[""] * rng.integers(9)], size),
            site=rng.integers(9, size=size),
        )
        table = estimate_prevalence(images, classes, stored, ["site"])
        figures = table.loc[table["method"] != "none", ["ci_low", "prevalence", "ci_high"]].to_numpy()
        assert (np.diff(figures, prepend=0, append=1) >= 0).all()
        assert table["prevalence"][table["people"] > 2].notna().all()
