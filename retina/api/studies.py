"""`retina run`, `train`, `evaluate` and `adapt` from Python."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retina._parallel.progress import quietly, say
from retina.api.arguments import PathLike, as_labels, as_names, as_path, optional_path, output_folder
from retina.api.model import Model, file_of
from retina.study.config.schema import Config, config_from, load_config

if TYPE_CHECKING:
    import pandas as pd

    from retina.study.results.summary import PrintedResults


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `retina.run` and `retina.evaluate` return. It shows its result when printed, and in a notebook.

    Attributes
    ----------
    metrics, predictions : DataFrame
        metrics.csv and predictions.csv.
    warning : str or None
        What the shortcut audit found, if the camera may give the classes away.
    report : Path or None
        The page, if an output folder was given.
    outlines : DataFrame or None
        outlines.csv, if an evaluation's manifest names masks.
    """

    metrics: pd.DataFrame
    predictions: pd.DataFrame
    report: Path | None
    printed: PrintedResults
    outlines: pd.DataFrame | None = None

    @property
    def warning(self) -> str | None:
        return self.printed.warning

    def __repr__(self) -> str:
        return "\n".join([*self.printed.lines, *self._warnings()])

    def _repr_html_(self) -> str:
        import pandas as pd

        header, *rows = self.printed.table
        table = pd.DataFrame(rows, columns=header).to_html(index=False)
        alerts = "".join(f"<p><b>{escape(line)}</b></p>" for line in self._warnings())
        result, notes = (
            "".join(f"<p>{escape(text)}</p>" for text in paragraphs)
            for paragraphs in (self.printed.result, self.printed.notes)
        )
        return result + alerts + table + notes

    def _warnings(self) -> list[str]:
        return [f"WARNING: {self.warning}"] if self.warning else []


def run(
    config: PathLike | Mapping[str, Any],
    data: PathLike | None = None,
    out: PathLike | None = None,
    quiet: bool = False,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Compare a config's arms by cross-validation, as `retina run` does.

    `config` is a TOML file, or a dict with the same keys, whose paths are relative to the working folder.
    `data` is the folder that the manifest's paths are relative to. With `out`, the tables and the report
    are written to that folder and a second call resumes. Without it nothing is kept on disk.
    """
    study = _config(config)  # before the slow imports, so that a typing slip is answered at once

    from retina.study.run import run_study

    with quietly(quiet), output_folder(out) as folder:
        printed = run_study(study, folder, optional_path(data), jobs, scheduler, report=out is not None)
        return _study(folder, printed, is_kept=out is not None)


def train(
    config: PathLike | Mapping[str, Any],
    arm: str | None = None,
    data: PathLike | None = None,
    quiet: bool = False,
    *,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train one arm, by default the first, on all of a config's images, as `retina train` does.

    With `out`, the model is also saved as that file, and an interrupted call resumes.
    """
    study = _config(config)

    from retina.study.train import train_model

    with quietly(quiet), output_folder(None) as scratch:
        file = optional_path(out) or scratch / "model.retina"
        return Model(train_model(study, file, optional_path(data), arm, jobs, scheduler))


def evaluate(
    manifest: PathLike,
    model: Model | PathLike | None = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    quiet: bool = False,
    *,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, str] | None = None,
    leave_out: str | Sequence[str] = (),
    disagreement: str = "majority",
    keep_ungradable: bool = False,
    keep_training: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Test a model, by default the built-in one, on labelled images, as `retina evaluate` does.

    `columns` and `labels` map the sheet's own words, as in `{"patient": "MRN"}` and `{0: "normal"}`.
    The other arguments are those of `run`, and the command's options.
    """
    from retina.study.evaluate import evaluate_model

    with quietly(quiet), output_folder(out) as folder:
        printed = evaluate_model(
            as_path(manifest),
            folder,
            file_of(model),
            optional_path(data),
            columns=columns,
            labels=as_labels(labels),
            leave_out=as_names(leave_out),
            disagreement=disagreement,
            keep_ungradable=keep_ungradable,
            keep_training=keep_training,
            jobs=jobs,
            scheduler=scheduler,
            report=out is not None,
        )
        return _study(folder, printed, is_kept=out is not None)


def adapt(
    manifest: PathLike,
    model: Model | PathLike | None = None,
    data: PathLike | None = None,
    quiet: bool = False,
    *,
    out: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, str] | None = None,
    leave_out: str | Sequence[str] = (),
    disagreement: str = "majority",
    jobs: int | None = None,
) -> Model:
    """Tune a model, by default the built-in one, to a clinic's graded images, as `retina adapt` does.

    Where cross-validation shows no gain, the result gives exactly the starting model's answers. Its
    `adaptation` says which happened. With `out` it is also saved. The other arguments are `evaluate`'s.
    """
    from retina.study.adapt import adapt_model

    with quietly(quiet):
        file = adapt_model(
            as_path(manifest),
            file_of(model),
            optional_path(data),
            optional_path(out),
            columns=columns,
            labels=as_labels(labels),
            leave_out=as_names(leave_out),
            disagreement=disagreement,
            jobs=jobs,
        )
        say(file.load().adaptations[-1].summary)
    return Model(file)


def _config(config: PathLike | Mapping[str, Any]) -> Config:
    return config_from(config) if isinstance(config, Mapping) else load_config(as_path(config))


def _study(folder: Path, printed: PrintedResults, *, is_kept: bool) -> Study:
    from retina.study.results.store import OUTLINES_FILE, PREDICTIONS_FILE, STATISTICS_FILES, read_table

    metrics, predictions = (
        read_table(folder / STATISTICS_FILES["metrics"]),
        read_table(folder / PREDICTIONS_FILE),
    )
    outlines = read_table(folder / OUTLINES_FILE) if (folder / OUTLINES_FILE).exists() else None
    return Study(metrics, predictions, folder / "report.html" if is_kept else None, printed, outlines)
