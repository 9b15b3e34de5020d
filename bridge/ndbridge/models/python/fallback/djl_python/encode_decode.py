"""Reads a request, and writes a response, in a given content type."""

import csv
import io
from collections.abc import Callable
from typing import Any

import numpy as np

from .inputs import Input
from .outputs import Output


def decode(inputs: Input, content_type: str | None, key: str | None = None) -> Any:
    """Returns JSON as it is, and anything else in a dict under `inputs`."""
    kind = (content_type or "").lower()
    if not kind and not inputs.get_as_bytes(key):
        return {"inputs": ""}
    if not kind or "application/json" in kind:
        return inputs.get_as_json(key)
    if "text/csv" in kind:
        return {"inputs": [row.get("inputs", row) for row in inputs.get_as_csv(key)]}
    if "text/plain" in kind:
        return {"inputs": [inputs.get_as_string(key)]}
    readers = {
        "image/": inputs.get_as_image,
        "tensor/npz": inputs.get_as_npz,
        "tensor/ndlist": inputs.get_as_numpy,
        "application/x-npy": inputs.get_as_numpy,
        "application/x-www-form-urlencoded": inputs.get_as_string,
    }
    matching = (reader for prefix, reader in readers.items() if kind.startswith(prefix))
    return {"inputs": next(matching, inputs.get_as_bytes)(key)}


def encode(outputs: Output, prediction: Any, content_type: str | None, key: Any = None) -> None:
    """Adds `prediction` as JSON, CSV or npz. For any other type, arrays are an encoded NDList."""
    kind = (content_type or "").lower()
    add: Callable[[Any, Any], Output]
    if not kind or "application/json" in kind:
        kind, add = "application/json", outputs.add_as_json
    elif "text/csv" in kind:
        kind, add, prediction = "text/csv", outputs.add_as_string, encode_csv(prediction)
    elif "tensor/npz" in kind:
        kind, add = "tensor/npz", outputs.add_as_npz
    elif kind.startswith("tensor/") or _is_arrays(prediction):
        kind, add = "tensor/ndlist", outputs.add_as_numpy
    else:
        kind, add = "application/json", outputs.add_as_json
    add(prediction, key)
    outputs.add_property("Content-Type", kind)


def decode_csv(inputs: Input) -> Any:
    """Returns the column `inputs`, or else the rows, in a dict under `inputs`."""
    return decode(inputs, "text/csv")


def encode_csv(content: Any) -> str:
    """Returns a dict, or several, as rows under a header."""
    rows, text = [content] if isinstance(content, dict) else list(content), io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]) if rows else [])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _is_arrays(prediction: Any) -> bool:
    items = prediction if isinstance(prediction, list) else [prediction]
    return all(isinstance(item, np.ndarray) for item in items)
