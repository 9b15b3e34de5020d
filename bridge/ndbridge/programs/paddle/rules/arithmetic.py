"""Ops on each element, and products of matrices."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ndbridge.memory.dtypes import BOOL, FLOAT32, FLOAT64, UINT8, DType
from ndbridge.programs.building import Tensor, emit, stop_gradient
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import RULES, only, rule
from ndbridge.programs.paddle.rules.steps import known, reshape, scalar, shape_of, where


def _floating(x: Tensor) -> Tensor:
    return x if x.dtype.kind == "f" else x.astype(FLOAT32)


def _onnx(op: str) -> Callable[..., Tensor]:
    return lambda *operands: emit(op, *operands)


def _with_slope_of(plain: Tensor, exact: Tensor) -> Tensor:
    """Returns `exact` with the gradient of `plain`, as its own would be 0 / 0 in places."""
    is_finite = emit("Abs", plain) < math.inf
    return where(is_finite, plain + stop_gradient(exact - plain), stop_gradient(exact))


def _log1p(x: Tensor) -> Tensor:
    """The quotient undoes the rounding of the sum, which would lose all of a small `x`."""
    total = x + 1
    is_exact, plain = total.equals(1) | emit("IsInf", x, detect_negative=0), emit("Log", total)
    return _with_slope_of(plain, where(is_exact, x, plain * (x / (total - 1))))


def _expm1(x: Tensor) -> Tensor:
    """The quotient undoes the rounding of the power, as for `_log1p`."""
    power = emit("Exp", x)
    near_zero = where(power.equals(1), x, (power - 1) * (x / emit("Log", power)))
    return _with_slope_of(power - 1, where(emit("Abs", x) < 1, near_zero, power - 1))


_OF_FLOATS: dict[str, Callable[[Tensor], Tensor]] = {
    **{
        name: _onnx(name.capitalize())
        for name in "acos asin atan cos cosh erf exp log reciprocal sin sinh sqrt tan".split()
    },
    "expm1": _expm1,
    "log1p": _log1p,
    "log2": lambda x: emit("Log", x) / math.log(2),
    "log10": lambda x: emit("Log", x) / math.log(10),
    "rsqrt": lambda x: emit("Reciprocal", emit("Sqrt", x)),
    "isnan": _onnx("IsNaN"),
    "isinf": _onnx("IsInf"),
    "isfinite": lambda x: emit("Abs", x) < math.inf,
}
_ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "ceil": _onnx("Ceil"),
    "floor": _onnx("Floor"),
    "trunc": lambda x: where(x < 0, emit("Ceil", x), emit("Floor", x)),
}


def _of_floats(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: function(_floating(x))


def _rounding(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: function(x) if x.dtype.kind == "f" else x


RULES.update({name: _of_floats(function) for name, function in _OF_FLOATS.items()})
RULES.update({name: _rounding(function) for name, function in _ROUNDINGS.items()})
RULES.update(
    abs=_onnx("Abs"),
    square=lambda x: x * x,
    logical_not=lambda x: ~x.astype(BOOL),
    bitwise_not=lambda x: ~x if x.dtype == BOOL else emit("BitwiseNot", x),
)


@rule()
def sign(x: Tensor) -> Tensor:
    return where(x > 0, 1, where(x < 0, -1, stop_gradient(x)))


@rule("round")
def round_(x: Tensor, *, decimals: int = 0) -> Tensor:
    only(decimals == 0, "decimals")
    return emit("Round", x) if x.dtype.kind == "f" else x


def _common_dtype(x: Tensor, y: Tensor) -> DType:
    floats = [each.dtype for each in (x, y) if each.dtype.kind == "f"]
    return np.result_type(*(floats or (x.dtype, y.dtype)))


def _binary(names: str, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    @rule(names)
    def apply(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
        """In a .pdmodel, the operand with fewer axes may line up with the other from `axis` on."""
        only(axis >= -1, f"axis={axis}")
        dtype = _common_dtype(x, y)
        if axis != -1 and (spare := abs(x.rank - y.rank) - axis) > 0:
            ends = range(-spare, 0)
            x, y = (
                (x, steps.unsqueeze(y, *ends))
                if x.rank > y.rank
                else (steps.unsqueeze(x, *ends), y)
            )
        return function(x.astype(dtype), y.astype(dtype))


def _remainder(x: Tensor, y: Tensor) -> Tensor:
    """Its sign is the divisor's."""
    if x.dtype.kind != "f":
        return emit("Mod", x, y)
    rest = emit("Mod", x, y, fmod=1)
    return where(((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0)), rest + y, rest)


def _floor_divide(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.kind == "f":
        return where(y.equals(0), x / y, emit("Round", (x - _remainder(x, y)) / y))
    quotient = x / y
    was_rounded_up = ~(quotient * y).equals(x) & emit("Xor", x < 0, y < 0)
    return quotient - was_rounded_up.astype(x.dtype)


def _logical(op: str, x: Tensor, y: Tensor) -> Tensor:
    return emit(op, x.astype(BOOL), y.astype(BOOL))


def _bitwise(op: str, x: Tensor, y: Tensor) -> Tensor:
    return emit(op if x.dtype == BOOL else f"Bitwise{op}", x, y)


for _name, _op in {
    "subtract": "Sub",
    "divide": "Div",
    "elementwise_pow": "Pow",
    "maximum": "Max",
    "minimum": "Min",
    "equal": "Equal",
    "greater_than": "Greater",
    "greater_equal": "GreaterOrEqual",
    "less_than": "Less",
    "less_equal": "LessOrEqual",
}.items():
    _binary(_name, _onnx(_op))
for _op in ("And", "Or", "Xor"):
    _binary(f"logical_{_op.lower()}", functools.partial(_logical, _op))
    _binary(f"bitwise_{_op.lower()}", functools.partial(_bitwise, _op))
_binary("add", lambda x, y: x | y if x.dtype == BOOL else x + y)
_binary("multiply", lambda x, y: x & y if x.dtype == BOOL else x * y)
_binary("not_equal", lambda x, y: ~x.equals(y))
_binary("remainder", _remainder)
_binary("floor_divide", _floor_divide)


@rule()
def atan2(y: Tensor, x: Tensor) -> Tensor:
    y, x = _floating(y), _floating(x)

    def is_negative(z: Tensor) -> Tensor:  # Which -0.0 is too.
        return (z < 0) | (1 / z < 0)

    is_diagonal = emit("IsInf", x) & emit("IsInf", y)
    slope = where(y.equals(0) & x.equals(0), y, where(is_diagonal, sign(y) * sign(x), y / x))
    angle = emit("Atan", slope)
    angle = where(is_negative(x), where(is_negative(y), angle - math.pi, angle + math.pi), angle)
    is_steep = emit("Abs", y) > emit("Abs", x)
    return _with_slope_of(emit("Atan", where(is_steep, -x, y) / where(is_steep, y, x)), angle)


@rule()
def scale(x: Tensor, factor: Tensor, *, bias: float = 0, bias_after_scale: bool = True) -> Tensor:
    if bias and not bias_after_scale:
        x = x + scalar(bias, x.dtype)
    if factor.value is None or known(factor) != [1]:
        x = x * scalar(factor, x.dtype)
    return x + scalar(bias, x.dtype) if bias and bias_after_scale else x


@rule()
def increment(x: Tensor, *, value: float = 1) -> Tensor:
    return x + scalar(value, x.dtype)


@rule("pow")
def power(x: Tensor, y: Tensor | float) -> Tensor:
    if x.dtype.kind == "f":
        return emit("Pow", x, scalar(y, x.dtype))
    exponent = scalar(y, FLOAT64)
    if exponent.value is None or not (exponent.value >= 1 and float(exponent.value).is_integer()):
        return emit("Pow", x, exponent)
    result = x  # Pow goes through a double, and would lose the last digits that Paddle keeps.
    for bit in f"{int(exponent.value):b}"[1:]:
        result = result * result * x if bit == "1" else result * result
    return result


@rule()
def clip(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return emit("Clip", x, scalar(low, x.dtype), scalar(high, x.dtype))


@rule()
def cast(x: Tensor, *, dtype: DType) -> Tensor:
    only(dtype.kind in "biuf", f"the dtype {dtype}")
    return x.astype(dtype)


@rule()
def assign(x: Tensor) -> Tensor:
    return x


@rule()
def share_data(x: Tensor) -> Tensor:
    """This is how `detach` is saved."""
    return stop_gradient(x)


@rule()
def assign_out(x: Tensor, target: Tensor) -> Tensor:
    return x


@rule()
def add_n(parts: list[Tensor]) -> Tensor:
    first, *others = parts
    for other in others:
        first = first + steps.matching(other, shape_of(other), shape_of(first))
    return first


@rule("where")
def choose(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    if x.dtype == BOOL:
        return where(condition, x.astype(UINT8), y.astype(UINT8)).astype(BOOL)
    return where(condition, x, y.astype(x.dtype))


@rule()
def masked_fill(x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    return choose(mask, value.astype(x.dtype), x)


def _flipped(x: Tensor, is_flipped: bool) -> Tensor:
    if not is_flipped or x.rank < 2:
        return x
    return steps.transpose(x, *range(x.rank - 2), x.rank - 1, x.rank - 2)


@rule()
def matmul(x: Tensor, y: Tensor, *, transpose_x: bool = False, transpose_y: bool = False) -> Tensor:
    return emit("MatMul", _flipped(x, transpose_x), _flipped(y, transpose_y))


@rule()
def matmul_v1(
    x: Tensor,
    y: Tensor,
    *,
    transpose_X: bool = False,  # noqa: N803
    transpose_Y: bool = False,  # noqa: N803
    alpha: float = 1,
) -> Tensor:
    product = matmul(x, y, transpose_x=transpose_X, transpose_y=transpose_Y)
    return product if alpha == 1 else product * alpha


@rule()
def mul(x: Tensor, y: Tensor, *, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Tensor:
    rows, columns = emit("Flatten", x, axis=x_num_col_dims), emit("Flatten", y, axis=y_num_col_dims)
    sizes = shape_of(x, 0, x_num_col_dims), shape_of(y, y_num_col_dims)
    return reshape(emit("MatMul", rows, columns), *sizes)


@rule()
def bmm(x: Tensor, y: Tensor) -> Tensor:
    return emit("MatMul", steps.matching(x, shape_of(x, 0, 1), shape_of(y, 0, 1)), y)


@rule()
def dot(x: Tensor, y: Tensor) -> Tensor:
    return steps.reduce("Sum", steps.matching(x, shape_of(x), shape_of(y)) * y, x.rank - 1)


@rule()
def einsum(operands: list[Tensor], *, equation: str) -> Tensor:
    return emit("Einsum", *operands, equation=equation)
