from pathlib import Path

import pandas as pd
import pytest

from retina.data.synthetic.samples import make_samples
from retina.study import evaluate, train
from retina.study import run as study
from retina.study.config.schema import load_config
from tests.in_process import InProcess

SMALL = """
[statistics]
resamples = 200
[defaults]
atoms = 12
samples = 1000
iterations = 2
stride = 8
scales = 0.5
c_values = [1, 10]
"""


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    for module in (study, train, evaluate):
        monkeypatch.setattr(module, "Workers", InProcess)


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    return make_samples(tmp_path_factory.mktemp("samples"), patients_per_class=6).parent


class Desk:
    """A researcher's folder: their sheet, their config and their results."""

    def __init__(self, folder: Path, samples: Path):
        self.folder, self.samples = folder, samples
        both_eyes = pd.read_csv(samples / "manifest.csv", dtype=str, keep_default_na=False)
        self.both_eyes = both_eyes
        self.sheet = both_eyes[both_eyes["eye"] == "left"].reset_index(drop=True)

    def save(self, sheet, name="list.csv"):
        sheet.to_csv(self.folder / name, index=False)
        return self.folder / name

    def config(self, top="", arms="[arms.ksvd]", sheet=None, audit=False, size=256):
        self.save(self.sheet if sheet is None else sheet)
        manifest = "" if "[[data]]" in top else 'manifest = "list.csv"'
        head = f"folds = 3\nfield_size = {size}\naudit = {audit}\n{manifest}\n{top}"
        (self.folder / "study.toml").write_text(f"{head}\n{SMALL}\n{arms}", encoding="utf-8")
        return load_config(self.folder / "study.toml")

    def run(self, *args, out="out", jobs=1, **options):
        self.summary = study.run_study(
            self.config(*args, **options), self.folder / out, self.samples, jobs, report=False
        )
        return self.predictions(out)

    def train(self, *args, out="model.retina", arm=None, **options):
        return train.train_model(self.config(*args, **options), self.folder / out, self.samples, arm).load()

    def predictions(self, out="out"):
        return pd.read_csv(self.folder / out / "predictions.csv", dtype={"fold": str})


@pytest.fixture
def desk(tmp_path, samples):
    return Desk(tmp_path, samples)
