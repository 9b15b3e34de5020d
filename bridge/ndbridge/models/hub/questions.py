"""Reads a call's values as the inputs and the settings of a task."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ndbridge.models.hub import settings, tasks
from ndbridge.models.hub.settings import Settings, letters
from ndbridge.models.hub.tasks import Item, Task

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_ZERO_SHOT_ORDER = ("text", "candidate_labels", "multi_label", "hypothesis_template")
_ALIASES = {"candidates": "candidate_labels", "labels": "candidate_labels"}


class Question(NamedTuple):
    """One call."""

    items: list[Item]
    settings: Settings
    is_many: bool = False
    """Whether it was a list of inputs, and gets a list of results."""


class Reader:
    """Knows the names of one task."""

    def __init__(self, task: Task, defaults: Settings) -> None:
        self._task, self._defaults = task, defaults
        self._fields = [names.split()[0] for names in task.fields]
        self._settings = [name for name in task.settings if name not in tasks.AT_LOADING]
        self._names = {letters(name): name for name in self._settings}
        self._names.update({x: y for x, y in _ALIASES.items() if y in task.settings})
        for field, names in zip(self._fields, task.fields, strict=True):
            self._names.update(dict.fromkeys(map(letters, names.split()), field))
        self._names["inputs"] = self._fields[0]

    def read(self, values: Sequence[Any], names: Sequence[str | None]) -> Question:
        """The values without a name come first. One that is a dict stands for its entries."""
        if len(values) == len(self._fields) == 1 and type(values[0]) is str and not any(names):
            return Question([(mended(values[0]),)], self._defaults)
        named = [(x, value) for x, value in zip(names, values, strict=False) if x is not None]
        entries = self._entries([*self._by_position(values[: len(values) - len(named)]), *named])
        own = {key: entries.pop(key) for key in self._settings if key in entries}
        chosen = {**self._defaults, **settings.parse(self._task.settings, own)}
        if not self._task.is_encoding:
            self._require(entries)
            return Question([tuple(map(entries.get, self._fields))], chosen)
        return self._texts(entries, chosen)

    def _by_position(self, values: Sequence[Any]) -> list[tuple[Any, Any]]:
        if len(values) == 1 and isinstance(values[0], Mapping) and "role" not in values[0]:
            return list(values[0].items())
        has_labels = "candidate_labels" in self._settings and values[1:] and type(values[1]) is list
        order = _ZERO_SHOT_ORDER if has_labels else self._fields
        if len(values) > len(order):
            raise TypeError(f"{self._takes()}, not {len(values)} values")
        return list(zip(order, values, strict=False))

    def _entries(self, pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key, value in pairs:
            if key in ("inputs", "parameters") and isinstance(value, Mapping):
                pairs += value.items()
            elif value is None:
                continue
            elif (name := self._names.get(letters(key))) is None:
                raise TypeError(f"{self._takes()} and the settings {self._settings}, not {key}")
            elif entries.setdefault(name, value) is not value:
                raise TypeError(f"the input has {name} twice, the second time as {key}")
        return entries

    def _texts(self, entries: dict[str, Any], chosen: Settings) -> Question:
        first = entries.get(self._fields[0])
        if len(entries) == 1 and type(first) is list:
            if self._task.required == len(first) == 2 and all(type(x) is str for x in first):
                return Question([self._item(first)], chosen)
            return Question([self._listed(each) for each in first], chosen, True)
        self._require(entries)
        *leading, last = (entries[field] for field in self._fields if field in entries)
        if type(last) is list:  # Such as the passages for one query.
            return Question([self._item([*leading, each]) for each in last], chosen, True)
        return Question([self._item([*leading, last])], chosen)

    def _listed(self, value: Any) -> Item:
        entries = self._entries(self._by_position(value if type(value) is list else [value]))
        self._require(entries)
        if strays := entries.keys() - set(self._fields):
            raise TypeError(f"an input in a list has no settings of its own, such as {min(strays)}")
        return self._item([entries[field] for field in self._fields if field in entries])

    def _item(self, values: list[Any]) -> Item:
        for value in values:
            if not isinstance(value, str):
                raise TypeError(f"{self._takes()} as text, not as {type(value).__name__}")
        return tuple(map(mended, values))

    def _require(self, entries: Mapping[str, Any]) -> None:
        if missing := [x for x in self._fields[: self._task.required] if x not in entries]:
            raise TypeError(f"{self._takes()}, and the input has no {missing[0]}")

    def _takes(self) -> str:
        return f"a model for {self._task.name} takes {self._fields[: self._task.required]}"


def mended(text: str) -> str:
    """Replaces half a character, as Java's `substring` may leave, which tokenizers refuse."""
    return text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)
