"""The server of `retina review` over HTTP, with a usual screening and one of ten times the size.

A tenth of each is graded already, since grades.csv is written whole with every grade.
"""

import json
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import simplejpeg

import retina
from benchmarks.image_files import eye
from benchmarks.large_screening import enlarge
from benchmarks.speed.formats import LARGE
from benchmarks.timing.harness import Case, Side
from retina._io.spreadsheet import read_rows
from retina.screening.grades.log import GradeLog

_open = build_opener(ProxyHandler({})).open


@contextmanager
def serving(out: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "retina", "review", str(out), "--grader", "AB", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.strip() for line in server.stdout if line.startswith("http"))
        finally:
            server.kill()


def ask(link: str, path: str = "", body: object = None) -> bytes:
    address = link.replace("?", f"{path}?since={10**9}&")  # as a page that is up to date
    request = Request(address, json.dumps(body).encode(), method="PUT") if body else Request(address)
    with _open(request) as reply:
        return reply.read()


def make_screening(folder: Path, rows: int) -> tuple[Path, list[str]]:
    (folder / "photos").mkdir(parents=True)
    (folder / "photos/eye.jpg").write_bytes(simplejpeg.encode_jpeg(eye(LARGE), 92))
    retina.screen(folder / "photos", out=folder / "results", jobs=1, quiet=True)
    contents = enlarge(folder / "results", rows, files=1)
    log = GradeLog(folder / "results")
    log.create()
    with closing(sqlite3.connect(log.file)) as database, database:
        graded = ([content] for content in contents[-rows // 10 :])
        database.executemany(
            "INSERT INTO grades VALUES (NULL, ?, 'AB', 'normal', '', '2025-01-01', 0)", graded
        )
    return folder / "results", contents


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    for rows in (250,) if quick else (2_500, 25_000):
        yield from _cases(rows, *make_screening(scratch / str(rows), rows))


def _cases(rows: int, out: Path, contents: list[str]) -> Iterator[Case]:
    def start() -> bytes:
        with serving(out) as link:
            return ask(link, "news")

    def check_news(reply: bytes) -> None:
        assert json.loads(reply)["seen"] >= rows // 10

    def check_page(page: bytes) -> str:
        assert contents[-1].encode() in page
        return f"{len(page) / 1e6:.1f} MB"

    def check_original(jpeg: bytes) -> None:
        assert simplejpeg.decode_jpeg_header(jpeg)[1] == LARGE

    def save() -> str:
        content = contents[next(numbers)]
        ask(link, f"grades/{content}", {"label": "drusen"})
        return content

    def check_saved(content: str) -> None:
        assert any(row["content"] == content for row in read_rows(out / "grades.csv"))

    numbers = count()
    yield Case(f"Start-up, {rows:,} files", [Side("retina", start, processes=True)], check_news)
    with serving(out) as link:
        for name, run, check in [
            ("The list", lambda: ask(link), check_page),
            ("The next original", lambda: ask(link, f"originals/{contents[0]}"), check_original),
            ("Saving a grade", save, check_saved),
        ]:
            yield Case(f"{name}, {rows:,} files", [Side("retina", run)], check)
