import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

from retina.data.folds import fixed_folds, patient_groups, source_folds, stratified_folds
from retina.errors import RetinaError


def manifest(label, patient=None, **columns):
    """Each argument has a character for each row; a space is a blank."""
    paths = [f"{row}.jpg" for row in range(len(label))]
    cells = {"label": label, "patient": patient or " " * len(label), **columns}
    return pd.DataFrame(
        {"path": paths, "file": paths} | {k: [v.strip() for v in c] for k, c in cells.items()}
    )


def held_out(folds):
    return {fold.name: fold.test.tolist() for fold in folds}


def test_patients_and_copies_chain_but_blanks_stay_apart():
    groups = patient_groups(manifest("aaaaaa", "pPq  q"), copies=[0, 1, 1, 2, 3, 4])
    assert groups.tolist() == [0, 0, 0, 1, 2, 0]


@settings(max_examples=100)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("0123456789  ")), min_size=12, max_size=40),
    st.integers(2, 4),
    st.randoms(),
)
def test_folds_are_a_partition_by_patient_whatever_the_row_order(rows, n_folds, random):
    frame = manifest(*zip(*rows, strict=True))
    groups = patient_groups(frame)
    assume(
        frame["label"].nunique() > 1 and pd.Series(groups).groupby(frame["label"]).nunique().min() >= n_folds
    )
    folds = stratified_folds(frame["label"], groups, n_folds)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(rows)))
    for fold in folds:
        assert len(fold.test) and len(fold.train) + len(fold.test) == len(rows)
        assert set(frame["patient"][fold.train]) & set(frame["patient"][fold.test]) <= {""}
        assert set(frame["label"][fold.train]) == set(frame["label"])

    shuffled = frame.iloc[random.sample(range(len(rows)), len(rows))].reset_index(drop=True)
    again = stratified_folds(shuffled["label"], patient_groups(shuffled), n_folds)
    assert [set(shuffled["path"][f.test]) for f in again] == [set(frame["path"][f.test]) for f in folds]


def test_classes_are_spread_as_evenly_as_by_scikit_learn():
    rng = np.random.default_rng(0)
    labels, groups = rng.choice(["a", "b", "c"], 400, p=[0.7, 0.25, 0.05]), rng.integers(0, 200, 400)

    def unevenness(tests):
        return sum(np.ptp([(labels[test] == name).sum() for test in tests]) for name in "abc")

    theirs = [test for _, test in StratifiedGroupKFold(5).split(labels, labels, groups)]
    assert unevenness([fold.test for fold in stratified_folds(labels, groups, 5)]) <= max(
        unevenness(theirs), 3
    )


def test_repeats_and_seeds_differ_and_are_repeatable():
    def split(seed):
        return [
            tuple(f.test) for f in stratified_folds(list("ab" * 20), np.arange(40), 2, repeats=2, seed=seed)
        ]

    assert split(0) == split(0)
    assert len({*split(0), *split(1)}) == 8


def test_a_small_class_is_refused_with_its_count():
    frame = manifest("aaabbbb", "1234455")
    with pytest.raises(RetinaError, match="'b' has 4 images from 2 patients"):
        stratified_folds(frame["label"], patient_groups(frame), 3)
    with pytest.raises(RetinaError, match="at least two classes"):
        stratified_folds(list("aaa"), [0, 1, 2], 2)


def test_fixed_folds_are_taken_as_given():
    frame = manifest("ababab", fold=["10", "10", "9", "9.0", "Train", "train"])
    folds = fixed_folds(frame, patient_groups(frame), "Fold")
    assert list(held_out(folds).items()) == [("9", [2, 3]), ("10", [0, 1])]
    frame["fold"] = ["test", "test", "val", "val", "train", "train"]
    assert held_out(fixed_folds(frame, patient_groups(frame))) == {"test": [0, 1]}


@pytest.mark.parametrize(
    ("frame", "copies", "cause"),
    [
        (manifest("abab", "p p ", fold="1122"), None, r"0.jpg \(1\), 2.jpg \(2\)"),
        (manifest("abab", fold="1122"), [0, 1, 2, 1], r"1.jpg \(1\), 3.jpg \(2\)"),
        (manifest("abab", fold="1 22"), None, r"blank for:\n  1.jpg"),
        (manifest("aabb", fold="1122"), None, "no 'a' to learn from"),
        (manifest("abab", fold="1111"), None, "at least two values"),
        (manifest("abab"), None, "need a column 'fold'"),
    ],
)
def test_unsound_fixed_folds_are_refused(frame, copies, cause):
    with pytest.raises(RetinaError, match=cause):
        fixed_folds(frame, patient_groups(frame, copies))


def test_a_patient_in_two_sources_is_withheld_from_training():
    frame = manifest("abaaba", "p  p  ", source="xxxyyy")
    first, second = source_folds(frame, patient_groups(frame))
    assert (first.train.tolist(), second.train.tolist()) == ([4, 5], [1, 2])
    assert "1 image left out of training" in first.note


def test_the_only_source_of_a_class_is_never_held_out():
    frame = manifest("abcabab", source="xxxyyzz")
    folds = source_folds(frame, patient_groups(frame))
    assert held_out(folds) == {"y": [3, 4], "z": [5, 6]}
    assert "Without source 'x' there is no 'c'" in folds[0].note
    assert "has no 'c' to test on" in folds[1].note


def test_one_source_for_each_class_is_refused():
    frame = manifest("aabb", source="xxyy")
    with pytest.raises(RetinaError, match="No source can be left out"):
        source_folds(frame, patient_groups(frame))
