import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and would pass that on to the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real photographs that the manifests' paths are relative to."""
    if not os.environ.get("RETINA_DATA"):
        pytest.skip("RETINA_DATA is not set")
    return Path(os.environ["RETINA_DATA"])
