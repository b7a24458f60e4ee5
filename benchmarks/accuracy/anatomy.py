"""How well the fovea, the disc, the side and the kind of picture are found, on images never trained on.

python -m benchmarks.accuracy.anatomy DATA [--searched]

`--searched` takes the images that designs may be tried on, many of them trained on, instead.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from experiments.networks.landmarks_lists import NEVER_TRAINED_ON, listed_images
from retina.data.synthetic import damage, scars
from retina.data.synthetic.changes import compress, turn
from retina.imaging.anatomy.landmarks import Anatomy, find_anatomy
from retina.imaging.errors import ImageError
from retina.imaging.load import load_field, load_rgb
from retina.imaging.outline import find_outline
from retina.model.store import load_model

IDRID_REDUCTION = 4
HALF_A_DISC = 0.2  # of the disc-to-fovea distance
CHANGES = {
    "mirrored": lambda rgb: np.ascontiguousarray(rgb[:, ::-1]),
    "turned": turn,
    "compressed": lambda rgb: compress(rgb, 75),
}


def anatomy_of(source: Path | np.ndarray) -> Anatomy:
    try:
        return load_field(source, 256 if isinstance(source, np.ndarray) else 512).anatomy
    except ImageError:
        return Anatomy(view="unread")


def miss(found: tuple[float, float] | None, truth: complex) -> float:
    return np.nan if found is None else abs(complex(*found) - truth)


def name_of_set(row) -> str:
    if row.group == "widefield" and row.path.startswith("mexico"):
        return "mexico, widefield"
    return f"drimdb {row.published}" if row.group == "drimdb" else row.group


def survey(rows: pd.DataFrame) -> pd.DataFrame:
    """Each set's share of eyes with landmarks and a side, and its count of each view."""
    found = []
    for row in rows.itertuples():
        anatomy = row.anatomy
        found.append(
            {
                "set": name_of_set(row),
                "fovea": anatomy.fovea is not None,
                "disc": anatomy.disc is not None,
                "side given": anatomy.side is not None,
                "side right": float(anatomy.side == row.eye) if anatomy.side and row.eye else np.nan,
                "view": anatomy.view,
            }
        )
    table = pd.DataFrame(found)
    shares = table.drop(columns="view").groupby("set").mean().round(3)
    return shares.join(pd.crosstab(table["set"], table["view"]))


def report_errors(idrid: pd.DataFrame, heimed: pd.DataFrame) -> None:
    for name in ("fovea", "disc"):
        pairs = zip(idrid["anatomy"], idrid[name], strict=True)
        errors = IDRID_REDUCTION * pd.Series(miss(getattr(found, name), truth) for found, truth in pairs)
        print(
            f"IDRiD {name}: found in {errors.count()} of {len(errors)}; "
            f"mean error {errors.mean():.1f} full-size pixels, median {errors.median():.1f}"
        )
    near = [
        miss(row.anatomy.disc, row.disc) < HALF_A_DISC * (row.anatomy.span or 0)
        for row in heimed.itertuples()
    ]
    print(f"HEI-MED disc within half a disc: {sum(near)} of {len(near)}")


def spoilt_pictures(rgb: np.ndarray, fovea: complex, disc: complex, rng: np.random.Generator):
    """Each one's name, pixels, and the fovea's place in it or None."""
    span, nasal = abs(disc - fovea), np.sign((disc - fovea).real)
    for name, change in (damage.HIDING | {"scar": scars.scar, "rim shadow": damage.rim_shadow}).items():
        yield name, change(rgb, fovea, span, rng), fovea
    yield "quarter turn", np.rot90(rgb), complex(fovea.imag, rgb.shape[1] - fovea.real)
    corner = np.maximum([fovea.real - 0.7 * span, fovea.imag - 0.6 * span], 0).astype(int)
    crop = rgb[corner[1] :, corner[0] :][: int(1.2 * span), : int(1.4 * span)]
    yield "cropped to the macula", crop, fovea - complex(*corner)
    aperture = np.zeros(rgb.shape[:2], np.uint8)
    centre = fovea + 0.25 * (disc - fovea)
    cv2.circle(aperture, (round(centre.real), round(centre.imag)), round(0.87 * span), 1, -1)
    yield "30 degrees", rgb * aperture[..., None], fovea
    cut = round(fovea.real + nasal * 0.25 * span)
    yield "macula cut off", rgb[:, cut:] if nasal > 0 else rgb[:, :cut], None


def spoilt(idrid: pd.DataFrame) -> pd.DataFrame:
    """What becomes of the fovea in IDRiD's eyes after simulated damage and other framing."""
    rng, counts = np.random.default_rng(0), defaultdict(Counter)
    for row in idrid.itertuples():
        rgb = cv2.resize(load_rgb(row.file), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for name, picture, fovea in spoilt_pictures(rgb, row.fovea / 2, row.disc / 2, rng):
            found = anatomy_of(picture)
            if found.view != "fundus" or found.fovea is None:
                counts[name]["no fovea" if found.view == "fundus" else found.view] += 1
            else:
                reach = HALF_A_DISC * abs(row.disc - row.fovea) / 2
                is_near = fovea is not None and miss(found.fovea, fovea) < reach
                counts[name]["within half a disc" if is_near else "elsewhere"] += 1
    return pd.DataFrame(counts).T.fillna(0).astype(int)


def report_cropped_widefields(files: list[Path]) -> None:
    for share in (0.8, 0.6, 0.4):
        views: Counter[str] = Counter()
        for rgb in map(load_rgb, files):
            top, left = (np.array(rgb.shape[:2]) * (1 - share) / 2).astype(int)
            views[anatomy_of(rgb[top:-top, left:-left]).view] += 1
        print(f"Ultra-widefield, the middle {share:.0%}:", dict(views))


def report_scaling(rows: pd.DataFrame) -> None:
    model = load_model()
    for group in ("odir", "idrid"):
        files = rows.loc[rows["group"] == group, "file"]
        same = [
            load_field(file, scaling="anatomy").box == load_field(file, scaling="edge").box for file in files
        ]
        print(f"{group} keeps the edge's pixels: {sum(same)} of {len(same)}")
    healthy = rows[(rows["group"] == "mexico") & rows["published_finding"].str.endswith("retinopathy=0")]
    fields = [load_field(file, scaling="anatomy") for file in healthy["file"]]
    labels = Counter(model.assess(field).label for field in fields if field.roundness < 0.5)
    print("Clipped Mexican eyes without retinopathy:", dict(labels))

    drift = defaultdict(list)
    for rgb in map(load_rgb, rows.loc[rows["group"].isin(["odir", "mexico"]), "file"][::3]):
        diameter = load_field(rgb, scaling="anatomy").diameter
        for name, change in CHANGES.items():
            drift[name].append(abs(load_field(change(rgb), scaling="anatomy").diameter / diameter - 1))
    print("Scale within 3% when", {name: f"{np.mean(np.less(d, 0.03)):.0%}" for name, d in drift.items()})


def report_time(rgb: np.ndarray) -> None:
    hull = find_outline(rgb).hull
    start = time.process_time()
    for _ in range(200):
        find_anatomy(rgb, hull)
    print(f"{(time.process_time() - start) / 200 * 1000:.2f} ms an image on one core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--searched", action="store_true")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    rows = listed_images(arguments.data)
    is_unseen = rows["set_aside"] | rows["group"].isin(NEVER_TRAINED_ON)
    rows = rows[~rows["set_aside"] if arguments.searched else is_unseen].copy()
    rows["file"] = [arguments.data / path for path in rows["path"]]
    rows["anatomy"] = rows["file"].map(anatomy_of)
    rows["fovea"], rows["disc"] = (rows[f"{name}_x"] + 1j * rows[f"{name}_y"] for name in ("fovea", "disc"))
    idrid = rows[rows["fovea_x"].notna()]

    print(survey(rows).to_string())
    report_errors(idrid, rows[(rows["group"] == "heimed") & rows["disc_x"].notna()])
    print(spoilt(idrid).to_string())
    report_cropped_widefields(rows.loc[rows["source"] == "widefield", "file"].tolist())
    report_scaling(rows)
    report_time(load_rgb(idrid["file"].iloc[0]))


if __name__ == "__main__":
    main()
