"""Time and memory of running a finished screening again with another sensitivity.

    python -m benchmarks.regrouping EMPTY_FOLDER [PATIENTS]

Each patient has two eyes at two visits. A few synthetic eyes are really screened, and their outcomes are
entered in the journal for every other file, since regrouping never opens a photograph.
"""

import resource
import sys
import time
from itertools import cycle, product
from pathlib import Path

import retina
from benchmarks.timing.harness import command
from retina.data.synthetic.samples import make_samples
from retina.imaging.content import content_id, file_content_id
from retina.screening.folder import open_folder

PATTERN = "{patient}/{visit}/{eye}*"


def finished_screening(folder: Path, patients: int) -> tuple[Path, Path]:
    photos, out = make_samples(folder, patients_per_class=2).parent / "images", folder / "out"
    retina.screen(photos, out=out, jobs=1, quiet=True)
    with open_folder(out) as results:
        journal, outcomes = results.journal, []
        for file in list(photos.iterdir()):
            digest = file_content_id(file)
            outcomes.append(journal.outcome(digest)._replace(evidence=journal.evidence(digest)))
            file.unlink()
        names = product(range(patients), ("v1", "v2"), ("OD", "OS"))
        for (patient, visit, eye), outcome in zip(names, cycle(outcomes[1:])):
            file, content = photos / f"P{patient}/{visit}/{eye}.jpg", f"{patient} {visit} {eye}".encode()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            results.save(content_id(content), len(content), outcome, b"a thumbnail")
    return photos, out


def main(folder: Path, patients: int) -> None:
    photos, out = finished_screening(folder, patients)
    for name, sensitivity in [("Writing every table", 0.95), ("Regrouping", 0.9)]:
        start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        command(
            "screen", photos, "--pattern", PATTERN, "--sensitivity", sensitivity, "--jobs", 1, "--out", out
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(
            f"{name}, {4 * patients:,} photographs: {time.monotonic() - start:.1f} s "
            f"({processor:.1f} s of processor time), largest process {after.ru_maxrss // 1024} MB"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 25_000)
