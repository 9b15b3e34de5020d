"""What a caller may set, as a model loads or for one call. At loading, every value is text."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Settings: TypeAlias = Mapping[str, Any]
Parser: TypeAlias = Callable[[Any], Any]
"""Returns a setting's value, or raises a ValueError that says what that must be."""


def letters(name: object) -> str:
    """Returns what the spellings of a name, such as topK and top_k, have in common."""
    return str(name).replace("_", "").replace("-", "").lower()


def parse(parsers: Mapping[str, Parser], given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns those of the `given` that are settings, under the names of their parsers."""
    names, settings = {letters(name): name for name in parsers}, {}
    for key, value in given.items():
        if name := names.get(letters(key)):
            try:
                settings[name] = parsers[name](value)
            except ValueError as error:
                raise ValueError(f"the setting {key} must be {error}, not {value!r}") from None
    return settings


def flag(value: Any) -> bool:
    if (word := str(value).strip().lower()) not in ("true", "false", "1", "0"):
        raise ValueError("true or false")
    return word in ("true", "1")


def whole(least: int) -> Parser:
    def read(value: Any) -> int:
        if not (digits := str(value).strip()).isdecimal() or int(digits) < least:
            raise ValueError(f"a whole number from {least} up")
        return int(digits)

    return read


def number(least: float, most: float = math.inf) -> Parser:
    def read(value: Any) -> float:
        try:
            if math.isfinite(found := float(value)) and least <= found <= most:
                return found
        except (TypeError, ValueError):
            pass
        raise ValueError(f"a number from {least} " + (f"to {most}" if most < math.inf else "up"))

    return read


def one_of(*words: str) -> Parser:
    def read(value: Any) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError(f"one of {', '.join(words)}")
        return word

    return read


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value


def texts(separator: str | None) -> Parser:
    """Reads a list, which may be written as JSON, or as one text with `separator` between items."""

    def read(value: Any) -> tuple[str, ...]:
        if isinstance(value, str):
            try:
                value = json.loads(value) if value.startswith('["') else _split(value, separator)
            except ValueError:
                value = None
        if not isinstance(value, list) or not all(isinstance(x, str) and x for x in value):
            raise ValueError("a list of texts, none of them empty")
        return tuple(value)

    return read


def _split(joined: str, separator: str | None) -> list[str]:
    return [part.strip() for part in joined.split(separator)] if separator else [joined]
