"""NumPy arrays to and from any DJL engine, by DJL's own API and not by ndbridge's."""

import jpype
import numpy as np

_NAMES = {"bool": "BOOLEAN"}


def shape(*sizes):
    return jpype.JClass("ai.djl.ndarray.types.Shape")(jpype.JArray(jpype.JLong)(list(sizes)))


def data_type(name):
    return jpype.JClass("ai.djl.ndarray.types.DataType").valueOf(_NAMES.get(name, name.upper()))


def ndlist(*arrays):
    result = jpype.JClass("ai.djl.ndarray.NDList")()
    for array in arrays:
        result.add(array)
    return result


def create(manager, values):
    """Returns a copy in memory of the engine's own."""
    values = np.asarray(values)
    if values.dtype == np.complex64:
        return create(manager, np.stack([values.real, values.imag], -1)).complex()
    buffer = manager.allocateDirect(max(values.nbytes, 1))
    memoryview(buffer).cast("B")[: values.nbytes] = values.tobytes()
    array = manager.create(
        buffer.limit(values.nbytes), shape(*values.shape), data_type(values.dtype.name)
    )
    return array.duplicate()


def read(array):
    name = str(array.getDataType()).replace("boolean", "bool")
    if name == "complex64":
        parts = read(array.duplicate().real())
        return np.asarray(parts.view(np.complex64)[..., 0])
    sizes = tuple(array.getShape().getShape())
    if array.isEmpty():
        return np.empty(sizes, name)
    return np.frombuffer(bytes(array.toByteBuffer().array()), name).reshape(sizes)
