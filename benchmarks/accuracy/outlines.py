"""How well lesions are outlined and measured: python -m benchmarks.accuracy.outlines DATA [PART...]

No image here was used to train the outlining network, except in the comparison of full-size files with
their twins. Labels come from the built-in model, as in a screening.
"""

import argparse
from functools import cache, partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.outlines_simulated import PROFILES, through_flat_camera, with_drusen, with_sheen
from experiments.networks.landmarks_lists import listed_images
from retina.data.synthetic import changes
from retina.evaluation.outlines import intraclass_correlation, outline_agreement
from retina.imaging.load import load_field, load_rgb
from retina.lesions.columns import EXUDATE, HAEMORRHAGE, MEASUREMENTS, MICROANEURYSM
from retina.lesions.masks import compare, draw_mask
from retina.lesions.measure import measure_eye
from retina.lesions.network import score_pixels
from retina.lesions.view import draw_view
from retina.model.file import ModelFile
from retina.screening.measuring import Measurer
from retina.screening.worker import screen_one

MASK_COLUMNS = {EXUDATE: "mask", HAEMORRHAGE: "haemorrhages_mask", MICROANEURYSM: "microaneurysms_mask"}
CLASSES = ("normal", "exudates", "drusen")
LEAST_CHANCE = 0.002  # the lowest threshold on the precision-recall curve
LOOSE_MARK = 0.005  # of the field's width, about 60 µm: the margin that a freehand ring leaves


@cache
def model():
    return ModelFile.read().load()


def listed(data, name):
    """One set's rows, and whether each was `set_aside` from the network's training."""
    rows = listed_images(data)
    return rows[rows["group"] == name].assign(set_aside=lambda own: ~own["for_training"])


def as_screened(source):
    """None for an eye that screening refuses."""
    eye, outcome = screen_one(source, model())
    return Measurer().outline(eye, outcome, model().classes) if outcome.label else None


def as_if(label, source):
    return measure_eye(source, load_field(source), label, CLASSES)


def marks_of(data, row, kind, field):
    if pd.isna(file := row[MASK_COLUMNS[kind]]):
        return np.zeros(field.original_size[::-1], bool)
    return cv2.imread(str(data / file), cv2.IMREAD_GRAYSCALE) > 127


def scores_in_original(field, source):
    view = draw_view(field, source)
    left, top, width, height = field.box
    x, y = view.mask.shape[1] / width, len(view.mask) / height
    to_view = np.array([[x, 0, (0.5 - left) * x - 0.5], [0, y, (0.5 - top) * y - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    scores, chances = score_pixels(field, view, LEAST_CHANCE), np.zeros((*view.mask.shape, 4), np.float32)
    chances[scores.pixels[:, 1], scores.pixels[:, 0]] = scores.chances
    return cv2.split(cv2.warpAffine(chances, to_view, field.original_size, None, flags))


def area_under_precision_recall(marked, scores):
    """Over every pixel of every picture. Scores are binned, since there are tens of millions."""
    bins = np.clip(1500 + 100 * logit(scores.clip(0, 1)), 0, 2999).astype(int)
    counts = [np.bincount(bins[marked == truth], minlength=3000) for truth in (False, True)]
    return average_precision_score(
        np.repeat([0, 1], 3000), np.tile(range(3000), 2), sample_weight=np.hstack(counts)
    )


def against_masks(title, data, rows, kinds):
    """An eye that is refused or called normal counts with no outlines."""
    overlaps, pixels, loosely_within = [], {kind: [] for kind in kinds}, np.zeros(2)
    for row in rows.to_dict("records"):
        source = data / row["path"]
        measured = as_screened(source) or as_if("normal", source)
        scores = scores_in_original(measured.field, source)
        marks = {(kind,): marks_of(data, row, kind, measured.field) for kind in kinds}
        patient = row["path"] if pd.isna(row["patient"]) else row["patient"]
        overlaps += [{"group": patient, **overlap._asdict()} for overlap in compare(measured, marks)]
        loosely_within += within_loose_marks(measured, marks[EXUDATE,])
        for kind in kinds:
            pixels[kind].append((marks[kind,].ravel(), scores[kind.code - 1].ravel()))
    table = outline_agreement(pd.DataFrame(overlaps), 2000, 0).set_index(["kind", "metric"])
    print(f"{title}, {len(rows)} eyes")
    for kind in kinds:
        area = area_under_precision_recall(*map(np.concatenate, zip(*pixels[kind], strict=True)))
        print(f"  {kind.plural}: area under precision-recall {area:.3f}")
        for metric, found in table.loc[kind.plural].iloc[:6].iterrows():
            print(f"    {metric} {found['value']:.3f} ({found['ci_low']:.3f} to {found['ci_high']:.3f})")
    print(f"  outlined exudate area within 60 µm of the marks: {loosely_within[0] / loosely_within[1]:.1%}")


def within_loose_marks(measured, marked):
    outlined = draw_mask(measured) == EXUDATE.code
    distances = cv2.distanceTransform((~marked).view(np.uint8), cv2.DIST_L2, 5)
    return (distances[outlined] <= LOOSE_MARK * measured.field.diameter).sum(), outlined.sum()


def idrid(data):
    against_masks(
        "IDRiD's test masks", data, listed(data, "idrid").query("mask_split == 'test'"), MASK_COLUMNS
    )


def heimed(data):
    against_masks("HEI-MED", data, listed(data, "heimed").dropna(subset="mask"), [EXUDATE])


def flat_camera(data, masks="mask_split == 'test'"):
    print("A simulated low-contrast camera with sheen, searched as if called exudates")
    rng, rows, within = np.random.default_rng(0), listed(data, "idrid"), []

    def outlined(path):
        return as_if("exudates", through_flat_camera(with_sheen(load_rgb(path), load_field(path), rng)))

    for row in rows.query(masks).to_dict("records"):
        measured = outlined(data / row["path"])
        within.append(within_loose_marks(measured, marks_of(data, row, EXUDATE, measured.field)))
    inside, areas = np.transpose(within)
    pooled, mean = inside.sum() / areas.sum(), np.mean(inside[areas > 0] / areas[areas > 0])
    print(f"  area within 60 µm of the marks, {len(areas)} eyes: {pooled:.1%}; mean of eyes {mean:.1%}")
    normal = rows.query("set_aside and label == 'normal'")["path"]
    false = [outlined(data / path).cells()["exudate_mm2"] or 0 for path in normal]
    print(f"  false area, {len(false)} normal eyes: mean {np.mean(false):.3f} mm², most {max(false):.3f}")


def normal_eyes(data):
    print("Normal eyes, searched as if called exudates: share with an outline; mean count; mean mm²")
    sets = {
        "IDRiD": listed(data, "idrid").query("set_aside and label == 'normal'"),
        "ODIR": listed(data, "odir").query("set_aside and label == 'normal'"),
        "Mexico": listed(data, "mexico").query(
            "set_aside and published_finding == 'oedema=0; retinopathy=0'"
        ),
        "VietAI": listed(data, "vietai").query("finding == 'normal'"),
        "HEI-MED": listed(data, "heimed").query("label == 'normal'"),
    }
    for name, rows in sets.items():
        found = [as_if("exudates", data / path).cells() for path in rows["path"][:30]]
        cells = pd.DataFrame(found, columns=MEASUREMENTS).select_dtypes("number").fillna(0)
        print(f"  {name}, {len(cells)} eyes")
        for kind in MASK_COLUMNS:
            count, area = cells[f"{kind.prefix}_count"], cells[f"{kind.prefix}_mm2"]
            print(f"    {kind.plural}: {(count > 0).mean():.0%}; {count.mean():.2f}; {area.mean():.4f}")


def oedema(data):
    rows = listed(data, "idrid").query("set_aside").dropna(subset="oedema_grade")
    eyes = (as_screened(data / path) for path in rows["path"])
    grades = pd.Series([eye and eye.cells().get("oedema_grade") for eye in eyes], rows.index, float)
    print(f"Oedema grade: {(grades == rows['oedema_grade']).mean():.1%} of {len(rows)} right; empty is wrong")
    print(pd.crosstab(rows["oedema_grade"].rename("published"), grades.fillna(-1).rename("ours (-1: empty)")))


def area_of(source, column):
    measured = as_screened(source)
    return (measured.cells()[column] if measured else None) or 0.0


def print_agreement(title, first, second):
    icc, of_roots = (
        intraclass_correlation(np.power(first, power), np.power(second, power), np.ones((1, len(first))))[0]
        for power in (1, 0.5)
    )
    print(f"  {title}, {len(first)} eyes: {icc:.3f}; of square roots {of_roots:.3f}")


def copies(data):
    print("Intraclass correlation of areas; a refused eye counts as 0")
    made = {
        "mirrored": partial(cv2.flip, flipCode=1),
        "turned 15 degrees": changes.turn,
        "JPEG 75": partial(changes.compress, quality=75),
    }
    for name, label, column in (("idrid", "exudates", "exudate_mm2"), ("odir", "drusen", "drusen_mm2")):
        paths = listed(data, name).query(f"set_aside and label == '{label}'")["path"][:30]
        pictures = [load_rgb(data / path) for path in paths]
        areas = [area_of(rgb, column) for rgb in pictures]
        for title, change in made.items():
            print_agreement(f"{label}, {title}", areas, [area_of(change(rgb), column) for rgb in pictures])
    files = sorted((data / "full_size").glob("*.jpg"))
    twins = [area_of(data / "idrid" / file.name, "exudate_mm2") for file in files]
    print_agreement("exudates, full size and twin", [area_of(file, "exudate_mm2") for file in files], twins)


def size_classes(data):
    print("Synthetic drusen on IDRiD's normal eyes, searched as if called drusen")
    rng, found = np.random.default_rng(1), []
    sizes = {"small": (35, 55), "intermediate": (72, 113), "large": (138, 300)}
    for path in listed(data, "idrid").query("set_aside and label == 'normal'")["path"]:
        rgb, field = load_rgb(data / path), load_field(data / path)
        for profile, name, _ in product(PROFILES, sizes, range(4)) if field.anatomy.fovea else ():
            microns = rng.uniform(*sizes[name])
            cells = as_if("drusen", with_drusen(rgb, field, microns, profile, rng)).cells()
            error = cells.get("largest_druse_um", np.nan) - microns
            found.append((profile, name, cells.get("largest_druse_class", ""), error))
    table = pd.DataFrame(found, columns=["profile", "painted", "ours", "error"])
    table["right"] = table["painted"] == table["ours"]
    print(f"  right class: {table['right'].mean():.1%} of {len(table)}")
    print(table.groupby(["profile", "painted"]).agg({"right": "mean", "error": "median"}).round(2))
    print(pd.crosstab(table["painted"], table["ours"]))


PARTS = [idrid, heimed, flat_camera, normal_eyes, oedema, copies, size_classes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the images and their lists")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(part.__name__ for part in PARTS)}")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in PARTS:
            if part.__name__ in arguments.parts or not arguments.parts:
                part(arguments.data)


if __name__ == "__main__":
    main()
