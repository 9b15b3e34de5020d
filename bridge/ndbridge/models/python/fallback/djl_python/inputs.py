"""A handler's request."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import Any

from .np_util import from_nd_list
from .pair_list import PairList

BATCH_KEY = re.compile(r"batch_(\d+)[._](.*)", re.DOTALL)


class Input:
    """Properties, such as HTTP headers, and parts of content.

    A reader that gets no key takes the part `data`, or else the first.
    """

    def __init__(self) -> None:
        self.function_name: str | None = None
        self.properties: dict[str, str] = {}
        self.content = PairList()

    def __str__(self) -> str:
        return f"Input(properties={self.properties}, keys={self.content.get_keys()})"

    def is_empty(self) -> bool:
        """Tells whether this is the warm-up call, or another without content."""
        return self.content.is_empty()

    def get_function_name(self) -> Any:
        return self.function_name

    def get_properties(self) -> dict[str, str]:
        return self.properties

    def get_property(self, key: str) -> Any:
        """Finds the key in any case, as HTTP does."""
        return next((x for name, x in self.properties.items() if name.lower() == key.lower()), None)

    def get_content(self) -> PairList:
        return self.content

    def contains_key(self, key: str) -> bool:
        return key in self.content.get_keys()

    def is_batch(self) -> bool:
        return "batch_size" in self.properties

    def get_batch_size(self) -> int:
        return int(self.properties.get("batch_size", 1))

    def get_batches(self) -> list["Input"]:
        """Returns the requests that were joined into this one."""
        is_joined = self.is_empty() or any(_batched(self.content.keys, self.content.values))
        if not self.is_batch() or not is_joined:
            return [self]
        requests = [Input() for _ in range(self.get_batch_size())]
        for index, key, value in _batched(self.properties, self.properties.values()):
            requests[index].properties[key] = value
        for index, key, value in _batched(self.content.keys, self.content.values):
            requests[index].content.add(key, value)
        return requests

    def get_data(self, key: str | None = None) -> Any:
        """Returns a part as what Content-Type says it is."""
        readers = {
            "tensor/ndlist": self.get_as_numpy,
            "tensor/npz": self.get_as_npz,
            "application/json": self.get_as_json,
            "text/": self.get_as_string,
            "image/": self.get_as_image,
        }
        kind = (self.get_property("Content-Type") or "").lower()
        matching = [reader for prefix, reader in readers.items() if kind.startswith(prefix)]
        return (*matching, self.get_as_bytes)[0](key)

    def get_as_bytes(self, key: str | None = None) -> Any:
        if self.is_empty():
            return None
        if self.contains_key(key or "data"):
            return self.content.get(key or "data")
        if key:
            raise KeyError(f"the request has no part {key!r}, only {self.content.get_keys()}")
        return self.content.value_at(0)

    def get_as_string(self, key: str | None = None) -> str:
        return str(self.get_as_bytes(key), "utf-8")

    def get_as_json(self, key: str | None = None) -> Any:
        return json.loads(self.get_as_bytes(key))

    def get_as_csv(self, key: str | None = None) -> list[dict[str, str]]:
        text = str(self.get_as_bytes(key), "utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def get_as_image(self, key: str | None = None) -> Any:
        from PIL import Image

        return Image.open(io.BytesIO(self.get_as_bytes(key)))

    def get_as_numpy(self, key: str | None = None) -> list[Any]:
        """Returns the arrays of an encoded NDList, or of an `.npy` or `.npz` file."""
        return from_nd_list(self.get_as_bytes(key))

    get_as_npz = get_as_numpy


def _batched(keys: Any, values: Any) -> Iterator[tuple[int, str, Any]]:
    for key, value in zip(keys, values, strict=True):
        if match := BATCH_KEY.fullmatch(key or ""):
            yield int(match[1]), match[2], value
