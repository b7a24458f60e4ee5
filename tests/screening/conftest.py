import pytest

from retina.workflows import screening
from retina.workflows.workers import Workers
from tests.screening.clinic import Clinic
from tests.screening.fakes import FakeScreener


class InThisProcess(Workers):
    """Starting a worker takes far longer than anything that these tests ask of it."""

    def map(self, function, tasks, *, timeout=None):
        return ((task, function(task)) for task in tasks)


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    clinic = Clinic(tmp_path)
    monkeypatch.setattr(screening, "Screener", FakeScreener)
    monkeypatch.setattr(screening, "Workers", InThisProcess)
    monkeypatch.setenv("SCREENED_LOG", str(clinic.log))
    return clinic


@pytest.fixture
def real_workers(clinic, monkeypatch):
    monkeypatch.setattr(screening, "Workers", Workers)
