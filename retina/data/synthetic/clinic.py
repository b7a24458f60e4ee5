"""The synthetic samples as a clinic would bring them: a list without labels, and some odd pictures."""

from pathlib import Path

import numpy as np
import simplejpeg

from retina._io.spreadsheet import read_rows, write_rows
from retina.data.synthetic.damage import shadow
from retina.data.synthetic.scars import scar
from retina.imaging.load import load_field, load_rgb

_COLUMNS = ["path", "patient", "eye"]


def make_clinic(manifest: Path) -> Path:
    """Write the list beside the samples' `manifest`. It adds an eye with a scar and one in shadow."""
    folder, samples = manifest.parent, list(read_rows(manifest))
    rows = [[sample[name] for name in _COLUMNS] for sample in samples]
    normal = next(sample for sample in samples if sample["label"] == "normal")
    rgb = load_rgb(folder / normal["path"])
    anatomy = load_field(rgb).anatomy
    assert anatomy and anatomy.fovea and anatomy.span

    (folder / "odd").mkdir(exist_ok=True)
    for paint in (scar, shadow):
        painted = paint(rgb, complex(*anatomy.fovea), anatomy.span, np.random.default_rng(1))
        patient = f"synthetic-{paint.__name__}"
        (folder / f"odd/{patient}.jpg").write_bytes(simplejpeg.encode_jpeg(painted, 95))
        rows.append([f"odd/{patient}.jpg", patient, normal["eye"]])
    write_rows(folder / "clinic.csv", _COLUMNS, rows)
    return folder / "clinic.csv"
