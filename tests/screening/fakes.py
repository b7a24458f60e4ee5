"""A stand-in model that needs no training or compiling, and files that make a worker misbehave.

Run as a module, this is the `retina` command with the stand-in. It is apart from the tests so that workers
can import it without pytest.
"""

import ctypes
import os
import time
from pathlib import Path

import numpy as np

from retina.imaging.eye import Framing
from retina.model.assessment import Assessment, Spot
from retina.model.file import ModelFile
from retina.screening import run as screening
from retina.screening import worker

CRASHES, HANGS, RAISES = b"crash-here", b"hang-here", b"raise-here"


class BrightSpotModel:
    """Calls an eye exudates if it has a white dot, and points at the dot. Its file lists its classes."""

    framing = Framing()
    raises = False
    held_out = None
    is_synthetic = False

    def __init__(self, content):
        self.digest = content.decode()
        self.classes = self.digest.split()

    def assess(self, field):
        if self.raises:
            raise KeyError("Jane Doe")
        blue = field.pixels[..., 2]
        rows, columns = np.nonzero(blue >= blue.max() - 5)
        x, y = field.to_original((np.array([columns.mean(), rows.mean()]) + 0.5) / self.framing.size)
        lesion = 0.9 if blue.max() > 240 else 0.1
        probabilities = np.array([1 - lesion, lesion * 0.95, lesion * 0.05])
        spot = Spot(self.classes[1], x, y, lesion, ("spots:3", "spots:7"))
        return Assessment(self.classes[probabilities.argmax()], probabilities, (spot,))


class FakeModelFile(ModelFile):
    def load(self):
        return BrightSpotModel(self.content)


class FakeScreener(worker.Screener):
    def __init__(self, model_file, **options):
        super().__init__(FakeModelFile(model_file.content, model_file.path), **options)

    def __call__(self, request):
        file = Path(request.file)
        content = request.content or (file.read_bytes() if file.is_file() else b"")
        if content and (log := os.environ.get("SCREENED_LOG")):
            with Path(log).open("a") as opened:
                opened.write(".")
        if content.endswith(CRASHES):
            ctypes.string_at(0)
        if content.endswith(HANGS) and not os.environ.get("HANG_IS_OVER"):
            time.sleep(600)
        BrightSpotModel.raises = content.endswith(RAISES)
        return super().__call__(request)


class FarScreener(FakeScreener):
    """As on a machine that lacks the folder called far."""

    def __call__(self, request):
        return super().__call__(request._replace(file=request.file.replace(f"{os.sep}far{os.sep}", "-")))


if __name__ == "__main__":
    from retina.cli.app import main
    from tests.screening import fakes

    screening.Screener = fakes.FakeScreener
    main()
