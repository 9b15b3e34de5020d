"""Arithmetic, the functions of mathematics and activations. `maps.h` says what they all take."""

import functools
from collections.abc import Callable
from typing import Any

from ndbridge.kernels.native.library import compiled
from ndbridge.kernels.numpy.indexing import by_rows
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.registry import kernel, register

_ARITHMETIC = (
    "add sub mul div mod maximum minimum clip _select _masked _unless_less _maximum_gradient"
)
_ROUNDING = "neg abs sign round floor ceil trunc"
_FUNCTIONS = (
    "square sqrt exp log log2 log10 xlogy erfinv sin cos tan asin acos atan atan2 sinh cosh"
)
_ACTIVATIONS = "sigmoid tanh erf soft_plus soft_sign leaky_relu elu gelu swish mish"
_library = vars(compiled)


def _map(name: str) -> Callable[..., Any]:
    key = f"map_{name.lstrip('_')}"
    return lambda *operands: _library[key](*operands)


def _pow(x: Any, y: Any, *target: Any) -> Any:
    if getattr(y, "ndim", 0) == 0:
        if y == 0.5:  # As in NumPy and PyTorch, even for -0.0 and -inf.
            return compiled.map_sqrt(x, *target)
        if y in (2, 3):
            return (compiled.map_square if y == 2 else compiled.map_cube)(x, *target)
    return compiled.map_pow(x, y, *target)


def _compare(test: Callable[..., Any], x: Array, y: Array) -> Any:
    """Takes operands as they are. NumPy is the quicker where one flat loop does."""
    is_flat = x.flags.forc and (not y.ndim or (y.shape, y.strides) == (x.shape, x.strides))
    return NotImplemented if is_flat or not x.dtype == y.dtype == FLOAT32 else test(x, y)


@kernel("native", {FLOAT32})
def where(x: Array, condition: Array, other: Array) -> Any:
    return compiled.map_select(x, by_rows(condition, x), other)


_KERNELS = {
    **{op: _map(op) for op in f"{_ARITHMETIC} {_ROUNDING} {_FUNCTIONS} {_ACTIVATIONS}".split()},
    **{f"_{op}_gradient": _map(f"{op}_gradient") for op in _ACTIVATIONS.split()},
    "pow": _pow,
    "relu": _map("relu"),
    "_relu_gradient": _map("masked"),
}
for _op, _function in _KERNELS.items():
    register(_op, "native", {FLOAT32}, _function, is_ufunc=True)
for _op in ("eq", "neq", "gt", "gte", "lt", "lte"):
    register(_op, "native", {FLOAT32}, functools.partial(_compare, _map(_op)), least=2048)
