import pytest

from retina.workflows import screening
from tests.screening.clinic import Clinic
from tests.screening.fakes import FakeScreener


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    clinic = Clinic(tmp_path)
    monkeypatch.setattr(screening, "Screener", FakeScreener)
    monkeypatch.setenv("SCREENED_LOG", str(clinic.log))
    return clinic
