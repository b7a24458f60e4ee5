"""Reusing a saved model's reduction and atoms in another study, unless it has seen the test images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from retina.data.listing import counted
from retina.errors import RetinaError
from retina.model.cache import Cache
from retina.model.dictionary.settings import SetSettings, VocabularySettings
from retina.model.method import State
from retina.model.store import Model, load_model
from retina.study.coding import recipes_of
from retina.study.cohort import Cohort
from retina.study.config.schema import Config
from retina.study.jobs import Job


@dataclass(frozen=True)
class SavedDictionary:
    name: str
    model: Model
    codebook: State


def resolve_saved(config: Config) -> tuple[Config, dict[str, SavedDictionary]]:
    """The config with each `saved_model` changed from a path to a key by content, and what the keys name."""
    saved: dict[str, SavedDictionary] = {}

    def resolved(settings: SetSettings) -> SetSettings:
        if settings.vocabulary.vocabulary != "saved":
            return settings
        path = config.locate(settings.vocabulary.saved_model)
        model = load_model(path)
        theirs: Sequence[Any] = getattr(model.settings, "sets", ())
        matches = [index for index, part in enumerate(theirs) if part.descriptor == settings.descriptor]
        if not matches or model.field_size != config.study.field_size:
            offered = "; ".join(str(part.descriptor) for part in theirs) or "none"
            raise RetinaError(
                f"{path}: this model has no dictionary for the arm's descriptor. Give the arm the model's "
                f"settings (field_size={model.field_size}; descriptors: {offered})."
            )
        key, original = f"{model.digest[:24]}:{matches[0]}", theirs[matches[0]]
        saved[key] = SavedDictionary(path.name, model, model.state["codebooks"][matches[0]])
        vocabulary = VocabularySettings(vocabulary="saved", saved_model=key, atoms=original.vocabulary.atoms)
        return settings.model_copy(update={"reduction": original.reduction, "vocabulary": vocabulary})

    arms = [
        replace(
            arm, settings=arm.settings.model_copy(update={"sets": tuple(map(resolved, arm.settings.sets))})
        )
        if arm.settings.method == "dictionary"
        else arm
        for arm in config.arms
    ]
    return replace(config, arms=tuple(arms)), saved


def refuse_seen(saved: Iterable[SavedDictionary], cohort: Cohort, tested: pd.Index) -> None:
    for dictionary in saved:
        if seen := int(cohort.known_to(dictionary.model).loc[tested].sum()):
            raise RetinaError(
                f"{dictionary.name} was learned from the patients of {counted(seen, 'image')} that this "
                "study tests on, which would inflate its results. Use a model trained on other patients."
            )


def cache_saved(saved: dict[str, SavedDictionary], jobs: Sequence[Job], cache: Cache) -> None:
    """Put the saved codebooks where learned ones would be, so that nothing is learned for them."""
    for job in jobs:
        for recipe in recipes_of(job):
            key = recipe.settings.vocabulary.saved_model
            if key and not cache.has("codebooks", recipe.codebook_key):
                cache.write(saved[key].codebook, "codebooks", recipe.codebook_key)
