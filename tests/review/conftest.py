from tests.screening.conftest import clinic  # noqa: F401
