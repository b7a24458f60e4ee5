"""A folder of photographs and a way to screen it."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import skimage.data

import retina

DOT = (430, 250)


@cache
def photograph(dot=False):
    """A JPEG of an eye that is off the frame's centre, with a white dot at DOT if asked."""
    eye = cv2.resize(skimage.data.retina()[..., ::-1], (600, 600), interpolation=cv2.INTER_AREA)
    eye = cv2.copyMakeBorder(eye, 10, 30, 90, 20, cv2.BORDER_CONSTANT)
    if dot:
        cv2.circle(eye, DOT, 4, (255, 255, 255), -1)
    return cv2.imencode(".jpg", eye)[1].tobytes()


class Clinic:
    def __init__(self, root):
        self.root, self.photos, self.out = root, root / "photos", root / "results"
        self.model, self.log = root / "model.retina", root / "screened.log"
        self.model.write_text("normal exudates drusen")
        self.log.touch()
        self.photos.mkdir()

    def add(self, name, content=None, *, dot=False, ending=b""):
        """By default an eye whose bytes, though not its pixels, differ from every other's."""
        file = self.photos / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(photograph(dot) + ascii(name).encode() + ending if content is None else content)
        return file

    def screen(self, paths=None, **options):
        options = {"out": self.out, "model": self.model, "jobs": 1} | options
        return retina.screen(self.photos if paths is None else paths, **options).set_index("path")

    def start(self, *arguments, **popen):
        """The command, in a process of its own."""
        command = [sys.executable, "-m", "tests.screening.fakes", "screen", self.photos]
        command += ["--out", self.out, "--model", self.model, "--jobs", "1", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes, **popen)

    def screened(self):
        """How many images workers were given since the last call."""
        count = self.log.stat().st_size
        self.log.write_text("")
        return count
