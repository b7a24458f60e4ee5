"""A table of text, and the same table as Markdown, LaTeX and rows of a spreadsheet."""

import re
from dataclasses import dataclass, field

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#]")
_LATEX_SPELLING = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, a bare [ or * would be read as an option of that line break.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "“": "``",
        "”": "''",
    }
)
_ROWS_ON_A_PAGE = 33


@dataclass(frozen=True)
class Table:
    name: str
    """Unique in a report and free of users' text: the LaTeX label and the sheet's name."""
    title: str
    header: list[str]
    rows: list[list[str]]
    """A row whose first cell is empty continues the block above it."""
    text_columns: int = 1
    """How many columns on the left hold names; the rest hold figures."""
    notes: list[str] = field(default_factory=list)
    quoted_rows: int = 0
    """How many rows at the bottom are other people's figures."""

    @property
    def has_blocks(self) -> bool:
        return any(not row[0] for row in self.rows)

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            return f"| {' | '.join(map(markdown_text, cells))} |"

        rule = "|" + ":--|" * self.text_columns + "--:|" * (len(self.header) - self.text_columns)
        grid = "\n".join([line(self.header), rule, *map(line, self.rows)])
        notes = markdown_text(" ".join(self.notes))
        return f"## {markdown_text(self.title)}\n\n{grid}\n\n{notes}\n"

    def latex(self) -> str:
        """A long table is cut into parts of a page each, and a wide one is shrunk to fit."""
        return "".join(map(self._latex_part, range(0, len(self.rows), _ROWS_ON_A_PAGE)))

    def _latex_part(self, start: int) -> str:
        def line(cells: list[str]) -> str:
            return " & ".join(map(_latex_text, cells)) + r" \\"

        columns = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        title = _latex_text(self.title)
        lines = [
            r"\begin{table}[htbp]\centering\small",
            rf"\caption{{{title}, continued}}" if start else rf"\caption{{{title}}}\label{{tab:{self.name}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(self.header),
            r"\midrule",
            *(
                rf"\addlinespace {line(row)}" if self.has_blocks and index and row[0] else line(row)
                for index, row in enumerate(self.rows[start : start + _ROWS_ON_A_PAGE])
            ),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\raggedright\footnotesize {_latex_text(' '.join(self.notes))}\par",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def sheet(self) -> list[list[str]]:
        return [self.header, *self.rows, [], [self.title], *([note] for note in self.notes)]


def in_blocks(rows: list[list[str]]) -> list[list[str]]:
    """Blank each first cell that repeats the one above it."""
    return [
        ["", *row[1:]] if index and row[0] == rows[index - 1][0] else row for index, row in enumerate(rows)
    ]


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX_SPELLING)
