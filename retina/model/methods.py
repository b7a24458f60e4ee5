"""The methods that an arm can name. A new one is a `Method`, its settings and a line here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

if TYPE_CHECKING:
    from retina.model.method import Method

# Named rather than imported, so that loading a model imports its own method only.
METHODS = {
    "dictionary": ("dictionary.settings:DictionarySettings", "dictionary.method:Dictionary"),
    "supervised": ("supervised.settings:SupervisedSettings", "supervised.method:Supervised"),
    "blind": ("baselines.settings:WholeImageSettings", "baselines.whole_image:LesionBlind"),
    "dinov2": ("baselines.settings:WholeImageSettings", "baselines.dinov2:Dinov2"),
    "resnet18": ("baselines.settings:ResNetSettings", "baselines.resnet:ResNet"),
}
DEFAULT_METHOD = "dictionary"


def settings_class(name: str) -> type[BaseModel]:
    return resolve_name(f"{__package__}.{METHODS[name][0]}")


def method_for(settings: Any) -> "Method[Any]":
    return resolve_name(f"{__package__}.{METHODS[settings.method][1]}")(settings)
