"""What class names mean."""

from collections.abc import Sequence

_NORMAL_NAMES = ("normal", "healthy", "control", "negative", "none", "absent", "no")


def normal_class(classes: Sequence[str]) -> str | None:
    """The class that stands for "nothing found", if its name says so."""
    by_name = {name.casefold(): name for name in classes}
    return next((by_name[name] for name in _NORMAL_NAMES if name in by_name), None)
