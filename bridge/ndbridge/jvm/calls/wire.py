"""The numbers that stand for dtypes and sparse formats in a call. The build gives them to Java."""

from typing import Any

import numpy as np

from ndbridge.memory.dtypes import BFLOAT16, STRING, DType
from ndbridge.memory.layout import Shape
from ndbridge.ops.values import Sparse, Tracked

# In the order of DJL's DataType, which the build checks.
DTYPES: dict[str, Any] = {
    "FLOAT32": np.dtype(np.float32),
    "FLOAT64": np.dtype(np.float64),
    "FLOAT16": np.dtype(np.float16),
    "UINT8": np.dtype(np.uint8),
    "INT32": np.dtype(np.int32),
    "INT8": np.dtype(np.int8),
    "INT64": np.dtype(np.int64),
    "BOOLEAN": np.dtype(np.bool_),
    "COMPLEX64": np.dtype(np.complex64),
    "UNKNOWN": None,
    "STRING": STRING,
    "BFLOAT16": BFLOAT16,
    "UINT64": np.dtype(np.uint64),
    "UINT32": np.dtype(np.uint32),
    "UINT16": np.dtype(np.uint16),
    "INT16": np.dtype(np.int16),
}
ORDINALS: dict[DType, int] = {d: n for n, d in enumerate(DTYPES.values()) if d is not None}

FORMATS = {"DENSE": "dense", "ROW_SPARSE": "row_sparse", "CSR": "csr", "COO": "coo"}
_FORMAT_NUMBERS = {name: number for number, name in enumerate(FORMATS.values())}


def describe_array(value: object) -> tuple[int, int, Shape]:
    """Returns the dtype, format and shape of whatever in a reply is not plain data."""
    if type(value) is Tracked:  # Each result of a training step comes here.
        return ORDINALS[value.dtype], _FORMAT_NUMBERS["dense"], value.shape
    if not isinstance(value, Sparse) and type(value) is not np.ndarray:
        raise TypeError(f"Java cannot take a {type(value).__name__}")
    sparse_format = value.format if isinstance(value, Sparse) else "dense"
    return ORDINALS[value.dtype], _FORMAT_NUMBERS[sparse_format], value.shape
