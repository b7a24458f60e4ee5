"""A review from its start to Ctrl-C."""

import getpass
import signal
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

from retina.data.listing import counted
from retina.review.desk import Desk
from retina.review.server import listening
from retina.review.upkeep import Upkeep
from retina.screening.folder import GRADES
from retina.screening.inputs import printable


def review(
    out: Path,
    grader: str | None,
    *,
    blind: bool,
    data: Path | None,
    port: int,
    browser: bool,
    tell: Callable[[str], None],
) -> None:
    desk = Desk(out, _login_name() if grader is None else grader, blind=blind, data=data)
    desk.write_grades()
    sys.setswitchinterval(0.0005)  # so that tables being written in the background never hold up a grade
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too lets the tables be finished
    with Upkeep(desk).running(), listening(desk, port) as server:
        tell(f"Grading as {desk.grader}{', blind' if blind else ''}. Open this link, which works only here:")
        tell(server.link)
        tell("Each grade is saved as you give it. Press Ctrl-C when you have finished.")
        if browser:  # a browser in the terminal would keep the server from starting
            threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
        server.run()
    graded = len(desk.table.first_with.keys() & desk.log.graded())
    where = f" They are in {out / GRADES}." if graded else ""
    lines = [f"{counted(graded, 'photograph')} graded.{where}", desk.sample_sentences()]
    tell(printable("\n".join(filter(None, [*lines, *desk.problems.values()]))))


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # the desk then asks for a name
        return ""
