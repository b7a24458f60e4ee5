"""What `retina adapt` gains, and the most that it loses, over many draws of a clinic's grades.

    python -m benchmarks.accuracy.adapting DATA [--model MODEL] [--draws 40] [--cache DIR]

The built-in model has seen all of ODIR and IDRiD, so two small models are trained on two fifths of ODIR's
patients. Each draw is tested on other patients of its camera. HEI-MED and VietAI are only ever test eyes.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

import retina
from retina.data.synthetic.changes import Change, add_noise, compress
from retina.imaging.eye import read_eye
from retina.imaging.load import load_rgb
from retina.model.adapting.clinic import Graded, Screened
from retina.model.adapting.known_errors import known_errors
from retina.model.adapting.trial import Outcome, try_adapting
from retina.model.grading import grade
from retina.model.held_out import HeldOut
from retina.model.referral import referral_rule
from retina.model.store import Model, load_model

MANIFESTS = Path(__file__).parents[2] / "data_manifests"
CLASSES = ("normal", "drusen", "exudates")
NORMAL, DRUSEN = 0, 1
SIZES = (30, 60, 200)
SMALL_MODELS = {
    "small": {"method": "supervised", "members": 4, "views": 3, "steps": 500},
    "dictionary": {"atoms": 64, "samples": 10_000, "stride": 8},
}


def specks(rgb: np.ndarray, count: int, sigma: float, gains: tuple[float, float, float]) -> np.ndarray:
    """Bright marks in the same places on every photograph. `sigma` is in pixels of a 512-pixel picture."""
    marks = np.zeros(rgb.shape[:2], np.float32)
    for x, y in np.random.default_rng(0).uniform(0.3, 0.7, (count, 2)):
        marks[int(y * len(marks)), int(x * marks.shape[1])] = 1
    marks = cv2.GaussianBlur(marks, (0, 0), sigma * len(marks) / 512)
    return (rgb * (1 + marks[..., None] / marks.max() * np.float32(gains))).clip(0, 255).astype(np.uint8)


def sharpen(rgb: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(rgb, 2.5, cv2.GaussianBlur(rgb, (0, 0), 1.5 * len(rgb) / 512), -1.5, 0)


SIMULATED: dict[str, Change] = {
    "as taken": lambda rgb: rgb,
    "sharpened": sharpen,
    "grain": partial(add_noise, sd=5),
    "JPEG 30": partial(compress, quality=30),
    "light dust": partial(specks, count=5, sigma=2, gains=(0.12, 0.2, 0.2)),
    "heavy dust": partial(specks, count=14, sigma=2, gains=(0.15, 0.22, 0.15)),
    "hot pixels": partial(specks, count=6, sigma=1.1, gains=(0.25, 0.55, 0.3)),
}
GRADES = ("random", "15% wrong", "20% missed", "mostly normal", "even classes", "one class", "no drusen")
GRADES += ("referred", "top of the queue", "mostly referred")


class Clinic(NamedTuple):
    model: str
    camera: str
    eyes: Graded
    held_out: HeldOut | None
    elsewhere: Graded | None = None
    """Test eyes of other clinics, under the same simulated camera."""


def score(model: Model, rows: pd.DataFrame, data: Path, camera: str, cache: Path) -> Graded:
    """The eyes that a screening would label."""
    name = f"{model.digest[:12]} {Path(rows['path'].iloc[0]).parent} {camera}.npz"
    if not (cache / name).exists():
        found = []
        patients = pd.factorize(rows["patient"].astype(object).fillna(rows["path"]))[0]
        for path, label, patient in zip(rows["path"], rows["label"], patients, strict=True):
            eye = read_eye(SIMULATED[camera](load_rgb(data / path)), model.framing)
            verdict, assessment = grade(eye.field, eye.quality, model) if eye.quality else (None, None)
            if verdict and verdict.label:
                atom_use = model.predictor.atom_use(eye.field)
                row = (assessment.probabilities, CLASSES.index(label), patient, atom_use)
                found.append([value for value in row if value is not None])
        np.savez(cache / name, *zip(*found, strict=True))
    return Graded(*np.load(cache / name).values())


def clinics(data: Path, built_in: Model, cache: Path) -> Iterator[Clinic]:
    odir, idrid, heimed = (pd.read_csv(MANIFESTS / f"{name}.csv") for name in ("odir", "idrid", "heimed"))
    patients = np.random.default_rng(0).permutation(np.sort(odir["patient"].unique()))
    is_trained = odir["patient"].isin(patients[: len(patients) * 2 // 5])
    odir[is_trained].to_csv(cache / "training.csv", index=False)
    for name, arm in SMALL_MODELS.items():
        if not (file := cache / f"{name}.retina").exists():
            config = {"manifest": cache / "training.csv", "arms": {name: arm}}
            retina.train(config, data=data, quiet=True, out=file, jobs=1)
        model = load_model(file)
        yield Clinic(name, "IDRiD", score(model, idrid, data, "as taken", cache), model.held_out)
        for camera in SIMULATED if name == "small" else ():
            eyes = score(model, odir[~is_trained], data, camera, cache)
            yield Clinic(name, f"ODIR, {camera}", eyes, model.held_out)

    # The Mexican set grades oedema, which stands in for exudates here, and no drusen.
    mexico = pd.read_csv(data / "mexico.csv")
    mexico["label"] = np.where(mexico["published_finding"].str.startswith("oedema=1"), "exudates", "normal")
    mexico = mexico[(mexico["label"] == "exudates") | mexico["published_finding"].str.endswith("=0")]
    vietai = pd.read_csv(data / "vietai.csv").rename(columns={"finding": "label"})
    others = pd.concat([heimed, vietai[vietai["label"].isin(CLASSES)]])
    for camera in ("as taken", "heavy dust", "hot pixels"):
        eyes, elsewhere = (score(built_in, rows, data, camera, cache) for rows in (mexico, others))
        yield Clinic("built-in", f"Mexico, {camera}", eyes, built_in.held_out, elsewhere)

    # Half of the built-in model's own held-out patients play a clinic with no shift.
    held = built_in.held_out
    plays = held.patients % 2 == 0
    eyes = Graded(held.probabilities, held.labels, held.patients).take(plays & (held.sources == "odir"))
    rest = (each[~plays] for each in (held.probabilities, held.labels, held.sources, held.patients))
    yield Clinic("built-in", "ODIR, held out", eyes, HeldOut(*rest))


def pick(kind: str, eyes: Graded, threshold: float, rng: np.random.Generator) -> Graded:
    """The eyes in the order in which a grader meets them, with the grades given."""
    chance, scores, labels = (
        rng.random(len(eyes.labels)),
        1 - eyes.probabilities[:, NORMAL],
        eyes.labels.copy(),
    )
    rows = np.arange(len(labels))
    match kind:
        case "15% wrong":
            present = np.unique(labels)
            for row in rows[chance < 0.15]:
                labels[row] = rng.choice(present[present != labels[row]])
        case "20% missed":
            labels[chance < 0.2] = NORMAL
        case "mostly normal":
            rows = rows[(labels == NORMAL) | (chance < 0.25)]
        case "even classes":
            rows = np.argsort(pd.Series(labels).groupby(labels).cumcount().to_numpy(), kind="stable")
        case "one class":
            rows = rows[labels == rng.choice(labels)]
        case "no drusen":
            rows = rows[labels != DRUSEN]
        case "referred":
            rows = rows[scores >= threshold]
        case "top of the queue":
            rows = np.argsort(-scores)[: np.sum(scores >= threshold)]
        case "mostly referred":
            rows = rows[(scores >= threshold) | (chance < 0.25)]
    return Graded(eyes.probabilities, labels, eyes.patients, eyes.atom_use).take(rows)


def measures(probabilities: np.ndarray, labels: np.ndarray, threshold: float) -> np.ndarray:
    """Balanced accuracy, drusen found, lesions referred and normal eyes spared, in points."""
    right, referred = probabilities.argmax(axis=1) == labels, 1 - probabilities[:, NORMAL] >= threshold
    recalls = {label: right[labels == label].mean() for label in np.unique(labels)}
    shares = [referred[labels != NORMAL].mean(), 1 - referred[labels == NORMAL].mean()]
    return 100 * np.array([np.mean(list(recalls.values())), recalls.get(DRUSEN, np.nan), *shares])


def draw(clinic: Clinic, threshold: float, kind: str, size: int, rng: np.random.Generator) -> dict | None:
    """Grades come from 60% of the patients, and the rest are the test. None if they are too few."""
    turn = rng.random(clinic.eyes.patients.max() + 1)[clinic.eyes.patients]
    order, cut = np.argsort(turn), np.quantile(turn, 0.6)
    screened, tested = clinic.eyes.take(order[turn[order] <= cut]), clinic.eyes.take(turn > cut)
    picked = pick(kind, screened, threshold, rng)
    if 2 * len(picked.labels) < size or len(screened.labels) < size:
        return None
    graded = picked.take(np.arange(len(picked.labels))[:size])
    # Half of the lists lie beside their screening, as grades.csv does.
    scores = (1 - eyes.probabilities[:, NORMAL] for eyes in (graded, screened))
    trial = try_adapting(graded, CLASSES, clinic.held_out, Screened(*scores) if rng.random() < 0.5 else None)
    is_adapted = trial is not None and trial.outcome is Outcome.ADAPTED

    def change(eyes: Graded) -> np.ndarray:
        before = measures(eyes.probabilities, eyes.labels, threshold)
        if not is_adapted:
            return before - before
        rule = referral_rule(known_errors(graded, trial, CLASSES, clinic.held_out), CLASSES)
        after = trial.correction.apply(eyes.probabilities, eyes.atom_use)
        return measures(after, eyes.labels, rule.threshold) - before

    row = dict(zip(("gain", "drusen", "referred", "spared"), change(tested), strict=True))
    row["sensitivity"] = measures(tested.probabilities, tested.labels, threshold)[2] + row["referred"]
    if clinic.elsewhere:
        row["gain elsewhere"], row["drusen"], *_ = change(clinic.elsewhere)
    shown = 100 * (trial.after - trial.before) if is_adapted else np.nan
    return row | {"adapted": is_adapted, "shown": shown, "grades": kind, "size": size}


def summary(draws: pd.DataFrame) -> pd.Series:
    gains = {f"gain at {size}": draws["gain"][draws["size"] == size].mean() for size in SIZES}
    losses = {"worst": draws["gain"].min(), "lost > 1": (draws["gain"] < -1).sum(), "draws": len(draws)}
    return pd.Series(gains | losses | {"adapted %": 100 * draws["adapted"].mean()})


def show(title: str, draws: pd.DataFrame, by: list[str], summarise: Callable = summary) -> None:
    table = draws.groupby(by, sort=False)[list(draws)].apply(summarise)
    print(f"\n{title}\n{table.round(1).to_string(float_format='{:g}'.format)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="in place of the built-in one")
    parser.add_argument("--draws", type=int, default=40, help="of each camera, kind of grades and size")
    parser.add_argument("--cache", type=Path, help="keeps the small models and the scores")
    parser.add_argument("--seed", type=int, default=8)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    rng, rows = np.random.default_rng(options.seed), []
    with tempfile.TemporaryDirectory() as scratch:
        (cache := options.cache or Path(scratch)).mkdir(exist_ok=True)
        for clinic in clinics(options.data, load_model(options.model), cache):
            threshold = referral_rule(clinic.held_out, CLASSES).threshold
            before = measures(clinic.eyes.probabilities, clinic.eyes.labels, threshold)[0]
            about = {"model": clinic.model, "camera": clinic.camera, "before": round(before)}
            for kind, size, _ in product(GRADES, SIZES, range(options.draws)):
                if row := draw(clinic, threshold, kind, size, rng):
                    rows.append(about | row)
        draws = pd.DataFrame(rows)
        draws.to_csv(cache / "draws.csv", index=False)

    print("Changes in points of balanced accuracy. Dust, grain and the like are simulated.")
    cameras, adapted = ["model", "camera", "before"], draws[draws["adapted"]]
    show("Random grades", draws[draws["grades"] == "random"], cameras)
    show("Every kind of grades", draws, cameras)
    show("Every camera", draws, ["grades"])
    print(f"\nAll\n{summary(draws).round(1).to_string()}")

    def side_effects(draws: pd.DataFrame) -> pd.Series:
        table = (
            draws[["drusen", "referred", "sensitivity", "spared", "gain elsewhere"]]
            .agg(["mean", "min"])
            .unstack()
        )
        return table.set_axis(table.index.map(" ".join))

    show(
        "Where the model changed: drusen found, lesions referred, normals spared",
        adapted,
        cameras,
        side_effects,
    )
    lacking = adapted[(adapted["grades"] == "no drusen") | adapted["camera"].str.startswith("Mexico")]
    show("The same, where the grades had no drusen", lacking, cameras, side_effects)
    means = adapted[adapted["grades"] == "random"].groupby("size")[["shown", "gain"]].mean()
    print(f"\nWhere random grades changed the model, the gain shown and the true one\n{means.round(1)}")


if __name__ == "__main__":
    main()
