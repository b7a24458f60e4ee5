"""What class names mean."""

from collections.abc import Sequence

_NORMAL_NAMES = ("normal", "healthy", "control", "negative", "none", "absent", "no")


def normal_class(classes: Sequence[str]) -> str | None:
    """The class that stands for "nothing found", if its name says so."""
    by_name = {name.casefold(): name for name in classes}
    return next((by_name[name] for name in _NORMAL_NAMES if name in by_name), None)


def other_label(classes: Sequence[str]) -> str:
    """The label for a plainly abnormal macula in which the model finds nothing. It is none of `classes`."""
    taken = {name.casefold() for name in classes}
    label = "other"
    while label in taken:
        label += " finding"
    return label
