"""Which columns of a sheet hold grades, and whose."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from retina.data.both_eyes import find_pairs, heads_grades
from retina.data.columns import quoted
from retina.data.graders import headings
from retina.data.graders.cells import BOTH, NO, NOTHING, UNCLEAR, YES, answers, grades_of_labels
from retina.data.graders.headings import GRADABLE, LESIONS, NORMAL, OTHER, UNGRADABLE
from retina.data.labels import means_not_graded
from retina.data.sheet import Sheet

FINAL = "final"  # the grader that a sheet's own label column stands for
_NOT_CLASSES = (NORMAL, OTHER, GRADABLE, UNGRADABLE)
_INITIALS = re.compile(r"([^\W\d_] ?){2,3}")


@dataclass(frozen=True)
class Layout:
    yes_no: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """For each grader, the findings and their columns. An unnamed grader is blank."""
    labelled: dict[str, str] = field(default_factory=dict)
    """For each grader, the column of labels."""
    grader_column: str | None = None
    """Where there is a row for each grader."""

    @property
    def asked(self) -> list[str]:
        """The classes that have yes/no columns."""
        findings = (finding for columns in self.yes_no.values() for finding, _ in columns)
        return [finding for finding in dict.fromkeys(findings) if finding not in _NOT_CLASSES]

    @property
    def columns(self) -> list[str]:
        yes_no = [name for columns in self.yes_no.values() for _, name in columns]
        return [*yes_no, *self.labelled.values(), *filter(None, [self.grader_column])]

    def overrules(self, grader: str) -> bool:
        """ADJ is a person in a column of graders' names, and in a heading beside others' initials."""
        if self.grader_column or not headings.may_be_adjudicated(grader):
            return headings.is_adjudicator(grader)
        others = {*self.yes_no, *self.labelled} - {grader}
        return grader != "adj" or not any(map(_INITIALS.fullmatch, others))


def known_classes(labels: Mapping[str, str]) -> set[str]:
    codes = (YES, NO, BOTH)
    own = {name for name in labels.values() if name.lower() not in codes and not means_not_graded(name)}
    return {NORMAL, OTHER, *LESIONS, *own}


def find_layout(
    sheet: Sheet, chosen: Collection[str], labels: Mapping[str, str], *, known_only: bool = False
) -> Layout | None:
    """None for a sheet with no grades, or with one plain column of labels.

    `chosen` are the roles that the user gave columns. With `known_only`, labels count only if they are known
    classes, and then a plain column does too.
    """
    # A column that the user named goes by that name, and so does a heading's second use: `drusen 2`.
    titles = {
        name: heading if name not in chosen and name == heading.lower() else name
        for name, heading in sheet.headings.items()
        if name not in ("path", "patient", "eye", "source", "mask", "fold", "label", "label_by")
    }
    grader_column = next((name for name in titles if headings.lists_graders(titles[name])), None)
    # That a patient has drusen does not say in which eye.
    titles = {name: title for name, title in titles.items() if name not in sheet.of_both_eyes}
    has_label = "label" in sheet.cells
    if "label" in chosen:
        return Layout({}, {"": "label"}, grader_column) if grader_column or known_only else None

    yes_no = _yes_no_columns(sheet, titles, labels)
    label_is_known = has_label and _holds_classes(sheet, "label", labels)
    if len(yes_no) > 1:
        # A column of other diagnoses beside the graders' is not their final word, but one of labels is.
        if has_label and not (label_is_known or known_only or sheet.headings["label"].lower() == "diagnosis"):
            return None
        final = [name for name in titles if headings.may_be_adjudicated(headings.words_of(name))]
        final = (
            ["label"] if label_is_known else [name for name in final if _holds_classes(sheet, name, labels)]
        )
        return Layout(yes_no, {FINAL: final[0]} if final else {})
    if yes_no and (not has_label or (known_only and not label_is_known)):
        return Layout(yes_no, {}, grader_column)

    labelled = _label_columns(sheet, titles, labels)
    if len(labelled) > 1 and not grader_column:
        if has_label:
            labelled[FINAL] = "label"
        elif "" in labelled and len(labelled) > 2:  # Grade, beside Grader 1 and Grader 2
            labelled[FINAL] = labelled.pop("")
        return Layout({}, labelled)
    lone = "label" if has_label else labelled.get("")
    if lone and (grader_column or known_only):
        return Layout({}, {"": lone}, grader_column)
    return None


def grades_of_two_eyes(sheet: Sheet) -> str:
    """Why a sheet's grades cannot be told to belong to one photograph. Blank if that is not the trouble."""
    for name in sheet.of_both_eyes:
        if heads_grades(heading := sheet.headings.get(name, "")):
            return f"'{heading}' does not say which eye it is of. Give each eye a column, such as 'Label OD'."
    header = list(sheet.headings.values())
    for pair in find_pairs(header):
        if heads_grades(pair.heading):
            return (
                f"{quoted([header[at] for at in pair.places])} grade two eyes, but each row names one "
                "photograph. Give each eye a column of photographs too, such as 'Photo OD' and 'Photo OS'."
            )
    return ""


def _yes_no_columns(
    sheet: Sheet, titles: Mapping[str, str], labels: Mapping[str, str]
) -> dict[str, list[tuple[str, str]]]:
    by_grader = defaultdict(list)
    classes = sorted(known_classes(labels))
    for name, title in titles.items():
        if not (found := headings.finding_and_rest(title, classes)):
            continue
        finding, grader = found
        # A lesion's column under a clear heading counts whatever it holds, so that odd cells are asked about.
        is_clear = finding not in _NOT_CLASSES and (not grader or _is_surely_a_grader(grader))
        if is_clear or (headings.could_be_a_grader(grader) and _holds_answers(sheet, name, labels)):
            by_grader[grader].append((finding, name))

    def is_grader(grader: str) -> bool:
        lesions = {finding for finding, _ in by_grader[grader] if finding not in _NOT_CLASSES}
        is_initials = len(grader) <= 3 and grader != NO
        return len(lesions) >= (1 if is_initials or _is_surely_a_grader(grader) else 2)

    graders = {grader: list(columns) for grader, columns in by_grader.items() if is_grader(grader)}
    if "" not in graders:  # one column for all, such as Gradable
        for columns in graders.values():
            columns += by_grader.get("", [])
    return graders


def _label_columns(sheet: Sheet, titles: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, str]:
    """Headings such as `Grade 1` lead, since a `Grader 1` beside one holds the grader's name."""
    unnamed = (name for name, title in titles.items() if headings.beside_label(title) == "")
    main = "label" if "label" in sheet.cells else next(unnamed, None)
    headed: dict[str, str] = {}
    others: dict[str, str] = {}
    for name, title in titles.items():
        rest = headings.beside_label(title)
        grader = headings.words_of(title) if rest is None else rest
        if not headings.could_be_a_grader(grader):
            continue
        is_sure = headings.names_a_grader(grader) if rest is None else not rest or _is_surely_a_grader(rest)
        if is_sure:
            fits = not main or _holds_classes(sheet, name, labels, set(sheet.cells[main]))
        else:  # `Ash` is a grader, but `Lens` and `ECG` are mostly normal too
            fits = (
                "label" not in sheet.cells
                and _holds_classes(sheet, name, labels)
                and _names_a_lesion(sheet, name, labels)
            )
        if fits:
            (others if rest is None else headed)[grader] = name
    if len(headed) < 2:
        return others | headed
    return {grader: name for grader, name in others.items() if headings.may_be_adjudicated(grader)} | headed


def _is_surely_a_grader(words: str) -> bool:
    return headings.names_a_grader(words) or bool(re.fullmatch(r"\d|[a-e]", words))


def _holds_answers(sheet: Sheet, column: str, labels: Mapping[str, str]) -> bool:
    cells = Counter(sheet.cells[column].tolist())
    meanings = answers(cells, labels)
    filled = sum(count for cell, count in cells.items() if meanings[cell] != NOTHING)
    return 2 * sum(count for cell, count in cells.items() if meanings[cell] == UNCLEAR) <= filled


def _holds_classes(sheet: Sheet, column: str, labels: Mapping[str, str], also: Collection[str] = ()) -> bool:
    cells = Counter(sheet.cells[column].tolist())
    grades = {
        cell: grade
        for cell, grade in grades_of_labels(list(cells), labels).items()
        if grade and grade.is_whole
    }
    classes = known_classes(labels)
    known = sum(cells[cell] for cell, grade in grades.items() if grade.seen <= classes or cell in also)
    return 2 * known > sum(cells[cell] for cell in grades)


def _names_a_lesion(sheet: Sheet, column: str, labels: Mapping[str, str]) -> bool:
    lesions = known_classes(labels) - {NORMAL, OTHER}
    grades = grades_of_labels(list(sheet.cells[column].unique()), labels).values()
    return any(grade.seen & lesions for grade in grades if grade)
