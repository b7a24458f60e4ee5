"""How often the case that `retina similar` ranks first, among other patients, has the photograph's label.

python -m benchmarks.accuracy.retrieval MANIFEST DATA_DIR WORK_DIR
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from retina._parallel.workers import Workers
from retina.data.check.fingerprints import copy_groups, fingerprint_files
from retina.data.folds import patient_groups
from retina.data.manifest import read_manifest
from retina.similar.index import build_index
from retina.similar.search import INDEX, cosines


def main(manifest: Path, data_dir: Path, work: Path) -> None:
    rows = read_manifest(manifest, data_dir)
    with Workers() as workers:
        vectors = build_index(rows["file"], work / INDEX, workers).vectors
        rows = rows[rows["file"].isin(vectors.keys())].reset_index(drop=True)
        groups = patient_groups(
            rows, copy_groups(list(rows["file"].map(fingerprint_files(rows["file"], workers).get)))
        )
    codes, labels = np.stack([vectors[file] for file in rows["file"]]), rows["label"].to_numpy()
    other_patient = groups[:, None] != groups
    same_label = labels[:, None] == labels
    hits = {"chance": (same_label & other_patient).sum(axis=1) / other_patient.sum(axis=1)}
    for name, lsi in [("TF-IDF", None), ("LSI 50", 50)]:
        nearest = np.where(other_patient, cosines(codes, codes, lsi), -np.inf).argmax(axis=1)
        hits[name] = labels[nearest] == labels
    table = pd.DataFrame(hits)
    by_class = table.groupby(labels).mean()
    print(f"{len(rows)} photographs")
    print(by_class.T.assign(all=table.mean(), mean_of_classes=by_class.mean()).round(2))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
