"""Fitting a correction: the most probable one, under a prior that the model is right as it is."""

import numpy as np
from scipy.optimize import LinearConstraint, minimize

from retina.model.adapting.clinic import Graded
from retina.model.adapting.correction import Correction
from retina.model.assessment import as_logits, as_probabilities
from retina.model.held_out import HeldOut

# Standard deviations of the prior: in logits, but the scale's is of its logarithm.
_OFFSET_SD, _SCALE_SD, _ATOM_SD = 1.0, 0.15, 1.0
_TAILS = 4  # The prior on thresholds and scale is like Student's t, since a few cameras are far off.
_WRONG_GRADES = 0.05  # so that a slip of the key, however confidently the model differs, moves little
_MOST_LOST = 0.05  # of the held-out eyes of a class that the grades lack, to another class
# Accuracy is flat near its peak, so stopping short gives up little of a gain and avoids most of an overshoot.
_PART_WAY = 0.8


def fit_correction(graded: Graded, weights: np.ndarray, limits: np.ndarray, *, atoms: bool) -> Correction:
    """`weights` (n,) average about 1. `limits[a, b]` is the most, in logits, that class a may gain on b."""
    correction = _fit_thresholds(graded, weights, limits)
    scale, offsets, change = _fit_atoms(graded, weights, correction) if atoms else correction
    return Correction(scale, _PART_WAY * offsets, None if change is None else _PART_WAY * change)


def limits_to_keep(kept: np.ndarray, held_out: HeldOut | None) -> np.ndarray:
    """The limits under which the `kept` (n_classes,) classes stay recognised without any grades of them."""
    limits = np.full((len(kept), len(kept)), np.inf)
    for label in np.flatnonzero(kept):
        limits[:, label] = 0
        if held_out is None:
            continue
        logits = as_logits(held_out.probabilities[held_out.labels == label])
        found = logits[logits.argmax(axis=1) == label]
        if len(found):
            leads = np.sort(found[:, [label]] - found, axis=0)
            limits[~kept, label] = leads[int(_MOST_LOST * len(found)), ~kept]
    return limits


def surprise(probabilities: np.ndarray, labels: np.ndarray, wrong: float = _WRONG_GRADES) -> np.ndarray:
    """(n,) the log loss of each grade, if a share `wrong` of them were given at random."""
    of_label = probabilities[np.arange(len(labels)), labels]
    return -np.log((1 - wrong) * of_label + wrong / probabilities.shape[1])


def _fit_thresholds(graded: Graded, weights: np.ndarray, limits: np.ndarray) -> Correction:
    """The logits become `scale * (logits + moves)`, so that the moves alone decide the label."""
    logits, n_classes = as_logits(graded.probabilities), len(limits)
    precisions = np.array([_OFFSET_SD] * n_classes + [_SCALE_SD]) ** -2

    def objective(values: np.ndarray, wrong: float) -> tuple[float, np.ndarray]:
        scale = np.exp(values[-1])
        moved = scale * (logits + values[:-1])
        loss, slopes = _loss(moved, graded.labels, weights, wrong)
        gradient = np.append(scale * slopes.sum(axis=0), (slopes * moved).sum())
        spread = 1 + precisions * values**2 / _TAILS
        return loss + _TAILS * np.log(spread).sum() / 2, gradient + precisions * values / spread

    gainers, losers = np.nonzero(np.isfinite(limits) & ~np.eye(n_classes, dtype=bool))
    unit = np.eye(n_classes + 1)
    gains = (
        [LinearConstraint(unit[gainers] - unit[losers], ub=limits[gainers, losers] / _PART_WAY)]
        if len(losers)
        else []
    )
    values, bounds = np.zeros(n_classes + 1), [(None, None)] * n_classes + [(-2, 2)]
    # Trusting every grade first keeps a whole class that is far off from being written off as slips.
    for wrong in (1e-6, _WRONG_GRADES):
        values = minimize(objective, values, (wrong,), "SLSQP", jac=True, bounds=bounds, constraints=gains).x
    scale = float(np.exp(values[-1]))
    return Correction(scale, scale * values[:-1])


def _fit_atoms(graded: Graded, weights: np.ndarray, thresholds: Correction) -> Correction:
    assert graded.atom_use is not None
    logits = as_logits(thresholds.apply(graded.probabilities))
    centre = graded.atom_use.mean(axis=0, dtype=np.float64)
    centred = graded.atom_use - centre
    gain = _ATOM_SD / max(np.sqrt(centred.var(axis=0).sum()), 1e-6)
    inputs = gain * centred

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        moved = logits + inputs @ values.reshape(logits.shape[1], -1).T
        loss, slopes = _loss(moved, graded.labels, weights, _WRONG_GRADES)
        return loss + values @ values / 2, (slopes.T @ inputs).ravel() + values

    values = minimize(
        objective, np.zeros(logits.shape[1] * len(centre)), (), "L-BFGS-B", jac=True, tol=1e-6
    ).x
    change = gain * values.reshape(logits.shape[1], -1)
    return Correction(thresholds.scale, thresholds.offsets - change @ centre, change)


def _loss(
    logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, wrong: float
) -> tuple[float, np.ndarray]:
    """The weighted sum of `surprise`, and its gradient in the logits."""
    probabilities = as_probabilities(logits)
    losses, truth = surprise(probabilities, labels, wrong), (np.arange(len(labels)), labels)
    believed = (1 - wrong) * probabilities[truth] * np.exp(losses)
    probabilities[truth] -= 1
    return float(weights @ losses), probabilities * (weights * believed)[:, None]
