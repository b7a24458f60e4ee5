"""The server. Only this computer can reach it, and only with the link that it prints."""

import hmac
import logging
import os
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import waitress
from flask import Flask, Response, abort, jsonify, request
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import HTTPException

from retina.errors import RetinaError
from retina.imaging.errors import ImageError
from retina.review.desk import Desk, Unknown
from retina.review.originals import Missing
from retina.review.page import LONGEST_NOTE, review_page
from retina.review.pictures import as_jpeg
from retina.screening.folder import THUMBNAILS
from retina.screening.grades.log import GradedMeanwhile, Opinion

_LOOPBACK = "127.0.0.1"
_LARGEST_REQUEST = 2**16
_HEADERS = {
    "Cache-Control": "no-store",  # no photograph stays behind in the browser's cache
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src 'self' blob: data:; connect-src 'self'; frame-ancestors 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES = {GradedMeanwhile: 409, Unknown: 404, Missing: 410}
_NOT_WRITTEN = 507
_Body = TypeVar("_Body", bound=BaseModel)


class _Said(BaseModel):
    label: str
    note: Annotated[str, Field(max_length=LONGEST_NOTE)] = ""

    def opinion(self) -> Opinion:
        """A note is one line of a table, and goes with its grade."""
        printable = "".join(letter if letter.isprintable() else " " for letter in self.note)
        return Opinion(self.label, " ".join(printable.split()) if self.label else "")


class _Grading(_Said):
    replaces: _Said = _Said(label="")


class _Whereabouts(BaseModel):
    folder: Annotated[str, Field(pattern=r'^[^\x00]*[^\x00\s"][^\x00]*$')]
    content: str


def make_app(desk: Desk, token: str, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    _guard(app, token, port)
    _explain_errors(app)

    @app.get("/")
    def page() -> str:
        return review_page(desk)

    @app.get("/news")
    def news() -> Response:
        return jsonify(desk.news(max(request.args.get("since", 0, int), 0)))

    @app.put("/grades/<content>")
    def grade(content: str) -> Response:
        grading = _body(_Grading)
        desk.grade(content, grading.opinion(), grading.replaces.opinion())
        return news()

    @app.get("/originals/<content>")
    def original(content: str) -> Response:
        image = desk.originals.read(desk.copies(content))
        hides_names = desk.screening.listing.hides_files
        jpeg = as_jpeg(image, hides_names=hides_names, contrast="contrast" in request.args)
        return Response(jpeg, mimetype="image/jpeg")

    @app.get(f"/{THUMBNAILS}/<folder>/<name>.<any(jpg, svg):kind>")
    def thumbnail(folder: str, name: str, kind: str) -> Response:
        stem = f"{THUMBNAILS}/{folder}/{name}"
        content, file = desk.screening.thumbnails.get(f"{stem}.jpg"), desk.out / f"{stem}.{kind}"
        if content is None or not desk.may_see(content) or not file.is_file():
            abort(404)
        return Response(file.read_bytes(), mimetype="image/jpeg" if kind == "jpg" else "image/svg+xml")

    @app.post("/folder")
    def folder() -> Response:
        given = _body(_Whereabouts)
        # Windows' "Copy as path" adds the quotation marks.
        typed = os.path.expanduser(given.folder.strip().strip('"'))  # noqa: PTH111 - an unknown ~name is no error
        desk.find_originals_in(Path(typed), given.content)
        return news()

    return app


class Server(NamedTuple):
    link: str
    run: Callable[[], None]
    """Returns after Ctrl-C."""


@contextmanager
def listening(desk: Desk, port: int) -> Iterator[Server]:
    """On any free port if `port` is 0."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError:
        raise RetinaError(
            f"Port {port} is in use or not allowed. Give another, or leave out --port."
        ) from None
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    server = waitress.create_server(
        make_app(desk, token, port),
        sockets=[listener],
        threads=8,  # more than a browser's six connections, so that a grade never waits for a picture
        max_request_body_size=_LARGEST_REQUEST,
        outbuf_overflow=2**30,  # or photographs would pass through temporary files
    )
    try:
        yield Server(f"http://{_LOOPBACK}:{port}/?token={token}", server.run)
    finally:
        server.close()


def _guard(app: Flask, token: str, port: int) -> None:
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (_LOOPBACK, "localhost")}

    @app.before_request
    def refuse_strangers() -> None:
        # The token is in every address: a cookie would also go to every other server on this computer.
        host = request.headers.get("Host")
        is_own = host in hosts and request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        if not (is_own and hmac.compare_digest(request.args.get("token", "").encode(), token.encode())):
            abort(403, "Open the link that `retina review` printed. Each start makes a new one.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def _explain_errors(app: Flask) -> None:
    """In plain text for the page to show, with no file name of a photograph in it."""

    def plain(message: str, status: int) -> Response:
        return Response(message, status, mimetype="text/plain")

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return plain(error.description or error.name, error.code or 400)

    @app.errorhandler(ImageError)
    def unreadable(error: ImageError) -> Response:
        return plain(error.reason, 422)

    @app.errorhandler(MemoryError)
    def out_of_memory(_: MemoryError) -> Response:
        return plain("The computer ran out of memory. Close other programs and try again.", 503)

    @app.errorhandler(RetinaError)
    def failed(error: RetinaError) -> Response:
        return plain(str(error), _STATUSES.get(type(error), _NOT_WRITTEN))


def _body(form: type[_Body]) -> _Body:
    try:
        return form.model_validate_json(request.get_data())
    except ValidationError:
        abort(400, "The request was not understood. Reload the page.")
