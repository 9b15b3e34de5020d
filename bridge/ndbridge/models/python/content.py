"""Reads a DJL `Input` as a plain value, and writes a plain value as a DJL `Output`."""

import io
from collections.abc import Mapping
from email.message import Message
from typing import Any

from ndbridge.array import files, ndlist
from ndbridge.models.interface import Call, Output, Response
from ndbridge.models.python import json_values
from ndbridge.models.python.fallback.djl_python import np_util
from ndbridge.models.python.values import is_arrays, to_outputs, to_plain

_JSON = "application/json"
_SUFFIXES = {"tensor/npz": ".npz", "tensor/safetensors": ".safetensors"}


def read(call: Call) -> Any:
    """Returns the one part, or a dict of several by their keys. Content-Type says what each is.

    Parts that share a key are a list, and so are parts of which none has a key.
    """
    content_type = _media_type(call.headers or {}, "content-type")
    parts = [_read_part(part, content_type) for part in call.values]
    if len(parts) < 2:
        return parts[0] if parts else None
    if not any(call.names):
        return parts
    by_key: dict[str, list[Any]] = {}
    for name, part in zip(call.names, parts, strict=True):
        by_key.setdefault(name or "data", []).append(part)
    return {key: same[0] if len(same) == 1 else same for key, same in by_key.items()}


def answer(result: list[Any], call: Call, took_rows: bool) -> Response:
    """Answers with arrays as DJL's own translator does, and else as `write` does."""
    kinds = [_media_type(call.headers or {}, name) for name in ("accept", "content-type")]
    tensors = [x.get_content_type() for x in kinds if x.get_content_maintype() == "tensor"]
    if tensors and kinds[0].get_content_type() != _JSON and is_arrays(result[0]):
        return _write_arrays(to_outputs(result), tensors[0])
    return _write_predictions(result) if took_rows and is_arrays(result[0]) else write(result)


def write(result: list[Any]) -> Response:
    """Returns text and bytes as they are, and anything else as JSON. It empties `result`."""
    value = to_plain(result)
    if value is None:
        return Response(204, "No Content", {}, [])
    kinds: dict[type, str] = {str: "text/plain; charset=utf-8", bytes: "application/octet-stream"}
    headers = {"Content-Type": kinds.get(type(value), _JSON)}
    return Response(200, "OK", headers, [(None, _encode(value, b""))])


def write_chunk(item: list[Any]) -> bytes:
    """Returns text and bytes as they are, and anything else as a line of JSON."""
    return _encode(to_plain(item), b"\n")


def _media_type(headers: Mapping[str, str], name: str) -> Message:
    parsed = Message()
    parsed.set_default_type("application/octet-stream")
    for key, value in headers.items():
        if key.lower() == name:
            parsed["Content-Type"] = value
    return parsed


def _read_part(part: bytes, content_type: Message) -> Any:
    kind = content_type.get_content_type()
    try:
        if kind.endswith(("/json", "+json")):
            return json_values.read(part)
        if kind.startswith("text/"):
            return part.decode(content_type.get_content_charset("utf-8"))
        if kind.startswith("tensor/") and np_util.has_arrays(part):
            arrays = np_util.from_nd_list(part)
            return arrays[0] if len(arrays) == 1 else arrays
    except (ValueError, LookupError, OverflowError, RecursionError) as error:
        raise ValueError(f"the request cannot be read as {kind}: {error}") from None
    return part


def _write_predictions(result: list[Any]) -> Response:
    value = to_plain(result if isinstance(result[0], Mapping | list | tuple) else [[result.pop()]])
    named = value.items() if isinstance(value, dict) else [(None, array) for array in value]
    pairs = [{"key": name, "value": array} for name, array in named]
    body = json_values.write({"predictions": pairs[0]["value"] if len(pairs) == 1 else pairs})
    return Response(200, "OK", {"Content-Type": _JSON}, [("predictions", body)])


def _write_arrays(outputs: list[Output], kind: str) -> Response:
    if kind in _SUFFIXES:
        file = io.BytesIO()
        named = {x.name or f"arr_{at}": x.array for at, x in enumerate(outputs)}
        files.write_to(file, _SUFFIXES[kind], named)
        return Response(200, "OK", {"Content-Type": kind}, [(None, file.getvalue())])
    body = ndlist.encode([(x.name, x.array) for x in outputs])
    return Response(200, "OK", {"Content-Type": "tensor/ndlist"}, [(None, bytes(body))])


def _encode(value: Any, end: bytes) -> bytes:
    if isinstance(value, bytes):
        return value
    return value.encode() if isinstance(value, str) else json_values.write(value) + end
