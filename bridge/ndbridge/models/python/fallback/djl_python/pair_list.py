"""The content of a request or a response."""

from collections.abc import Iterable
from typing import Any


class PairList:
    """Values in order, each with a key that may be None or repeated."""

    def __init__(self, keys: Iterable[Any] = (), values: Iterable[Any] = ()) -> None:
        self.keys, self.values = list(keys), list(values)

    def add(self, key: Any = None, value: Any = None) -> None:
        self.keys.append(key)
        self.values.append(value)

    def get(self, key: Any) -> Any:
        """Returns the first value under `key`, or None."""
        return self.values[self.keys.index(key)] if key in self.keys else None

    def key_at(self, index: int) -> Any:
        return self.keys[index]

    def value_at(self, index: int) -> Any:
        return self.values[index]

    def get_keys(self) -> list[Any]:
        return self.keys

    def get_values(self) -> list[Any]:
        return self.values

    def as_dict(self) -> dict[Any, Any]:
        return dict(zip(self.keys, self.values, strict=True))

    def size(self) -> int:
        return len(self.keys)

    def is_empty(self) -> bool:
        return not self.keys
