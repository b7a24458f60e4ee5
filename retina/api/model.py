"""A trained model, for use from Python."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from retina.api.arguments import Image, PathLike, as_images, as_path, optional_path
from retina.errors import RetinaError
from retina.model.file import ModelFile
from retina.model.referral import DEFAULT_SENSITIVITY, referral_rule
from retina.screening.measuring import Measurer
from retina.screening.outcome import SCORED
from retina.screening.tables import TEXT_COLUMNS, result_columns, result_row
from retina.screening.worker import measure_one, screen_one

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Model:
    """What `retina.load_model`, `retina.train` and `retina.adapt` return.

    Attributes
    ----------
    classes : tuple of str
        In the order of the `p_<class>` columns.
    training
        What it was trained on: `counts` by source and class, and `sentence()`.
    adaptation : str or None
        What `retina.adapt` last found and did, in plain words.
    """

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        model = file.load()
        self.classes, self.training = model.classes, model.training
        self.adaptation = model.adaptations[-1].summary if model.adaptations else None

    def __repr__(self) -> str:
        return f"<retina model for {', '.join(self.classes)}. {self.file.load().history()}>"

    def predict(
        self,
        images: Image | Iterable[Image],
        *,
        measure: bool = False,
        microns_per_pixel: float | None = None,
        sensitivity: float = DEFAULT_SENSITIVITY,
    ) -> pd.DataFrame:
        """Label files or (height, width, 3) uint8 RGB arrays, by the same quality rules as a screening.

        Returns a row for each image, in their order, with the columns of results.csv. An image that cannot
        be read or graded has a `reason` and no `label`. An array's `path` is its position, as in "array 0".
        This uses one core; `retina.screen` is faster on many files. `measure` adds the measurements,
        but writes no mask.
        """
        import pandas as pd

        model, rows = self.file.load(), []
        measurer = Measurer.if_asked(measure, microns_per_pixel)
        rule = referral_rule(model.held_out, model.classes, sensitivity)
        first_with: dict[str, str] = {}
        for number, image in enumerate(as_images(images)):
            name = str(image) if isinstance(image, Path) else f"array {number}"
            eye, outcome = screen_one(image, model)
            outcome, measurement = measure_one(eye, outcome, model, measurer)
            rows.append(
                result_row(name, outcome, self.classes, rule) | (measurement.cells if measurement else {})
            )
            if eye.sha256 and outcome.status == SCORED:
                rows[-1]["copy_of"] = first_with.get(eye.sha256)
                first_with.setdefault(eye.sha256, name)
        table = pd.DataFrame(rows, columns=result_columns(self.classes, measure))
        numbers = table.columns.difference(TEXT_COLUMNS)
        return with_blanks_missing(table.astype(dict.fromkeys(numbers, float)))

    def plot(
        self,
        image: Image,
        ax: Axes | None = None,
        *,
        measure: bool = False,
        microns_per_pixel: float | None = None,
    ) -> Axes:
        """Draw one eye with its label and the evidence for it, on `ax` or a new figure. Returns the axis.

        With `measure` it shows the outlines, the landmarks and the ETDRS grid instead of the evidence.
        The axis is in pixels of the original, as evidence.csv is.
        """
        from retina.screening.drawing import draw_eye

        measurer = Measurer.if_asked(measure, microns_per_pixel)
        sources = list(as_images(image))
        if len(sources) != 1:
            raise RetinaError("Give one image at a time.")
        [source] = sources
        eye, outcome = screen_one(source, self.file.load())
        if eye.field is None:
            raise RetinaError(f"{source if isinstance(source, Path) else 'The array'}: {eye.reason}")
        measured = measurer.outline(eye, outcome, self.classes) if measurer and outcome.label else None
        return draw_eye(eye.field, outcome, self.classes, ax, measured)

    def save(self, path: PathLike) -> None:
        """Write the model file. It may replace an older model, but no other kind of file."""
        self.file.save(as_path(path))


def load_model(path: PathLike | None = None) -> Model:
    """Load a model from `retina train`, `retina adapt` or `Model.save`; by default, the built-in one."""
    return Model(file_of(path))


def file_of(model: Model | PathLike | None) -> ModelFile:
    return model.file if isinstance(model, Model) else ModelFile.read(optional_path(model))


def with_blanks_missing(results: pd.DataFrame) -> pd.DataFrame:
    text = results.columns.intersection(TEXT_COLUMNS)
    results[text] = results[text].mask(results[text] == "")
    return results
