"""DLPack in and out. NumPy does the work; this adds bfloat16, which NumPy refuses."""

import ctypes
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import BFLOAT16, STRING, Array

_UINT, _BFLOAT = 1, 4
# Where DLDataType.code lies in DLManagedTensor and DLManagedTensorVersioned, on a 64-bit machine.
_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _type_code(capsule: object) -> ctypes.c_uint8:
    name = _capsule_name(capsule)
    return ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _CODE_OFFSETS[name])


class _Relabelled:
    """A producer whose bfloat16 is presented as uint16."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.was_bfloat16 = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._producer.__dlpack__(**options)
        code = _type_code(capsule)
        if code.value == _BFLOAT:
            code.value, self.was_bfloat16 = _UINT, True
        return capsule


def consume(producer: Any) -> Array:
    """Returns an array over the producer's memory, which it holds."""
    source = _Relabelled(producer)
    array = np.from_dlpack(source)
    return array.view(BFLOAT16) if source.was_bfloat16 else array


def produce(array: Array, **options: Any) -> Any:
    """Returns a capsule that holds `array` until its consumer lets go."""
    if array.dtype == STRING:
        raise BufferError("DLPack has no string dtype")
    if array.ndim and min(array.strides) < 0:
        # PyTorch aborts on a negative stride, and Paddle reads the wrong elements.
        if options.get("copy") is False:
            raise BufferError("an array with negative strides can only be exported as a copy")
        array = array.copy()
    if array.dtype != BFLOAT16:
        return array.__dlpack__(**options)
    capsule = array.view(np.uint16).__dlpack__(**options)
    _type_code(capsule).value = _BFLOAT
    return capsule
