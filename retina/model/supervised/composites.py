"""Training eyes given lesions that they lack, to supply the cases that training sets have too few of.

Every source lends its eyes, so a camera cannot stand for a class even where one source lacks that class.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from retina.features.settings import AnySettings
from retina.features.spots.camera import another_camera
from retina.imaging.field import Field
from retina.model.classes import normal_class
from retina.model.method import State, Training
from retina.model.supervised import painting
from retina.model.supervised.bags import Bag, bag_of

_PER_VIEW = 0.5  # A recipe's bags, against its share of the simulated cameras' views.


class Recipe(NamedTuple):
    host: int
    """The class of the eye that is changed."""
    additions: tuple[str, ...]
    """Each "scar", "drusen", "graft" or "plaque"."""
    result: int
    """A class, or the number after the last class for "both lesions"."""
    share: float
    """How often it is drawn, where all the real eyes together have 1."""
    donor: int | None = None
    """The class of the marked eye whose lesions make a graft or a plaque."""


class Composite(NamedTuple):
    recipe: Recipe
    rows: list[int]
    """The training images that it was made of."""
    bag: Bag


def exudates_and_drusen(classes: Sequence[str]) -> tuple[int | None, int | None]:
    """The number of each class, where one has that name."""
    numbers = {name.casefold(): number for number, name in enumerate(classes)}
    return numbers.get("exudates"), numbers.get("drusen")


def recipes_for(classes: Sequence[str], marked: set[int]) -> list[Recipe]:
    """Those that the classes' names allow. `marked` are the classes of which some eyes have masks."""
    if (normal_name := normal_class(classes)) is None:
        return []
    normal, both = classes.index(normal_name), len(classes)
    exudates, drusen = exudates_and_drusen(classes)
    recipes = [Recipe(normal, ("graft",), label, 0.065, donor=label) for label in sorted(marked - {normal})]
    # A scar comes with either lesion and never alone: it must decide nothing, and must not look normal.
    if exudates is not None:
        recipes.append(Recipe(exudates, ("scar",), exudates, 0.01))
    if exudates is not None and exudates in marked:
        recipes += [
            Recipe(normal, ("scar", "graft", "graft"), exudates, 0.015, donor=exudates),
            Recipe(normal, ("scar", "plaque"), exudates, 0.015, donor=exudates),
            Recipe(normal, ("plaque",), exudates, 0.01, donor=exudates),
        ]
    if drusen is not None:
        recipes += [
            Recipe(normal, ("drusen",), drusen, 0.06),
            Recipe(drusen, ("scar",), drusen, 0.005),
            Recipe(normal, ("scar", "drusen"), drusen, 0.01),
        ]
    if exudates is not None and drusen is not None:
        recipes.append(Recipe(exudates, ("drusen",), both, 0.03))
        if exudates in marked:
            recipes.append(Recipe(drusen, ("graft", "graft"), both, 0.03, donor=exudates))
    return recipes


def make_composites(
    training: Training,
    grafts: Sequence[Sequence[State]],
    weights: np.ndarray,
    sets: Sequence[AnySettings],
    n_views: int,
) -> list[Composite]:
    """`grafts` and `weights` have an entry for each training image; hosts are drawn by the weights."""
    rng, labels = np.random.default_rng(training.seed), training.labels
    # How much of its lesion each eye has to give.
    plenty = np.array([sum(graft["width"] for graft in own) for own in grafts])

    def drawn(chances: np.ndarray) -> int:
        return int(rng.choice(len(chances), p=chances / chances.sum()))

    composites = []
    for recipe in recipes_for(training.classes, set(labels[plenty > 0].tolist())):
        for _ in range(ceil(recipe.share * _PER_VIEW * n_views * len(labels))):
            rows = [drawn(weights * (labels == recipe.host))]
            if recipe.donor is not None:
                needs_much = "plaque" in recipe.additions
                rows.append(drawn((plenty**2 if needs_much else plenty > 0) * (labels == recipe.donor)))
            field = training.examples[rows[0]].field()
            for addition in recipe.additions:
                field = _with(addition, field, grafts[rows[-1]], rng)
            composites.append(Composite(recipe, rows, bag_of(another_camera(field, rng), sets)))
    return composites


def _with(addition: str, field: Field, grafts: Sequence[State], rng: np.random.Generator) -> Field:
    match addition:
        case "scar":
            return painting.with_scar(field, rng)
        case "drusen":
            return painting.with_drusen(field, rng)
        case "graft":
            return painting.with_graft(field, grafts[int(rng.integers(len(grafts)))], rng)
        case _:
            return painting.with_plaque(field, grafts, rng)
