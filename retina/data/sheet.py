"""What manifests and rosters share: a sheet's cells under named columns, and the files that it lists."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from retina.data.both_eyes import find_pairs, pairs_to_split, row_for_each_eye, with_sides_from_above
from retina.data.columns import Roles, column_name, columns_for, header_score, name_columns, value_key
from retina.data.locate import DataFolder, NotLocated, image_stem
from retina.data.public_layouts import published_file
from retina.data.table import HeaderScore, read_table
from retina.errors import RetinaError

NOT_FOUND, NO_PATH = "file not found", "no path"
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|count)\b[\s:=\d]*", re.I)
_FOOTNOTE = re.compile(r"\W+|[^=]*=.*|(\S+\s+){3}.*", re.S)  # a rule, a key or a sentence
_SWALLOWED_ROW = re.compile(r"\n.*\.(jpe?g|png|tiff?|dcm|bmp|ppm)[,;\t|]", re.I)


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pd.DataFrame  # by row, and by role or heading in lower case
    headings: dict[str, str]  # of each column, as written
    misfits: dict[int, list[str]]  # why a row does not fit the header
    is_split: bool = False  # each row had columns for both eyes, and has become a row for each
    of_both_eyes: Sequence[str] = ()  # the columns that were not split then

    def row_number(self, row: int) -> int:
        """As the user sees it."""
        return row // 2 if self.is_split else row


def read_sheet(
    path: Path, columns: Mapping[str, str], roles: Roles, score: HeaderScore | None = None
) -> Sheet:
    """`columns` gives the user's headings for some of the roles. `score` finds a header that has no path."""
    refuse_conflicts(path, "column", columns)
    if path.is_dir():
        raise RetinaError(
            f"{path} is a folder. Give a manifest: a CSV, TSV or XLSX list of images and labels. "
            "`retina manifest folders` makes one from a folder for each class."
        )
    if path.suffix.lower() == ".toml":
        raise RetinaError(f"{path} is a config. Give the manifest that it names.")
    columns = {column_name(role): heading for role, heading in columns.items()}
    table = with_sides_from_above(read_table(path, score or partial(_header_score, columns=columns)))
    pairs = [] if columns_for(table.header, "path", columns) else pairs_to_split(table, columns)
    n_shared = len(table.header) - 2 * len(pairs) if pairs else 0
    if pairs:
        table = row_for_each_eye(table, pairs, columns)
    names = name_columns(path, table.header, columns, roles)
    path_at = names.index("path") if "path" in names else None

    def path_in(cells: list[str]) -> str:
        return cells[path_at] if path_at is not None and path_at < len(cells) else ""

    # Sorting a sheet can move its header down among the rows; a line of totals is no image.
    rows = [(row, cells) for row, cells in table.above if image_stem(path_in(cells))]
    rows += [(row, cells) for row, cells in table.rows if not _is_total(cells, path_in(cells))]
    if not rows:
        raise RetinaError(f"{path}: there are no rows under the header. Add one row for each image.")

    width = len(names)
    misfits = defaultdict(list)
    for row, cells in rows:
        if any(cells[width:]):
            misfits[row].append("more cells than the header has; put quotation marks around text with commas")
        if any("\n" in cell and _SWALLOWED_ROW.search(cell) for cell in cells):
            misfits[row].append("a stray quotation mark joins the following rows to this one")
    frame = pd.DataFrame(
        [cells[:width] + [""] * (width - len(cells)) for _, cells in rows],
        index=[row for row, _ in rows],
        columns=names,
    )
    headings = {
        name: heading
        for name, heading in zip(names, table.header, strict=True)
        if heading or (frame[name] != "").any()
    }
    return Sheet(path, frame[list(headings)], headings, dict(misfits), bool(pairs), names[:n_shared])


def _header_score(row: list[str], columns: Mapping[str, str]) -> int:
    """Failing a row with a path or a label, one with columns for each eye will do."""
    if score := header_score(row, columns):
        return score
    # Files such as 1_left.jpg and 1_right.jpg are no headings, and `Right eye` alone may stand above them.
    pairs = [pair for pair in find_pairs(row) if not image_stem(row[pair.places[0]])]
    return bool(pairs) + any(pair.heading for pair in pairs)


def without_footnotes(sheet: Sheet) -> Sheet:
    """A remark under the table, such as "CG = cannot grade", is no patient and no image."""
    pathless = sheet.cells[sheet.cells["path"] == ""]
    remarks = [
        row
        for row, *cells in pathless.itertuples()
        if sum(map(bool, cells)) == 1 and _FOOTNOTE.fullmatch("".join(cells))
    ]
    if len(remarks) == len(sheet.cells):
        return sheet
    misfits = {row: faults for row, faults in sheet.misfits.items() if row not in remarks}
    return replace(sheet, cells=sheet.cells.drop(remarks), misfits=misfits)


def refuse_conflicts(path: Path, kind: str, given: Mapping[str, str]) -> None:
    """Two spellings of one key, such as `1` and `1.0`, must not be given different meanings."""
    meanings: dict[str, str] = {}
    for key, value in given.items():
        earlier = meanings.setdefault(value_key(str(key)), value)
        if value_key(earlier) != value_key(value):
            raise RetinaError(
                f"{path}: the {kind} '{key}' is given as both '{earlier}' and '{value}'. Keep one of them."
            )


def image_folder(sheet: Path, data_dir: Path | str | None) -> DataFolder:
    folder = DataFolder(sheet.parent if data_dir is None else Path(data_dir))
    if not folder.root.is_dir():
        raise RetinaError(f"{data_dir}: there is no such folder. Give --data the folder with the images.")
    return folder


def forward_slashes(written: str) -> str:
    # Windows' "Copy as path" adds the quotation marks.
    return written.strip('"').replace("\\", "/")


def find_file(folder: DataFolder, written: str) -> Path | None:
    return folder.find(written) or published_file(folder, written)


def locate_all(folder: DataFolder, paths: dict[int, str]) -> tuple[dict[int, str], dict[int, str]]:
    """By row: the files that were found, and why each of the others was not."""
    files, faults = locate_each(paths, partial(find_file, folder))
    # A sheet of bare names, none of them at the top of the folder, can only mean the folders below it.
    if not files and not any("/" in written for written in paths.values()):
        return locate_each(paths, folder.find_below)
    return files, faults


def locate_each(
    paths: dict[int, str], find: Callable[[str], Path | None]
) -> tuple[dict[int, str], dict[int, str]]:
    files, faults = {}, {}
    for row, written in paths.items():
        try:
            if written and (file := find(written)):
                files[row] = str(file)
            else:
                faults[row] = NOT_FOUND if written else NO_PATH
        except NotLocated as fault:
            faults[row] = str(fault)
    return files, faults


def _is_total(cells: list[str], written_path: str) -> bool:
    first = next(filter(None, cells))
    return bool(_TOTAL.fullmatch(first)) and (written_path in ("", first) or written_path.isdigit())
