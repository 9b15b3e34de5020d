"""Memory coming in: borrowed where a reference keeps it alive, copied where none can."""

import logging
import math
import mmap
import operator
import sys
import weakref
from array import ArrayType
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from ndbridge.memory import context, dlpack, guard, loans
from ndbridge.memory.dtypes import (
    STRING,
    UINT8,
    Array,
    DType,
    DTypeLike,
    as_dtype,
    canonical,
    name_of,
)
from ndbridge.memory.layout import Ints, Shape, byte_interface, checked_shape

Semantics: TypeAlias = Literal["copy", "borrow", "borrow_mutable"]

_RESIZABLE = (mmap.mmap, bytearray, ArrayType)

_log = logging.getLogger("ndbridge")


class Hold:
    """The base of an array over an address, and the one reference that keeps its bytes alive."""

    base: Array | None = None
    """Continues the `.base` chain, where the bytes are those of another storage."""

    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        self.owner = owner
        self.__array_interface__ = interface
        self.on_done: Callable[[], object] | None = None

    def __del__(self) -> None:
        # The owner goes first, so that `on_done` may close or resize the buffer.
        self.owner = None
        if self.on_done is not None:
            self.on_done()


class _Seal:
    """Guard mode's witness that memory borrowed as immutable did not change."""

    def __init__(self, source: Array) -> None:
        self._source = source
        self._checksum = guard.checksum(source)
        self._origin = guard.caller()
        _seals.add(self)

    def verify(self) -> None:
        before, self._checksum = self._checksum, guard.checksum(self._source)
        if before != self._checksum:
            message = f"memory borrowed as immutable was written to; borrowed at:\n{self._origin}"
            _log.error(message)
            _violations.append(message)

    __del__ = verify


_seals: weakref.WeakSet[_Seal] = weakref.WeakSet()
_violations: deque[str] = deque(maxlen=100)


def take_violations() -> list[str]:
    """Returns, and forgets, the writes to immutable memory that guard mode has found."""
    for seal in list(_seals):
        seal.verify()
    return [_violations.popleft() for _ in range(len(_violations))]


def view_of(source: Any) -> Array:
    """Returns an array over a buffer or a DLPack producer. The array holds `source`."""
    if type(source) is np.ndarray:
        return source
    if isinstance(source, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask: pass array.filled(value)")
    if isinstance(source, np.ndarray | np.generic):
        return np.asarray(source)
    if hasattr(source, "__dlpack__"):
        return dlpack.consume(source)
    if loans.begin(source):
        return loans.end_with(np.asarray(memoryview(source)), source)
    return np.asarray(memoryview(source))


def from_buffer(
    buffer: Any,
    shape: Ints | None,
    dtype: DTypeLike | None,
    semantics: Semantics,
    on_done: Callable[[], object] | None = None,
) -> Array:
    """Returns a copy of `buffer`, or a view that holds it until every derived view is gone."""
    if semantics not in get_args(Semantics):
        raise ValueError(f"semantics must be one of {get_args(Semantics)}, not {semantics!r}")
    if on_done is not None and not callable(on_done):
        raise TypeError(f"on_done must be callable, not {type(on_done).__name__}")
    source = _reinterpret(view_of(buffer), shape, dtype)
    if semantics == "copy":
        copy = context.copy_of(canonical(source))
        del source
        if on_done is not None:
            on_done()
        return copy
    if as_dtype(source.dtype) != source.dtype or source.dtype == STRING:
        raise ValueError(f"memory of dtype {source.dtype} cannot be shared: use semantics='copy'")
    writable = semantics == "borrow_mutable"
    if writable and not source.flags.writeable:
        raise ValueError("the buffer is read-only: use semantics='borrow' or 'copy'")
    owner = _Seal(source) if guard.ENABLED and not writable else source
    return _borrow(owner, source, writable, on_done)


def from_bytes(view: memoryview, shape: Shape, dtype: DType) -> Array:
    """Returns an array that takes over the loan of a Java buffer, whose size Java has checked."""
    root = loans.end_with(np.frombuffer(view, UINT8), view.obj)
    if guard.ENABLED and view.readonly:
        root = _borrow(_Seal(root), root, writable=False)
    else:
        context.register_borrowed(root, root.nbytes)
    return np.ndarray(shape, dtype, root)


def share(source: Array) -> Array:
    """Returns an engine array over `source` that holds it, or a copy if that cannot be shared."""
    if context.storage_of(source) is not None:
        return source.view()
    if as_dtype(source.dtype) != source.dtype or source.dtype == STRING:
        return context.copy_of(canonical(source))
    return _borrow(source, source, source.flags.writeable)


def from_address(address: int, shape: Ints, dtype: DTypeLike, owner: object) -> Array:
    """Returns a view of the memory at `address` that holds `owner`, or without one, a copy."""
    element = _fixed_size(dtype)
    sizes = checked_shape(shape, element)
    nbytes = math.prod(sizes) * element.itemsize
    address = operator.index(address)
    if nbytes == 0:
        return context.alloc(sizes, element)
    if not 0 < address <= 2**64 - nbytes:
        raise ValueError(f"{address:#x} is not the address of {nbytes} bytes")
    source = np.asarray(Hold(owner, byte_interface(address, nbytes))).view(element).reshape(sizes)
    if owner is None:
        return context.copy_of(source)
    return _borrow(source, source, writable=not _is_read_only(owner))


def take_results(results: list[Any]) -> list[Array]:
    """Empties a list of what user code returned, and gives arrays that no later call can change.

    An array that nothing else refers to is adopted, and a view of an engine array stays one.
    Anything else is copied, because the code that kept it may write to it again.
    """
    arrays = []
    while results:
        alone = _references(results) == _ALONE
        array = canonical(view_of(results.pop()))
        if context.storage_of(array) is not None:
            arrays.append(array.view())
        elif alone and (array.flags.owndata or _is_sole_view(array)):
            arrays.append(context.adopt(array))
        else:
            arrays.append(context.copy_of(array))
    return arrays[::-1]


def _references(items: list[Any]) -> int:
    return sys.getrefcount(items[-1])


_ALONE = _references([object()])


def _is_sole_view(array: Array) -> bool:
    owns = isinstance(array.base, np.ndarray) and array.base.flags.owndata
    return owns and _references([array.base]) == _ALONE + 1


def _borrow(
    owner: object, source: Array, writable: bool, on_done: Callable[[], object] | None = None
) -> Array:
    interface = source.__array_interface__
    interface["data"] = (interface["data"][0], not writable)
    # NumPy holds such a base but does not lock it, so it could be closed or resized under us.
    base = context.root_of(source).base
    hold = Hold((owner, memoryview(base)) if isinstance(base, _RESIZABLE) else owner, interface)
    root = np.asarray(hold)
    low, high = (0, source.nbytes) if source.flags.forc else np.lib.array_utils.byte_bounds(source)
    context.register_borrowed(root, high - low)
    hold.on_done = on_done
    # The interface cannot name bfloat16.
    return root if root.dtype == source.dtype else root.view(source.dtype)


def _is_read_only(owner: Any) -> bool:
    try:
        return memoryview(owner).readonly
    except (TypeError, ValueError):
        return False


def _fixed_size(spec: DTypeLike) -> DType:
    dtype = as_dtype(spec)
    if dtype == STRING:
        raise TypeError("raw memory cannot hold strings")
    if dtype.kind in "iufc" and not np.dtype(spec).isnative:
        raise ValueError(f"raw memory must be in native byte order, not {np.dtype(spec)}")
    return dtype


def _reinterpret(source: Array, shape: Ints | None, spec: DTypeLike | None) -> Array:
    if shape is None and spec is None:
        return source
    dtype = source.dtype if spec is None else _fixed_size(spec)
    if dtype != source.dtype and source.dtype.str[1:] not in ("u1", "i1", "S1"):
        raise TypeError(f"the buffer holds {name_of(source.dtype)}, not {name_of(dtype)}")
    sizes = _whole_shape(source, dtype) if shape is None else checked_shape(shape, dtype)
    if (sizes, dtype) == (source.shape, source.dtype):
        return source
    if not source.flags.c_contiguous:
        raise ValueError("only a C-contiguous buffer can be given another shape or dtype")
    nbytes = math.prod(sizes) * dtype.itemsize
    if nbytes > source.nbytes:
        raise ValueError(
            f"the buffer is too small: shape {sizes} of {name_of(dtype)} needs {nbytes} bytes, "
            f"and it has {source.nbytes}"
        )
    return source.reshape(-1).view(np.uint8)[:nbytes].view(dtype).reshape(sizes)


def _whole_shape(source: Array, dtype: DType) -> Shape:
    if dtype == source.dtype:
        return source.shape
    if source.nbytes % dtype.itemsize:
        raise ValueError(f"{source.nbytes} bytes are not a whole number of {name_of(dtype)}")
    return (source.nbytes // dtype.itemsize,)
