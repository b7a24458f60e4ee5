"""A study's config: its data, its protocol and its arms."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from retina.data.graders.vote import MAJORITY
from retina.errors import RetinaError
from retina.imaging.eye import Framing
from retina.model.baselines.settings import BLIND
from retina.model.methods import method_for
from retina.model.options import Count, Listed, Options, Word
from retina.study.config.arms import ArmSpec, arm_keys, expand_arms
from retina.study.config.text import ConfigError, as_typed, keyed, read_toml, refuse_unknown, validated
from retina.study.results.record import Analysis

AUDIT_ARM = "lesion-blind"
_UNUSED = {"leave_out": (), "disagreement": MAJORITY}
_TABLES = ("data", "defaults", "arms", "statistics")

Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]
"""Text whose quotation marks may be left out when it is a number, as a grade often is."""
Protocol = Literal["cross-validation", "fixed-folds", "leave-one-source-out"]


def _hyphenated(value: Any) -> Any:
    return re.sub(r"[\s_]+", "-", value.strip().lower()) if isinstance(value, str) else value


class DataSettings(Options):
    manifest: str = Field(min_length=1, description="The list of images and labels, relative to the config.")
    folder: str = Field(
        default="",
        description="The folder that its paths are relative to, itself relative to `--data` if that is "
        "given and otherwise to the config. By default `--data`, or else the manifest's own folder.",
    )
    training_only: bool = Field(
        default=False, description="Add its images to every training set, and never test them."
    )
    columns: dict[str, Text] = Field(
        default={}, description='Your headings for our columns: `{ path = "File" }`.'
    )
    labels: dict[str, Text] = Field(
        default={}, description='Class names for your label values: `{ 0 = "normal" }`.'
    )
    leave_out: Annotated[tuple[Text, ...], Listed] = Field(
        default=(), description='Labels whose rows are left out and counted: `["CG", "blank"]`.'
    )
    disagreement: Text = Field(
        default=MAJORITY,
        description="Where graders disagree: `majority` (a lesion wins a tie), `any`, `leave-out`, or the "
        "grader who decides.",
    )
    where: dict[str, Annotated[tuple[Text, ...], Listed]] = Field(
        default={}, description='Use only rows with these values: `{ label = ["normal", "drusen"] }`.'
    )

    def recorded(self) -> dict[str, Any]:
        """A results folder knows its study by these, so newer settings must not change them if unused."""
        unused = [key for key, default in _UNUSED.items() if getattr(self, key) == default]
        return self.model_dump(mode="json", exclude={"folder", *unused})


class StudySettings(Options):
    title: Text = Field(
        default="", description="The heading of the report. By default, the config's file name."
    )
    notes: Annotated[tuple[str, ...], Listed] = Field(
        default=(), description="Sentences to print in the report."
    )
    seed: Count = Field(default=0, ge=0, lt=2**32, description="Decides the folds and every random choice.")
    protocol: Annotated[Protocol, BeforeValidator(_hyphenated)] = Field(
        default="cross-validation", description="How images are divided into training and test sets."
    )
    folds: Count = Field(default=5, ge=2, le=100, description="Folds of cross-validation.")
    repeats: Count = Field(
        default=1, ge=1, le=50, description="Rounds of cross-validation, each with other folds."
    )
    fold_column: str = Field(default="fold", description="The manifest column that holds fixed folds.")
    nested: bool | None = Field(
        default=None,
        description="Add to each sweep an arm that picks its winner inside each training set. "
        "By default, wherever that needs no further fits.",
    )
    audit: bool = Field(default=True, description=f"Add the arm `{AUDIT_ARM}`, which exposes shortcuts.")
    ungradable: Annotated[Literal["keep", "exclude"], Word] = Field(
        default="keep",
        description="What to do with images that screening would refuse. Either way they are counted.",
    )
    field_size: Count = Field(
        default=512, ge=128, le=1024, description="Pixels across the scaled field of view."
    )
    scaling: Annotated[Literal["anatomy", "edge"], Word] = Field(
        default="anatomy",
        description="What sets an eye's scale: the distance from disc to fovea where the round edge is "
        "missing or misleads, or always the `edge`.",
    )

    @property
    def framing(self) -> Framing:
        return Framing(self.field_size, self.scaling)


@dataclass(frozen=True)
class Config:
    path: Path
    study: StudySettings
    data: tuple[DataSettings, ...]
    arms: tuple[ArmSpec, ...]
    statistics: Analysis

    @property
    def title(self) -> str:
        return self.study.title or self.path.stem

    def locate(self, written: str, base: Path | None = None) -> Path:
        """A path from the config, as typed on any system."""
        path = Path(written.strip().replace("\\", "/"))
        return (base or self.path.parent) / (path.expanduser() if path.parts[:1] == ("~",) else path)

    def resolved(self) -> dict[str, Any]:
        """Every setting with its value. Of a path only the name is kept, so that results can be shared."""
        data = [part.recorded() | {"manifest": self.locate(part.manifest).name} for part in self.data]
        arms = {arm.name: arm.settings.model_dump(mode="json") for arm in self.arms}
        return self.study.model_dump(mode="json", exclude={"title", "notes"}) | {"data": data, "arms": arms}


def load_config(path: Path | str) -> Config:
    path = Path(path)
    try:
        return _config(path, keyed(read_toml(path), "the config"))
    except ConfigError as error:
        raise RetinaError(f"{path}: {error}") from error


def config_from(values: Mapping[str, Any]) -> Config:
    """From a dict with a file's keys. Its paths are relative to the working folder."""
    try:
        return _config(Path("study"), keyed(as_typed(values), "the config"))
    except ConfigError as error:
        raise RetinaError(f"The config: {error}") from error


def _config(path: Path, top: dict[str, Any]) -> Config:
    study_keys, data_keys = StudySettings.model_fields, DataSettings.model_fields
    homes = dict.fromkeys(arm_keys(), "under [defaults] or an arm's heading")
    homes |= dict.fromkeys(Analysis.model_fields, "under [statistics]")
    homes |= dict.fromkeys([*study_keys, *data_keys], "at the top of the file, above the first [heading]")
    refuse_unknown(top, [*study_keys, *data_keys, *_TABLES], "at the top", homes)

    study = validated(StudySettings, {key: top[key] for key in top if key in study_keys}, "at the top")
    if study.protocol != "cross-validation" and study.repeats > 1:
        raise ConfigError(f"{study.protocol} has only one set of folds. Remove `repeats`.")
    if study.protocol != "fixed-folds" and "fold_column" in top:
        raise ConfigError('fold_column is used only with protocol = "fixed-folds". Add that, or remove it.')

    # Data keys at the top describe the one manifest, or are shared by all of [[data]].
    shared = {key: top[key] for key in top if key in data_keys}
    tables = top.get("data", [{}])
    data = []
    for table in tables if isinstance(tables, list) else [tables]:
        if isinstance(table, str):
            raise ConfigError(
                'name the list of images with manifest = "...", and their folder with folder = "...".'
            )
        own = keyed(table, "[[data]]")
        refuse_unknown(own, data_keys, "[[data]]", homes)
        if "manifest" in shared and "manifest" in own:
            raise ConfigError(
                "a manifest is named both at the top and under [[data]]. Give each its own [[data]]."
            )
        data.append(validated(DataSettings, shared | own, "the data"))
    if all(part.training_only for part in data):
        raise ConfigError("no manifest is left to test on. Name at least one that is not training_only.")

    statistics = keyed(top.get("statistics", {}), "[statistics]")
    refuse_unknown(statistics, Analysis.model_fields, "[statistics]", homes)

    arms = expand_arms(top.get("arms", {}), top.get("defaults", {}), homes)
    if not arms:
        raise ConfigError("there is no arm to run. Add one, such as a line that says [arms.ksvd].")
    if study.audit and not any(method_for(arm.settings).is_blind for arm in arms):
        if any(arm.name == AUDIT_ARM for arm in arms):
            raise ConfigError(f"the name '{AUDIT_ARM}' is kept for the shortcut audit. Rename that arm.")
        arms.append(ArmSpec(AUDIT_ARM, AUDIT_ARM, {}, BLIND))
    return Config(path, study, tuple(data), tuple(arms), validated(Analysis, statistics, "[statistics]"))
