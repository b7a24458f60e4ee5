"""Finding the labelled cases that look most like a photograph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.extmath import randomized_svd

from retina._io.guard import guarded, refuse_foreign
from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.data.check.fingerprints import Fingerprint, copy_groups
from retina.data.folds import patient_groups
from retina.data.graders.vote import MAJORITY
from retina.data.manifest import read_manifest
from retina.errors import RetinaError
from retina.imaging.eye import OK, read_eye
from retina.imaging.field import Field
from retina.model.dictionary.encoding import Encoder
from retina.model.training.cache import key_of
from retina.similar.index import SETTINGS, build_index

INDEX = "similar-index"


@dataclass(frozen=True)
class Search:
    image: Path
    manifest: Path
    field: Field
    lsi: int | None
    searched: pd.DataFrame
    """The manifest's usable rows."""
    matches: pd.DataFrame
    """The most similar of them, best first and one a patient, with a `similarity` column."""
    fields: list[Field]
    """Those of `matches`."""
    copies: list[str]
    """Paths of the cases that are the photograph itself. Their patients are not among the matches."""
    left_out: list[tuple[str, str]]
    """Path and reason of each row that could not be used."""
    name: str
    """For the output files. It differs between searches, so that one folder holds many."""


def find_similar(
    image: Path,
    manifest: Path,
    out: Path,
    *,
    data_dir: Path | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    leave_out: Sequence[str] = (),
    disagreement: str = MAJORITY,
    count: int = 12,
    lsi: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Search:
    """Rank a manifest's cases by likeness to `image`. Their codes are kept in `out` for the next search."""
    eye = read_eye(image)
    if eye.field is None or eye.status != OK:
        raise RetinaError(f"{image}: {eye.reason}")
    field, query = eye.field, Fingerprint.of(eye)
    rows = read_manifest(manifest, data_dir, columns, labels, leave_out, disagreement=disagreement, tell=say)
    check = partial(refuse_foreign, out, INDEX, "searches for similar cases")
    with guarded(out, check), Workers(jobs, scheduler) as workers:
        (out / INDEX).mkdir(exist_ok=True)
        index = build_index(rows["file"], out / INDEX, workers)
    usable = rows["file"].isin(index.vectors.keys())
    cases = rows[usable].reset_index(drop=True)
    hashes = cases["file"].map(index.hashes).tolist()

    vectors = np.stack([index.vectors[file] for file in cases["file"]])
    similarity = cosines(Encoder(index.codebook, SETTINGS).vector(field)[None], vectors, lsi)[0]
    chosen, copies = _choose(query, cases, hashes, np.argsort(-similarity, kind="stable"), count)
    search_key = key_of(
        query.sha256, hashes, cases[["path", "label", "patient"]].to_numpy().tolist(), count, lsi
    )
    return Search(
        image,
        manifest,
        field,
        lsi,
        searched=cases,
        matches=cases.assign(similarity=similarity).iloc[list(chosen)],
        fields=list(chosen.values()),
        copies=cases["path"][copies].tolist(),
        left_out=[
            (path, index.left_out[file]) for path, file in rows.loc[~usable, ["path", "file"]].to_numpy()
        ],
        name=f"{image.stem[:40]}-{search_key[:8]}",
    )


def cosines(queries: np.ndarray, cases: np.ndarray, lsi: int | None = None) -> np.ndarray:
    """(n_queries, n_cases) cosines of TF-IDF vectors, in `lsi` latent dimensions if given.

    Every photograph uses nearly every atom somewhere, which would make all inverse document frequencies
    equal. So a term's frequency is how far its pooled code exceeds the cases' mean, in standard deviations.
    """
    scaler = StandardScaler().fit(cases)
    queries, cases = (np.maximum(scaler.transform(vectors), 0) for vectors in (queries, cases))
    idf = TfidfTransformer().fit(cases > 0).idf_.astype(cases.dtype)
    queries, cases = normalize(queries * idf), normalize(cases * idf)
    if lsi:
        topics = randomized_svd(cases, min(lsi, *cases.shape), random_state=0)[2]
        queries, cases = normalize(queries @ topics.T), normalize(cases @ topics.T)
    return queries @ cases.T


def _choose(
    query: Fingerprint, cases: pd.DataFrame, hashes: list[str], ranking: np.ndarray, count: int
) -> tuple[dict[int, Field], np.ndarray]:
    """The best row of each of `count` other patients, with its field; and which rows are copies of the query.

    A copy would rank high, so only the rows that might be shown are decoded and compared with it.
    """
    prints = [Fingerprint(sha256, OK) for sha256 in hashes]
    patients = cases.reindex(range(len(cases) + 1), fill_value="")  # the query is the last row
    fields: dict[int, Field] = {}
    while True:
        copies = copy_groups([*prints, query])
        groups = patient_groups(patients, copies)
        others = ranking[groups[ranking] != groups[-1]]
        best = others[~pd.Series(groups[others]).duplicated()][:count].tolist()
        unseen = [row for row in best if row not in fields]
        if not unseen:
            return {row: fields[row] for row in best}, copies[:-1] == copies[-1]
        for row in unseen:
            eye = read_eye(Path(cases["file"][row]))
            if eye.field is None:
                raise RetinaError(f"{cases['file'][row]} changed during the search. Run the command again.")
            fields[row], seen = eye.field, Fingerprint.of(eye)
            prints = [seen if each.sha256 == seen.sha256 else each for each in prints]
