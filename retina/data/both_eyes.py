"""A table with a row for each patient and columns for each eye, as one with a row for each eye."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from retina.data.columns import columns_for
from retina.data.graders.headings import beside_label, finding_and_rest, names_a_grader, words_of
from retina.data.locate import image_stem
from retina.data.roster.spelling import SIDE_WORD, side_of
from retina.data.table import Row, Table

SIDES = ("right", "left")  # in the order in which clinicians write them
_ROWS_LOOKED_AT = 50


class Pair(NamedTuple):
    heading: str  # without its side
    places: tuple[int, int]  # of the columns, in the order of `SIDES`


def find_pairs(header: list[str]) -> list[Pair]:
    """Headings that differ only in the eye. A side needs its twin, since R1 may as well be a reader."""
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: {side: [] for side in SIDES})
    spelling: dict[str, str] = {}
    for at, heading in enumerate(header):
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
        for match in re.finditer(SIDE_WORD, spaced, re.I):
            rest = f"{spaced[: match.start()]} {spaced[match.end() :]}"
            rest = " ".join(re.sub(r"[(\[]\W*[)\]]", "", rest).split()).strip(" _-:.")
            if side := side_of(match[0]):
                found[words_of(rest)][side].append(at)
                spelling.setdefault(words_of(rest), rest)
    pairs, taken = [], set[int]()
    for words, columns in found.items():
        for right, left in zip(*columns.values(), strict=False):
            if right != left and taken.isdisjoint((right, left)):
                taken.update((right, left))
                pairs.append(Pair(spelling[words], (right, left)))
    return pairs


def with_sides_from_above(table: Table) -> Table:
    """`Right eye` and `Left eye` often stand over their columns, which would else pass for two graders'."""
    above = table.above[-1][1] if table.above else []
    if not set(SIDES) <= set(map(side_of, above)):
        return table
    sided, side = list(table.header), ""
    for at, heading in enumerate(table.header):
        if at < len(above) and above[at]:
            side = side_of(above[at])
        sided[at] = f"{heading} ({side})" if side and heading else heading
    paired = {at for pair in find_pairs(sided) for at in pair.places}
    header = [sided[at] if at in paired else heading for at, heading in enumerate(table.header)]
    return Table(header, table.rows, table.above)


def pairs_to_split(table: Table, columns: Mapping[str, str]) -> list[Pair]:
    """Those of photographs, masks and grades. Others, such as acuities, are clearer left as they are."""
    pairs = find_pairs(table.header)
    wanted, of_files = [], []
    for pair in pairs:
        cells = [cell for _, row in table.rows[:_ROWS_LOOKED_AT] for cell in _cells_at(row, pair.places)]
        if any(columns_for([pair.heading], role, columns) for role in ("path", "label", "mask", *columns)):
            wanted.append(pair)
        elif any(map(image_stem, cells)):
            of_files.append(pair)
        elif heads_grades(pair.heading) or any(map(finding_and_rest, set(cells))):
            wanted.append(pair._replace(heading=pair.heading or "Label"))
    # Of several pairs of files, the user must say which are the photographs.
    if len(of_files) == 1 and not columns_for([pair.heading for pair in wanted], "path", columns):
        of_files = [of_files[0]._replace(heading="Photo")]
    return wanted + of_files


def heads_grades(heading: str) -> bool:
    return bool(
        finding_and_rest(heading) or beside_label(heading) is not None or names_a_grader(words_of(heading))
    )


def row_for_each_eye(table: Table, pairs: list[Pair], columns: Mapping[str, str]) -> Table:
    """Row n becomes 2n and 2n + 1. The shared columns come first, then the pairs and the eye."""
    width = len(table.header)
    paired = {at for pair in pairs for at in pair.places}
    shared = [at for at in range(width) if at not in paired]
    header = [table.header[at] for at in shared]
    # A patient's diagnosis or study eye says nothing about a given photograph.
    for role in {"label", "eye"} - set(columns):
        while found := columns_for(header, role, columns):
            header[found[0]] += " (of the patient)"

    def split(rows: list[Row]) -> list[Row]:
        new = []
        for number, cells in rows:
            common = _cells_at(cells, shared)
            of_eyes = [_cells_at(cells, [pair.places[side] for pair in pairs]) for side in (0, 1)]
            filled = [side for side in (0, 1) if any(of_eyes[side])]
            for side in filled or [0]:
                eye = SIDES[side] if filled else ""
                new.append((2 * number + side, [*common, *of_eyes[side], eye, *cells[width:]]))
        return new

    header += [*(pair.heading for pair in pairs), "Eye"]
    return Table(header, split(table.rows), split(table.above))


def _cells_at(cells: list[str], places: Sequence[int]) -> list[str]:
    return [cells[at] if at < len(cells) else "" for at in places]
