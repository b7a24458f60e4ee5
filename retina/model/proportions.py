"""The interval of a proportion."""

from math import sqrt

Z_95 = 1.959963984540054


def wilson(proportion: float, count: float, quantile: float = Z_95) -> tuple[float, float]:
    """`count` may be an effective number of cases, and so need not be whole."""
    pull = quantile**2 / count
    centre = (proportion + pull / 2) / (1 + pull)
    reach = sqrt(pull * proportion * (1 - proportion) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(centre - reach, proportion)), min(1.0, max(centre + reach, proportion))
