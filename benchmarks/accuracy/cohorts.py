"""People made from a study's out-of-fold predictions, for the simulations of referral and prevalence."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, softmax

from retina._io import spreadsheet
from retina.model.classes import normal_class
from retina.model.held_out import HeldOut
from retina.model.store import load_model

# Both were measured with the built-in model on ODIR: the spread of its members' logits around their mean,
# and the rank correlation between the scores of a person's two normal eyes.
MEMBER_NOISE = 0.3
FELLOW_EYES = 0.5


def arguments(description: str | None, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("predictions", type=Path, help="a study's predictions.csv, beside its images.csv")
    parser.add_argument("--arm", help="by default the first")
    parser.add_argument("--source", default="odir", help='where the people come from; "" for all sources')
    parser.add_argument("--model", type=Path, help="take the stored scores from this model")
    parser.add_argument("--rounds", type=int, default=rounds)
    return parser


@dataclass(frozen=True)
class Study:
    classes: tuple[str, ...]
    scores: HeldOut
    source: str
    stored: HeldOut | None

    @classmethod
    def read(cls, options: argparse.Namespace) -> "Study":
        table = spreadsheet.read_csv(options.predictions, ["arm", "path", "label"])
        table = table[(table["arm"] == (options.arm or table["arm"].iloc[0])) & (table["repeat"] == 0)]
        images = spreadsheet.read_csv(options.predictions.with_name("images.csv"), ["path", "source"])
        table = table.merge(images[["path", "group", "source"]], on="path")
        classes, stored = tuple(name.removeprefix("p_") for name in table if name.startswith("p_")), None
        if options.model:
            model = load_model(options.model)
            classes, stored = model.classes, model.held_out
            if stored is None:
                raise SystemExit(f"{options.model} holds no held-out scores.")
        scores = HeldOut(
            table[[f"p_{name}" for name in classes]].to_numpy(),
            pd.Index(classes).get_indexer(table["label"]),
            table["source"].to_numpy(str),
            table["group"].to_numpy(),
        )
        return cls(classes, scores, options.source, stored)

    @property
    def normal(self) -> int:
        return self.classes.index(normal_class(self.classes))

    def split(self, rng: np.random.Generator, stored_share: float = 0.5) -> tuple[HeldOut, HeldOut]:
        """The scores that a model would store, as noisy as single members', and those of other patients.

        A model's own scores are used whole. They are of the study's patients, so the sides then overlap.
        """
        scores = self.scores
        wanted = (scores.sources == self.source) | (self.source == "")
        if self.stored:
            return self.stored, take(scores, wanted)
        is_stored = (rng.random(scores.patients.max() + 1) < stored_share)[scores.patients]
        stored = take(scores, is_stored)
        logits = np.log(stored.probabilities + 1e-30)
        noisy = softmax(logits + rng.normal(0, MEMBER_NOISE, logits.shape), axis=1)
        return HeldOut(noisy, stored.labels, stored.sources, stored.patients), take(
            scores, wanted & ~is_stored
        )


def take(scores: HeldOut, rows: np.ndarray) -> HeldOut:
    return HeldOut(*(column[rows] for column in vars(scores).values()))


def draw_eyes(
    pool: HeldOut, labels: np.ndarray, normal: int, rng: np.random.Generator, alike: float = FELLOW_EYES
) -> np.ndarray:
    """(people, eyes, classes) probabilities for (people, eyes) labels.

    A study holds few fellow eyes, so they are paired here, with ranks in their classes correlated by `alike`.
    """
    shared, own = rng.normal(size=(len(labels), 1)), rng.normal(size=labels.shape)
    ranks = ndtr(alike**0.5 * shared + (1 - alike) ** 0.5 * own)
    drawn = np.empty((*labels.shape, pool.probabilities.shape[1]))
    for label in np.unique(labels):
        eyes = pool.probabilities[pool.labels == label]
        eyes = eyes[np.argsort(-eyes[:, normal])]
        drawn[labels == label] = eyes[(ranks[labels == label] * len(eyes)).astype(int)]
    return drawn
