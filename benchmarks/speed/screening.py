"""Screening whole folders, start-up and page included, beside the bare decoding of their files.

RETINA_MODEL names a model to use instead of the built-in one. With RETINA_DATA set, the camera files in its
`full_size` folder are timed too. The suite's full size needs about 3 GB of scratch space.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, count, cycle, islice
from pathlib import Path
from typing import Any

import cv2

import retina
from benchmarks.image_files import FORMATS, eye
from benchmarks.speed.formats import LARGE, check_decoded, floors
from benchmarks.speed.model import check_probabilities, untrained_resnet
from benchmarks.timing.harness import Case, Side, command
from retina._io.spreadsheet import read_rows
from retina._parallel.workers import available_cores
from retina.imaging.load import load_field, load_rgb
from retina.model.assessment import Assessment

MODEL = os.environ.get("RETINA_MODEL")
FLOOR_FILES = 20
_runs = count()


def make_folder(folder: Path, contents: Sequence[bytes], files: int) -> Path:
    """JPEG files all differ, by a trailer. Larger formats are hard links, each of which is still scored."""
    folder.mkdir()
    for number, content in enumerate(islice(cycle(contents), files)):
        file = folder / f"image-{number}"
        if content.startswith(b"\xff\xd8"):
            file.write_bytes(content + b"copy %d" % number)
        elif number < len(contents):
            file.write_bytes(content)
        else:
            file.hardlink_to(folder / f"image-{number % len(contents)}")
    return folder


def fresh_output(photos: Path) -> Path:
    return photos.with_name(f"results-{next(_runs)}")


def by_command(photos: Path, jobs: int, measure: bool = False) -> Path:
    out = fresh_output(photos)
    options = [*(["--model", MODEL] if MODEL else []), *(["--measure"] if measure else [])]
    command("screen", photos, "--out", out, "--jobs", jobs, *options)
    return out


def by_python(photos: Path, jobs: int, measure: bool = False) -> Path:
    out = fresh_output(photos)
    retina.screen(photos, out=out, jobs=jobs, model=MODEL, measure=measure, quiet=True)
    return out


def check_results(files: int, out: Path) -> str | None:
    statuses = [row["status"] for row in read_rows(out / "results.csv")]
    assert len(statuses) == files and (out / "report.html").exists()
    # A refused image costs less than a scored one, so many of them would flatter the time.
    refused = files - statuses.count("scored")
    assert refused <= 0.05 * files, f"{refused} files were not scored"
    shutil.rmtree(out)
    return f"{refused} not scored" if refused else None


def decode_all(decode: Callable[[bytes], Any], contents: Sequence[bytes]) -> Any:
    for content in islice(cycle(contents), FLOOR_FILES):
        samples = decode(content)
    return samples


def side(name: str, run: Callable[[Path, int], Path], photos: Path, jobs: int, **options: Any) -> Side:
    one = photos.with_name("one")
    return Side(name, partial(run, photos, jobs), warm_up=partial(run, one, 1), processes=True, **options)


def folder_case(name: str, kind: str, contents: Sequence[bytes], files: int, scratch: Path) -> Case:
    photos = make_folder(scratch / name.replace(" ", "-"), contents, files)
    floor_name, decode = floors(large=True)[kind]
    sides = [
        side("command, one core", by_command, photos, 1),
        side("Python, one core", by_python, photos, 1),
        *([side("command, two cores", by_command, photos, 2)] if available_cores() > 1 else []),
        Side(
            f"decoding only: {floor_name}",
            partial(decode_all, decode, contents),
            check=check_decoded,
            items=FLOOR_FILES,
        ),
    ]
    return Case(f"{files:,} x {name}", sides, partial(check_results, files), items=files, unit="image")


def measuring_case(contents: Sequence[bytes], files: int, scratch: Path) -> Case:
    """Eyes called normal are not searched, so exactly half of these have a lesion."""
    model = retina.load_model(MODEL)
    is_normal = model.predict([load_rgb(content, 4) for content in contents])["label"] == "normal"
    normal, others = (list(compress(contents, chosen)) for chosen in (is_normal, ~is_normal))
    mixed = [content for pair in islice(zip(cycle(normal), cycle(others)), files // 2) for content in pair]
    photos = make_folder(scratch / "measured", mixed, files)
    floor_name, decode = floors(large=True)["jpeg"]

    def label_by_resnet() -> list[Assessment]:
        return [untrained_resnet(model.classes)(load_field(content)) for content in mixed[:FLOOR_FILES]]

    sides = [
        side("command, one core", partial(by_command, measure=True), photos, 1),
        side("Python, one core", partial(by_python, measure=True), photos, 1),
        Side(
            f"decoding only: {floor_name}",
            partial(decode_all, decode, mixed),
            check_decoded,
            items=FLOOR_FILES,
        ),
        Side("a label from ResNet-18", label_by_resnet, check_probabilities, "timm", items=FLOOR_FILES),
    ]
    return Case(f"{files:,} x camera jpeg, measured", sides, partial(check_results, files), files, "image")


def import_libraries() -> int:
    return subprocess.call([sys.executable, "-c", "import cv2, numba"])


def check_exit(code: int) -> None:
    assert code == 0


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # as in a worker
    try:
        yield from _cases(quick, scratch)
    finally:
        cv2.setNumThreads(threads)


def _cases(quick: bool, scratch: Path) -> Iterator[Case]:
    def encoded(kind: str, width: int = LARGE) -> list[bytes]:
        return [bytes(FORMATS[kind](eye(width)))]

    one = make_folder(scratch / "one", encoded("jpeg"), 1)
    start_up = Side("importing OpenCV and numba", import_libraries, check=check_exit)
    sides = [side("command", by_command, one, 1), side("Python", by_python, one, 1), start_up]
    yield Case("one 12 MP jpeg", sides, partial(check_results, 1))

    share = 50 if quick else 1
    if data := os.environ.get("RETINA_DATA"):
        real = [file.read_bytes() for file in sorted(Path(data, "full_size").glob("*.jpg"))]
        yield folder_case("12 MP camera jpeg", "jpeg", real, 1000 // share, scratch)
        yield measuring_case(real, 1000 // share, scratch)
    for kind, files in {"jpeg": 1000, "dicom jpeg": 1000, "dicom": 400, "png": 100}.items():
        yield folder_case(f"12 MP {kind}", kind, encoded(kind), files // share, scratch)

    for files in (1000 // share, 20_000 // share // (10 if quick else 1)):
        photos = make_folder(scratch / f"small-{files}", encoded("jpeg", 540), files)
        sides = [side("command, two cores", by_command, photos, 2)]
        yield Case(f"memory, {files:,} small jpegs", sides, partial(check_results, files), files, "image")
