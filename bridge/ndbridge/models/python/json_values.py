"""JSON in and out, with no number and no key changed on the way."""

import collections
import json
import math
from decimal import Decimal
from typing import Any

import numpy as np

from ndbridge.errors import ModelError
from ndbridge.memory.dtypes import FLOAT32, FLOAT64, INT64, Array
from ndbridge.models import long_numbers

_ROW_KEYS = (["inputs"], ["instances"])
_LEAST_FLOAT32 = float(np.finfo(FLOAT32).smallest_normal)
_MOST_FLOAT32 = float(np.finfo(FLOAT32).max)


def read(text: bytes) -> Any:
    """Returns an array where DJL's own translator finds one and nothing else, or else the value."""
    value = json.loads(text, parse_float=_float, object_pairs_hook=_object)
    found = next(iter(value.values())) if type(value) is dict and [*value] in _ROW_KEYS else value
    if not found or type(found) is not list:
        return value
    rows = found if type(found[0]) is list else [found]
    if not all(type(row) is list and len(row) == len(rows[0]) > 0 for row in rows):
        return value
    cells = [cell for row in rows for cell in row]
    return _array(found, cells) if set(map(type, cells)) <= {int, float} else value


def write(value: Any) -> bytes:
    """Returns a result of `to_plain` as JSON, which has null for NaN and for an infinity."""
    text = json.dumps(_writable(value, ""), ensure_ascii=False)
    return text.encode(errors="backslashreplace")  # Which is JSON's escape for a lone surrogate.


def _float(digits: str) -> float:
    number = float(digits)
    if math.isinf(number) or (not number and digits.lower().partition("e")[0].strip("-0.")):
        raise ValueError(f"the number {digits} is beyond the range of a float")
    return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        ((key, _),) = collections.Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {key!r} twice")
    return entries


def _array(rows: list[Any], cells: list[Any]) -> Array:
    """Returns float32, as DJL does, or else the first dtype that keeps each number."""
    if all(map(_suits_float32, cells)):
        return np.array(rows, FLOAT32)
    if all(type(cell) is int and -(2**63) <= cell < 2**63 for cell in cells):
        return np.array(rows, INT64)
    if all(type(cell) is float or abs(cell) <= 2**53 for cell in cells):
        return np.array(rows, FLOAT64)
    return np.array(rows, object)


def _suits_float32(number: float) -> bool:
    """Tells whether float32 changes no more of a number than the last digits of its fraction."""
    size = abs(number)
    if size < _LEAST_FLOAT32:  # Where it has fewer digits, or none.
        return number in (float(np.float32(number)), float(str(np.float32(number))))
    if size <= 2**24:
        return True
    if type(number) is float and not size <= 2**53:  # Such as 1e30, which names no exact integer.
        return size <= _MOST_FLOAT32 or not math.isfinite(size)
    return size <= _MOST_FLOAT32 and float(np.float32(number)) == number


def _writable(value: Any, path: str) -> Any:
    value = long_numbers.unpack(value)
    if isinstance(value, np.ndarray) and value.dtype.kind != "c":
        return value.tolist() if np.isfinite(value).all() else _writable(value.tolist(), path)
    if isinstance(value, list):
        return [_writable(item, f"{path}[{at}]") for at, item in enumerate(value)]
    if isinstance(value, dict):
        entries = {_key(key): _writable(item, f"{path}[{key!r}]") for key, item in value.items()}
        if len(entries) < len(value):
            raise ModelError(f"the model's result{path} has two keys that are the same in JSON")
        return entries
    if isinstance(value, bytes | np.ndarray):
        what = "bytes" if isinstance(value, bytes) else "complex"
        raise ModelError(f"the model's result{path} is {what}, which JSON cannot hold")
    if isinstance(value, Decimal):
        return str(value)
    return None if type(value) is float and not math.isfinite(value) else value


def _key(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)
