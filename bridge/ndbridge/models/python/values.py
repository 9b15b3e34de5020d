"""Turns what a model returned into plain data, or into arrays, that no later call can change.

Each function takes the result alone in a list, and empties it. That lets it see which arrays
nothing else refers to, and take those over without a copy.
"""

import dataclasses
import datetime
import decimal
import enum
import os
import sys
import uuid
from collections import deque
from collections.abc import Iterable, Mapping, MappingView, Set, ValuesView
from typing import Any

import numpy as np

from ndbridge.errors import ModelError
from ndbridge.memory import borrow
from ndbridge.memory.dtypes import BFLOAT16, as_dtype
from ndbridge.models import long_numbers
from ndbridge.models.interface import Form, Output

# `ToPython.java` has the same limits.
MAX_DEPTH = 64
MAX_ITEMS = 10_000_000
MAX_TEXT_BYTES = 1 << 29

_SCALARS = (str, int, float)
_ALWAYS_PLAIN = frozenset({type(None), bool, float})
_SHORT_TEXT = 1 << 16


class _MisfitError(Exception):
    def __init__(self, reason: str) -> None:
        self.reason, self.path = reason, ""


def to_plain(result: list[Any]) -> Any:
    """Returns None, a bool, number, str, bytes or array, or lists and dicts of those.

    A Decimal, or an int beyond 64 bits, is packed as `long_numbers` says.
    """
    if type(result[0]) is str and len(result[0]) < _SHORT_TEXT:
        return result.pop()
    walk = _Walk()
    try:
        plain = walk.items([result.pop()], -1)
    except _MisfitError as misfit:
        path = misfit.path.removeprefix("[0]")
        raise ModelError(f"the model's result{path} {misfit.reason}") from None
    walk.take_arrays()
    return plain[0]


def to_outputs(result: list[Any]) -> list[Output]:
    """Returns the arrays of a result, with their names if it has any."""
    names: Iterable[str | None] = [None]
    if type(result[0]) is not np.ndarray:
        fields = result.pop()
        if dataclasses.is_dataclass(fields):
            fields = _fields(fields)
        if isinstance(fields, Mapping) or _is_table(fields):
            names = [str(name) for name in fields]
            result = [_as_array(fields[name]) for name in fields]
        elif isinstance(fields, (tuple, list)) and not _is_row(fields):
            names = [None] * len(fields)
            result = list(map(_as_array, fields))
        else:
            result = [_as_array(fields)]
        del fields
    try:
        return list(map(Output, names, borrow.take_results(result)))
    except (TypeError, BufferError) as error:
        raise ModelError(
            f"the model must return an array, or a tuple or dict of arrays: {error}"
        ) from None


def to_either(result: list[Any]) -> tuple[Form, Any]:
    """Returns arrays if the result has nothing else, and otherwise plain data."""
    if is_arrays(result[0]):
        return "arrays", to_outputs(result)
    return "value", to_plain(result)


def is_arrays(result: Any) -> bool:
    """Tells whether a result is an array, or a list or dict of nothing else."""
    parts = result.values() if isinstance(result, Mapping) else result
    if not isinstance(parts, (tuple, list, ValuesView)):
        parts = [result]
    return bool(parts) and all(
        isinstance(part, np.generic) or hasattr(part, "__dlpack__") for part in parts
    )


def _is_row(values: Any) -> bool:
    """Tells whether a list is all numbers or all text, and so one array."""
    kinds = set(map(type, values))
    return type(values) is list and bool(kinds) and (kinds <= {int, float} or kinds == {str})


def _as_array(value: Any) -> Any:
    if type(value) is str or (type(value) is list and _is_row(value) and type(value[0]) is str):
        return np.array(value, object)  # NumPy's own strings lose their trailing NULs.
    is_column = hasattr(value, "to_numpy") and not hasattr(value, "__dlpack__")
    is_plain = isinstance(value, _SCALARS) or (type(value) is list and _is_row(value))
    return np.asarray(value) if is_plain or is_column else value


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _is_table(value: Any) -> bool:
    return _is_instance(value, "pandas", "DataFrame")


def _is_instance(value: Any, module: str, name: str) -> bool:
    """Does without importing the module, as no value can be of a class that is not loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


class _Walk:
    """One conversion, and how much of the limits it has used."""

    def __init__(self) -> None:
        self._count = self._text_bytes = 0
        self._arrays: list[Any] = []
        self._places: list[tuple[list[Any] | dict[Any, Any], Any]] = []
        self._done: dict[tuple[int, int], tuple[Any, Any, int, int]] = {}

    def take_arrays(self) -> None:
        self._done.clear()
        for (holder, key), array in zip(
            self._places, borrow.take_results(self._arrays), strict=True
        ):
            holder[key] = array

    def items(self, source: Any, depth: int) -> Any:
        """Converts a dict, or any other collection to a list. One that recurs is walked once."""
        if (id(source), depth) in self._done:
            _, holder, count, text_bytes = self._done[id(source), depth]
            self._use(count, text_bytes)
            return holder
        if depth >= MAX_DEPTH:
            raise _MisfitError(f"is nested more than {MAX_DEPTH} deep, or contains itself")
        count, text_bytes = self._count, self._text_bytes
        self._use(len(source), 0)
        holder = self._copy(source, depth)
        used = self._count - count, self._text_bytes - text_bytes
        self._done[id(source), depth] = source, holder, *used
        return holder

    def _use(self, count: int, text_bytes: int) -> None:
        self._count += count
        self._text_bytes += text_bytes
        if self._count > MAX_ITEMS:
            raise _MisfitError(f"takes it past {MAX_ITEMS} items: return arrays instead")
        if self._text_bytes > MAX_TEXT_BYTES:
            raise _MisfitError(f"takes it past {MAX_TEXT_BYTES} bytes of text and bytes")

    def _copy(self, source: Any, depth: int) -> Any:
        is_dict = type(source) is dict
        holder: Any = self._with_plain_keys(source) if is_dict else list(source)
        for key, value in holder.items() if is_dict else enumerate(holder):
            if type(value) not in _ALWAYS_PLAIN:
                try:
                    holder[key] = plain = self._value(value, depth + 1)
                except _MisfitError as misfit:
                    misfit.path = f"[{key!r}]{misfit.path}"
                    raise
                if type(plain) is np.ndarray:
                    holder[key] = None
                    self._arrays.append(plain)
                    self._places.append((holder, key))
        return holder

    def _with_plain_keys(self, source: Mapping[Any, Any]) -> dict[Any, Any]:
        holder = {}
        for key, value in source.items():
            if not isinstance(key, (*_SCALARS, np.generic, enum.Enum, datetime.date, type(None))):
                raise _MisfitError(f"has a key of type {type(key).__name__}, not text or a number")
            if type(plain := self._value(key, 0)) in (bytes, dict):
                raise _MisfitError(f"has the key {key!r}, which is neither text nor a Java long")
            holder[plain] = value
        if len(holder) != len(source):
            raise _MisfitError("has two keys that would be the same in Java")
        return holder

    def _value(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str or kind is bytes:
            self._use(0, len(value) * (2 if kind is str else 1))
            return value
        if kind is int:
            return value if -(2**63) <= value < 2**63 else long_numbers.pack(value)
        if kind in _ALWAYS_PLAIN:
            return value
        if kind is list or kind is dict or kind is tuple:
            return self.items(value, depth)
        if isinstance(value, decimal.Decimal):
            return long_numbers.pack(value) if value.is_finite() else float(value)
        if kind is np.ndarray and value.dtype.kind not in "OUTSMm":
            try:
                as_dtype(value.dtype)
            except TypeError:
                raise _MisfitError(f"is an array of {value.dtype}, which DJL lacks") from None
            return value
        if kind is np.ndarray and value.size > MAX_ITEMS:
            self._use(value.size, 0)  # Which refuses it before it is made a list.
        try:
            simpler = _simplify(value)
        except (TypeError, ValueError, BufferError, RuntimeError) as error:
            raise _MisfitError(f"is a {kind.__name__}: {error}") from None
        return self._value(simpler, depth)


def _simplify(value: Any) -> Any:
    """Returns the same data in a more basic type."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, (np.ndarray, np.generic)):
        return _simplify_numpy(value)
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, (bytes, bytearray)):
        return bytes(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _fields(value)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (list, tuple, Set, MappingView, deque)):
        return list(value)  # type: ignore[arg-type]
    if isinstance(value, range) and len(value[: MAX_ITEMS + 1]) <= MAX_ITEMS:
        return list(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return _iso_duration(value)
    if isinstance(value, (uuid.UUID, os.PathLike)):
        return str(value)
    return _simplify_library_type(value)


def _iso_duration(span: datetime.timedelta) -> str:
    seconds, rest = divmod(abs(span), datetime.timedelta(seconds=1))
    nanoseconds = 1000 * rest.microseconds + getattr(rest, "nanoseconds", 0)  # As pandas has.
    digits = f"{seconds}.{nanoseconds:09}".rstrip("0").removesuffix(".")
    return f"PT{'-' * (span.days < 0)}{digits}S"


def _simplify_numpy(value: Any) -> Any:
    if value.dtype.kind == "m":
        raise TypeError("Java takes a duration as a datetime.timedelta")
    if value.dtype.kind == "M":
        return np.where(np.isnat(value), np.array(None), np.datetime_as_string(value)).tolist()
    if isinstance(value, np.generic):
        is_known = value.dtype.kind in "biufUS" or value.dtype == BFLOAT16
        if not is_known or isinstance(value, np.longdouble):
            raise TypeError("Java has no such type")
        return value.item()
    return value.tolist() if type(value) is np.ndarray else borrow.view_of(value)


def _simplify_library_type(value: Any) -> Any:
    if _is_table(value):
        is_numbered = value.index.name is None and value.index.dtype.kind in "iu"
        table = value if is_numbered else value.reset_index()
        if not table.columns.is_unique:
            raise ValueError("two of its columns have one name")
        return dict(table.items())
    if hasattr(value, "isna") and hasattr(value, "tolist"):  # A column of pandas.
        if isinstance(value.dtype, np.dtype) and value.dtype.kind in "biuf":
            return value.to_numpy()
        cells = zip(value.tolist(), value.isna().tolist(), strict=True)
        return [None if is_missing else cell for cell, is_missing in cells]
    if hasattr(value, "model_dump"):  # A model of pydantic.
        return value.model_dump()
    if _is_instance(value, "PIL.Image", "Image"):
        return np.array(value.convert("RGB") if value.mode in ("P", "CMYK", "YCbCr") else value)
    if hasattr(value, "__dlpack__") or isinstance(value, memoryview):
        return borrow.view_of(value)
    raise TypeError("Java takes only text, numbers, lists, dicts, dataclasses, arrays and tables")
