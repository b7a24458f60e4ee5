"""A table of text, and the same table as Markdown and rows of a spreadsheet."""

import re
from dataclasses import dataclass, field
from itertools import chain

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#]")


@dataclass(frozen=True)
class Table:
    name: str
    """Unique in a report and free of users' text: the LaTeX label and the id in the page."""
    title: str
    header: list[str]
    rows: list[list[str]]
    """A row whose first cell is empty continues the block above it."""
    text_columns: int = 1
    """How many columns on the left hold names; the rest hold figures."""
    notes: list[str] = field(default_factory=list)
    quoted_rows: int = 0
    """How many rows at the bottom are other people's figures."""
    sheet_name: str = ""
    """Shorter than the title, where that would not fit a spreadsheet's tab."""

    @property
    def has_blocks(self) -> bool:
        return any(not row[0] for row in self.rows)

    @property
    def narrowest(self) -> list[int]:
        """The characters that each column needs, if a figure may wrap only before its bracket."""
        widths = []
        for column, (heading, *cells) in enumerate(zip(self.header, *self.rows, strict=True)):
            pieces = map(str.split if column < self.text_columns else split_at_bracket, cells)
            widths.append(max(map(len, chain(heading.split(), *pieces)), default=0))
        return widths

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            return f"| {' | '.join(map(markdown_text, cells))} |"

        rule = "|" + ":--|" * self.text_columns + "--:|" * (len(self.header) - self.text_columns)
        grid = "\n".join([line(self.header), rule, *map(line, self.rows)])
        notes = markdown_text(" ".join(self.notes))
        return f"## {markdown_text(self.title)}\n\n{grid}\n\n{notes}\n"

    def sheet(self) -> list[list[str]]:
        return [self.header, *self.rows, [], [self.title], *([note] for note in self.notes)]


def in_blocks(rows: list[list[str]]) -> list[list[str]]:
    """Blank each first cell that repeats the one above it."""
    return [
        ["", *row[1:]] if index and row[0] == rows[index - 1][0] else row for index, row in enumerate(rows)
    ]


def split_at_bracket(cell: str) -> list[str]:
    return re.split(r"(?<= )(?=\()", cell, maxsplit=1)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))
