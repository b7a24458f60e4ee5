"""The files to screen, each with whose it is: from a sheet, a pattern or DICOM headers."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from retina._parallel.progress import Progress, say
from retina.data.columns import column_name
from retina.data.listing import counted, listing
from retina.data.locate import DataFolder
from retina.data.roster.listed import read_roster
from retina.data.roster.patient_sheet import with_patient_sheet
from retina.data.roster.pattern import compile_pattern
from retina.data.roster.roster import COLUMNS, Roster, roster_from_paths
from retina.data.sheet import forward_slashes, locate_all
from retina.errors import RetinaError
from retina.imaging.eye import ERROR
from retina.screening.inputs import Entry, file_entry, find_entries, printable
from retina.screening.outcome import Outcome
from retina.screening.people.whose import PeopleOptions, Whose

_SHOWN = 5


def list_people(paths: Sequence[Path], options: PeopleOptions, leave_out: Collection[Path]) -> list[Entry]:
    """Sorted by name. Tells the user how the first few were understood."""
    if options.sheet and options.pattern is None:
        found = find_entries(paths, [*leave_out, options.sheet]) if paths else []
        entries = _from_sheet(options.sheet, paths, options, found)
    elif options.pattern is not None:
        pattern = compile_pattern(options.pattern)
        entries = find_entries(paths, [*leave_out, options.sheet] if options.sheet else leave_out)
        roster = roster_from_paths(pattern, [entry.name for entry in entries])
        if (roster.frame["fault"] != "").all():
            raise RetinaError(
                f'No file fits the pattern "{options.pattern}". It is read from the folder that you gave, '
                f"where the first files are:\n{listing([entry.name for entry in entries], _SHOWN)}"
            )
        if options.sheet:
            roster = with_patient_sheet(
                roster, options.sheet, options.columns, options.labels, options.disagreement
            )
        for entry, (*_, whose) in zip(entries, _rows(roster), strict=True):
            entry.whose = whose
        say("\n".join(roster.notes))
    else:
        entries = find_entries(paths, leave_out)
    if options.dicom_ids:
        _add_dicom_ids(entries)
    _show_first(entries, hide_patients=options.dicom_ids)
    return entries


def chosen_headings(entries: Sequence[Entry], by: Sequence[str]) -> list[str]:
    """`by` as the sheet spells it."""
    headings = {column_name(name): name for entry in entries for name in entry.whose.own}
    if unknown := [name for name in by if column_name(name) not in {*headings, "visit"}]:
        raise RetinaError(
            f"There is no column '{unknown[0]}' to estimate prevalence by. "
            f"The columns are: {', '.join(headings.values()) or 'none'}."
        )
    # Visits are always told apart.
    return list(dict.fromkeys(headings[column_name(name)] for name in by if column_name(name) in headings))


def _from_sheet(
    sheet: Path, paths: Sequence[Path], options: PeopleOptions, found: list[Entry]
) -> list[Entry]:
    """What the sheet lists, and whatever else was `found` under the paths."""
    folders = [path for path in paths if path.is_dir()]
    for folder in [options.data] if options.data else [*folders[:1], sheet.parent]:
        roster = read_roster(sheet, folder, options.columns, options.labels, options.disagreement)
        if (roster.frame["file"] != "").any():
            break
    else:
        raise RetinaError(
            f"{sheet}: none of its files was found in {folder}. "
            f"Give --data the folder that these start from:\n{listing(list(roster.frame['path']), _SHOWN)}"
        )
    if len(folders) > 1 and not options.data:
        _refuse_namesakes(sheet, roster, folders)
    say("\n".join(roster.notes))

    files_by_name = {entry.name: entry.file for entry in found}
    real_folder = cache(os.path.realpath)
    unlisted, entries = {entry.file: entry for entry in found}, []
    for path, file, fault, whose in _rows(roster):
        parent, name = os.path.split(file or os.path.abspath(Path(folder, path)))  # noqa: PTH100 (keeps links)
        real = os.path.join(real_folder(parent), name)  # noqa: PTH118 (a Path for each of many files is slow)
        walked = unlisted.pop(real, None)
        # The page and the review find a row by its name, so two files must not share one.
        shown = path if files_by_name.get(path, real) == real else printable(real)
        if fault:
            entry = Entry(
                shown or "(no file named)", real, outcome=Outcome(ERROR, f"{fault} Correct the sheet.")
            )
        else:
            entry = walked or file_entry(shown, real)
        entry.whose = whose
        entries.append(entry)
    if unlisted:
        say(f"Not in the sheet, and so screened without a patient: {counted(len(unlisted), 'file')}.")
    return sorted([*entries, *unlisted.values()], key=lambda entry: entry.name)


def _refuse_namesakes(sheet: Path, roster: Roster, folders: Sequence[Path]) -> None:
    """Cameras reuse names, so a listed name that is in two of the folders could be either patient's."""
    located = roster.frame[roster.frame["file"] != ""]
    written = located["path"].map(forward_slashes).to_dict()
    for folder in folders:
        for row, other in locate_all(DataFolder(folder), written)[0].items():
            if not Path(other).samefile(file := located["file"][row]):
                raise RetinaError(
                    f"{sheet}: '{written[row]}' could be {file} or {other}. "
                    "Give --data the folder that the sheet's paths start from."
                )


def _rows(roster: Roster) -> Iterator[tuple[str, str, str, Whose]]:
    columns = (roster.frame[name].tolist() for name in (*COLUMNS, *roster.own_columns))
    # A person's rows mostly repeat their own columns, which are then held once.
    as_own = cache(lambda *cells: dict(zip(roster.own_columns, cells, strict=True)))
    for path, file, fault, patient, visit, eye, findings, *own in zip(*columns, strict=True):
        yield path, file, fault, Whose(patient, visit, eye, findings, as_own(*own))


def _add_dicom_ids(entries: Sequence[Entry]) -> None:
    from retina.imaging.decoders.dicom_identity import read_identity

    with Progress("Reading patient ids", len(entries)) as progress:
        for entry in entries:
            if not entry.outcome and (identity := read_identity(Path(entry.file))):
                visit = identity.date or entry.whose.visit
                entry.whose = entry.whose._replace(patient=identity.patient, visit=visit)
            progress.advance()
    if not any(entry.whose.patient for entry in entries):
        raise RetinaError("No file has a DICOM patient id. Say whose they are with --list or --pattern.")


def _show_first(entries: Sequence[Entry], *, hide_patients: bool) -> None:
    patients = dict.fromkeys(entry.whose.patient for entry in entries if entry.whose.patient)
    first = [entry for entry in entries if entry.whose.patient][:_SHOWN]
    number = {patient: f"no. {place}" for place, patient in enumerate(list(patients)[:_SHOWN], 1)}
    lines = [
        f"{entry.name}: patient {number[entry.whose.patient] if hide_patients else entry.whose.patient}, "
        f"visit {entry.whose.visit or 'not given'}, {entry.whose.eye or 'either'} eye"
        for entry in first
    ]
    say(
        f"{counted(len(entries), 'file')} of {counted(len(patients), 'patient')}. "
        f"The first were understood as follows; press Ctrl-C if that is wrong.\n{listing(lines)}"
    )
