"""Reads a request, and writes a response, in a given content type."""

import csv
import io
from typing import Any

from .inputs import Input
from .outputs import Output


def decode(inputs: Input, content_type: str | None, key: str | None = None) -> Any:
    """Returns JSON as it is, and anything else in a dict under `inputs`."""
    kind = (content_type or "application/json").lower()
    if inputs.is_empty():
        return {"inputs": ""}
    if "application/json" in kind:
        return inputs.get_as_json(key)
    if "text/csv" in kind:
        rows = inputs.get_as_csv(key)
        return {"inputs": [row.get("inputs", row) for row in rows]}
    if kind.startswith("text/"):
        return {"inputs": [inputs.get_as_string(key)]}
    if kind.startswith("image/"):
        return {"inputs": inputs.get_as_image(key)}
    is_tensor = kind.startswith("tensor/")
    return {"inputs": inputs.get_as_numpy(key) if is_tensor else inputs.get_as_bytes(key)}


def encode(outputs: Output, prediction: Any, content_type: str | None, key: Any = None) -> None:
    """Adds `prediction` as CSV or arrays if that is asked for, and else as JSON."""
    kind = (content_type or "").lower()
    if "text/csv" in kind:
        rows, text = prediction if isinstance(prediction, list) else [prediction], io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        outputs.add(text.getvalue(), key)
    elif kind == "tensor/npz":
        outputs.add_as_npz(prediction, key)
    elif kind == "tensor/ndlist":
        outputs.add_as_numpy(prediction, key)
    else:
        kind = "application/json"
        outputs.add_as_json(prediction, key)
    outputs.add_property("Content-Type", kind)
