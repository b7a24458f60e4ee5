"""Parts of saved models that a study's arms reuse, unless those models have seen the test images."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from retina.data.listing import counted
from retina.errors import RetinaError
from retina.model.method import Borrowed
from retina.model.methods import method_for
from retina.model.training.cache import Cache
from retina.study.cohort import Cohort
from retina.study.config.schema import Config


def ready_arms(config: Config) -> tuple[Config, list[Borrowed]]:
    """Check that every arm can run, and name the saved models in its settings by their content."""
    arms = []
    borrowed: dict[str, Borrowed] = {}
    for arm in config.arms:
        method = method_for(arm.settings)
        method.check_available()
        settings, parts = method.borrow(config.locate, config.study.framing)
        arms.append(replace(arm, settings=settings))
        borrowed |= {part.key: part for part in parts}
    return replace(config, arms=tuple(arms)), list(borrowed.values())


def lend(borrowed: Sequence[Borrowed], cache: Cache, cohort: Cohort, tested: pd.Index) -> None:
    """Put the parts where the methods' stages find them."""
    for part in borrowed:
        if seen := int(cohort.known_to(part.model).loc[tested].sum()):
            raise RetinaError(
                f"{part.file_name} was learned from the patients of {counted(seen, 'image')} that this "
                "study tests on, which would inflate its results. Use a model trained on other patients."
            )
        cache.write(part.state, "borrowed", part.key)
