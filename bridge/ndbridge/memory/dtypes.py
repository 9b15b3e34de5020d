"""DJL's data types as NumPy dtypes, and conversion between them."""

from typing import Any, TypeAlias

import ml_dtypes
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
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
"""To NumPy its kind is "V", not "f", and neither a buffer nor `__array_interface__` can name it."""
STRING: DType = np.dtype(object)

INTEGERS = frozenset(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
HALVES = frozenset({FLOAT16, BFLOAT16})
FLOATS = frozenset({FLOAT32, FLOAT64})
INEXACT = FLOATS | {COMPLEX64}
REALS = INTEGERS | FLOATS
ORDERED = REALS | {BOOL}
NUMBERS = ORDERED | {COMPLEX64}
ALL = NUMBERS | HALVES | {STRING}

_STORED_BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
"""How the pickles and .npy files of version 0.1.0 have it."""
_OWN = {dtype: dtype for dtype in ALL} | {_STORED_BFLOAT16: BFLOAT16}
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
    dtype = dtype if dtype.isnative else dtype.newbyteorder("=")
    if dtype not in _OWN:
        raise TypeError(f"DJL has no dtype {dtype}; it has {', '.join(sorted(map(name_of, ALL)))}")
    return _OWN[dtype]


def cast(array: Array, dtype: DType) -> Array:
    """Returns `array` itself if it has `dtype`, else a converted copy that the caller owns."""
    source = array.dtype
    if source == dtype:
        return array
    if source.kind in "biuf" and dtype.kind in "biuf":
        return array.astype(dtype)
    if STRING in (source, dtype) and (dtype != STRING or source.kind not in "UT"):
        raise TypeError(f"cannot convert {name_of(source)} to {name_of(dtype)}")
    if source in (BFLOAT16, _STORED_BFLOAT16):
        return cast(array.view(BFLOAT16).astype(FLOAT32), dtype)
    if source.kind == "c" and dtype.kind not in "cb":
        array = array.real
    return array.astype(dtype)


def widen(array: Array) -> Array:
    """Returns `array` in double precision: itself, or a copy that the caller owns."""
    kind = array.dtype.kind
    if kind in "fc":
        return array.astype(FLOAT64 if kind == "f" else np.complex128, copy=False)
    return cast(array, FLOAT64)


def canonical(array: Array) -> Array:
    """Returns `array`, or a copy if its byte order or its kind of string needs converting."""
    if array.dtype in NUMBERS:
        return array
    array = cast(array, as_dtype(array.dtype))
    if array.dtype == STRING and not all(isinstance(item, str) for item in array.flat):
        raise TypeError("an array of objects must hold only str")
    return array
