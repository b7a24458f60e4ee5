from dataclasses import asdict

import numpy as np
import pytest

from benchmarks.image_files import eye
from retina.imaging.eye import Framing
from retina.imaging.load import load_field
from retina.model.training.cache import Cache, Image


@pytest.mark.parametrize(
    "picture", [eye(), eye()[60:300, 110:350], eye(128)], ids=["whole", "no disc", "no detail"]
)
def test_a_field_comes_back_as_it_was_stored(tmp_path, picture):
    field, cache = load_field(picture, 128, "anatomy"), Cache(tmp_path, Framing(128))
    cache.write_field("digest", field)
    stored = cache.field(Image("digest"))
    assert stored.anatomy == field.anatomy
    np.testing.assert_equal(asdict(stored), asdict(field))
