"""A copy of a results folder that can be given to others."""

import shutil
from pathlib import Path

import pandas as pd

from retina._io.files import replacing
from retina._io.guard import names_in
from retina.errors import RetinaError
from retina.evaluation import subgroups
from retina.study.results import store
from retina.study.results.pictures import mosaic_file
from retina.study.results.privacy import rare_folds, without_paths, without_rare_values


def copy_to_share(folder: Path, copy: Path, *, keep_paths: bool = False) -> None:
    """Copy the results proper: neither the gallery nor anything that a run keeps in order to resume."""
    results = store.read_results(folder)
    if copy.is_file() or names_in(copy):
        raise RetinaError(f"{copy} is not empty, and nothing in it will be replaced. Give a new folder.")
    contents, record = results.contents, results.record
    cleaned: dict[str, pd.DataFrame] = {}
    if not contents.rare_values_withheld:
        predictions = _as_text(folder / store.PREDICTIONS_FILE)
        images = _as_text(folder / store.IMAGES_FILE)
        fold_names = rare_folds(predictions, record, images)
        cleaned = _without_rare_subgroups(folder, images, record.analysis.subgroups or [])
        for name in (store.PREDICTIONS_FILE, store.STATISTICS_FILES["folds"]) if fold_names else ():
            cleaned[name] = _as_text(folder / name).replace({"fold": fold_names})
        record = without_rare_values(record, images, fold_names)

    optional = () if results.outlines is None else (store.OVERLAPS_FILE, store.OUTLINES_FILE)
    if not keep_paths:
        paths = _as_text(folder / store.IMAGES_FILE)["path"]
        numbered = {path: f"image-{number}" for number, path in enumerate(paths, 1)}
        for name in {store.PREDICTIONS_FILE, store.IMAGES_FILE, *optional} - {store.OUTLINES_FILE}:
            table = cleaned[name] if name in cleaned else _as_text(folder / name)
            cleaned[name] = table.assign(path=table["path"].map(numbered))
        record = without_paths(record)

    mosaics = [mosaic_file(Path(), index).as_posix() for index in range(len(contents.atoms))]
    for name in (*mosaics, *store.TABLE_FILES, *optional):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(copy / name) as scratch:
            if name in cleaned:
                cleaned[name].to_csv(scratch, index=False)
            else:
                shutil.copyfile(folder / name, scratch)
    store.seal(copy, record, contents.findings, contents.atoms, errors=[])


def _without_rare_subgroups(folder: Path, images: pd.DataFrame, chosen: list[str]) -> dict[str, pd.DataFrame]:
    """The two tables that hold subgroups, for a folder from before rare values were withheld."""
    kept = images.filter(["path", "label", "group", "sha256"])
    file = store.STATISTICS_FILES["subgroups"]
    figures = _as_text(folder / file)
    shown = pd.Series(False, figures.index)
    for name in images.columns.drop(kept.columns):
        if name in chosen or subgroups.is_well_known(name):
            kept[name] = subgroups.rare_as_other(name, images[name], images["group"])
            # Nothing is recomputed, so a subgroup that has gained images has no figures.
            unchanged = set(kept[name]) - set(kept[name][kept[name] != images[name]])
            shown |= (figures["column"] == name) & figures["subgroup"].isin(unchanged)
    return {store.IMAGES_FILE: kept, file: figures[shown]}


def _as_text(file: Path) -> pd.DataFrame:
    """The cells as they stand, protective apostrophes included, so that they are written back unchanged."""
    return pd.read_csv(file, dtype=str, keep_default_na=False)
