"""The page's atoms and worst errors, each with a caption that says what it shows."""

from dataclasses import dataclass

from retina._pages.render import data_uri
from retina.model.classes import normal_class
from retina.study.report.view import StudyView
from retina.study.results.names import method_of
from retina.study.results.pictures import SavedError, mosaic_file, photograph_file
from retina.study.results.store import Results


@dataclass(frozen=True)
class Mosaic:
    source: str
    name: str
    caption: str
    key: str


@dataclass(frozen=True)
class Mistake:
    source: str
    saved: SavedError
    caption: str
    rings_true_class: bool


def mosaics(view: StudyView, results: Results) -> list[Mosaic]:
    found = []
    for index, saved in enumerate(results.contents.atoms):
        arm = view.arms[saved.arm]
        legend = method.atom_legend() if (method := method_of(arm)) else None
        # A method hands over only the atoms that fit in a mosaic, so the saved total may be too low.
        total = max(saved.total, (legend.total if legend else arm.dictionary_size) or 0)
        if legend and legend.total is None:
            caption = f"{saved.shown} of its atoms"
        else:
            caption = (
                f"The first {saved.shown} of {total:,} atoms" if saved.shown < total else f"All {total} atoms"
            )
        if legend and legend.part:
            caption += f" of {legend.part}"
        source = data_uri(mosaic_file(results.folder, index).read_bytes(), "image/png")
        found.append(Mosaic(source, view.names[arm.name], f"{caption}.", legend.key if legend else ""))
    return found


def mistakes(results: Results) -> list[Mistake]:
    """A folder that was shared has no photographs, and its page then has no gallery."""
    found = []
    for index, saved in enumerate(results.contents.errors):
        if (file := photograph_file(results.folder, index)).is_file():
            ringed = _ringed_class(saved, normal_class(results.record.classes))
            source = data_uri(file.read_bytes(), "image/jpeg")
            is_true_class = bool(saved.spots) and ringed == saved.label
            found.append(Mistake(source, saved, _rings_caption(saved, ringed), is_true_class))
    return found


def _ringed_class(error: SavedError, normal: str | None) -> str:
    """Release 0.1.0 did not save it. But nothing is ever evidence of a normal eye, which may settle it."""
    if error.spots_for or normal not in (error.label, error.predicted):
        return error.spots_for
    return error.predicted if error.label == normal else error.label


def _rings_caption(error: SavedError, ringed: str) -> str:
    if not error.spots:
        return "No rings: the method pointed to no place."
    if ringed == error.predicted:
        return f"Solid rings: what it took for {ringed}, the wrong call."
    if ringed == error.label:
        return f"Dashed rings: what looked to it most like {ringed}, the true class."
    return f"Rings: what it took for {error.predicted} or, if nothing, what looked most like {error.label}."
