"""Screening: every file under some paths to one row of results, resuming where an earlier run stopped."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import retina
from retina._io.files import write_text
from retina._parallel.progress import Progress, say
from retina._parallel.workers import Crashed, Workers
from retina.core.jit import will_compile
from retina.errors import RetinaError
from retina.imaging.content import content_id
from retina.imaging.errors import ImageError
from retina.imaging.eye import TIMEOUT_SECONDS, crashed, failed
from retina.model.file import ModelFile
from retina.model.referral import DEFAULT_SENSITIVITY, check_sensitivity
from retina.screening.folder import GRADE_LOG, RECORD, Folder, check_output, open_folder
from retina.screening.inputs import Entry, find_entries, printable
from retina.screening.journal import FORMAT
from retina.screening.listing import Listing
from retina.screening.measuring import Measurer
from retina.screening.migration import migrate
from retina.screening.outcome import SCORED, Outcome
from retina.screening.people.whose import NO_PEOPLE, PeopleOptions
from retina.screening.pseudonyms.files import pseudonymise
from retina.screening.pseudonyms.keys import Key, keys_for
from retina.screening.recognising import recognise, remember
from retina.screening.record import ScreeningRecord
from retina.screening.report import write_report
from retina.screening.tables import write_tables
from retina.screening.worker import Answer, ModelFacts, Request, Screener, not_scored

_WORKER_MEMORY = 350 << 20  # over 200 MB of libraries, and a large photograph
_MOST_FOLDERS_NAMED = 5


def screen_files(
    paths: Sequence[Path],
    out: Path,
    model: ModelFile,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    pseudonymised: bool = False,
    key: Path | None = None,
    synthetic: bool = False,
    page: bool = True,
    measurer: Measurer | None = None,
    people: PeopleOptions = NO_PEOPLE,
    sensitivity: float = DEFAULT_SENSITIVITY,
) -> ScreeningRecord:
    """Screen `paths` into the folder `out`. Without the `page`, no thumbnails or masks are made either."""
    check_sensitivity(sensitivity)
    people.check(paths)
    file_key, patient_key = _keys(out, key, pseudonymised, people)
    keys = list(filter(None, (file_key, patient_key)))
    sources = [*paths, people.sheet] if people.sheet else list(paths)
    check_output(out, sources)
    listed_at = time.time_ns()
    screener = Screener(model, thumbnails=page, measurer=measurer)
    entries, by = _list(
        paths, people, screener.model_file, [out, *(file for key in keys for file in (key.path, key.lock))]
    )
    if not scheduler and will_compile():
        say("The first run compiles code for this computer, which takes a while. Later runs do not.")

    with Workers(jobs, scheduler, _WORKER_MEMORY) as workers:
        facts = _start(workers, screener, len(entries), sensitivity, people.are_given)
        with open_folder(out, sources) as folder:
            for each in keys:
                each.check(folder.journal)
            is_related = migrate(folder, entries, sources, file_key)
            recognise(entries, folder)
            _claim(folder, entries, sources, facts, pseudonymised, is_related)
            folder.measure_by(measurer)
            if resumed := sum(entry.digest is not None for entry in entries):
                say(f"{resumed:,} of {len(entries):,} files were screened before and have not changed.")
            _screen_unfinished(entries, screener, workers, folder)
            remember(entries, folder, listed_at)
            if file_key:
                pseudonymise(entries, file_key, folder.journal)
            if patient_key:
                from retina.screening.pseudonyms.people import hide_people

                hide_people(entries, patient_key, folder.journal, by)
            record = ScreeningRecord(
                facts.digest,
                model.is_built_in,
                facts.classes,
                pseudonymised,
                facts.referral,
                synthetic,
                facts.synthetic,
            )
            if not keys:
                named = [printable(path.resolve().name) for path in paths if path.is_dir()]
                record.folders = named[:_MOST_FOLDERS_NAMED]
            if measurer:
                record.measured, record.microns_per_pixel = True, measurer.microns_per_pixel
            _write(folder, entries, record, Listing(bool(keys), by=by, held_out=facts.held_out))
            if page:
                write_report(out)
    for table in folder.set_aside:
        say(f"An earlier table had rows or edits that the new one lacks, and is kept as {table}.")
    for each in keys:
        say(f"{each.path} is a key to the pseudonyms. Keep it apart from the results.")
    return record


def _keys(
    out: Path, chosen: Path | None, pseudonymised: bool, people: PeopleOptions
) -> tuple[Key | None, Key | None]:
    """Those that this run needs: for files, and for patients."""
    hides_people = people.dicom_ids or (pseudonymised and people.are_given)
    if not (pseudonymised or hides_people):
        if chosen:
            raise RetinaError(
                "A key is made only when names are replaced. Add --pseudonymise, or leave out --key."
            )
        return None, None
    for_files, for_patients = keys_for(out, chosen)
    return for_files if pseudonymised else None, for_patients if hides_people else None


def _list(
    paths: Sequence[Path], people: PeopleOptions, model: ModelFile, leave_out: list[Path]
) -> tuple[list[Entry], list[str]]:
    """The entries, and the headings to estimate prevalence by."""
    if not people.are_given:
        return find_entries(paths, leave_out), []
    # People need pandas, which takes longer to load than one image takes to screen.
    from retina.data.labels import with_own_classes
    from retina.screening.people.listing import chosen_headings, list_people

    if people.sheet and not model.is_built_in:  # the sheet's grades may be in this model's own words
        people = replace(people, labels=with_own_classes(people.labels, model.load().classes))
    entries = list_people(paths, people, leave_out)
    return entries, chosen_headings(entries, people.by)


def _write(folder: Folder, entries: Sequence[Entry], record: ScreeningRecord, listing: Listing) -> None:
    write_tables(folder, entries, record, listing)
    listing.write(folder.path)
    if (folder.path / GRADE_LOG).exists():
        from retina.screening.grades.log import GradeLog
        from retina.screening.grades.table import GradeTable

        if kept := GradeTable(folder.path, listing).write(GradeLog(folder.path)):
            folder.set_aside.append(kept)
    if listing.people:
        from retina.screening.people.output import write_people

        record.people = write_people(folder, listing, record)
    else:
        folder.drop_people()
    write_text(folder.path / RECORD, json.dumps(asdict(record), indent=2) + "\n")


def _start(
    workers: Workers, screener: Screener, files: int, sensitivity: float, with_people: bool
) -> ModelFacts:
    """Have the workers load the model side by side, before anything is written."""
    count = 1 if workers.scheduler else min(workers.jobs, files)
    warm_up = partial(screener.warm_up, sensitivity, with_people)
    facts, *_ = (outcome for _, outcome in workers.map(warm_up, range(count)))
    if isinstance(facts, Crashed):
        raise RetinaError(
            f"Could not load {screener.model_file.path}: {facts.reason}. Close other programs and run again."
        )
    if facts.referral.caution and sensitivity != DEFAULT_SENSITIVITY:
        say(facts.referral.caution)  # before the long run; the closing lines repeat it
    return facts


def _claim(
    folder: Folder,
    entries: Sequence[Entry],
    paths: Sequence[Path],
    facts: ModelFacts,
    pseudonymised: bool,
    is_related: bool,
) -> None:
    """Refuse a folder that belongs to another screening, and drop what another model found."""
    journal = folder.journal
    if journal.note("pseudonymised") not in (None, pseudonymised):
        raise RetinaError(
            f"{folder.path} holds results made {'without' if pseudonymised else 'with'} --pseudonymise, "
            "and the two kinds are never mixed. Choose another output folder."
        )
    sources = sorted({content_id(os.fsencode(path.resolve())) for path in paths})
    if not is_related and not set(sources) & set(journal.note("sources") or sources):
        scored = {digest for digest, status in journal.statuses() if status == SCORED}
        if scored and not any(entry.digest in scored for entry in entries):
            raise RetinaError(
                f"{folder.path} holds the screening of other photographs. Choose another output folder."
            )
    journal.set_note("pseudonymised", pseudonymised)
    journal.set_note("sources", sources)
    method = [facts.digest, retina.__version__]
    if journal.note("method") != method:
        folder.start_afresh()
        journal.set_note("method", method)
        for entry in entries:
            entry.digest = None
    journal.set_note("format", FORMAT)


def _screen_unfinished(
    entries: Sequence[Entry], screener: Screener, workers: Workers, folder: Folder
) -> None:
    def is_unfinished(entry: Entry) -> bool:
        if entry.digest:
            return screener.measurer is not None and folder.needs_measuring(entry.digest)
        return not entry.outcome

    waiting = bytearray(map(is_unfinished, entries))

    def unfinished() -> Iterator[tuple[int, Entry]]:
        return ((row, entry) for row, entry in enumerate(entries) if waiting[row])

    def earlier(entry: Entry) -> tuple[str, Outcome] | None:
        if not entry.digest:
            return None
        outcome = folder.journal.outcome(entry.digest)
        return entry.digest, outcome._replace(evidence=folder.journal.evidence(entry.digest))

    def finish(row: int, answer: Answer) -> None:
        entry, waiting[row] = entries[row], False
        if answer.digest:
            folder.save(answer.digest, entry.size, answer.outcome, answer.thumbnail)
            if answer.measurement:
                folder.save_measurement(answer.digest, answer.measurement)
            entry.digest = answer.digest
        else:
            entry.outcome = answer.outcome
        progress.advance()

    def by_path() -> Iterator[Request]:
        for row, entry in unfinished():
            stamp = (entry.size, entry.modified) if workers.scheduler else None
            yield Request(row, entry.file, stamp, earlier=earlier(entry))

    def by_content() -> Iterator[Request]:
        for row, entry in unfinished():
            from retina.imaging.load import read_image_bytes

            try:
                yield Request(row, "", content=read_image_bytes(Path(entry.file)), earlier=earlier(entry))
            except ImageError as error:
                finish(row, Answer(not_scored(failed(error))))

    done = len(entries) - sum(waiting)
    with Progress("Screening", len(entries), done=done) as progress:
        # Workers read the files that they can reach. On a cluster that may leave some, which are then sent.
        for requests in (by_path(), by_content()):
            for request, answer in workers.map(screener, requests, timeout=TIMEOUT_SECONDS):
                if isinstance(answer, Crashed):
                    finish(request.row, Answer(not_scored(crashed(answer.reason))))
                elif answer:
                    finish(request.row, answer)
