import itertools

import numpy as np
import pytest

from retina.data.synthetic.damage import HIDING
from retina.imaging import reasons
from retina.imaging.field import find_field
from retina.imaging.quality import Quality, judge
from retina.model.assessment import Assessment
from retina.model.classes import other_label
from retina.model.grading import grade
from retina.model.store import load_model
from retina.model.verdict import Verdict, verdict, worth_scoring
from tests.imaging.makers import eye

CLASSES = ("normal", "exudates", "drusen")
GOOD, ABNORMAL = Quality(None, True, 0.02), Quality(None, True, 0.97)
POOR, HOPELESS = Quality(reasons.BLURRED, True), Quality(reasons.MACULA_UNDER_GLARE, False)


def decide(quality, probabilities, classes=CLASSES):
    return verdict(quality, Assessment(classes[np.argmax(probabilities)], np.array(probabilities)), classes)


def test_a_good_picture_keeps_the_models_label():
    assert decide(GOOD, [0.5, 0.3, 0.2]) == Verdict(None, "normal")
    assert decide(GOOD, [0.3, 0.3, 0.4]) == Verdict(None, "drusen")


def test_an_abnormal_macula_turns_normal_into_other_and_flags_a_lesion():
    assert decide(ABNORMAL, [0.9, 0.1, 0]) == Verdict(None, "other")
    assert decide(ABNORMAL, [0.1, 0.9, 0]) == Verdict(None, "exudates", abnormal_macula=True)


def test_only_a_plain_lesion_overrules_a_poor_picture():
    assert decide(POOR, [0.02, 0.58, 0.4]) == Verdict(None, "exudates", poor_picture=reasons.BLURRED)
    assert decide(POOR, [0.3, 0.7, 0]) == decide(POOR, [1, 0, 0]) == Verdict(reasons.BLURRED)


def test_a_fault_is_never_taken_for_a_lesion():
    assert not worth_scoring(HOPELESS, CLASSES)
    assert decide(HOPELESS, [0, 1, 0]) == verdict(HOPELESS, None, CLASSES) == Verdict(HOPELESS.reason)


def test_scoring_cannot_be_skipped_where_it_matters():
    with pytest.raises(ValueError, match="assessment"):
        verdict(POOR, None, CLASSES)


def test_normal_needs_a_good_picture_and_a_sound_macula():
    rng = np.random.default_rng(0)
    for reason, shows, other in itertools.product([None, reasons.TOO_DARK], [False, True], [0, 1]):
        for probabilities in rng.dirichlet([0.3] * 3, 30):
            is_normal = decide(Quality(reason, shows, other), probabilities).label == "normal"
            assert is_normal == (not reason and not other and probabilities.argmax() == 0)


def test_the_normal_class_may_have_another_name_and_place():
    classes = ("AMD", "Healthy")
    assert decide(ABNORMAL, [0.1, 0.9], classes).label == "other"
    assert decide(POOR, [0.95, 0.05], classes).label == "AMD"
    assert decide(POOR, [0.05, 0.95], classes).reason


def test_without_a_normal_class_nothing_is_overruled_or_renamed():
    classes = ("exudates", "drusen")
    assert not worth_scoring(POOR, classes)
    assert decide(POOR, [1, 0], classes) == Verdict(reasons.BLURRED)
    assert decide(ABNORMAL, [1, 0], classes) == Verdict(None, "exudates", abnormal_macula=True)


def test_a_models_own_class_called_other_is_kept_apart():
    classes = ("normal", "Other")
    assert decide(ABNORMAL, [0.9, 0.1], classes).label == other_label(classes) == "other finding"
    assert decide(GOOD, [0.1, 0.9], classes) == Verdict(None, "Other")


@pytest.mark.parametrize("fault", HIDING)
def test_the_built_in_model_makes_no_lesion_of_a_fault(fault):
    model, rng = load_model(), np.random.default_rng(0)
    for _ in range(4):
        field = find_field(HIDING[fault](eye(600), 300 + 267j, 205, rng), *model.framing)
        found, _ = grade(field, judge(field), model)
        assert found.label not in ("exudates", "drusen")
