"""The base of every group of settings."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator


def _plain_word(value: Any) -> Any:
    return value.strip().lower().replace("-", "").replace(" ", "_") if isinstance(value, str) else value


Word = BeforeValidator(_plain_word)
"""Marks a choice among words, so that `K-SVD` and `Robust PCA` mean `ksvd` and `robust_pca`."""


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Listed = BeforeValidator(_listed)
"""Marks a list whose brackets may be left out when it has one item."""

Count = Annotated[int, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]
"""An integer that `true` is not mistaken for."""


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    chosen_by: ClassVar[str] = ""
    only_for: ClassVar[dict[str, tuple[str, ...]]] = {}
    """Keys that matter only to some values of the key `chosen_by`."""

    @model_validator(mode="after")
    def _forget_what_has_no_effect(self) -> Any:
        # Settings that act alike then compare equal, so a sweep never runs one arm twice.
        for key, choices in self.only_for.items():
            if getattr(self, self.chosen_by) not in choices:
                self.__dict__[key] = type(self).model_fields[key].default
        return self
