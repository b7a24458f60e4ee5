"""The server refuses strangers, survives nonsense, and loses nothing when it is killed."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit

import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.large_screening import enlarge
from retina.errors import RetinaError
from retina.review.server import listening
from tests.review.grader import HOME, PORT, TOKEN, Grader, table

SECRET = "not for the browser"


@pytest.fixture
def grader(clinic):
    clinic.add("a.jpg"), clinic.add("letter.txt", SECRET.encode())
    clinic.screen()
    return Grader(clinic.out)


def test_every_address_needs_the_token_the_host_and_the_origin(grader):
    content, [thumbnail] = grader.content("a.jpg"), grader.desk.screening.thumbnails
    requests = [("GET", path) for path in ("/", "/news", f"/originals/{content}", thumbnail)]
    strangers = [{"query": {"token": token}} for token in ("", TOKEN[:-1], "é")]
    strangers += [{"headers": {"Host": host}} for host in (f"example.org:{PORT}", "127.0.0.1:1")]
    strangers += [{"headers": {"Origin": origin}} for origin in ("http://example.org", "null", HOME + "0")]
    for method, path in [*requests, ("PUT", f"/grades/{content}"), ("POST", "/folder")]:
        for stranger in strangers:
            assert grader.ask(path, method, json={"label": "normal"}, **stranger).status_code == 403
    assert not grader.desk.log.length
    for method, path in requests:
        reply = grader.ask(path, method, headers={"Origin": HOME})
        assert reply.status_code == 200 and reply.headers["Cache-Control"] == "no-store"


def test_no_request_brings_a_failure_or_any_file_but_the_screenings_pictures(clinic, grader):
    content, [thumbnail] = grader.content("a.jpg"), grader.desk.screening.thumbnails
    for decoy in (clinic.out / "thumbnails/00/decoy.jpg", clinic.root / "decoy.jpg"):
        decoy.parent.mkdir(exist_ok=True)
        decoy.write_text(SECRET)
    pictures = {grader.original("a.jpg").data, (clinic.out / thumbnail).read_bytes()}
    parts = ["originals", "grades", "folder", "news", "thumbnails", "static", "..", "%2e%2e", "..%5c", "00"]
    parts += [content, content[:9], "decoy.jpg", "results.csv", "letter.txt", "photos", *thumbnail.split("/")]
    paths = st.lists(st.sampled_from(parts) | st.text(max_size=5).map(quote), max_size=5).map("/".join)
    plain = st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=8)
    said = st.fixed_dictionaries(
        {}, optional={"label": st.sampled_from(["normal", ""]) | plain, "note": plain}
    )
    folders = st.text(st.characters(exclude_characters="/\\."), max_size=8).map(
        lambda name: f"{clinic.root}/{name}"
    )
    places = st.fixed_dictionaries({"folder": folders, "content": st.sampled_from([content, ""]) | plain})
    grades = st.builds(lambda grade, old: grade | {"replaces": old}, said, said | plain)
    bodies = (said | grades | places | plain).map(json.dumps) | st.binary(max_size=20)
    aimed = st.sampled_from([("PUT", f"grades/{content}"), ("POST", "folder"), ("GET", "news")])
    anywhere = st.tuples(st.sampled_from(["GET", "GET", "HEAD", "PUT", "POST", "DELETE"]), paths)

    @settings(max_examples=200)
    @given(aimed | anywhere, bodies, st.integers().map(str) | st.text(max_size=3))
    @example(("GET", "thumbnails/00/decoy.jpg"), "", "")
    @example(("GET", "thumbnails/../../decoy.jpg"), "", "")
    @example(("PUT", f"grades/{content}"), '{"label": "normal", "note": "\\ud800"}', "")
    @example(("POST", "folder"), '{"folder": "~\\u0000", "content": ""}', "")
    def check(request, body, since):
        reply = grader.ask("/" + request[1].lstrip("/"), request[0], {"since": since}, data=body)
        assert (
            reply.status_code < 500 and b"Traceback" not in reply.data and SECRET.encode() not in reply.data
        )
        assert not (reply.data and reply.mimetype.startswith("image")) or reply.data in pictures

    check()


def test_a_port_in_use_is_explained(grader):
    with listening(grader.desk, 0) as first, pytest.raises(RetinaError, match="leave out --port"):
        listening(grader.desk, urlsplit(first.link).port).__enter__()


def start(out, name):
    command = [sys.executable, "-m", "retina", "review", out, "--grader", name, "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes)


def link_of(server):
    return urlsplit(next(line.strip() for line in server.stdout if line.startswith("http")))


def put_grade(link, content):
    connection = HTTPConnection(link.netloc, timeout=60)
    try:
        connection.request("PUT", f"/grades/{content}?{link.query}", '{"label": "drusen"}')
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C")
def test_no_acknowledged_grade_is_lost_when_one_of_two_servers_is_killed(clinic):
    clinic.add("a.jpg"), clinic.screen()
    contents = enlarge(clinic.out, rows=400, files=0)
    servers = {name: start(clinic.out, name) for name in ("AB", "CD")}
    acknowledged, is_under_way = set(), threading.Event()

    def grade(name, some):
        with suppress(OSError, HTTPException):
            for content in some:
                assert put_grade(links[name], content) == 200
                acknowledged.add((content, name))
                if sum(who == "AB" for _, who in list(acknowledged)) >= 15:
                    is_under_way.set()

    try:
        links = {name: link_of(server) for name, server in servers.items()}
        [listener] = psutil.Process(servers["AB"].pid).net_connections()
        assert listener.laddr.ip == "127.0.0.1"
        with ThreadPoolExecutor(4) as tabs:
            work = [tabs.submit(grade, "AB", contents[tab::3]) for tab in range(3)]
            work.append(tabs.submit(grade, "CD", contents[:30]))
            assert is_under_way.wait(120)
            servers["AB"].kill()
        for each in work:
            each.result()
        servers["CD"].send_signal(signal.SIGINT)
        last_words = servers["CD"].communicate(timeout=120)[0]
    finally:
        for server in servers.values():
            server.kill(), server.wait()
    assert servers["CD"].returncode == 0 and "grades.csv" in last_words and "Traceback" not in last_words
    assert 45 <= len(acknowledged) < 430 and acknowledged <= set(table(clinic.out, "content", "grader"))
    assert Grader(clinic.out).desk.news(0)["changes"].keys() >= {content for content, _ in acknowledged}


def test_other_commands_do_not_load_the_server():
    code = "import sys, retina.cli.app; sys.exit('flask' in sys.modules or 'retina.review' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
