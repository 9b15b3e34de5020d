"""Reads a DJL `Input` as a plain value, and writes a plain value as a DJL `Output`."""

import json
from collections.abc import Mapping
from email.message import Message
from typing import Any

import numpy as np

from ndbridge.memory import dtypes
from ndbridge.models.interface import Call, Response
from ndbridge.models.python.values import to_either, to_plain


def read(call: Call) -> Any:
    """Returns the one part, or a dict of several by their keys. Content-Type says what each is."""
    parts = [_read_part(part, call.headers or {}) for part in call.values]
    if len(parts) < 2:
        return parts[0] if parts else None
    has_keys = None not in call.names and len(set(call.names)) == len(parts)
    return dict(zip(call.names, parts, strict=True)) if has_keys else parts


def _read_part(part: bytes, headers: Mapping[str, str]) -> Any:
    header = Message()
    header.set_default_type("application/octet-stream")
    for key, value in headers.items():
        if key.lower() == "content-type":
            header[key] = value
    kind = header.get_content_type()
    try:
        if kind.endswith(("/json", "+json")):
            return _rows_or_value(json.loads(part))
        if kind.startswith("text/"):
            return part.decode(header.get_content_charset("utf-8"))
    except (ValueError, LookupError, OverflowError, RecursionError) as error:
        raise ValueError(f"the request is not the {kind} that it says it is: {error}") from None
    return part


def _rows_or_value(value: Any) -> Any:
    """Returns a float32 array where DJL's own translator for `Input` finds one in JSON."""
    found = value.get("inputs", value.get("instances")) if isinstance(value, dict) else value
    if not found or not isinstance(found, list):
        return value
    rows = found if isinstance(found[0], list) else [found]
    is_table = all(type(row) is list and len(row) == len(rows[0]) > 0 for row in rows)
    if is_table and all(type(cell) in (int, float) for row in rows for cell in row):
        return np.array(found, np.float32)
    return value


def write_predictions(result: list[Any]) -> Response:
    """Answers JSON rows with arrays as DJL's own translator does, and else as `write` does."""
    form, value = to_either(result)
    if form == "value":
        return write([value])
    pairs = [{"key": name, "value": array} for name, array, _ in value]
    body = _encode({"predictions": pairs[0]["value"] if len(pairs) == 1 else pairs}, "")
    return Response(200, "OK", {"Content-Type": "application/json"}, [("predictions", body)])


def write(result: list[Any]) -> Response:
    """Returns text and bytes as they are, and anything else as JSON. It empties `result`."""
    value = to_plain(result)
    if value is None:
        return Response(204, "No Content", {}, [])
    kinds: dict[type, str] = {str: "text/plain; charset=utf-8", bytes: "application/octet-stream"}
    headers = {"Content-Type": kinds.get(type(value), "application/json")}
    return Response(200, "OK", headers, [(None, _encode(value, ""))])


def write_chunk(item: list[Any]) -> bytes:
    """Returns text and bytes as they are, and anything else as a line of JSON."""
    return _encode(to_plain(item), "\n")


def _encode(value: Any, end: str) -> bytes:
    if isinstance(value, bytes):
        return value
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_listed) + end
    return str.encode(value)


def _listed(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"the model's result holds {type(value).__name__}, which JSON cannot")
    return (dtypes.cast(value, dtypes.FLOAT32) if value.dtype in dtypes.HALVES else value).tolist()
