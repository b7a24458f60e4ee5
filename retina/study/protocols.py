"""A study's folds, as rows of its cohort."""

from dataclasses import replace

import numpy as np

from retina.data.folds import Fold, fixed_folds, source_folds, stratified_folds
from retina.study.cohort import Cohort
from retina.study.config.schema import StudySettings


def make_folds(cohort: Cohort, study: StudySettings) -> list[Fold]:
    """Training-only rows join every training set, unless its test set has the same patient or a copy."""
    testable = cohort.testable.to_numpy()
    positions, extra = np.flatnonzero(testable), np.flatnonzero(~testable)
    groups = cohort.rows["group"].to_numpy()
    rows = cohort.rows.iloc[positions]
    if study.protocol == "cross-validation":
        folds = stratified_folds(rows["label"], groups[positions], study.folds, study.repeats, study.seed)
    elif study.protocol == "fixed-folds":
        folds = fixed_folds(rows, groups[positions], study.fold_column)
    else:
        folds = source_folds(rows, groups[positions])

    def widened(fold: Fold) -> Fold:
        test = positions[fold.test]
        allowed = ~np.isin(groups[extra], groups[test])
        if study.protocol == "leave-one-source-out":
            allowed &= cohort.rows["source"].to_numpy()[extra] != fold.name
        return replace(fold, train=np.concatenate([positions[fold.train], extra[allowed]]), test=test)

    return [widened(fold) for fold in folds]
