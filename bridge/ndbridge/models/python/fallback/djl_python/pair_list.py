"""The content of a request or a response."""

from collections.abc import Iterable, Mapping
from typing import Any


class PairList:
    """Values in order, each with a key that may be None or repeated."""

    def __init__(
        self,
        keys: Iterable[Any] | None = None,
        values: Iterable[Any] | None = None,
        pair_list: Iterable[tuple[Any, Any]] | None = None,
        pair_map: Mapping[Any, Any] | None = None,
    ) -> None:
        pairs = [*zip(keys, values, strict=True)] if keys and values else []
        pairs += [*(pair_list or ()), *(pair_map or {}).items()]
        self.keys, self.values = [key for key, _ in pairs], [value for _, value in pairs]

    def add(
        self,
        key: Any = None,
        value: Any = None,
        index: int | None = None,
        pair: tuple[Any, Any] | None = None,
    ) -> None:
        """Adds a value at `index`, or at the end. None is no value, except in a `pair`."""
        if pair or value is not None:
            key, value = pair or (key, value)
            at = self.size() if index is None else index
            self.keys.insert(at, key)
            self.values.insert(at, value)

    def add_all(self, other: "PairList | None") -> None:
        if other is not None:
            self.keys += other.keys
            self.values += other.values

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
