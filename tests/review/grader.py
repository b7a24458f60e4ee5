"""A grader who talks to the server as the page does, without a browser or a socket."""

import json
import re

from retina._io.spreadsheet import read_rows
from retina.review.desk import Desk
from retina.review.server import make_app
from retina.review.upkeep import Upkeep

TOKEN, PORT = "the-token", 8123
HOME = f"http://127.0.0.1:{PORT}"


class Grader:
    def __init__(self, out, name="AB", **options):
        self.desk = Desk(out, name, **{"blind": False} | options)
        self.client = make_app(self.desk, TOKEN, PORT).test_client()
        self.catch_up = Upkeep(self.desk).catch_up

    def ask(self, path, method="GET", query=(), **options):
        query = {"token": TOKEN} | dict(query)
        return self.client.open(path, method=method, base_url=HOME, query_string=query, **options)

    def rows(self):
        return json.loads(re.search(r'id="scored-rows">(.*?)</script>', self.ask("/").text, re.S)[1])

    def content(self, name):
        return next(each.content for each in self.desk.screening.listing.photographs if each.name == name)

    def original(self, name):
        return self.ask(f"/originals/{self.content(name)}")

    def grade(self, name, label, note="", replaces="", status=200):
        body = {"label": label, "note": note, "replaces": {"label": replaces}}
        reply = self.ask(f"/grades/{self.content(name)}", "PUT", json=body)
        assert reply.status_code == status, reply.text
        return reply

    def point_to(self, folder, name):
        return self.ask("/folder", "POST", json={"folder": str(folder), "content": self.content(name)})


def table(out, *columns, name="grades.csv"):
    return sorted(
        tuple(row[column] for column in columns or ("path", "label")) for row in read_rows(out / name)
    )
