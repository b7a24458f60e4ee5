"""The images of a study: manifests read, every file decoded once into the cache, and copies found."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.data.check.copies import have_prints, vessel_print
from retina.data.check.fingerprints import Fingerprint, copy_groups, fingerprint_files
from retina.data.columns import kept_as, value_key
from retina.data.folds import patient_groups
from retina.data.listing import counted, listing
from retina.data.manifest import combine, inspect_manifest, names_patient
from retina.errors import RetinaError
from retina.imaging.content import file_content_id
from retina.imaging.eye import OK, UNGRADABLE, read_eye
from retina.model.file import ModelFile
from retina.model.grading import grade
from retina.model.methods import method_for
from retina.model.store import SHORT_HASH, Model
from retina.model.training.cache import Cache
from retina.study.config.schema import Config, DataSettings
from retina.study.lesion_masks import cache_lesion_masks
from retina.study.results.record import FOUND_GRADABLE, WRITTEN_LABEL, Exclusion

_TRAINING_ONLY = "Training only"  # the manifest's own columns are all in lower case


@dataclass(frozen=True)
class Listed:
    """Manifest rows, and the faults found in them before any image was opened."""

    rows: pd.DataFrame
    problems: list[str]
    remedy: str
    excluded: list[Exclusion]
    """The further rows that `where`, `leave_out` or their grades removed."""
    notes: list[str]


@dataclass(frozen=True)
class Cohort:
    rows: pd.DataFrame
    """The usable rows, with `sha256`, `mask_sha256` and `group` beside the manifest's columns."""
    excluded: list[Exclusion]
    notes: list[str]
    pictures: list[tuple[int, Fingerprint]]
    """Every listed picture, usable or not, with its group."""

    def known_to(self, model: Model) -> pd.Series:
        """The rows that the model was trained or adapted on, at any size, with fellow eyes and copies."""
        hashes, prints = model.known_images()
        seen = {group for group, picture in self.pictures if picture.sha256[:SHORT_HASH] in hashes}
        if prints:
            signed = [(group, each.signature) for group, each in self.pictures if each.signature is not None]
            groups, signatures = zip(*signed, strict=True)
            seen.update(compress(groups, have_prints(signatures, np.vstack(prints))))
        return self.rows["group"].isin(seen)

    def prints(self) -> np.ndarray:
        """Of the usable rows, in an order that says nothing about them."""
        signatures = {picture.sha256: picture.signature for _, picture in self.pictures}
        used = (signatures[sha256] for sha256 in self.rows["sha256"])
        return np.unique([vessel_print(each) for each in used if each is not None], axis=0)

    @property
    def testable(self) -> pd.Series:
        return ~self.rows[_TRAINING_ONLY]

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.rows["label"]), key=lambda name: (name != "normal", name)))

    @property
    def synthetic(self) -> bool:
        return bool(self._labelled_by("synthetic").any())

    @property
    def model_labelled(self) -> list[str]:
        return sorted(set(self.rows["label"][self._labelled_by("model-labelled")]))

    def _labelled_by(self, word: str) -> pd.Series:
        return self.rows.get("label_by", pd.Series("", self.rows.index)).str.contains(word, case=False)


def list_images(config: Config, data_dir: Path | None) -> Listed:
    parts = []
    for data in config.data:
        folder = config.locate(data.folder, data_dir) if data.folder else data_dir
        manifest = config.locate(data.manifest)
        parts.append((manifest, list_manifest(manifest, folder, data)))
    rows, joined = combine(
        [(manifest, part.rows) for manifest, part in parts],
        patient_chosen=any(names_patient(data.columns) for data in config.data),
    )
    problems = [problem for _, part in parts for problem in part.problems]
    remedy = " ".join(dict.fromkeys(part.remedy for _, part in parts if part.problems))
    notes = list(dict.fromkeys(note for _, part in parts for note in part.notes))
    excluded = [row for _, part in parts for row in part.excluded]
    return Listed(rows, problems, remedy, excluded, notes + joined)


def list_manifest(manifest: Path, folder: Path | None, data: DataSettings) -> Listed:
    found = inspect_manifest(manifest, folder, data.columns, data.labels, data.leave_out, data.disagreement)
    frame = found.frame.assign(**{_TRAINING_ONLY: data.training_only, WRITTEN_LABEL: found.written_labels})
    chosen = _chosen(frame, data.where, manifest)
    problems = [
        f"{manifest}, {problem}"
        for row, problem in zip(found.rows, found.problems, strict=True)
        if chosen.iloc[row]
    ]
    # Rows that `where` removes are counted but not named: they may be of people who gave no consent.
    excluded = [Exclusion(path="", label=label, stage="not selected") for label in frame["label"][~chosen]]
    left_out = frame[chosen & found.left_out]
    excluded += [
        Exclusion(path=path, label=label, stage=found.causes[row])
        for row, path, label in left_out[["path", "label"]].itertuples()
    ]
    rows = frame[chosen & ~found.left_out].reset_index(drop=True)
    if rows.empty:
        raise RetinaError(f"{manifest}: `where` and `leave_out` leave no row between them. Loosen them.")
    # Workers may run in another folder.
    rows["file"] = [file and os.path.abspath(file) for file in rows["file"]]  # noqa: PTH100 (keeps links)
    notes = list(found.notes_on(chosen))
    if filtered := int((~chosen).sum()):
        notes.append(f"{manifest.name}: Not selected by the config's row filter: {counted(filtered, 'row')}.")
    return Listed(rows, problems, found.remedy, excluded, notes)


def load_cohort(config: Config, listed: Listed, cache: Cache, workers: Workers) -> Cohort:
    cohort = read_images(listed, cache, workers, keep_ungradable=config.study.ungradable == "keep")
    if "mask_file" in cohort.rows and any(method_for(arm.settings).uses_lesion_masks for arm in config.arms):
        cohort.rows["mask_sha256"] = cache_lesion_masks(cohort.rows, cohort.classes, cache, workers)
        if lost := int(((cohort.rows["mask"] != "") & (cohort.rows["mask_file"] == "")).sum()):
            cohort.notes.append(f"{counted(lost, 'lesion mask')} named in the manifest could not be found.")
    for note in cohort.notes:
        say(note)
    return cohort


def read_images(
    listed: Listed, cache: Cache, workers: Workers, *, keep_ungradable: bool, model: ModelFile | None = None
) -> Cohort:
    """Raises one error that lists every missing, unlabelled and unreadable row.

    With a `model`, a poor picture in which it finds a plain lesion is gradable, as in a screening.
    """
    rows = listed.rows
    found = fingerprint_files(rows["file"], workers, partial(_examine, cache, model, cache.root.exists()))
    _refuse_faults(listed, found)

    # A file listed for testing and for training only is tested.
    repeated = rows.sort_values(_TRAINING_ONLY, kind="stable").duplicated("file").sort_index()
    excluded, usable, kept_ungradable = [], [], 0
    for path, label, file, again in zip(rows["path"], rows["label"], rows["file"], repeated, strict=True):
        image = found[file]
        refused = image.status == UNGRADABLE and not (keep_ungradable and image.size)
        if again:
            excluded.append(
                Exclusion(path=path, label=label, stage="listed twice", reason="It is used once.")
            )
        elif refused:
            excluded.append(Exclusion(path=path, label=label, stage="ungradable", reason=image.reason))
        usable.append(not (again or refused))
        kept_ungradable += usable[-1] and image.status == UNGRADABLE
    if not any(usable):
        raise RetinaError(
            f"Every image is ungradable:\n{listing([f'{e.path}: {e.reason}' for e in excluded])}"
        )

    images = [found[file] for file in rows["file"]]
    groups = patient_groups(rows, copy_groups(images))
    if kept_ungradable:  # so that the report can show them as a subgroup
        rows = rows.assign(**{FOUND_GRADABLE: ["yes" if image.status == OK else "no" for image in images]})
    rows = rows.assign(sha256=[image.sha256 for image in images], mask_sha256="", group=groups)[usable]
    notes = listed.notes + _notes(rows, kept_ungradable)
    rows = rows.assign(path=_distinct_paths(rows)).reset_index(drop=True)
    return Cohort(rows, listed.excluded + excluded, notes, list(zip(groups, images, strict=True)))


def _chosen(frame: pd.DataFrame, where: Mapping[str, Sequence[str]], manifest: Path) -> pd.Series:
    chosen = pd.Series(True, frame.index)
    for heading, values in where.items():
        if kept_as(heading) not in frame:
            raise RetinaError(
                f"{manifest}: `where` names the column '{heading}', but there is none. Correct it."
            )
        cells = frame[kept_as(heading)].map(value_key)
        if absent := [value for value in values if value_key(value) not in set(cells)]:
            raise RetinaError(
                f"{manifest}: no row has {heading} '{absent[0]}'. Correct `where` in the config."
            )
        chosen &= cells.isin([value_key(value) for value in values])
    if not chosen.any():
        raise RetinaError(f"{manifest}: no row meets every condition under `where`. Loosen them.")
    return chosen


def _examine(cache: Cache, model: ModelFile | None, is_resumed: bool, file: str) -> Fingerprint:
    if is_resumed and cache.has("fingerprints", sha256 := file_content_id(Path(file))):
        return Fingerprint(**cache.read("fingerprints", sha256))
    eye = read_eye(Path(file), cache.framing)
    if model and eye.reason and eye.field and eye.quality:
        verdict, _ = grade(eye.field, eye.quality, model.load())
        eye = eye if verdict.reason else eye._replace(status=OK, reason="")
    fingerprint = Fingerprint.of(eye)
    if eye.field is not None:
        cache.write_field(eye.sha256, eye.field)
        cache.write(fingerprint._asdict(), "fingerprints", eye.sha256)
    return fingerprint


def _refuse_faults(listed: Listed, found: Mapping[str, Fingerprint]) -> None:
    rows = listed.rows[listed.rows["file"] != ""]
    problems = listed.problems + [
        f"{path}: {found[file].reason}"
        for path, file in zip(rows["path"], rows["file"], strict=True)
        if not found[file].was_read
    ]
    labels = rows[rows["label"] != ""].drop_duplicates(["file", "label"])
    problems += [
        f"{same['path'].iloc[0]}: listed as {' and as '.join(same['label'])}"
        for _, same in labels[labels.duplicated("file", keep=False)].groupby("file")
    ]
    if problems:
        remedy = listed.remedy if listed.problems else "Correct these rows or delete them."
        raise RetinaError(f"{counted(len(problems), 'row')} cannot be used:\n{listing(problems)}\n{remedy}")


def _notes(rows: pd.DataFrame, kept_ungradable: int) -> list[str]:
    notes = []
    if kept_ungradable:
        notes.append(
            f"Kept in, though screening would refuse them as ungradable: {counted(kept_ungradable, 'image')}."
        )
    if unknown := int((rows["patient"] == "").sum()):
        notes.append(
            f"Without a patient id, and so taken to be of different patients: {counted(unknown, 'image')}."
        )
    return notes


def _distinct_paths(rows: pd.DataFrame) -> pd.Series:
    """Two manifests may call different files by one name."""
    turn = rows.groupby("path").cumcount()
    return rows["path"].where(turn == 0, rows["path"] + " (" + (turn + 1).astype(str) + ")")
