"""Ops that sum up or sort along axes."""

import math
from collections.abc import Callable, Sequence

from ndbridge.memory.dtypes import BOOL, INT64, DType
from ndbridge.programs.building import Tensor, constant, emit, refuse_if
from ndbridge.programs.paddle.program import Value
from ndbridge.programs.paddle.rules import steps
from ndbridge.programs.paddle.rules.declare import RULES, only, rule
from ndbridge.programs.paddle.rules.steps import Sizes, known, known_axis, reshape, where

_Over = Callable[[str, Tensor], Tensor]


def _reduction(names: str, function: Callable[[_Over, Tensor], Tensor]) -> None:
    """`function` gets the tensor, and a way to apply an ONNX reduction over the op's axes."""

    @rule(names)
    def apply(
        x: Tensor,
        axis: Sizes = (),
        *,
        keepdim: bool = False,
        reduce_all: bool = False,
        dtype: DType | None = None,
        results: Sequence[Value],
    ) -> Tensor:
        axes = [] if reduce_all or not x.rank else [each % x.rank for each in known(axis)]
        if names == "sum":  # It counts booleans and sums int32 in int64, unless told otherwise.
            x = x.astype(dtype or (INT64 if x.dtype == BOOL else results[0].dtype or x.dtype))
        return function(lambda op, y: steps.reduce(op, y, *axes, keep=keepdim), x)


def _mean(over: _Over, x: Tensor) -> Tensor:
    """The mean of nothing is NaN, where ONNX Runtime gives 0."""
    only(x.dtype.kind == "f", "integers")
    return over("Mean", x) + where(emit("Size", x).equals(0), constant(math.nan, x.dtype), 0)


def _extreme(op: str) -> Callable[[_Over, Tensor], Tensor]:
    def apply(over: _Over, x: Tensor) -> Tensor:
        y = over(op, x)
        if x.dtype.kind == "f":  # ONNX Runtime may skip a NaN, which a sum does not.
            y = where(emit("IsNaN", over("L1", x)), math.nan, y)
        is_made_up = emit("Size", x).equals(0) & (emit("Size", y) > 0)
        return refuse_if(is_made_up, "an axis is empty", y)

    return apply


_reduction("sum", lambda over, x: over("Sum", x))
_reduction("mean", _mean)
_reduction("prod", lambda over, x: over("Prod", x))
_reduction("max amax", _extreme("Max"))
_reduction("min amin", _extreme("Min"))
_reduction("any", lambda over, x: over("Sum", x.astype(BOOL).astype(INT64)) > 0)
_reduction("all", lambda over, x: over("Sum", (~x.astype(BOOL)).astype(INT64)).equals(0))
_reduction("logsumexp", lambda over, x: over("LogSumExp", x))
_reduction("frobenius_norm", lambda over, x: over("L2", x))


@rule()
def p_norm(
    x: Tensor,
    *,
    porder: float = 2,
    axis: int = -1,
    epsilon: float = 0,
    keepdim: bool = False,
    asvector: bool = False,
) -> Tensor:
    def over(op: str, y: Tensor) -> Tensor:
        return steps.reduce(
            op, y, *([] if asvector or not x.rank else [axis % x.rank]), keep=keepdim
        )

    only(porder > 0, f"the order {porder}")
    if porder in (1, 2):
        return over(f"L{porder:.0f}", x)
    if porder == math.inf:
        return emit("Max", over("Max", emit("Abs", x)), 0)
    return emit("Pow", over("Sum", emit("Pow", emit("Abs", x), porder)), 1 / porder)


def _position(op: str) -> Callable[..., Tensor]:
    def apply(
        x: Tensor,
        axis: Tensor,
        *,
        keepdims: bool = False,
        flatten: bool = False,
        dtype: DType | None = None,
    ) -> Tensor:
        if flatten or not x.rank:
            y = emit(op, reshape(x, [-1]), keepdims=0)
            y = reshape(y, [1] * x.rank) if keepdims else y
        else:
            y = emit(op, x, axis=known_axis(axis), keepdims=int(keepdims))
        return y.astype(dtype or INT64)

    return apply


RULES.update(argmax=_position("ArgMax"), argmin=_position("ArgMin"))


@rule()
def topk(x: Tensor, k: Sizes, *, axis: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
    k = steps.vector(k)
    if k.value is None:
        k = refuse_if(k < 1, "k is less than 1", k)
    return steps.top(x, k, axis, largest=largest)


@rule()
def argsort(x: Tensor, *, axis: int = -1, descending: bool = False) -> tuple[Tensor, Tensor]:
    return steps.top(x, steps.size_of(x, axis), axis, largest=descending)


@rule()
def cumsum(
    x: Tensor,
    axis: Tensor,
    *,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    x, along = (reshape(x, [-1]), 0) if flatten else (x, known_axis(axis))
    return emit("CumSum", x, constant(along, INT64), exclusive=int(exclusive), reverse=int(reverse))
