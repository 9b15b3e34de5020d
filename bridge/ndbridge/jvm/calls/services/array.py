"""What Java does with arrays that is not an op of the table."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from ndbridge.array import comparison, handles
from ndbridge.jvm.calls.registry import JavaArray, JavaShape, service
from ndbridge.memory import context
from ndbridge.ops import dispatch, sparse
from ndbridge.ops.values import SparseFormat


class Named(NamedTuple):
    """An array from a file."""

    name: str | None
    array: JavaArray


@service(shallow=True)
def create_coo(data: JavaArray, indices: JavaArray, shape: JavaShape) -> JavaArray:
    return sparse.create_coo(data, indices, shape)


@service(shallow=True)
def create_csr(
    data: JavaArray, indptr: JavaArray, columns: JavaArray, shape: JavaShape
) -> JavaArray:
    return sparse.create_csr(data, indptr, columns, shape)


@service(shallow=True)
def create_row_sparse(data: JavaArray, rows: JavaArray, shape: JavaShape) -> JavaArray:
    return sparse.create_row_sparse(data, rows, shape)


@service(shallow=True)
def to_sparse(value: JavaArray, form: Annotated[SparseFormat, "SparseFormat"]) -> JavaArray:
    return sparse.to_sparse(value, form)


@service(shallow=True)
def content_equals(value: JavaArray, other: Any) -> bool:
    return comparison.content_equals(value, other)


@service(shallow=True)
def all_close(value: JavaArray, other: JavaArray, rtol: float, atol: float, nan: bool) -> bool:
    return comparison.all_close(value, other, rtol, atol, nan)


@service
def invoke(name: str, inputs: list[JavaArray], params: dict[str, Any]) -> list[JavaArray]:
    """Runs any op by its name. It may be one that a user registered."""
    return dispatch.find(name).invoke(inputs, params)


@service
def read_numpy(path: str) -> list[Named] | None:
    """Returns the arrays of a file, if it is one of NumPy's."""
    from ndbridge.array import files

    if not files.is_numpy_file(Path(path)):
        return None
    arrays = files.read(Path(path))
    return [Named(name or None, context.adopt(array)) for name, array in arrays.items()]


@service(shallow=True)
def claim(handle: int) -> JavaArray:
    """Returns a handle for Java of an array that Python holds."""
    value: JavaArray = handles.table[handle]
    return value


@service(shallow=True)
def lend(values: list[JavaArray]) -> list[int]:
    """Returns handles for Python, which it owns, of arrays that Java holds."""
    return [handles.register(value, handles.PYTHON) for value in values]
