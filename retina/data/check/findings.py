"""Looking a data set over: faulty rows, unusable images, copies, and shortcuts to the class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from retina._parallel.workers import Workers
from retina.data.check.fingerprints import Fingerprint, copy_groups, fingerprint_files
from retina.data.check.visits import changed_between_visits, visits_of
from retina.data.folds import patient_groups
from retina.data.graders.vote import MAJORITY
from retina.data.manifest import combine, inspect_manifest, manifest_names, names_patient
from retina.imaging.eye import ERROR

_FEWEST_TO_COUNT = 5  # images of one value; a size that occurs once would "predict" its class perfectly


@dataclass(frozen=True)
class Tie:
    """How much something that is no lesion says about the class."""

    cramers_v: float  # 0 for nothing, 1 for everything
    balanced_accuracy: float  # of the best guess from it alone
    chance: float


@dataclass(frozen=True)
class DataCheck:
    # A row for each of the manifests': path, label, patient, source, status (ok, ungradable, unreadable or
    # missing), reason, size, sha256, copy_set (blank if it has no copy), group (what folds keep together),
    # with visits, visit and eye, and with several manifests, manifest.
    images: pd.DataFrame
    row_problems: list[str]
    remedy: str
    missing_masks: list[str]
    other_side: list[str]
    """Paths whose picture looks like the other eye than the manifest says."""
    copy_sets: list[pd.DataFrame]
    ties: dict[str, Tie]
    notes: list[str]
    disputed: list[str]
    """Paths on which the graders disagree, each with what became of it."""

    @property
    def n_faults(self) -> int:
        conflicts = sum(map(labels_conflict, self.copy_sets))
        return len(self.row_problems) + int((self.images["status"] == "unreadable").sum()) + conflicts


def labels_conflict(rows: pd.DataFrame) -> bool:
    return labels_differ(rows) and not changed_between_visits(rows[rows["label"] != ""])


def labels_differ(rows: pd.DataFrame) -> bool:
    return len(set(rows["label"]) - {""}) > 1


def check(
    manifests: Sequence[Path],
    data_dir: Path | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    leave_out: Sequence[str] = (),
    disagreement: str = MAJORITY,
) -> DataCheck:
    """Read every image once. Unlike a study, this carries on past faulty rows, to report everything."""
    inspected = [
        (path, inspect_manifest(path, data_dir, columns, labels, leave_out, disagreement))
        for path in manifests
    ]
    frame, joined = combine(
        [(path, each.kept) for path, each in inspected], patient_chosen=names_patient(columns or {})
    )
    with Workers(jobs, scheduler) as workers:
        found = fingerprint_files(frame["file"], workers)
    fingerprints = [found.get(file, Fingerprint("", ERROR)) for file in frame["file"]]
    statuses = [each.status if each.was_read else "unreadable" for each in fingerprints]

    copies = copy_groups(fingerprints)
    has_copy = np.bincount(copies)[copies] > 1
    copy_set = np.full(len(frame), "", dtype=object)
    copy_set[has_copy] = (pd.factorize(copies[has_copy])[0] + 1).astype(str)
    images = frame[["path", "label", "patient", "source"]].assign(
        status=np.where(frame["file"] == "", "missing", statuses),
        reason=[each.reason for each in fingerprints],
        size=["{}x{}".format(*each.size) if each.size else "" for each in fingerprints],
        sha256=[each.sha256 for each in fingerprints],
        copy_set=copy_set,
        group=patient_groups(frame, copies),
    )
    if ((visits := visits_of(frame)) != "").any():
        images = images.assign(visit=visits, eye=frame.get("eye", ""))
    if len(manifests) > 1:
        images["manifest"] = np.repeat(manifest_names(manifests), [len(each.kept) for _, each in inspected])
    labelled = images[images["label"] != ""]
    sized = labelled[labelled["size"] != ""]
    ties = {
        "source": class_tie(labelled["label"], labelled["source"]),
        "image size": class_tie(sized["label"], _rare_as_one(sized["size"])),
    }
    return DataCheck(
        images,
        [
            f"{path}: {problem}" if len(manifests) > 1 else problem
            for path, each in inspected
            for problem in each.problems
        ],
        max((each.remedy for _, each in inspected), key=len),
        list(frame["mask"][(frame["mask"] != "") & (frame["mask_file"] == "")]) if "mask" in frame else [],
        list(frame["path"][_is_other_side(frame, fingerprints)]),
        [rows for _, rows in images[has_copy].groupby("copy_set", sort=False)],
        {name: tie for name, tie in ties.items() if tie},
        [note for _, each in inspected for note in each.notes] + joined,
        [
            f"{path} ({label or 'left out'})"
            for _, each in inspected
            for path, label in each.frame.loc[each.disputed, ["path", "label"]].to_numpy()
        ],
    )


def class_tie(labels: pd.Series, values: pd.Series) -> Tie | None:
    """None where there is only one class or one value, and so nothing to compare."""
    if labels.nunique() < 2 or values.nunique() < 2:
        return None
    counts = pd.crosstab(values, labels).to_numpy()
    share_of_class = counts / counts.sum(axis=0)
    phi_squared = (share_of_class * counts / counts.sum(axis=1, keepdims=True)).sum() - 1
    n_classes = counts.shape[1]
    return Tie(
        cramers_v=float(np.sqrt(max(phi_squared, 0) / (min(counts.shape) - 1))),
        balanced_accuracy=float(share_of_class.max(axis=1).sum() / n_classes),
        chance=1 / n_classes,
    )


def _is_other_side(frame: pd.DataFrame, fingerprints: Sequence[Fingerprint]) -> list[bool]:
    written = frame["eye"] if "eye" in frame else [""] * len(frame)
    return [{side, each.side} == {"left", "right"} for side, each in zip(written, fingerprints, strict=True)]


def _rare_as_one(values: pd.Series) -> pd.Series:
    return values.where(values.map(values.value_counts()) >= _FEWEST_TO_COUNT, "rare")
