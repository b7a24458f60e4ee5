import pytest


@pytest.fixture
def touch(tmp_path):
    """Make files under `tmp_path`, each with content of its own."""

    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(name.encode())

    return make
