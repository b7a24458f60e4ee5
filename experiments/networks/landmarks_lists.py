"""The images that the landmark network may learn from, and those kept for measuring it."""

import zlib
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
NEVER_TRAINED_ON = ("heimed", "vietai", "stare", "widefield")


def listed_images(data):
    """Every image with its `group`, side and landmarks, and whether it is `set_aside` or `for_training`."""
    names = ("idrid", "odir_extra", "odir_other", "odir_findings", "mexico", "cameras", "heimed", "vietai")
    lists = [pd.read_csv(ROOT / "data_manifests/odir.csv")]
    lists += [pd.read_csv(data / f"{name}.csv") for name in names]
    rows = pd.concat(lists).merge(pd.read_csv(data / "landmarks.csv"), on="path", how="left")
    rows["group"] = rows["path"].str.split("/").str[0]
    # Mexico's last patients were photographed with a widefield camera, as its pictures plainly show.
    is_wide = (rows["group"] == "mexico") & (rows["path"] >= "mexico/1990")
    rows.loc[is_wide, "group"] = "widefield"
    rows["eye"] = rows["eye"].fillna(rows["path"].str.extract(r"_(left|right)\.")[0]).fillna("")
    by_hash = rows["patient"].fillna(rows["path"]).map(lambda key: zlib.crc32(key.encode()) % 4 == 0)
    rows["set_aside"] = by_hash.where(rows["design_use"].isna(), rows["design_use"] != "searched")
    barred = rows["patient"].isin(rows.loc[rows["set_aside"], "patient"].dropna())
    barred |= rows["set_aside"] | (rows["mask_split"] == "test") | rows["group"].isin(NEVER_TRAINED_ON)
    rows["for_training"] = ~barred
    return rows
