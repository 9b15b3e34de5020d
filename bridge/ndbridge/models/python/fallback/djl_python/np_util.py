"""The bytes of DJL's `NDList.encode`, to and from NumPy arrays."""

import io
from typing import Any

import numpy as np

from ndbridge.array import ndlist
from ndbridge.memory.dtypes import canonical


def has_arrays(data: bytes | bytearray) -> bool:
    """Tells whether `data` starts as what `from_nd_list` reads."""
    return data.startswith((b"\x93NUMPY", b"PK\3\4")) or ndlist.is_encoded(data)


def from_nd_list(encoded: bytes | bytearray) -> list[Any]:
    """Returns copies of the arrays in an encoded NDList, or in an `.npy` or `.npz` file."""
    if encoded.startswith(b"\x93NUMPY"):
        return [np.load(io.BytesIO(encoded))]
    if encoded.startswith(b"PK"):
        with np.load(io.BytesIO(encoded)) as archive:
            return list(archive.values())
    return [array for _, array in ndlist.decode(encoded)]


def to_nd_list(np_list: Any) -> bytearray:
    """Encodes an array, or a list of them."""
    arrays = np_list if isinstance(np_list, list | tuple) else [np_list]
    return ndlist.encode([(None, canonical(np.asarray(array))) for array in arrays])
