import pytest

from retina._parallel.workers import Workers
from retina.screening import run as screening
from tests.in_process import InProcess
from tests.screening.clinic import Clinic
from tests.screening.fakes import FakeScreener


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    clinic = Clinic(tmp_path)
    monkeypatch.setattr(screening, "Screener", FakeScreener)
    monkeypatch.setattr(screening, "Workers", InProcess)
    monkeypatch.setenv("SCREENED_LOG", str(clinic.log))
    return clinic


@pytest.fixture
def real_workers(clinic, monkeypatch):
    monkeypatch.setattr(screening, "Workers", Workers)
