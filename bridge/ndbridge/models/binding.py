"""Decides which of a model's inputs each value of a call goes to."""

from collections.abc import Mapping, Sequence
from typing import Any


def binds_by_name(names: Sequence[str | None], inputs: Sequence[str]) -> bool:
    """Tells whether each value is named after a different input.

    Otherwise they bind by position, and it is an error if that takes a value away from the input
    that it alone is named after.
    """
    matches = {
        name: position
        for position, name in enumerate(names)
        if name in inputs and names.count(name) == 1
    }
    if len(matches) == len(names):
        return bool(names)
    for name, position in matches.items():
        if inputs.index(name) != position:
            raise ValueError(
                f"the inputs are named {list(names)}, and the model takes {list(inputs)}: by "
                f"position {name} would be given in place of another. Name all of them, or none"
            )
    return False


def as_keywords(entries: Mapping[Any, Any], parameters: Sequence[str]) -> dict[Any, Any]:
    """Gives a key the name of the parameter that it spells in another case, as topK does top_k."""
    free = [name for name in parameters if name not in entries]
    keywords: dict[Any, Any] = {}
    for key, value in entries.items():
        alike = [] if key in parameters else [x for x in free if _letters(x) == _letters(key)]
        if len(alike) > 1:
            raise TypeError(f"the key {key} could be any of the parameters {alike}")
        name = alike[0] if alike else key
        if name in keywords:
            raise TypeError(f"two of the keys {list(entries)} are for the parameter {name}")
        keywords[name] = value
    return keywords


def _letters(name: object) -> str:
    return str(name).replace("_", "").lower()
