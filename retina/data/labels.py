"""From the labels that graders wrote to class names, and the labels that are no class."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from retina.data.columns import value_key

_BUILT_IN_CLASSES = ("normal", "exudates", "drusen")
BLANK = "blank"  # names the empty label, since some shells drop an empty argument
# What people and programs write for "not graded". As a class it would be learned and reported.
_NO_VALUE = {"", "na", "n/a", "nan", "null", "?", "-"}
_NO_VALUE |= {"#n/a", "#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!", "#spill!"}
_NOT_GRADED = re.compile(
    r"cg|ug|(cannot|cant|couldnot|unableto|not|non|un)(be)?"
    r"(grade|graded|grade?able|assess|assessed|assessable|readable)"
)


def is_no_value(cell: str) -> bool:
    return value_key(cell) in _NO_VALUE


def means_not_graded(label: str) -> bool:
    return is_no_value(label) or bool(_NOT_GRADED.fullmatch(re.sub(r"[\W_]", "", label.casefold())))


def one_spelling(values: Iterable[str]) -> list[str]:
    """Values that differ only in letter case or spacing, all in their commonest spelling."""
    spaced = [" ".join(value.split()) for value in values]
    counts = Counter(spaced)
    commonest = {value_key(value): value for value in sorted(counts, key=lambda v: (counts[v], v))}
    spelling = {value: commonest[value_key(value)] for value in counts}
    return [spelling[value] for value in spaced]


def class_names(written: Sequence[str], labels: Mapping[str, str]) -> list[str]:
    """Blank where a label says that there is no grade, unless `labels` makes a class of it."""
    names = {value_key(label): "" for label in set(written) if means_not_graded(label)}
    names |= {name: name for name in _BUILT_IN_CLASSES}
    names |= {value_key(name): name for name in labels.values()}
    names |= {value_key(str(value)): name for value, name in labels.items()}
    return one_spelling(names.get(value_key(label), label) for label in written)


def to_leave_out(written: Sequence[str], classes: Sequence[str], leave_out: Iterable[str]) -> list[bool]:
    """The rows that `leave_out` names, by their label as written or by their class."""
    unwanted = {value_key(label) or BLANK for label in leave_out}
    return [
        (value_key(label) or BLANK) in unwanted or value_key(name) in unwanted
        for label, name in zip(written, classes, strict=True)
    ]


def how_to_leave_out(labels: Iterable[str]) -> str:
    names = list(dict.fromkeys(label or BLANK for label in one_spelling(labels)))[:5]
    options = " ".join(f'--leave-out "{name}"' for name in names)
    quoted = ", ".join(f'"{name}"' for name in names)
    return (
        f"To leave such rows out and have them counted, add {options} (in a config, leave_out = [{quoted}])."
    )


def with_own_classes(labels: Mapping[str, str], classes: Sequence[str]) -> dict[str, str]:
    """`labels`, with each of a model's classes that they do not rename standing for itself."""
    renamed = {value_key(value) for value in labels}
    return {name: name for name in classes if value_key(name) not in renamed} | dict(labels)
