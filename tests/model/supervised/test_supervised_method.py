from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from retina.core.bags import BagClassifier, Batch, Layer
from retina.data.synthetic.samples import make_samples
from retina.imaging.load import load_field, load_rgb
from retina.model.method import Example, Training
from retina.model.supervised import fitting, painting
from retina.model.supervised.bags import Variants, describe_sets
from retina.model.supervised.composites import make_composites, recipes_for
from retina.model.supervised.method import Supervised
from retina.model.supervised.settings import SupervisedSettings
from retina.study.lesion_masks import onto_field

CLASSES = ("normal", "drusen", "exudates")
# Dark spots come first, to show that nothing depends on the order.
SETTINGS = SupervisedSettings(
    descriptors=("dark_spots", "bright_spots"), layer_atoms=(16, 8), members=2, steps=150, views=3
)
METHOD = Supervised(SETTINGS)


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    manifest = make_samples(tmp_path_factory.mktemp("eyes"), patients_per_class=3)
    rows, examples = pd.read_csv(manifest).fillna(""), []
    for row in rows.itertuples():
        field = load_field(manifest.parent / row.path)
        lesions = onto_field(load_rgb(manifest.parent / row.mask).any(axis=2), field) if row.mask else None
        prepared = METHOD.prepare(field, row.Index, lesions)
        examples.append(Example(lambda prepared=prepared: prepared, lambda field=field: field))
    labels = np.array([CLASSES.index(label) for label in rows["label"]])
    return Training(examples, labels, CLASSES, pd.factorize(rows["patient"])[0], rows["source"].to_numpy(), 0)


@pytest.fixture(scope="module")
def state(training):
    return METHOD.fit(training)


def first_of(training, name):
    return training.examples[training.labels.tolist().index(CLASSES.index(name))]


def test_the_members_score_together_as_they_do_one_by_one(training, state):
    field = first_of(training, "drusen").field()
    batches = Batch.of([tuple(part.values for part in describe_sets(field, METHOD._sets()))])
    scores = []
    for member in state["members"]:
        stacks = [[Layer(**layer) for layer in stack] for stack in member["stacks"]]
        scores.append(BagClassifier(stacks, member["weights"], member["bias"]).trace(batches).scores[0])
    odds = np.exp(np.mean(scores, axis=0))
    assert METHOD.restore(state, CLASSES).assess(field).probabilities == pytest.approx(
        odds / odds.sum(), 1e-3
    )


def test_a_study_scores_the_prepared_bag_exactly_as_a_screening_scores_the_field(training, state):
    predictor, example = METHOD.restore(state, CLASSES), first_of(training, "exudates")
    without_field = example._replace(field=None)
    np.testing.assert_array_equal(
        predictor.predict(without_field), predictor.assess(example.field()).probabilities
    )


def test_doubt_between_two_lesions_is_no_sign_of_both(training, state):
    unsure = [
        member | {"weights": 0 * member["weights"], "bias": np.array([-9, 0, 0])}
        for member in state["members"]
    ]
    found = METHOD.restore(state | {"members": unsure}, CLASSES).assess(first_of(training, "normal").field())
    assert found.probabilities[1:] == pytest.approx([0.5, 0.5], abs=0.01)
    assert not found.both_lesions


def test_marked_lesions_reach_the_bright_spots_of_a_normal_eye_whichever_set_is_first(training):
    host, grafts = first_of(training, "normal").field(), first_of(training, "exudates").prepared()["grafts"]
    grafted = painting.with_graft(host, grafts[0], np.random.default_rng(0))
    brighter = grafted.pixels[..., 1] > host.pixels[..., 1] * 1.1
    dark, bright = describe_sets(grafted, METHOD._sets())
    hits = [brighter[tuple((part.positions[:3, ::-1] * 512).astype(int).T)].sum() for part in (dark, bright)]
    assert 0 < brighter.mean() < 0.02
    assert hits[0] == 0 and hits[1] >= 2


@pytest.mark.parametrize("paint", [painting.with_drusen, painting.with_scar])
def test_a_painted_lesion_shows_alike_in_the_field_and_its_detail(training, paint):
    host = first_of(training, "normal").field()
    host = replace(host, detail=host.pixels.repeat(2, axis=0).repeat(2, axis=1))
    painted = paint(host, np.random.default_rng(1))
    coarse = painted.pixels.astype(float) - host.pixels
    fine = (painted.detail.astype(float) - host.detail)[::2, ::2]
    assert np.corrcoef(coarse[host.mask].ravel(), fine[host.mask].ravel())[0, 1] > 0.9


def test_a_member_learns_from_no_composite_that_holds_part_of_an_eye_it_left_out(training):
    grafts = [example.prepared()["grafts"] for example in training.examples]
    composites = make_composites(training, grafts, np.ones(len(grafts)), METHOD._sets(), n_views=1)
    donor = next(composite.rows[1] for composite in composites if composite.recipe.donor is not None)
    assert CLASSES[training.labels[donor]] == "exudates"
    kept = {id(eye.views[0]) for eye in fitting._made_of(composites, set(range(len(grafts))) - {donor})}
    assert kept == {id(composite.bag) for composite in composites if donor not in composite.rows}


def test_lesions_are_added_only_where_the_class_names_say_what_they_are():
    assert recipes_for(("mild", "severe"), marked={1}) == []
    assert recipes_for(("Healthy", "glaucoma"), marked=set()) == []
    [graft] = recipes_for(("Healthy", "haemorrhage"), marked={1})
    assert (graft.host, graft.additions, graft.result, graft.donor) == (0, ("graft",), 1, 1)
    assert {recipe.result for recipe in recipes_for(("Drusen", "normal"), marked=set())} == {0}


def test_each_source_weighs_its_classes_alike():
    labels, sources = np.array([0] * 9 + [1, 2, 2] + [0, 1, 1, 1]), np.array(["a"] * 12 + ["b"] * 4)
    totals = pd.Series(fitting.source_balanced_weights(labels, sources)).groupby([sources, labels]).sum()
    assert totals["a"].tolist() == pytest.approx([12**0.5] * 3)
    assert totals["b"].tolist() == pytest.approx([2, 2])


def test_a_variant_borrows_from_normal_eyes_only():
    views = [[(np.full((20, 1), eye),)] for eye in range(3)]
    vary, rng = Variants(views, np.array([True, False, False])), np.random.default_rng(0)
    for eye in (1, 2):
        found = {frozenset(vary(eye, rng)[0].ravel()) for _ in range(40)}
        assert found == {frozenset({eye}), frozenset({0, eye})}


def test_the_methods_text_tells_what_training_adds_and_no_more():
    always, with_views = ("equally often", "re-saved copies"), ("dusty film", "synthetic", "marked")
    assert all(words in METHOD.describe() for words in always + with_views)
    text = Supervised(SupervisedSettings(views=0)).describe()
    assert all(words in text for words in always)
    assert not any(words in text for words in (*with_views, "camera"))


@pytest.mark.parametrize(
    ("classes", "kept"),
    [
        (CLASSES, (0, 1, 2)),
        (("normal", "drusen"), (0, 1)),
        (("drusen", "exudates"), (1, 2)),
        (("a", "b"), (0, 2)),
    ],
)
def test_it_fits_without_views_or_a_normal_class_or_a_third_class(training, classes, kept):
    method = Supervised(SETTINGS.model_copy(update={"views": 0, "steps": 5}))
    rows = np.flatnonzero(np.isin(training.labels, kept))
    examples = [
        example._replace(prepared=lambda example=example: example.prepared() | {"views": []})
        for example in (training.examples[row] for row in rows)
    ]
    labels = np.searchsorted(kept, training.labels[rows])
    state = method.fit(Training(examples, labels, classes, training.groups[rows], training.sources[rows], 0))
    found = method.restore(state, classes).assess(examples[0].field())
    assert found.probabilities.shape == (len(classes),) and found.probabilities.sum() == pytest.approx(1)
    assert state["held_out"]["probabilities"].shape == (len(rows), len(classes))
