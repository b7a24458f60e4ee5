"""Splitting a household's total power into its appliances.

Each appliance gets a dictionary, learnt from generated days on which it was metered alone. A new total is
coded over all dictionaries together, and each one's part of the code gives that appliance. The baseline
shares out the total by each appliance's usual use at that time of day.
"""

import numpy as np

from retina.core import KSVD, lasso

STEPS = 48  # half hours in a day
# Power in kW through one run, and the earliest and latest half hour at which a run starts.
APPLIANCES = {
    "washer": ([2.0, 0.3, 0.3, 0.8], 14, 40),
    "oven": ([2.4, 1.2, 1.2], 22, 40),
    "car": ([1.5] * 10, 20, 38),
    "fridge": ([0.3, 0, 0] * 15, 0, 3),
}


def simulate(n_days, rng):
    """Power (n_appliances, n_days, STEPS)."""
    power = np.zeros((len(APPLIANCES), n_days, STEPS))
    for days, (cycle, earliest, latest) in zip(power, APPLIANCES.values(), strict=True):
        for day, start in zip(days, rng.integers(earliest, latest, n_days), strict=True):
            day[start : start + len(cycle)] = rng.uniform(0.7, 1.3) * rng.normal(1, 0.05, len(cycle)) * cycle
    return power


def run(n_days=1000, n_atoms=40):
    rng = np.random.default_rng(0)
    metered, truth = simulate(n_days, rng), simulate(100, rng)
    total = truth.sum(axis=0)

    # With one atom to a day, an atom is a whole run, and its sign can be dropped.
    learner = KSVD(n_atoms, n_nonzero_coefs=1, random_state=0)
    dictionaries = np.abs([learner.fit(days).components_ for days in metered])
    codes = lasso(total, np.vstack(dictionaries), alpha=0.01, positive=True).toarray()
    usual = metered.mean(axis=1, keepdims=True)
    results = {
        "usual shares": total * usual / usual.sum(axis=0).clip(1e-9),
        "sparse coding": np.stack(np.hsplit(codes, len(APPLIANCES))) @ dictionaries,
    }
    return {method: 1 - abs(power - truth).sum() / (2 * total.sum()) for method, power in results.items()}


if __name__ == "__main__":
    for method, share in run().items():
        print(f"{method:24} {share:6.1%} of energy assigned rightly")
