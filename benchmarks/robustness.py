"""What a model's card reports beyond accuracy: steadiness, evidence, and eyes outside its classes.

python -m benchmarks.robustness DATA [--model MODEL]
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from retina.data.manifest import read_manifest
from retina.data.synthetic.changes import HARMLESS
from retina.imaging.field import find_field
from retina.imaging.load import load_field, load_rgb
from retina.imaging.quality import ungradable_reason
from retina.model.store import Model, load_model
from retina.screening.outcome import review_flags

MANIFESTS = Path(__file__).parents[1] / "data_manifests"
CHANGES = {"mirrored": lambda rgb: np.ascontiguousarray(rgb[:, ::-1]), **HARMLESS}
NEAR = 0.01  # of the field's width


def steadiness(model: Model, files: list[str]) -> pd.Series:
    """The share of images whose label survives each change."""
    kept = defaultdict(list)
    for file in files:
        rgb = load_rgb(Path(file))
        label = model.assess(find_field(rgb, *model.framing)).label
        for name, change in CHANGES.items():
            kept[name].append(model.assess(find_field(change(rgb), *model.framing)).label == label)
    return pd.DataFrame(kept).mean()


def twins(model: Model, data: Path) -> str:
    pairs = [(file, data / "idrid" / file.name) for file in sorted((data / "full_size").glob("*.jpg"))]
    labels = [{model.assess(load_field(file, *model.framing)).label for file in pair} for pair in pairs]
    return f"{sum(len(found) == 1 for found in labels)} of {len(pairs)}"


def evidence_on_lesions(model: Model, rows: pd.DataFrame, data: Path) -> str:
    """Of the exudate images called exudates, those whose strongest such spot is on a marked one."""
    hits = []
    for row in rows[rows["label"] == "exudates"].itertuples():
        field = load_field(Path(row.file), *model.framing)
        assessment = model.assess(field)
        if assessment.label == "exudates":
            y, x = np.nonzero(load_rgb(data / row.mask).any(axis=2))
            spots = [spot for spot in assessment.evidence if spot.label == "exudates"][:1]
            distances = [np.hypot(x + 0.5 - spot.x, y + 0.5 - spot.y).min() for spot in spots]
            hits.append(min(distances, default=np.inf) <= NEAR * field.diameter)
    return f"{sum(hits)} of {len(hits)}"


def other_findings(model: Model, rows: pd.DataFrame) -> pd.DataFrame:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows.itertuples():
        field, count = load_field(Path(row.file), *model.framing), counts[row.published_finding]
        if ungradable_reason(field):
            count["ungradable"] += 1
            continue
        found = model.assess(field)
        count[found.label] += 1
        count["flagged"] += bool(
            review_flags(model.classes, found.label, found.probabilities, found.unfamiliar)
        )
    return (
        pd.DataFrame(counts)
        .T.reindex(columns=["ungradable", *model.classes, "flagged"])
        .fillna(0)
        .astype(int)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    model, data = load_model(options.model), options.data
    sets = {name: read_manifest(MANIFESTS / f"{name}.csv", data) for name in ("odir", "heimed", "odir_other")}
    samples = {"every third ODIR": sets["odir"][::3], "HEI-MED": sets["heimed"]}
    steady = pd.DataFrame({name: steadiness(model, list(rows["file"])) for name, rows in samples.items()})
    print("Label unchanged:", steady.round(3).to_string(), sep="\n")
    print("Full-size files with the label of their reduced twin:", twins(model, data))
    print(
        "HEI-MED, strongest evidence on a marked exudate:", evidence_on_lesions(model, sets["heimed"], data)
    )
    print(other_findings(model, sets["odir_other"]).to_string())


if __name__ == "__main__":
    main()
