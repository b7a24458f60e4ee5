"""What a report calls each arm: `Bag of words (1000 atoms)`, where the files say `bow atoms=1000`."""

import re
from collections import Counter
from typing import Any

from pydantic import ValidationError

from retina.model.method import Method
from retina.model.methods import METHODS, method_for, settings_class
from retina.study.results.record import Arm, Record


def method_of(arm: Arm) -> Method[Any] | None:
    """None for a nested arm, and for settings that this version does not know."""
    if arm.settings.get("method") not in METHODS:
        return None
    try:
        return method_for(settings_class(arm.settings["method"]).model_validate(arm.settings))
    except ValidationError:
        return None


class Names:
    """Looked up by the arm's name in the files. No two arms get the same name."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._arms = {arm.name: arm for arm in record.arms}
        self._methods = {arm.name: method_of(arm) for arm in record.arms}
        self._composed = {arm.name: self._compose(arm) for arm in record.arms}
        uses = Counter(name.casefold() for name in self._composed.values())
        self._names = {
            arm: name if uses[name.casefold()] == 1 else arm for arm, name in self._composed.items()
        }

    def __getitem__(self, arm: str) -> str:
        """As it starts a sentence or stands in a table."""
        return self._capitalised(arm, self._names[arm])

    def in_sentence(self, arm: str) -> str:
        return self._names[arm]

    def without_size(self, arm: Arm) -> str:
        """The name shared by arms that differ only in dictionary size."""
        siblings = self._siblings(arm)
        sizes = [
            key for key in arm.swept if all(one.swept.get(key) == one.dictionary_size for one in siblings)
        ]
        if not sizes:
            return self[arm.name]
        shortened = self._compose(arm, leave_out=sizes)
        if self._names[arm.name] != self._composed[arm.name]:  # Its full name was another arm's too.
            shortened = " ".join([arm.family, *(f"{k}={v}" for k, v in arm.swept.items() if k not in sizes)])
        return self._capitalised(arm.name, shortened)

    def _capitalised(self, arm: str, name: str) -> str:
        """A user's own name stays as it was typed."""
        is_users = self._record.protocol.kind != "external" and (
            self._names[arm] != self._composed[arm] or not self._title(self._arms[arm])
        )
        return name if is_users else name[0].upper() + name[1:]

    def _siblings(self, arm: Arm) -> list[Arm]:
        family = arm.family or arm.name
        return [
            one for one in self._record.arms if (one.family or one.name) == family and one.role != "nested"
        ]

    def _title(self, arm: Arm) -> str:
        """Its method's name, if known. A nested arm takes that of its sweep's method, if that is just one."""
        methods = [
            self._methods[one.name] for one in (self._siblings(arm) if arm.role == "nested" else [arm])
        ]
        titles = {method.name() if method else "" for method in methods}
        return titles.pop() if len(titles) == 1 else ""

    def _compose(self, arm: Arm, leave_out: list[str] | None = None) -> str:
        if self._record.protocol.kind == "external":
            return "the built-in model" if arm.name == "built-in" else f"the model “{arm.name}”"
        family, method = arm.family or arm.name, self._methods[arm.name]
        title = self._title(arm) or family
        details = []
        for key, value in arm.swept.items():
            if key not in (leave_out or []):
                shown = "+".join(map(str, value)) if isinstance(value, list) else str(value).lower()
                details.append(method.setting_in_words(key, shown) if method else f"{key} {shown}")
        if arm.role == "nested":
            details.append("nested")
        own_name = "" if _stands_for(family, title) else family
        told = ": ".join(filter(None, [own_name, ", ".join(filter(None, details))]))
        return f"{title} ({told})" if told else title


def _stands_for(family: str, title: str) -> bool:
    """Whether the user's name for an arm adds nothing to its method's, as `ksvd`, `bow` and `blind` do."""
    ours, theirs = (re.findall(r"[^\W_]+", name.casefold()) for name in (title, family))
    initials = "".join(word[0] for word in ours)
    return set(theirs) <= set(ours) or "".join(theirs) in ("".join(ours), initials)
