"""A graders' sheet read whole: each photograph's opinions, its verdict, and the sentences that say how."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from retina.data.columns import quoted, value_key
from retina.data.graders import vote
from retina.data.graders.agreement import Agreement, agreement
from retina.data.graders.cells import NO, NOTHING, Grade, answers, grade_of_answers, grades_of_labels
from retina.data.graders.headings import LESIONS, NORMAL, words_of
from retina.data.graders.layout import Layout
from retina.data.listing import counted
from retina.data.sheet import Sheet
from retina.errors import RetinaError


@dataclass(frozen=True)
class Graded:
    """One photograph."""

    opinions: dict[str, Grade]  # by grader, without the adjudicator
    verdict: vote.Verdict
    adjudicated: bool
    unclear: str  # a cell that is not understood
    fault: str

    @property
    def disputed(self) -> bool:
        return vote.differ(list(self.opinions.values()))


@dataclass(frozen=True)
class Grading:
    sheet: Sheet
    layout: Layout
    rule: str  # one of `vote.RULES`, or the grader who decides
    rows: dict[int, Graded]  # by row number; the rows of one photograph share theirs

    @property
    def no_finding(self) -> str:
        """An eye that was graded for drusen alone may have exudates, so it cannot be called normal."""
        findings = {finding for columns in self.layout.yes_no.values() for finding, _ in columns}
        if not findings or NORMAL in findings or findings >= set(LESIONS):
            return NORMAL
        return f"no {' or '.join(self.layout.asked)}"

    def sentences(self, patients: Mapping[int, str]) -> list[str]:
        """Where the grades came from, and how graders agreed in these rows, given with whose they are.

        No cell is quoted.
        """
        rows = {id(self.rows[row]): row for row in patients}.values()  # one for each photograph
        images = [self.rows[row] for row in rows]
        columns = [self.sheet.headings[name] for name in self.sheet.cells if name in self.layout.columns]
        sentences = [f"Grades were taken from {quoted(columns)}."]
        shared = [image for image in images if len(image.opinions) > 1]
        if not shared:
            return sentences
        graders = {grader for image in images for grader in image.opinions}
        disputed = [image for image in shared if image.disputed]
        sentences.append(
            f"There were {len(graders)} graders. They disagreed on {len(disputed):,} of the "
            f"{counted(len(shared), 'image')} that more than one had graded."
        )
        if settled := sum(image.adjudicated for image in disputed):
            sentences.append(f"An adjudicated grade settled {settled:,} of these.")
        rule = vote.RULES.get(self.rule, "one grader, named beforehand, decided")
        sentences.append(f"Where they {'otherwise ' if settled else ''}disagreed, {rule}.")
        if alone := sum(len(image.opinions) == 1 for image in images):
            sentences.append(f"One grader's word was taken for {counted(alone, 'image')}.")
        agreements = self._agreements(images, [patients[row] for row in rows])
        return sentences + [_in_words(what, found) for what, found in agreements.items()]

    def _agreements(self, images: Sequence[Graded], patients: Sequence[str]) -> dict[str, Agreement]:
        """On the whole grade and on each yes/no finding, among those who could grade it."""
        found = {
            "the whole grade": agreement(
                [
                    {grader: grade.seen for grader, grade in image.opinions.items() if grade.is_whole}
                    for image in images
                ],
                patients,
            )
        }
        for name in self.layout.asked if len(self.layout.asked) > 1 else []:
            found[name] = agreement(
                [
                    {
                        grader: name in grade.seen
                        for grader, grade in image.opinions.items()
                        if name not in grade.unjudged and not grade.cannot_grade
                    }
                    for image in images
                ],
                patients,
            )
        return {what: each for what, each in found.items() if each}


def read_grades(
    sheet: Sheet, layout: Layout, photographs: Mapping[int, str], labels: Mapping[str, str], rule: str
) -> Grading:
    """`photographs` gives the rows of one photograph the same text; a blank is no photograph."""
    said: dict[str | int, list[tuple[str, Grade]]] = defaultdict(list)
    graders = set()
    for row, grader, grade in _opinions(sheet, layout, labels):
        graders.add(grader)
        if grade:
            said[photographs[row] or row].append((grader, grade))
    rule = _known_rule(sheet, rule, graders)
    adjudicators = set(filter(layout.overrules, graders))

    @cache  # a sheet has few distinct sets of opinions
    def verdict(grades: tuple[Grade, ...], overruling: Grade | None) -> vote.Verdict:
        return vote.decide(grades, rule, overruling)

    def graded(pairs: list[tuple[str, Grade]]) -> Graded:
        opinions = {grader: grade for grader, grade in pairs if grader not in adjudicators}
        finals = [grade for grader, grade in pairs if grader in adjudicators]
        overruling = finals[-1] if finals else opinions.get(rule)
        counting = finals[-1:] if finals and finals[-1].is_whole else [grade for _, grade in pairs]
        unclear = next((grade.unclear for grade in counting if grade.unclear), "")
        fault = f"'{unclear[:40]}' is neither yes nor no" if unclear else ""
        if len(set(pairs)) > len(dict(pairs)):
            fault = "graded twice by one grader, in different ways"
        return Graded(opinions, verdict(tuple(opinions.values()), overruling), bool(finals), unclear, fault)

    keys = {row: photographs[row] or row for row in sheet.cells.index}
    images = {key: graded(said[key]) for key in dict.fromkeys(keys.values())}
    return Grading(sheet, layout, rule, {row: images[key] for row, key in keys.items()})


def _opinions(
    sheet: Sheet, layout: Layout, labels: Mapping[str, str]
) -> Iterator[tuple[int, str, Grade | None]]:
    cells = {name: sheet.cells[name].tolist() for name in layout.columns}
    grades: dict[str, list[Grade | None]] = {}
    for grader, columns in layout.yes_no.items():
        findings, names = zip(*columns, strict=True)
        rows = list(zip(*(cells[name] for name in names), strict=True))
        meanings = answers((cell for row in set(rows) for cell in row), labels)
        only_ticks = NO not in meanings.values()
        if layout.overrules(grader):  # who leaves blank what is not in dispute, whatever others' blanks mean
            meanings, only_ticks = meanings | {"": NOTHING}, False
        distinct = {
            row: grade_of_answers(
                list(zip(findings, row, strict=True)), meanings, layout.asked, only_ticks=only_ticks
            )
            for row in set(rows)
        }
        grades[grader] = [distinct[row] for row in rows]
    by_label = grades_of_labels([cell for name in layout.labelled.values() for cell in cells[name]], labels)
    for grader, name in layout.labelled.items():
        grades[grader] = [by_label[cell] for cell in cells[name]]

    for grader, column in grades.items():
        who = (
            map(cache(words_of), cells[layout.grader_column])
            if layout.grader_column
            else [grader] * len(column)
        )
        yield from zip(sheet.cells.index, who, column, strict=True)


def _known_rule(sheet: Sheet, rule: str, graders: set[str]) -> str:
    if (spelt := re.sub(r"[\s_]+", "-", value_key(rule))) in vote.RULES:
        return spelt
    if words_of(rule) in graders - {""}:
        return words_of(rule)
    raise RetinaError(
        f"{sheet.path}: '{rule}' is no rule for disagreement, and none of its graders "
        f"({quoted(sorted(graders)) or 'it names none'}). Give {', '.join(vote.RULES)} or a grader."
    )


def _in_words(what: str, found: Agreement) -> str:
    kappa = "undefined, as there was only one answer"
    if found.interval:
        kappa = f"{found.kappa:.2f}, 95% interval {found.interval[0]:.2f} to {found.interval[1]:.2f}"
    images = counted(found.images, "image")
    return f"Agreement on {what} was {found.observed:.1%} in {images} ({found.statistic} {kappa})."
