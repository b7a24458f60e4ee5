"""Figures as they are printed."""

import math
from collections.abc import Callable, Mapping

UNDEFINED = "undefined"


def percent(value: float) -> str:
    return UNDEFINED if math.isnan(value) else f"{100 * value:z.1f}"


def fraction(value: float) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:z.3f}"


def with_interval(row: Mapping[str, float], show: Callable[[float], str], column: str = "value") -> str:
    if math.isnan(row["ci_low"]):
        return show(row[column])
    return f"{show(row[column])} ({show(row['ci_low'])} to {show(row['ci_high'])})"


def p_value(value: float) -> str:
    if math.isnan(value):
        return UNDEFINED
    # Rounded down just below 0.05, so that a clear difference never shows 0.050.
    return "<0.001" if value < 0.001 else f"{0.049 if 0.049 < value < 0.05 else value:.3f}"
