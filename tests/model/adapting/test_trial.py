"""On made-up scores, where the truth about the camera is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, recall_score

from retina.model.adapting.clinic import Graded, Screened
from retina.model.adapting.known_errors import known_errors
from retina.model.adapting.trial import Outcome, try_adapting
from retina.model.adapting.wording import summarise
from retina.model.held_out import ADAPTING_CLINIC, HeldOut
from retina.model.referral import referral_rule

CLASSES = ("normal", "drusen", "exudates")
DUST = (0, 3, 0)  # what a shifted camera adds to the logits


def eyes(counts, seed, shift=(0, 0, 0)):
    """Without a shift the probabilities are exact, so no correction can gain."""
    labels = np.repeat(range(3), counts)
    evidence = 2 * np.eye(3)[labels] + np.random.default_rng(seed).normal(size=(len(labels), 3))
    return Graded(softmax(2 * evidence + shift, axis=1), labels, np.arange(len(labels)))


USUAL = eyes((400, 200, 200), 1000)
HELD_OUT = HeldOut(USUAL.probabilities, USUAL.labels, np.full(800, "home"), USUAL.patients)


def on_others(trial, shift, measure=balanced_accuracy_score, **options):
    """Before and after."""
    others = eyes((2000, 2000, 2000), 2000, shift)
    after = trial.correction.apply(others.probabilities)
    return [measure(others.labels, each.argmax(axis=1), **options) for each in (others.probabilities, after)]


@pytest.mark.parametrize("held_out", [HELD_OUT, None])
def test_a_shifted_camera_gains_about_what_is_shown(held_out):
    graded = eyes((100, 50, 50), 0, (0, 4, 0))
    trial = try_adapting(graded, CLASSES, held_out)
    before, after = on_others(trial, (0, 4, 0))
    assert trial.outcome is Outcome.ADAPTED and after > before + 0.08
    assert trial.after == pytest.approx(balanced_accuracy_score(graded.labels, trial.probabilities.argmax(1)))
    assert trial.after - trial.before == pytest.approx(after - before, abs=2 * trial.error)
    said = " ".join(summarise(graded, trial, CLASSES))
    assert said.startswith("Adapted") and f"from {trial.before:.0%} to {trial.after:.0%}" in said


@pytest.mark.parametrize("counts", [(10, 10, 10), (50, 5, 5), (30, 0, 30)])
def test_without_a_shift_nothing_changes_even_on_wrong_grades(counts):
    for seed in range(10):
        graded, rng = eyes(counts, seed), np.random.default_rng(seed)
        slips = rng.random(sum(counts)) < 0.15 * (seed % 2)
        labels = np.where(slips, rng.permutation(graded.labels), graded.labels)
        trial = try_adapting(replace(graded, labels=labels), CLASSES, HELD_OUT)
        assert trial is None or trial.outcome is not Outcome.ADAPTED


@pytest.mark.parametrize("has_screening", [True, False])
@pytest.mark.parametrize("lowest", [referral_rule(HELD_OUT, CLASSES).threshold, 0.5, 0.9])
def test_the_referred_queue_is_not_taken_for_a_shifted_camera(lowest, has_screening):
    clinic = eyes((900, 50, 50), 3)
    scores = 1 - clinic.probabilities[:, 0]
    screened = Screened(scores[scores >= lowest], scores) if has_screening else None
    graded = clinic.take(scores >= lowest)
    trial = try_adapting(graded, CLASSES, HELD_OUT, screened)
    assert trial.is_skewed and trial.outcome is not Outcome.ADAPTED
    assert "mostly of referred eyes" in " ".join(summarise(graded, trial, CLASSES))


def test_a_camera_on_which_every_eye_is_referred_is_not_taken_for_the_queue():
    trial = try_adapting(eyes((30, 15, 15), 0, (0, 9, 9)), CLASSES, HELD_OUT)
    before, after = on_others(trial, (0, 9, 9))
    assert trial.outcome is Outcome.ADAPTED and after > before + 0.1


def test_a_screening_shows_that_a_mixed_list_is_mostly_the_referred_queue():
    clinic = eyes((900, 50, 50), 3)
    scores = 1 - clinic.probabilities[:, 0]
    rows = (scores >= 0.5) | (clinic.patients % 40 == 0)
    trial = try_adapting(clinic.take(rows), CLASSES, HELD_OUT, Screened(scores[rows], scores))
    assert trial.is_skewed and trial.outcome is not Outcome.ADAPTED


@pytest.mark.parametrize(("held_out", "most_lost"), [(HELD_OUT, 0.08), (None, 1e-9)])
def test_a_class_that_the_grades_lack_stays_recognised(held_out, most_lost):
    trial = try_adapting(eyes((100, 0, 100), 0, (0, 1.5, 4)), CLASSES, held_out)
    before, after = on_others(trial, (0, 0, 0), recall_score, labels=[1], average="macro")
    assert trial.outcome is Outcome.ADAPTED and after > before - most_lost


@pytest.mark.parametrize("counts", [(60, 0, 0), (0, 30, 30), (57, 3, 0)])
def test_grades_with_nothing_to_weigh_against_change_nothing(counts):
    graded = eyes(counts, 0, DUST)
    assert try_adapting(graded, CLASSES, HELD_OUT) is None
    assert summarise(graded, None, CLASSES)[0].startswith("Not changed: adapting needs at least 4 patients")


def test_grades_the_wrong_way_round_are_pointed_out():
    graded = eyes((40, 0, 40), 0)
    trial = try_adapting(replace(graded, labels=2 - graded.labels), CLASSES, HELD_OUT)
    assert trial.outcome is Outcome.UNRELATED


def test_atoms_are_weighed_afresh_only_on_ample_grades_and_cannot_learn_a_patient():
    def trial_of(counts, marks):
        graded = eyes(counts, 0, DUST)
        both_eyes = graded.take(np.tile(graded.patients, 2))
        return try_adapting(replace(both_eyes, atom_use=marks(both_eyes)), CLASSES, HELD_OUT)

    def of_class(graded):
        return np.eye(3)[graded.labels]

    plain = trial_of((50, 50, 50), lambda graded: None)
    assert trial_of((50, 49, 50), of_class).correction.weights is None
    assert trial_of((50, 50, 50), of_class).after > plain.after + 0.02
    of_patient = trial_of((50, 50, 50), lambda graded: np.eye(150)[graded.patients])
    assert of_patient.probabilities == pytest.approx(plain.probabilities, abs=0.01)


def test_referral_keeps_its_sensitivity_and_rests_on_the_clinic_only_where_it_has_enough():
    def sources_and_referred(counts):
        graded = eyes(counts, 0, DUST)
        trial = try_adapting(graded, CLASSES, HELD_OUT)
        errors, others = known_errors(graded, trial, CLASSES, HELD_OUT), eyes((2000,) * 3, 2000, DUST)
        scores = 1 - trial.correction.apply(others.probabilities)[:, 0]
        referred = scores >= referral_rule(errors, CLASSES, 0.95).threshold
        sources = [set(errors.sources[errors.labels == label]) for label in range(3)]
        return sources, [referred[others.labels == label].mean() for label in range(3)]

    sources, referred = sources_and_referred((30, 15, 15))
    assert sources == [{ADAPTING_CLINIC}, {"home"}, {"home"}] and min(referred[1:]) > 0.93
    sources, referred = sources_and_referred((100, 100, 100))
    assert sources == [{ADAPTING_CLINIC}] * 3 and min(referred[1:]) > 0.92 and referred[0] < 0.5
