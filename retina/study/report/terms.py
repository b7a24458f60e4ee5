"""The terms of a report, each defined once. Those that its opening needs are in `PlainResult.terms`."""

import re

_TERMS = {
    "Accuracy": "for one class, the percentage of all images rightly called as that class or not.",
    "Arm": "one method with one set of settings, as named in the config and the CSV files.",
    "Atom": "a small pattern, usually learned from the training images. A dictionary is a set of atoms.",
    "Bag of words": "describes a photograph by how often each atom is the closest match to a patch.",
    "Brier score": "the mean squared error of the probabilities; 0 is perfect.",
    "Calibration": "whether things that are given a probability of 80% come true 80% of the time.",
    "Cross-validation": "patients are divided into folds, and each fold is held out in turn to test a model "
    "that was trained on the others.",
    "Descriptor": "the numbers that describe one small patch or spot of a photograph.",
    "Dice": "twice the area that outlines and marks share, over the sum of their areas; 1 is perfect.",
    "F1": "the harmonic mean of sensitivity and PPV; 1 is perfect.",
    "Intraclass correlation": "how closely two measurements of the same eyes agree; 1 is perfect.",
    "K-SVD": "a way of learning atoms so that every patch is close to a mix of a few (sparse coding).",
    "Kappa": "agreement with the labels beyond chance; 0 is chance and 1 is perfect.",
    "Lesion-level precision": "of the outlines, the percentage that touch a marked lesion.",
    "Lesion-level sensitivity": "of the marked lesions, the percentage that an outline touches.",
    "Limits of agreement": "the range expected to hold the difference in area for 95% of eyes.",
    "Nested": "chooses among a sweep's settings within each training set, so the choice cannot flatter it.",
    "NPV": "negative predictive value: of the images not called a class, the percentage that are not of it.",
    "Overall accuracy": "the percentage of all images called rightly. Large classes dominate it.",
    "PPV": "positive predictive value: of the images called a class, the percentage that are of it.",
    "ROC curve": "sensitivity against false alarms as the threshold moves. The AUC is the area under it.",
    "SD": "standard deviation.",
    "Sensitivity": "of the images of a class, the percentage called that class.",
    "Specificity": "of the images not of a class, the percentage not called that class.",
    "Undefined": "these images cannot give the figure, as when none of them is of the class.",
    "Unit": "one patient with all their images and copies of them, or one image whose patient is unknown.",
}


def terms_in(text: str) -> dict[str, str]:
    return {term: meaning for term, meaning in _TERMS.items() if re.search(rf"\b{term}s?\b", text, re.I)}
