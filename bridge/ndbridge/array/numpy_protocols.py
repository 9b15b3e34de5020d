"""NumPy's own functions, such as `np.mean`, called on an NDArray.

They run on the array's memory and give what NumPy gives. Only where a gradient is being recorded
do they become the engine's ops, because NumPy would lose it. One that has no op then gives a result
through which a backward pass fails.

NumPy would round a sum of bfloat16 at each step, so that 1,000 ones make 256. A function that
combines elements therefore gets such an array as float32.
"""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ndbridge.array.numpy_methods import NumPyMethods
from ndbridge.gradients import tape
from ndbridge.memory import context
from ndbridge.memory.dtypes import BFLOAT16, HALVES, INEXACT, Array
from ndbridge.ops import dispatch, stacks
from ndbridge.ops.table.declare import as_value, from_nested
from ndbridge.ops.values import Sparse, Tracked, dense

if TYPE_CHECKING:
    from typing_extensions import Self

_REFLECTED = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.power: "__rpow__",
    np.matmul: "__rmatmul__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
    np.bitwise_and: "__and__",
    np.bitwise_or: "__or__",
    np.bitwise_xor: "__xor__",
}
"""What NumPy calls for `numpy_array + ours` and its kin, and the operator that answers."""

_SAME_NAME = """add maximum minimum square sqrt cbrt exp log log2 log10 sin cos tan sinh cosh tanh
    sum prod mean var std max min cumsum cumprod reshape transpose swapaxes squeeze expand_dims
    ravel copy clip dot trace diagonal astype"""
_RENAMED = {
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "remainder": "mod",
    "power": "pow",
    "negative": "neg",
    "absolute": "abs",
    "matmul": "mat_mul",
    "amax": "max",
    "amin": "min",
    "broadcast_to": "broadcast",
    **{f"arc{name}": f"a{name}" for name in "sin cos tan tan2 sinh cosh tanh".split()},
}
_METHODS = {getattr(np, name): name for name in _SAME_NAME.split()}
_METHODS |= {getattr(np, theirs): ours for theirs, ours in _RENAMED.items()}
_MOST_ARGUMENTS = {"sum": 2, "prod": 2, "mean": 2, "max": 2, "min": 2}
"""Past these, NumPy's positional arguments mean something else than the method's."""
_SHAPE_ONLY = {np.zeros_like, np.ones_like, np.empty_like, np.full_like}
_MOVING = """astype broadcast_to concatenate copy copyto expand_dims fill_diagonal flip hstack
    may_share_memory moveaxis place put put_along_axis putmask ravel repeat reshape result_type roll
    shares_memory split squeeze stack swapaxes take take_along_axis tile transpose vstack where"""
_COMBINE_NOTHING = _SHAPE_ONLY | {getattr(np, name) for name in _MOVING.split()}


class NumPyProtocols(NumPyMethods):
    """Lets NumPy's functions take the array."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **named: Any) -> Any:
        if method == "__call__" and not named and ufunc in _REFLECTED and _is_plain(inputs[0]):
            # As an operator it gives an NDArray. NumPy takes some dtypes that the op refuses.
            with contextlib.suppress(TypeError):
                return getattr(self, _REFLECTED[ufunc])(inputs[0])
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return self._call(function, function, inputs, named)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Collection[type],
        args: Sequence[Any],
        named: Mapping[str, Any],
    ) -> Any:
        def without_dispatch(*args: Any, **named: Any) -> Any:
            return np.empty(0).__array_function__(function, [np.ndarray], args, named)

        if not all(issubclass(kind, np.ndarray | NumPyProtocols) for kind in types):
            return NotImplemented
        if function.__module__ == "numpy.linalg":
            deep = functools.partial(stacks.run_deep, without_dispatch)
            return self._call(function, deep, args, named)
        return self._call(function, without_dispatch, args, named)

    def _call(
        self, function: Any, run: Callable[..., Any], args: Sequence[Any], named: Mapping[str, Any]
    ) -> Any:
        arrays = _arrays_in([*args, *named.values()]) if _is_recording() else ()
        recorded = [value for x in arrays if isinstance(value := x._get(), Tracked)]
        if recorded:
            with contextlib.suppress(TypeError):  # The op lacks one of NumPy's arguments.
                return self._call_op(function, args, named)
        widens = _combines_elements(function)
        keywords = {key: _unwrap(value, widens and key != "out") for key, value in named.items()}
        result = run(*_unwrap(args, widens), **keywords)
        targets = named.get("out")
        if recorded and function not in _SHAPE_ONLY and _is_inexact(result):
            reason = (
                f"no gradient flows through NumPy's {function.__name__}: use NDArray's methods, "
                "or call stop_gradient() first"
            )
            warnings.warn(reason, stacklevel=3)
            if targets is None:
                return self._dead_end(result, recorded, reason)
        if isinstance(targets, tuple) and len(targets) == 1:
            (targets,) = targets
        return targets if isinstance(targets, NumPyProtocols) else result

    def _dead_end(self, result: Any, sources: Sequence[Tracked], reason: str) -> Any:
        """Returns NumPy's floats as arrays that fail the backward pass which comes to them."""
        if isinstance(result, list | tuple):
            rebuild = getattr(result, "_make", type(result))
            return rebuild(self._dead_end(item, sources, reason) for item in result)
        if not _is_plain(result) or result.dtype not in INEXACT | HALVES:
            return result
        copy = context.copy_of(np.asarray(result))
        return self._wrap(tape.refuse_gradient(copy, sources, reason))

    def _call_op(self, function: Any, args: Sequence[Any], named: Mapping[str, Any]) -> Any:
        if function is np.where and len(args) == 3:
            return self._operand(args[1])._select(args[0], args[2])
        if function in (np.concatenate, np.stack) and named.get("axis", 0) is not None:
            first, *others = args[0]
            join = NumPyMethods.stack if function is np.stack else NumPyMethods.concat
            return join(self._operand(first), others, *args[1:], **named)
        name = _METHODS.get(function)
        if name is None or not 0 < len(args) <= _MOST_ARGUMENTS.get(name, len(args)):
            raise TypeError(f"no op stands for {function}")
        return getattr(self._operand(args[0]), name)(*args[1:], **named)

    def _operand(self, item: Any) -> Self:
        value = as_value(item)
        return self._wrap(value) if hasattr(value, "shape") else self._constant(from_nested(value))

    def _for_numpy(self, widens: bool) -> Array:
        """Returns the memory, or else a read-only copy, because a write to that would be lost."""
        value = self._get()
        if not (widens and value.dtype == BFLOAT16) and not isinstance(value, Sparse):
            return dispatch.expose(value)
        copy: Array = self._readable() if widens else dense(value)
        copy.flags.writeable = False
        return copy


def _is_recording() -> bool:
    return dispatch.recorder is not None


def _combines_elements(function: Any) -> bool:
    if isinstance(function, np.ufunc):
        return function.signature is not None
    return function not in _COMBINE_NOTHING and function.__name__ != "at"


def _is_plain(item: object) -> bool:
    return type(item) is np.ndarray or isinstance(item, np.generic)


def _is_inexact(result: Any) -> bool:
    if isinstance(result, list | tuple):
        return any(map(_is_inexact, result))
    is_numpys = isinstance(result, np.ndarray | np.generic)
    return is_numpys and (result.dtype.kind in "fc" or result.dtype == BFLOAT16)


def _arrays_in(item: Any) -> Iterator[NumPyProtocols]:
    if isinstance(item, NumPyProtocols):
        yield item
    elif type(item) in (list, tuple):
        for part in item:
            yield from _arrays_in(part)


def _unwrap(item: Any, widens: bool) -> Any:
    if isinstance(item, NumPyProtocols):
        return item._for_numpy(widens)
    return type(item)(_unwrap(x, widens) for x in item) if type(item) in (list, tuple) else item
