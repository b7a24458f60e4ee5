"""Keeping the folder's tables up with the grades, and the desk up with the folder, while a grader works."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from retina._io.guard import Busy
from retina.errors import RetinaError
from retina.review.desk import Desk, behind
from retina.screening.folder import EVIDENCE, PATIENTS, RECORD, RESULTS, open_folder
from retina.screening.report import write_report

_TICK_SECONDS = 1
_REST = 5  # times as long as the work took, so that a large screening's tables never slow the grader
_NOTE = "grades in the tables of people"


class Upkeep:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._done: object = None

    def catch_up(self) -> None:
        desk = self._desk
        try:
            if not desk.is_current:
                desk.read(waits=False)
            desk.problems.pop(RECORD, None)
        except Busy:  # whoever has the folder writes the tables
            return
        except (OSError, RetinaError) as error:
            desk.problems[RECORD] = f"Your grades are saved, but the tables must wait. {error}"
            return
        desk.write_grades()
        try:
            self._write_people()
            desk.problems.pop(PATIENTS, None)
        except Busy:
            return
        except (OSError, RetinaError):
            desk.problems[PATIENTS] = behind(f"{PATIENTS} or a table made with it")

    @contextmanager
    def running(self) -> Iterator[None]:
        """In the background, and once more at the end."""
        stop = threading.Event()

        def repeat() -> None:
            took = 0.0
            while not stop.wait(_TICK_SECONDS + _REST * took):
                start = time.thread_time()
                self.catch_up()
                took = time.thread_time() - start

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self.catch_up()

    def _write_people(self) -> None:
        desk = self._desk
        with desk.lock:
            screening, entries = desk.screening, desk.log.length
        state = [screening.edition, entries]
        if not (entries and screening.listing.people) or state == self._done:
            return
        from retina.screening.people.output import write_people

        with open_folder(desk.out, waits=False) as folder:
            if not desk.is_current:
                return
            if folder.journal.note(_NOTE) != state:
                folder.make_way_for_people()
                for kept in folder.set_aside:
                    desk.tell_of(kept)
                people = write_people(folder, screening.listing, screening.record)
                if all(map(folder.is_as_written, (RESULTS, EVIDENCE))):  # the page is drawn from these
                    write_report(desk.out, people)
                folder.journal.set_note(_NOTE, state)
        self._done = state
