"""`retina run`, `train`, `evaluate` and `report` on synthetic eyes, beside the bare decoding of their files.

They scale linearly if the time for one image does not rise with the number of images.
"""

import itertools
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import pandas as pd

import retina
from benchmarks.timing.harness import Case, Side, command
from retina.data.synthetic.samples import make_samples
from retina.model.store import load_model
from retina.study.report.page import write_report

CONFIG = """
manifest = "manifest.csv"
folds = 3
[arms.ksvd]
[arms.bow]
vocabulary = "kmeans"
"""
_IMAGES_PER_STEP = 6  # two eyes in each of three classes


def check_results(arms: int, images: int, out: Path) -> str:
    predictions = pd.read_csv(out / "predictions.csv")
    assert len(predictions) == arms * images
    first = predictions[predictions["arm"] == predictions["arm"][0]]
    accuracy = (first["label"] == first["predicted"]).mean()
    assert accuracy > 0.5, f"accuracy {accuracy:.2f}"
    seconds = json.loads((out / "record.json").read_bytes())["seconds"]
    return ", ".join(f"{stage} {time:.1f} s" for stage, time in seconds.items())


def check_model(images: int, out: Path) -> None:
    assert len(load_model(out).training.image_hashes) == images


def check_page(out: Path) -> None:
    assert "ksvd" in (out / "report.html").read_text(encoding="utf-8")


def check_decoded(images: int, decoded: int) -> None:
    assert decoded == images


def decode_all(folder: Path) -> int:
    return sum(cv2.imread(str(file)) is not None for file in (folder / "images").iterdir())


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    for patients in (10,) if quick else (15, 150):
        yield from _cases(scratch / f"study-{patients}", patients)


def _cases(folder: Path, patients: int) -> Iterator[Case]:
    images, outputs = patients * _IMAGES_PER_STEP, (folder / f"out-{n}" for n in itertools.count())
    make_samples(folder, patients)
    external = make_samples(folder / "external", patients, seed=1)
    config, model, results = folder / "study.toml", folder / "ksvd.retina", folder / "results"
    config.write_text(CONFIG, encoding="utf-8")
    # These also compile the kernels, so no side needs a warm-up.
    retina.train(config, "ksvd", out=model)
    retina.evaluate(external, model, out=results, keep_ungradable=True)

    def side(name: str, write: Callable[[Path], object]) -> Side:
        def run() -> Path:
            write(out := next(outputs))
            return out

        return Side(name, run, warm_up=lambda: None, processes=True)

    def case(name: str, arguments: list[object], call: Callable[[Path], object], check: Callable) -> Case:
        sides = [
            side("retina", lambda out: command(name, *arguments, "--out", out)),
            side("from Python", call),
            Side("decoding alone", partial(decode_all, folder), check=partial(check_decoded, images)),
        ]
        return Case(f"retina {name}, {images} images", sides, check, items=images, unit="image")

    yield case("run", [config], lambda out: retina.run(config, out=out), partial(check_results, 3, images))
    yield case(
        "train",
        [config, "--arm", "ksvd"],
        lambda out: retina.train(config, "ksvd", out=out),
        partial(check_model, images),
    )
    yield case(
        "evaluate",
        [external, "--model", model, "--keep-ungradable"],
        lambda out: retina.evaluate(external, model, out=out, keep_ungradable=True),
        partial(check_results, 1, images),
    )
    sides = [
        side("retina", lambda out: command("report", results, "--out", out)),
        Side("from Python", lambda: write_report(results).parent),
    ]
    yield Case(f"retina report, {images} images", sides, check_page)
