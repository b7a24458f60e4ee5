import pandas as pd
import pytest

from retina.data.synthetic.samples import make_samples
from retina.screening import run as screening
from retina.study import adapt, evaluate, run, train
from tests.in_process import InProcess


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    for module in (screening, run, train, evaluate, adapt):
        monkeypatch.setattr(module, "Workers", InProcess)


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    return make_samples(tmp_path_factory.mktemp("api") / "retina-demo/samples", patients_per_class=6)


@pytest.fixture(scope="session")
def files(manifest):
    return [manifest.parent / path for path in pd.read_csv(manifest)["path"]]
