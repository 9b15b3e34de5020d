"""The decorators that turn a method declaration into a row of the op table."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Sequence, Set
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ndbridge import _native
from ndbridge.memory import borrow, context
from ndbridge.memory.dtypes import ALL, Array, DType, canonical
from ndbridge.memory.layout import Shape
from ndbridge.ops import dispatch, quiet, registry, rules
from ndbridge.ops.derived import Derived
from ndbridge.ops.dispatch import each
from ndbridge.ops.registry import Function
from ndbridge.ops.updates import Update
from ndbridge.ops.values import Sparse, Tracked, Value

if TYPE_CHECKING:
    from typing_extensions import Self


class Wrapper:
    """A value, dressed so that ops are its methods."""

    __slots__ = ("_value",)
    # Makes `numpy_array + self` call our reflected operator.
    __array_priority__ = 100

    def __init__(self, value: Value) -> None:
        self._value = value

    def _get(self) -> Value:
        return self._value

    def _become(self, value: Value) -> None:
        self._value = value

    def _wrap(self, value: Value) -> Self:
        return type(self)(value)

    def _constant(self, data: Any) -> Self:
        return self._wrap(context.adopt(np.array(data)))

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._get().shape

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._get().dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._get().shape)


Operand: TypeAlias = Wrapper | Array | np.generic | complex | str | Sequence[Any]
Indices: TypeAlias = Operand
Mask: TypeAlias = Operand

_INDEX_ITEMS = (int, slice, np.integer, type(...))
_forwarded: dict[object, dispatch.Op] = {}
_composites: list[tuple[dispatch.Op, Set[DType], Callable[..., Any]]] = []


def primitive(
    rule: rules.Rule,
    *,
    view: bool = False,
    writes: bool = False,
    differentiable: bool = True,
    deep: bool = False,
) -> Callable[[Function], Function]:
    """Declares an op that kernels implement. The method's body is only its description.

    An op is `deep` if its kernel may need more stack than a Java thread has, as LAPACK does.
    """

    def decorate(method: Function) -> Function:
        op = _declare(
            method, rule, view=view, writes=writes, differentiable=differentiable, deep=deep
        )
        return _forwarder(op, method)

    return decorate


def composite(
    rule: rules.Rule,
    dtypes: Set[DType] = ALL,
    *,
    view: bool = False,
    deep: bool = False,
    is_kernel: bool = False,
) -> Callable[[Function], Function]:
    """Declares an op that its body computes from other ops, which also give it its gradient.

    It must be declared `deep` if one of those is. A body that would work as well on a NumPy array
    `is_kernel`, and is then given one whenever no gradient is needed.
    """

    def decorate(method: Function) -> Function:
        op = _declare(method, rule, view=view, deep=deep)
        _composites.append((op, dtypes, method))
        if is_kernel:
            registry.register(op.name, "numpy", dtypes, method)
        return _forwarder(op, method)

    return decorate


def update(method: Function) -> Function:
    """Declares a primitive that changes all its operands but the second, outside the graph."""
    parameters = list(inspect.signature(method).parameters.values())
    return _forwarder(Update(method.__name__, parameters, inspect.getdoc(method) or ""), method)


def factory(method: Function) -> Function:
    """Declares an op that makes an array. Its `self` is the manager, not an operand."""
    parameters = list(inspect.signature(method).parameters.values())[1:]
    doc = inspect.getdoc(method) or ""
    # Its kernel may return memory from `alloc`, which is taken as it is, like a view.
    op = dispatch.Op(method.__name__, parameters, rules.OWN, doc, view=True, differentiable=False)

    @functools.wraps(method)
    def forward(self: Any, *args: Any, **named: Any) -> Any:
        return self._wrap(quiet.new_context().run(op.run, *_unwrap(op, op.bind(args, named))))

    return forward  # type: ignore[return-value]


def derive(method: Function, *, in_place: bool = False, reverse: bool = False) -> Function:
    """Declares the in-place form of an op (`addi`), the reversed one (`rsub`), or both."""
    name = "r" * reverse + method.__name__ + "i" * in_place
    op = Derived(dispatch.ops[method.__name__], name, in_place=in_place, reverse=reverse)
    forward = _forwarder(op, method)
    forward.__name__, forward.__doc__ = name, op.doc
    return forward


def register_composites(tensor: type[Wrapper]) -> None:
    """Registers each composite's body as a kernel, which sees its operands as `tensor`."""

    def call(op: dispatch.Op, body: Callable[..., Any], *args: Any) -> Any:
        wrapped = op.map_operands(args, tensor)
        for at in op.index_at:
            wrapped[at] = tensor(context.adopt_view(wrapped[at]))
        result = body(*wrapped)
        return result._value if type(result) is tensor else [item._value for item in result]

    for op, dtypes, body in _composites:
        registry.register(op.name, "composite", dtypes, functools.partial(call, op, body))


def speed_up(tensor: type[Wrapper]) -> None:
    """Gives `tensor` methods that do the same without a call of Python code."""
    for name in dir(tensor):
        forward = getattr(tensor, name)
        op = _forwarded.get(forward) if inspect.isfunction(forward) else None
        if op is not None and not op.list_at:
            operands = sum(1 << at for at in op.operand_at + op.index_at)
            fast = _native.method(tensor, op.run, operands, op.writes, quiet.new_context, forward)
            setattr(tensor, name, fast)
    for name in ("shape", "dtype", "ndim"):
        setattr(tensor, name, property(operator.attrgetter(f"_value.{name}")))


def as_value(operand: Any) -> Any:
    """Returns what a Python caller passed as an array or a scalar, as ops take it."""
    if isinstance(operand, Wrapper):
        return operand._get()
    if operand is None or rules.is_scalar(operand) or isinstance(operand, Sparse | Tracked):
        return operand
    if isinstance(operand, list | tuple):
        return context.adopt(from_nested(operand))
    return borrow.share(borrow.view_of(operand))


def as_index(index: Any) -> tuple[Any, ...]:
    """Returns what a Python caller put between brackets, as `_index` takes it."""
    items = index if isinstance(index, tuple) else (index,)
    return tuple([x if isinstance(x, _INDEX_ITEMS) else as_value(x) for x in items])


def from_nested(data: Any) -> Array:
    """Returns Python scalars, alone or in nested lists, as an array. Floats become float32."""
    array = first = np.array(data)
    while isinstance(data, list | tuple) and data:
        data = data[0]
    if rules.is_scalar(data) or not first.size:
        narrow = {"f": np.float32, "c": np.complex64}.get(first.dtype.kind)
        array = first if narrow is None else first.astype(narrow)
    return canonical(array)


def _declare(method: Callable[..., Any], rule: rules.Rule, **traits: bool) -> dispatch.Op:
    signature, doc = inspect.signature(method), inspect.getdoc(method) or ""
    several = signature.return_annotation != "Self"
    parameters = list(signature.parameters.values())
    return dispatch.Op(method.__name__, parameters, rule, doc, several=several, **traits)


def _unwrap(op: dispatch.Op, args: Sequence[Any]) -> list[Any]:
    values, count = list(args), len(args)
    for at in op.operand_at + op.index_at:
        if at < count:
            arg = args[at]
            values[at] = arg._get() if isinstance(arg, Wrapper) else as_value(arg)
    for at in op.list_at:
        if at < count:
            arg = args[at]
            values[at] = [as_value(item) for item in ([arg] if isinstance(arg, Wrapper) else arg)]
    return values


def _forwarder(op: dispatch.Op, method: Function) -> Function:
    is_unary = op.operand_at == (0,) and not op.index_at and not op.list_at

    @functools.wraps(method)
    def forward(self: Wrapper, *args: Any, **named: Any) -> Any:
        if is_unary and not named:
            values = [self._get(), *args]
        else:
            values = _unwrap(op, op.bind((self, *args), named))
        result = quiet.new_context().run(op.run, *values)
        if not op.writes:
            return self._wrap(result) if type(result) is np.ndarray else each(result, self._wrap)
        if result is not values[0]:
            self._become(result)
        return self

    _forwarded[forward] = op
    return forward  # type: ignore[return-value]
