"""What a report calls each arm: `Bag of words (1000 atoms)`, where the files say `bow atoms=1000`."""

import re
from collections import Counter
from collections.abc import Collection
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
        self._methods = {arm.name: method_of(arm) for arm in record.arms}
        self._titles = {arm.name: self._title(arm) for arm in record.arms}
        families = {(self._titles[arm.name], arm.config_name) for arm in record.arms}
        self._families_with = Counter(title for title, _ in families)
        self._names = {arm.name: self._compose(arm) for arm in record.arms}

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
        return self._capitalised(arm.name, self._compose(arm, leave_out=sizes))

    def _capitalised(self, arm: str, name: str) -> str:
        """A user's own name stays as it was typed."""
        is_ours = self._titles[arm] or self._record.protocol.kind == "external"
        return name[0].upper() + name[1:] if is_ours else name

    def _siblings(self, arm: Arm) -> list[Arm]:
        return [
            one for one in self._record.arms if one.config_name == arm.config_name and one.role != "nested"
        ]

    def _title(self, arm: Arm) -> str:
        """Its method's name, if known. A nested arm takes that of its sweep's method, if that is just one."""
        methods = [
            self._methods[one.name] for one in (self._siblings(arm) if arm.role == "nested" else [arm])
        ]
        titles = {method.name() if method else "" for method in methods}
        return titles.pop() if len(titles) == 1 else ""

    def _compose(self, arm: Arm, leave_out: Collection[str] = ()) -> str:
        if self._record.protocol.kind == "external":
            return "the built-in model" if arm.name == "built-in" else f"the model “{arm.name}”"
        family, method = arm.config_name, self._methods[arm.name]
        title = self._titles[arm.name] or family
        details = []
        for key, value in arm.swept.items():
            if key not in leave_out:
                shown = "+".join(map(str, value)) if isinstance(value, list) else str(value).lower()
                details.append(method.setting_in_words(key, shown) if method else f"{key} {shown}")
        if arm.role == "nested":
            details.append("nested")
        # The user's own name is kept unless it adds nothing, and always where two arms share a method.
        adds_nothing = self._families_with[title] == 1 and _stands_for(family, title)
        own_name = "" if adds_nothing or not self._titles[arm.name] else family
        told = ": ".join(filter(None, [own_name, ", ".join(filter(None, details))]))
        return f"{title} ({told})" if told else title


def _stands_for(family: str, title: str) -> bool:
    """Whether the user's name for an arm adds nothing to its method's, as `ksvd`, `bow` and `blind` do."""
    ours, theirs = (re.findall(r"[^\W_]+", name.casefold()) for name in (title, family))
    initials = "".join(word[0] for word in ours)
    return set(theirs) <= set(ours) or "".join(theirs) in ("".join(ours), initials)
