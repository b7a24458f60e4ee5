"""Tables as LaTeX that compiles whatever users have called their classes."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

from retina.study.report.tables.table import Table, split_at_bracket

_PREAMBLE = r"""% Needs \usepackage{booktabs,graphicx}.
% XeLaTeX and LuaLaTeX print any script that your font has. pdfLaTeX prints codes for letters that it lacks.
\providecommand{\retinaletter}[2]{\ifdefined\Umathcode#1\else[U+#2]\fi}

"""
_GREEK = {
    unicodedata.lookup(f"GREEK SMALL LETTER {name}"): f"$\\{name}$"
    for name in ("alpha", "beta", "gamma", "delta", "kappa", "mu", "sigma")
}
_SPELLING = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | _GREEK
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, a bare [ or * would be read as an option of that line break.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "†": r"$\dagger$",
        "²": "$^2$",
        "°": r"$^\circ$",
        "\N{MICRO SIGN}": r"$\mu$",
        "\N{MULTIPLICATION SIGN}": r"$\times$",
        "“": "``",
        "”": "''",
    }
)
# What pdfLaTeX can print with its default fonts, beyond ASCII.
_LETTERS = "ßøØæÆœŒłŁ\N{EN DASH}\N{EM DASH}\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}"
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_END_OF_LATIN = "\u0180"
_LINES_ON_A_PAGE = 33
_LINE, _PADDING, _NAME = 105, 2, 16  # in characters
_Row = list[list[str]]
"""The lines of each cell."""


def latex_tables(tables: Iterable[Table]) -> str:
    """A long table is cut into parts of a page each. A wide one has its cells wrapped, then is shrunk."""
    parts = []
    for table in tables:
        header, *rows = _wrapped(table)
        step = max(1, _LINES_ON_A_PAGE // max((len(cell) for row in rows for cell in row), default=1))
        for start in range(0, len(rows), step):
            # A part that starts within a block repeats the block's name.
            rows[start][0] = next((row[0] for row in rows[start::-1] if row[0][0]), [""])
            parts.append(_part(table, header, rows[start : start + step], start))
    return _PREAMBLE + "\n".join(parts)


def _wrapped(table: Table) -> list[_Row]:
    """The header and the rows. Shrinking alone would print the widest tables in 4-point type."""
    grid = [table.header, *table.rows]
    if sum(_PADDING + max(map(len, cells)) for cells in zip(*grid, strict=True)) <= _LINE:
        return [[[cell] for cell in row] for row in grid]

    def wrap(cell: str, width: int) -> list[str]:
        return textwrap.wrap(cell, width, break_long_words=False, break_on_hyphens=False) or [""]

    names = table.text_columns
    return [[wrap(cell, width or 1) for cell, width in zip(table.header, table.narrowest, strict=True)]] + [
        [*(wrap(cell, _NAME) for cell in row[:names]), *map(split_at_bracket, row[names:])]
        for row in table.rows
    ]


def _cell(lines: list[str], side: str) -> str:
    text = r"\\".join(map(_text, lines))
    return text if len(lines) == 1 else rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _part(table: Table, header: _Row, rows: list[_Row], start: int) -> str:
    def line(cells: _Row) -> str:
        return " & ".join(map(_cell, cells, columns)) + r" \\"

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    title = _text(table.title)
    lines = [
        r"\begin{table}[htbp]\centering\small",
        rf"\caption{{{title}, continued}}" if start else rf"\caption{{{title}}}\label{{tab:{table.name}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(header),
        r"\midrule",
        *(
            rf"\addlinespace {line(row)}" if table.has_blocks and index and row[0][0] else line(row)
            for index, row in enumerate(rows)
        ),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip\raggedright\footnotesize {_text(' '.join(table.notes))}\par",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    letters = unicodedata.normalize("NFC", " ".join(text.split()))
    return re.sub("-(?=-)", "-{}", "".join(map(_letter, letters)))  # Two hyphens would become a dash.


def _letter(character: str) -> str:
    if character in _SPELLING:
        return _SPELLING[character]
    if not character.isprintable():
        return " "
    if character.isascii() or character in _LETTERS:
        return character
    if character < _END_OF_LATIN and _ACCENTED.fullmatch(unicodedata.normalize("NFD", character)):
        return character
    return rf"\retinaletter{{{character}}}{{{ord(character):04X}}}"
