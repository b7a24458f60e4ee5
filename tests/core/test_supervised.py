import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from retina.core import SupervisedDictionary
from retina.core.bags import BagClassifier, Batch, Layer


def random_classifier(rng, widths, depth):
    stacks = [
        [Layer(rng.normal(size=(4, n)), rng.normal(size=4)) for n in [width] + [4] * (depth - 1)]
        for width in widths
    ]
    return BagClassifier(stacks, rng.normal(size=(3, 4 * len(widths))), rng.normal(size=3))


def random_batches(rng, widths, n_bags=5):
    counts = [rng.integers(1, 7, n_bags) for _ in widths]
    return [Batch(rng.normal(size=(n.sum(), width)), n) for n, width in zip(counts, widths, strict=True)]


def needles(rng, n_bags=90):
    """Bags of noise, in which two descriptors carry the class."""
    labels = np.arange(n_bags) % 3
    bags = [rng.normal(size=(rng.integers(20, 40), 8)) for _ in labels]
    for bag, label in zip(bags, labels, strict=True):
        bag[:2, label] += 6 * (label > 0)
    return [100 + 10 * bag for bag in bags], np.array(["none", "a", "b"])[labels]


@pytest.mark.parametrize(("widths", "depth"), [((5,), 1), ((5, 3), 2), ((2,), 3)])
def test_gradients_match_finite_differences(widths, depth):
    rng = np.random.default_rng(depth)
    model, batches, targets = (
        random_classifier(rng, widths, depth),
        random_batches(rng, widths),
        rng.dirichlet(np.ones(3), 5),
    )
    _, gradients = model.trace(batches).loss(targets)
    for array, gradient in zip(model.parameters(), gradients, strict=True):
        for index in np.ndindex(array.shape):
            losses = []
            for step in (1e-6, -2e-6):
                array[index] += step
                losses.append(model.trace(batches).loss(targets)[0])
            array[index] += 1e-6
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)


def test_shares_add_up_to_the_pooled_codes():
    rng = np.random.default_rng(0)
    batches = random_batches(rng, (5, 3))
    trace = random_classifier(rng, (5, 3), 2).trace(batches)
    sums = [
        [part.sum(0) for part in batch.split(trace.shares(number))] for number, batch in enumerate(batches)
    ]
    np.testing.assert_allclose(np.hstack(sums), trace.pooled, atol=1e-9)


def test_refinement_finds_the_few_descriptors_that_carry_the_label():
    rng = np.random.default_rng(0)
    (bags, y), (unseen, truth) = needles(rng), needles(rng)
    model = SupervisedDictionary((16, 8), n_steps=200, random_state=0).fit(bags, y)
    assert model.score(unseen, truth) > 0.9
    assert model.loss_[-20:].mean() < model.loss_[0] / 5
    np.testing.assert_allclose(
        model.predict_proba([bag[::-1] for bag in unseen]), model.predict_proba(unseen), atol=1e-4
    )
    np.testing.assert_array_equal(
        clone(model).fit(bags, y).predict_proba(unseen), model.predict_proba(unseen)
    )


def test_copies_teach_it_to_ignore_what_copying_changes():
    rng = np.random.default_rng(0)
    (bags, y), (unseen, truth) = needles(rng), needles(rng)
    tint = 30 * (np.arange(8) > 4)

    def copied(rng):
        bag = bags[rng.integers(len(bags))]
        return bag, bag + tint

    changes = []
    for copies in (None, copied):
        model = SupervisedDictionary((16, 8), n_steps=200, random_state=0).fit(bags, y, copied=copies)
        tinted = model.predict_proba([bag + tint for bag in unseen])
        changes.append(np.abs(tinted - model.predict_proba(unseen)).mean())
    assert changes[1] < changes[0] / 2
    assert model.score(unseen, truth) > 0.9


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.full((3, 8), np.nan), "NaN"),
        (np.zeros((0, 8)), "at least one"),
        (np.zeros((3, 7)), "width"),
        (np.zeros(8), "2-D"),
    ],
)
def test_a_bad_bag_is_named(bad, cause):
    bags, y = needles(np.random.default_rng(0), 6)
    bags[4] = bad
    with pytest.raises(ValueError, match=f"bag 4.*{cause}"):
        SupervisedDictionary().fit(bags, y)


def test_constant_descriptors_give_even_odds():
    bags = [np.ones((4, 3))] * 6
    model = SupervisedDictionary((4,), n_steps=30, random_state=0).fit(bags, [0, 1] * 3)
    np.testing.assert_allclose(model.predict_proba(bags), 0.5, atol=0.1)


def test_it_is_a_transformer_as_well_as_a_classifier():
    rng = np.random.default_rng(0)
    (bags, y), (unseen, truth) = needles(rng), needles(rng)
    model = SupervisedDictionary((16,), n_steps=100, random_state=0)
    assert is_classifier(model)
    pooled = clone(model).fit_transform(bags, y)
    assert get_tags(model).transformer_tags.preserves_dtype == [pooled.dtype.name]
    pipeline = make_pipeline(model, LogisticRegression()).fit(bags, y)
    np.testing.assert_array_equal(model.transform(bags), pooled)
    assert pipeline.score(unseen, truth) > 0.9
