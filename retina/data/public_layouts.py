"""Where the images of the public sets lie in a download, whichever way it was unpacked.

The manifests in `data_manifests/` name an image `<set>/<publisher's file name>`. Publishers nest their
folders deeply and reuse file names between them, so a name alone does not identify a photograph.
"""

import re
from pathlib import Path

from retina.data.locate import DataFolder, NotLocated, image_stem

# Whole folder names only: a download may well sit in a folder called "latest" or "test run".
_SPLIT_FOLDER = re.compile(
    r"(?:.*[\W_])?(train|test|val|eval)(?:ing|idation|uation)?(?:[\W_]*(?:set|images?|data(?:set)?))?", re.I
)
_SPLITS = {"train": "training", "test": "testing", "val": "validation", "eval": "validation"}
_LAST_IDRID_TEST_IMAGE = "idrid_103"


class SetUnknown(NotLocated):
    """A file has the name, but its folder does not say which of the sets that share the name it is from."""


def split_of(folder: DataFolder, file: Path) -> str | None:
    """Training, validation or testing, as the nearest folder that says so has it."""
    for name in reversed(file.relative_to(folder.root.parent).parent.parts):
        if match := _SPLIT_FOLDER.fullmatch(name):
            return _SPLITS[match[1].lower()]
    return None


def odir_image(folder: DataFolder, stem: str) -> Path | None:
    """An image of the training set. Its originals are preferred to the 512 px copy."""
    files = folder.images.get(stem, [])
    originals = [file for file in files if split_of(folder, file) == "training"]
    originals = [file for file in originals if "preprocessed" not in file.parent.name.lower()]
    return folder.only(originals or [file for file in files if split_of(folder, file) != "testing"])


def odir_test_image(folder: DataFolder, stem: str, site: str) -> Path | None:
    """An image of OIA-ODIR's test set from `site`, which is "on" or "off"."""
    files = [file for file in folder.images.get(stem, []) if split_of(folder, file) != "training"]
    own_set = re.compile(rf"\b{site}.?site", re.I)
    return folder.only([file for file in files if own_set.search(folder.relative(file))] or files)


def idrid_graded_image(folder: DataFolder, stem: str, split: str) -> Path | None:
    """IDRiD_001 to IDRiD_103 are different eyes in the training set and the testing set."""
    files = folder.images.get(stem, [])
    certain = [file for file in files if split_of(folder, file) == split]
    unmarked = [file for file in files if split_of(folder, file) is None]
    if not certain and unmarked:
        if split != "training" or stem <= _LAST_IDRID_TEST_IMAGE:
            raise SetUnknown(
                f"could be {folder.relative(unmarked[0])}, but IDRiD's training and testing sets share "
                "file names; keep the publisher's folders 'a. Training Set' and 'b. Testing Set'"
            )
        certain = unmarked
    # The localisation task repeats the graded photographs; the grades belong to the grading task's.
    return folder.only([file for file in certain if "grading" in folder.relative(file).lower()] or certain)


def published_file(folder: DataFolder, written: str) -> Path | None:
    """The file in a download that a path in one of our own manifests stands for, if any."""
    place, _, name = written.rpartition("/")
    stem = image_stem(name) or ""
    if place.partition("_")[0] == "odir" and re.fullmatch(r"\d+_(left|right)", stem):
        return odir_image(folder, stem)
    if place == "idrid" and re.fullmatch(r"idrid_\d{3}", stem):
        return idrid_graded_image(folder, stem, "training")
    # The segmentation set is numbered with two digits, straight through its training and testing folders.
    if place in ("idrid", "masks/idrid") and re.fullmatch(r"seg_idrid_\d\d", stem):
        published = stem.removeprefix("seg_") + ("" if place == "idrid" else "_ex")
        return folder.only(folder.images.get(published, []))
    if place == "heimed" and stem:
        files = folder.images.get(stem, [])
        return folder.only([file for file in files if file.suffix.lower() == Path(name).suffix.lower()])
    return None
