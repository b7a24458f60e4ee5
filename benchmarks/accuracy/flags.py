"""How accuracy rises as the images that screening flags for review are set aside.

    python -m benchmarks.accuracy.flags MANIFEST [--data DIR] [--model MODEL]
    python -m benchmarks.accuracy.flags predictions.csv [--arm NAME]

A manifest is screened, so its images must not have been used to train the model. A study's predictions are
held out already, but show only the flag for a close call.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

import retina
from retina._io import spreadsheet
from retina.data.manifest import read_manifest
from retina.errors import RetinaError
from retina.model.classes import normal_class
from retina.model.store import load_model
from retina.screening.inputs import find_entries
from retina.screening.outcome import CLOSE_CALL, FLAG_MEANINGS, SURE_PROBABILITY


def classes_of(table: pd.DataFrame) -> list[str]:
    return [name.removeprefix("p_") for name in table if name.startswith("p_")]


def from_predictions(path: Path, arm: str | None) -> pd.DataFrame:
    table = spreadsheet.read_csv(path, text=["arm", "path", "label", "predicted"])
    arms = list(table["arm"].unique())
    if arm not in arms and (arm or len(arms) > 1):
        raise RetinaError(f"{path} has the arms {', '.join(arms)}. Choose one with --arm.")
    table = table[table["arm"] == (arm or arms[0])]
    is_close = table.filter(regex="^p_").max(axis=1) < SURE_PROBABILITY
    return table.assign(review=is_close.map({True: CLOSE_CALL, False: ""}))


def from_manifest(path: Path, data: Path | None, model: Path | None, jobs: int | None) -> pd.DataFrame:
    manifest = read_manifest(path, data, labels={name: name for name in load_model(model).classes})
    files = [Path(file).resolve() for file in manifest["file"]]
    names = {entry.file: entry.name for entry in find_entries(files)}
    results = retina.screen(files, model=model, jobs=jobs).set_index("path")
    table = results.loc[[names[str(file)] for file in files]].reset_index()
    table = table.assign(predicted=table["label"], label=manifest["label"], review=table["review"].fillna(""))
    table["predicted"] = table["predicted"].replace("other", "normal")  # no lesion was found
    scored = table["status"] == "scored"
    print(f"{(~scored).sum()} of {len(table)} images were not scored and are left out.\n")
    return table[scored]


def review_table(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each way of setting images aside, with the figures of those that remain."""
    classes = classes_of(table)
    normal = normal_class(classes)
    right = table["label"] == table["predicted"]
    missed = ~right & (table["predicted"] == normal)
    doubt = table[[f"p_{name}" for name in classes]].max(axis=1).rank(method="first", pct=True)
    choices = {"nothing": pd.Series(False, table.index)}
    choices |= {flag: table["review"].str.contains(flag) for flag in FLAG_MEANINGS}
    choices["any flag"] = table["review"] != ""
    choices |= {f"least sure {share:.0%}": doubt <= share for share in (0.1, 0.2, 0.3, 0.5)}
    return pd.DataFrame(
        {
            "set aside": name,
            "share": aside.mean(),
            "kept": (~aside).sum(),
            "accuracy": right[~aside].mean(),
            # Undefined once a class is gone, since dropping the hardest class would look like a gain.
            "balanced accuracy": right.where(~aside)
            .astype(float)
            .groupby(table["label"])
            .mean()
            .mean(skipna=False),
            "accuracy of those set aside": right[aside].mean(),
            "lesions called normal": missed[~aside].sum() if normal else None,
        }
        for name, aside in choices.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path, help="a labelled manifest, or a predictions.csv")
    parser.add_argument("--arm")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--csv", type=Path, help="also save the figures here")
    options = parser.parse_args()
    with options.table.open("rb") as file:
        is_predictions = b"predicted" in file.readline().strip().split(b",")
    if is_predictions:
        figures = review_table(from_predictions(options.table, options.arm))
    else:
        figures = review_table(from_manifest(options.table, options.data, options.model, options.jobs))
    print(figures.to_string(index=False, float_format="{:.3f}".format, na_rep="undefined"))
    if options.csv:
        spreadsheet.write_csv(options.csv, figures)


if __name__ == "__main__":
    try:
        main()
    except RetinaError as error:
        sys.exit(f"Error: {error}")
