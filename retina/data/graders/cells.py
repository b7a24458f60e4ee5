"""What one grader wrote about one photograph."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from retina.data.columns import value_key
from retina.data.graders.headings import GRADABLE, LESIONS, NORMAL, OTHER, UNGRADABLE, finding_and_rest
from retina.data.labels import BLANK, class_names, is_no_value, means_not_graded

YES, NO, NOTHING, UNCLEAR = "yes", "no", "", "unclear"
BOTH = "both"
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "1", "true", "t", "present", "positive", "pos", "definite"), YES),
    **dict.fromkeys(("x", "+", "✓", "✔", "checked", "ja", "oui", "si", "sí", "wahr", "vrai"), YES),
    **dict.fromkeys(("no", "n", "0", "false", "f", "absent", "negative", "neg", "none", "nil"), NO),
    **dict.fromkeys(("unchecked", "nein", "non", "falsch", "faux"), NO),
}
_AND = re.compile(r"\s*(?:[;,+&|]|\band\b)\s*", re.I)


class Grade(NamedTuple):
    seen: frozenset[str] = frozenset()
    unjudged: frozenset[str] = frozenset()  # findings whose cell has no answer
    cannot_grade: bool = False
    unclear: str = ""  # a cell that is neither yes nor no

    @property
    def is_whole(self) -> bool:
        return not (self.unjudged or self.cannot_grade or self.unclear)


def answers(cells: Iterable[str], labels: Mapping[str, str]) -> dict[str, str]:
    """What each of the cells of yes/no columns means. `labels` may give codes, as in 2=yes or blank=no."""
    distinct = set(cells)
    given = {value_key(str(value)): name for value, name in labels.items()}
    known = _ANSWERS | {"-": NO} if "+" in distinct else _ANSWERS

    def meaning(cell: str) -> str:
        key = value_key(given.get(value_key(cell) or BLANK, cell))
        if key in known:
            return known[key]
        return NOTHING if is_no_value(key) else UNGRADABLE if means_not_graded(key) else UNCLEAR

    return {cell: meaning(cell) for cell in distinct}


def grade_of_answers(
    cells: Sequence[tuple[str, str]], meanings: Mapping[str, str], asked: Iterable[str], *, only_ticks: bool
) -> Grade | None:
    """From one grader's findings and cells. Where there are `only_ticks`, a blank beside a tick is a no."""
    said = {(finding, meanings[cell]) for finding, cell in cells}
    if all(answer == NOTHING for _, answer in said):
        return None
    asked = set(asked)
    seen = {finding for finding in asked if (finding, YES) in said}
    if not seen and said & {(OTHER, YES), (OTHER, UNCLEAR), (NORMAL, NO)}:
        seen = {OTHER}
    # A finding may have several columns, such as soft and hard drusen.
    absent = {name for name in asked if {answer for finding, answer in said if finding == name} == {NO}}
    if (NORMAL, YES) in said or (only_ticks and seen):
        absent = asked
    cannot = {(GRADABLE, NO), (UNGRADABLE, YES), *((name, UNGRADABLE) for name in (*asked, NORMAL, GRADABLE))}
    unclear = (cell for finding, cell in cells if meanings[cell] == UNCLEAR and finding != OTHER)
    return Grade(frozenset(seen), frozenset(asked - seen - absent), bool(said & cannot), next(unclear, ""))


def grades_of_labels(cells: Sequence[str], labels: Mapping[str, str]) -> dict[str, Grade | None]:
    """What each of the cells of label columns means."""
    # What `both` counts as is settled after the vote, and a code for CG is no class.
    labels = {value: name for value, name in labels.items() if value_key(str(value)) != BOTH}
    codes = {value_key(str(value)) for value, name in labels.items() if means_not_graded(name)}
    grades: dict[str, Grade | None] = {}
    for cell, name in dict(zip(cells, class_names(cells, labels), strict=True)).items():
        if not name and is_no_value(cell):
            grades[cell] = None
        elif not name or (value_key(cell) in codes and not means_not_graded(cell)):
            grades[cell] = Grade(cannot_grade=True)
        elif name in labels.values() and value_key(name) != BOTH:
            grades[cell] = Grade(frozenset({name} - {NORMAL}))
        else:
            grades[cell] = Grade(_findings_in(name))
    return grades


def _findings_in(label: str) -> frozenset[str]:
    if value_key(label) in (BOTH, "both lesions"):
        return frozenset(LESIONS)
    parts = [finding_and_rest(part) if "?" not in part else None for part in _AND.split(label)]
    lesions = {part[0] for part in parts if part and part[0] in LESIONS and not part[1]}
    if len(lesions) == len(parts):
        return frozenset(lesions)
    return frozenset({OTHER if value_key(label) == OTHER else label} - {NORMAL})
