"""DJL's data types as NumPy dtypes, and conversion between them."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = npt.DTypeLike

BOOL: DType = np.dtype(np.bool_)
UINT8: DType = np.dtype(np.uint8)
INT64: DType = np.dtype(np.int64)
FLOAT16: DType = np.dtype(np.float16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
# NumPy has no bfloat16. A one-field record stores the bits, and no arithmetic misreads them.
BFLOAT16: DType = np.dtype([("bfloat16", np.uint16)])
STRING: DType = np.dtype(object)

INTEGERS = frozenset(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
HALVES = frozenset({FLOAT16, BFLOAT16})
FLOATS = frozenset({FLOAT32, FLOAT64})
INEXACT = FLOATS | {COMPLEX64}
REALS = INTEGERS | FLOATS
ORDERED = REALS | {BOOL}
NUMBERS = ORDERED | {COMPLEX64}
ALL = NUMBERS | HALVES | {STRING}

_OWN = {dtype: dtype for dtype in ALL}
_DJL_NAMES = {"boolean": BOOL, "bfloat16": BFLOAT16, "string": STRING}


def name_of(dtype: DType) -> str:
    """Returns the name that DJL prints for `dtype`."""
    return next((name for name, known in _DJL_NAMES.items() if known == dtype), dtype.name)


def as_dtype(spec: DTypeLike) -> DType:
    """Returns the dtype that `spec` names, in native byte order, if DJL has it."""
    if isinstance(spec, np.dtype) and spec in _OWN:
        return _OWN[spec]
    if isinstance(spec, str) and spec in _DJL_NAMES:
        return _DJL_NAMES[spec]
    if spec is None:
        raise TypeError("a dtype is required")
    dtype = np.dtype(spec)
    if dtype.kind in "UT":
        return STRING
    dtype = np.dtype(dtype.newbyteorder("=").str) if dtype.kind in "biufc" else dtype
    if dtype not in ALL:
        raise TypeError(f"DJL has no dtype {dtype}; it has {', '.join(sorted(map(name_of, ALL)))}")
    return dtype


def cast(array: Array, dtype: DType) -> Array:
    """Returns `array` itself if it has `dtype`, else a converted copy that the caller owns."""
    source = array.dtype
    if source == dtype:
        return array
    if source.kind in "biuf" and dtype.kind in "biuf":
        return array.astype(dtype)
    if STRING in (source, dtype) and (dtype != STRING or source.kind not in "UT"):
        raise TypeError(f"cannot convert {name_of(source)} to {name_of(dtype)}")
    if source == BFLOAT16:
        bits = np.asarray(array.view(np.uint16).astype(np.uint32) << 16)
        return cast(bits.view(FLOAT32), dtype)
    if dtype == BFLOAT16:
        return _round_to_bfloat16(cast(array, FLOAT32))
    if source.kind == "c" and dtype.kind not in "cb":
        array = array.real
    return array.astype(dtype)


def widen(array: Array) -> Array:
    """Returns `array` in double precision: itself, or a copy that the caller owns."""
    kind = array.dtype.kind
    if kind in "fc":
        return array.astype(FLOAT64 if kind == "f" else np.complex128, copy=False)
    return cast(array, FLOAT64)


def _round_to_bfloat16(array: Array) -> Array:
    bits = array.view(np.uint32)
    nearest_even = np.add(bits, 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(array), 0x7FC0, nearest_even).astype(np.uint16).view(BFLOAT16)


def canonical(array: Array) -> Array:
    """Returns `array`, or a copy if its byte order or its kind of string needs converting."""
    if array.dtype in NUMBERS:
        return array
    array = cast(array, as_dtype(array.dtype))
    if array.dtype == STRING and not all(isinstance(item, str) for item in array.flat):
        raise TypeError("an array of objects must hold only str")
    return array
