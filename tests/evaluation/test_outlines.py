import numpy as np
import pandas as pd
import pytest

from retina.evaluation.outlines import intraclass_correlation, outline_agreement


def overlaps(count, seed):
    rng = np.random.default_rng(seed)
    marked = rng.uniform(1, 3, count)
    outlined = marked + rng.normal(0.1, 0.2, count)
    shares = {"marked_share": marked, "outlined_share": outlined}
    shares["common_share"] = (marked + outlined) / 2 * rng.uniform(0.5, 0.9, count)
    counts = {"marks": 10, "marks_found": rng.binomial(10, 0.8, count), "outlines": 5, "outlines_right": 5}
    areas = {"marked_mm2": marked, "outlined_mm2": outlined}
    return pd.DataFrame({"kind": "exudates", "group": range(count)} | areas | shares | counts)


def test_the_intraclass_correlation_is_that_of_the_analysis_of_variance():
    table = overlaps(12, 0)[["marked_mm2", "outlined_mm2"]].to_numpy()
    eyes, raters = table.mean(axis=1, keepdims=True), table.mean(axis=0)
    between_eyes, between_raters = 2 * eyes.var(ddof=1), 12 * raters.var(ddof=1)
    error = ((table - eyes - raters + table.mean()) ** 2).sum() / 11
    expected = (between_eyes - error) / (between_eyes + error + 2 * (between_raters - error) / 12)
    assert intraclass_correlation(*table.T, np.ones((1, 12))) == pytest.approx(expected)


def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    truth = pd.Series(
        {
            "dice": 0.7,
            "lesion_sensitivity": 0.8,
            "area_bias_mm2": 0.1,
            "area_upper_limit_mm2": 0.1 + 1.96 * 0.2,
        }
    )
    tables = [
        outline_agreement(overlaps(25, seed), 200, 0).set_index("metric").loc[truth.index]
        for seed in range(60)
    ]
    assert np.mean([truth.between(each["ci_low"], each["ci_high"]) for each in tables], axis=0).min() > 0.85


def test_fellow_eyes_add_no_certainty_and_a_perfect_score_still_has_an_interval():
    eyes = overlaps(20, 0)
    once, twice = (
        outline_agreement(table, 200, 0).set_index("metric") for table in (eyes, pd.concat([eyes] * 2))
    )
    assert twice.loc["dice", "ci_low"] == pytest.approx(once.loc["dice", "ci_low"])
    assert 0.7 < once.loc["lesion_precision", "ci_low"] < once.loc["lesion_precision", "value"] == 1
    assert outline_agreement(eyes[:1], 200, 0)["ci_low"].isna().all()
