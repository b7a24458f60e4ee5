"""What real eyes are finally called, as they are and after simulated faults.

python -m benchmarks.accuracy.refusals DATA [--model MODEL] [--scaling anatomy]

DATA holds the photographs and their lists. Only eyes that the networks were not trained on are counted.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from experiments.networks.landmarks_lists import listed_images
from retina.data.synthetic.changes import AFTERWARDS, HARMLESS, RUINOUS
from retina.data.synthetic.damage import HIDING, rim_shadow
from retina.imaging.errors import ImageError
from retina.imaging.field import SCALINGS
from retina.imaging.load import load_field, load_rgb
from retina.imaging.quality import judge
from retina.model.grading import grade
from retina.model.store import Model, load_model

Call = Callable[[np.ndarray | Path], str]

REFUSED = "refused"
VANISHED = 0.03  # exudates count as gone when they are less than this much brighter than their ground
FAULTS = {**HIDING, "shadow at the rim": rim_shadow}
CHANGES = {"mirrored": lambda rgb: np.ascontiguousarray(rgb[:, ::-1]), **HARMLESS}


def final_label(model: Model, scaling: str, image: np.ndarray | Path) -> str:
    try:
        field = load_field(image, model.framing.size, scaling)
    except ImageError:
        return REFUSED
    outcome, _ = grade(field, judge(field), model)
    return outcome.label or REFUSED


def unseen_images(data: Path) -> pd.DataFrame:
    rows = listed_images(data)
    rows = rows[~rows["for_training"] & ~rows["group"].isin(["odir_other", "odir_findings"])].copy()
    rows["file"] = [data / path for path in rows["path"]]
    rows["group"] = rows["group"].replace("odir_extra", "odir")
    rows["kind"] = rows["label"].fillna(rows["finding"]).fillna(rows["published"]).fillna("other or unknown")
    rows.loc[rows["published_finding"].str.endswith("retinopathy=0", na=False), "kind"] = "normal"
    is_stare = rows["group"] == "stare"
    rows.loc[is_stare, "kind"] = np.where(rows.loc[is_stare, "kind"] == "Normal", "normal", "diseased")
    return rows


def counts(labels: dict[str, list[str]]) -> str:
    table = pd.DataFrame({name: pd.Series(found).value_counts() for name, found in labels.items()})
    return table.T.fillna(0).astype(int).to_string()


def after_faults(call: Call, files: pd.Series) -> str:
    labels, rng = defaultdict(list), np.random.default_rng(0)
    for rgb in map(load_rgb, files):
        anatomy = load_field(rgb).anatomy
        if anatomy.fovea:
            for name, fault in FAULTS.items():
                labels[name].append(call(fault(rgb, complex(*anatomy.fovea), anatomy.span, rng)))
    return counts(labels)


def steadiness(call: Call, rows: pd.DataFrame) -> str:
    outcomes = defaultdict(list)
    for row in rows.itertuples():
        rgb = load_rgb(row.file)
        for name, change in CHANGES.items():
            pair = {row.called, call(change(rgb))}
            cause = next((label for label in (REFUSED, "other") if label in pair), "class")
            outcomes[name].append("same" if len(pair) == 1 else f"to or from {cause}")
    return counts(outcomes)


def exudate_contrast(rgb: np.ndarray, mask: np.ndarray) -> float:
    """How far the brightest tenth of the marked pixels stands above its ground, in green."""
    green = cv2.extractChannel(rgb, 1)
    return float(np.percentile(green[mask] / (cv2.blur(green, (41, 41))[mask] + 0.5) - 1, 90))


def after_blur_and_haze(call: Call, rows: pd.DataFrame, data: Path) -> str:
    labels = defaultdict(list)
    for row, finish in zip(rows.itertuples(), cycle(AFTERWARDS.values())):
        rgb, mask = load_rgb(row.file), load_rgb(data / row.mask)[..., 0] > 0
        for name, change in RUINOUS.items():
            ruined = change(rgb)
            labels[name].append(call(finish(ruined)))
            if exudate_contrast(ruined, mask) < VANISHED:
                labels["wherever they vanished"].append(labels[name][-1])
    return counts(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--scaling", choices=SCALINGS, help="instead of the model's own")
    options = parser.parse_args()
    model = load_model(options.model)
    call = partial(final_label, model, options.scaling or model.framing.scaling)
    rows = unseen_images(options.data)
    rows["called"] = rows["file"].map(call)
    print(pd.crosstab([rows["group"], rows["kind"]], rows["called"]).to_string())

    for label in ("normal", "exudates"):
        files = rows.loc[(rows["kind"] == label) & (rows["called"] == label), "file"][::3]
        print(f"\nEyes rightly called {label}, after a simulated fault:", after_faults(call, files), sep="\n")
    print("\nEvery fifth eye's outcome, after a harmless change:", steadiness(call, rows[::5]), sep="\n")
    masked = rows[(rows["group"] == "idrid") & rows["mask"].notna()]
    print("\nIDRiD's eyes with exudate masks:", after_blur_and_haze(call, masked, options.data), sep="\n")


if __name__ == "__main__":
    main()
