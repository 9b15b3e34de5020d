"""A handler's response."""

import datetime
import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from .np_util import to_nd_list
from .pair_list import PairList


def _plain(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, datetime.datetime):
        return str(value)
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


def _json_line(item: Any) -> bytearray:
    return bytearray(json.dumps({"outputs": item}, default=_plain) + "\n", "ascii")


class Output:
    """A status, properties, and parts of content or a stream. Each setter returns the response."""

    _default_stream_output_formatter = staticmethod(_json_line)

    def __init__(self, code: int = 200, message: str = "OK") -> None:
        self.code, self.message = code, message
        self.properties: dict[str, str] = {}
        self.content = PairList()
        self.stream_content: Any = None
        self.stream_output_formatter: Callable[[Any], Any] | None = None
        self.finalize_function: Callable[..., Any] | None = None
        self.finalize_args: Any = None

    def __str__(self) -> str:
        return f"Output({self.code} {self.message}, {self.properties}, {self.content.get_keys()})"

    def set_code(self, code: int) -> "Output":
        self.code = code
        return self

    def set_message(self, message: str) -> "Output":
        self.message = message
        return self

    def add_property(self, key: str, val: str) -> "Output":
        self.properties[key] = val
        return self

    def get_properties(self) -> dict[str, str]:
        return self.properties

    def get_property(self, key: str) -> str | None:
        return self.properties.get(key)

    def error(
        self, error: str, code: int = 424, message: str = "invoke handler failure"
    ) -> "Output":
        """Makes this a failure, with its reason in a JSON body."""
        self.set_code(code).set_message(message).add_property("content-type", "application/json")
        return self.add_as_json({"code": code, "message": message, "error": error})

    def add(self, value: Any, key: Any = None, batch_index: int | None = None) -> "Output":
        """Adds text or bytes as they are, and anything else as JSON."""
        if not isinstance(value, (str, bytes, bytearray)):
            return self.add_as_json(value, key, batch_index)
        name = None if key is None else str(key)
        if batch_index is not None:
            name = f"batch_{batch_index}.{name or ''}"
        self.content.add(name, bytearray(value.encode() if isinstance(value, str) else value))
        return self

    def add_as_json(self, val: Any, key: Any = None, batch_index: int | None = None) -> "Output":
        layout: dict[str, Any] = {"ensure_ascii": False, "indent": 2, "separators": (",", ":")}
        text = json.dumps(val, allow_nan=False, default=_plain, **layout)
        return self.add(text, key, batch_index)

    def add_as_string(self, val: Any, key: Any = None, batch_index: int | None = None) -> "Output":
        return self.add(str(val), key, batch_index)

    def add_as_numpy(
        self, np_list: Any, key: Any = None, batch_index: int | None = None
    ) -> "Output":
        """Adds arrays as an encoded NDList."""
        return self.add(to_nd_list(np_list), key, batch_index)

    def add_as_npz(self, np_list: Any, key: Any = None, batch_index: int | None = None) -> "Output":
        archive = io.BytesIO()
        np.savez(archive, *np_list)
        return self.add(archive.getvalue(), key, batch_index)

    def add_stream_content(
        self, stream_content: Any, output_formatter: Callable[[Any], Any] | None = _json_line
    ) -> "Output":
        """Sends a chunk for each item: by default a JSON line, with the item under `outputs`."""
        self.stream_content, self.stream_output_formatter = stream_content, output_formatter
        return self

    @staticmethod
    def binary_encode(data: dict[str, Any]) -> bytearray:
        """Returns the count of the entries, and then each key and value as text with its size."""
        texts = [str(each).encode() for entry in data.items() for each in entry]
        sized = b"".join(len(text).to_bytes(4, "big") + text for text in texts)
        return bytearray(len(data).to_bytes(2, "big") + sized)

    def finalize(self, finalize_function: Callable[..., Any], *args: Any) -> "Output":
        """Has a function called once the response is complete, or its reader has left."""
        self.finalize_function, self.finalize_args = finalize_function, args
        return self

    def execute_finalize(self) -> Any:
        return self.finalize_function(*self.finalize_args) if self.finalize_function else None
