"""What a model's card reports beyond accuracy: steadiness, evidence, other findings and other cameras.

python -m benchmarks.accuracy.robustness DATA [--model MODEL]
"""

import argparse
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

import retina
from retina.data.manifest import read_manifest
from retina.data.synthetic.changes import HARMLESS
from retina.imaging.field import find_field
from retina.imaging.load import load_field, load_rgb
from retina.model.store import Model, load_model
from retina.model.supervised.painting import cut_grafts, with_graft
from retina.study.lesion_masks import onto_field

MANIFESTS = Path(__file__).parents[2] / "data_manifests"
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


def other_findings(model: Path | None, rows: pd.DataFrame) -> pd.DataFrame:
    """What a screening says of each published finding."""
    results = retina.load_model(model).predict(list(rows["file"]))
    findings = rows["published_finding"].to_numpy()
    table = pd.crosstab(findings, results["label"].replace("", None).fillna("ungradable").to_numpy())
    return table.assign(flagged=results["review"].fillna("").ne("").groupby(findings).sum())


def second_clinic(model: Model, rows: pd.DataFrame, data: Path) -> pd.DataFrame:
    """The model's own label for each VietAI finding, before the quality rules, and its sign of both."""
    found = [model.assess(load_field(data / path, *model.framing)) for path in rows["path"]]
    table = pd.crosstab(rows["finding"], pd.Series([one.label for one in found], rows.index))
    both = pd.Series([one.both_lesions for one in found], rows.index)
    return table.assign(both=both.groupby(rows["finding"]).sum())


def on_film(model: Model, data: Path) -> pd.DataFrame:
    """The probabilities for STARE's normal eyes and its eye with large drusen."""
    rows = pd.read_csv(data / "cameras.csv").query("source == 'stare'")
    rows = rows[rows["published"].str.match("Normal$|Drusen")]
    found = [model.assess(load_field(data / path, *model.framing)).probabilities for path in rows["path"]]
    return pd.DataFrame(found, rows["published"], model.classes).round(2)


def both_in_composites(model: Model, hosts: list[Path], donors: pd.DataFrame) -> str:
    """Drusen eyes given three groups of a donor's marked exudates. Neither eye was trained on."""
    rng, flagged = np.random.default_rng(0), []
    for host, donor in zip(cycle(hosts), donors.itertuples()):
        field = load_field(Path(donor.file), *model.framing)
        grafts = cut_grafts(field, onto_field(load_rgb(Path(donor.mask_file)).any(axis=2), field), rng)
        field = load_field(host, *model.framing)
        for graft in sorted(grafts, key=lambda graft: graft["width"])[-3:]:
            field = with_graft(field, graft, rng)
        flagged.append(model.assess(field).both_lesions)
    return f"{sum(flagged)} of {len(flagged)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    model, data = load_model(options.model), options.data
    names = ("odir", "idrid", "heimed", "odir_other")
    sets = {name: read_manifest(MANIFESTS / f"{name}.csv", data) for name in names}
    samples = {"ODIR": sets["odir"], "HEI-MED": sets["heimed"]}
    steady = pd.DataFrame({name: steadiness(model, list(rows["file"])) for name, rows in samples.items()})
    print("Label unchanged:", steady.round(3).to_string(), sep="\n")
    print("Full-size files with the label of their reduced twin:", twins(model, data))
    print(
        "HEI-MED, strongest evidence on a marked exudate:", evidence_on_lesions(model, sets["heimed"], data)
    )
    print(other_findings(options.model, sets["odir_other"]).to_string())
    vietai = pd.read_csv(data / "vietai.csv")
    print("VietAI, whose findings are partly model-labelled:", second_clinic(model, vietai, data), sep="\n")
    hosts = [data / path for path in vietai.query("finding == 'drusen'")["path"]]
    donors = sets["idrid"].query("mask_split == 'test'")
    print("Composites with signs of both lesions:", both_in_composites(model, hosts, donors))
    print("STARE's film photographs:", on_film(model, data), sep="\n")


if __name__ == "__main__":
    main()
