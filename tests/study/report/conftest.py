import numpy as np
import pytest

from retina.study.report.page import write_report
from retina.study.results.pictures import AtomPicture, ErrorPicture
from retina.study.results.record import Analysis, Arm, Exclusion, Protocol
from retina.study.results.store import write_results
from tests.made_up_results import blind, made_up_study, sweep
from tests.study.report.reading import ODD_ARM, ODD_CLASSES


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("swept")
    nested = [
        (Arm(name=f"{family} (nested)", family=family, role="nested"), separation)
        for family, separation in (("ksvd", 2.6), ("bow", 0.9))
    ]
    study = made_up_study(
        [*sweep("bow", (50, 100), 1.0), *sweep("ksvd", (50, 100), 2.8), blind(0.1), *nested],
        analysis=Analysis(resamples=200, published=True),
        config={"field_size": 384},
        synthetic=True,
        model_labelled=["exudates"],
        excluded=[Exclusion(path="eyes/dark.jpg", label="drusen", stage="ungradable", reason="too dark")],
    )
    atoms = AtomPicture("ksvd atoms=100", np.random.default_rng(0).integers(0, 256, (64, 8, 8, 3), np.uint8))
    pixels, spots = np.full((64, 64, 3), 128, np.uint8), [(0.25, 0.5)]
    errors = [
        ErrorPicture("ksvd atoms=50", "eyes/3.jpg", label, called, 0.9, pixels, *evidence)
        for label, called, *evidence in [
            ("exudates", "drusen", spots, "drusen"),
            ("drusen", "exudates", spots, "drusen"),
            ("exudates", "normal", spots),
            ("exudates", "drusen", spots),
            ("drusen", "normal"),
        ]
    ]
    assert write_results(out, *study, atoms=[atoms], errors=errors).warning is None
    write_report(out)
    return out


@pytest.fixture(scope="session")
def odd(tmp_path_factory):
    """Awkward names, a failed audit, and sources of which one holds a single class."""
    out = tmp_path_factory.mktemp("odd")
    predictions, record, images = made_up_study(
        [(ODD_ARM, 3.0), blind(2.8)],
        ODD_CLASSES,
        protocol=Protocol(kind="leave-one-source-out", folds=2),
        title="Bell \x07 & <w:p>",
    )
    predictions["fold"] = np.where(predictions.index < 20, "007", "clinic")
    assert "gives the class away" in write_results(out, predictions, record, images).warning
    write_report(out)
    return out
