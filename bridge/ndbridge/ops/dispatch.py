"""From an op and its arguments to a kernel: operands, dtypes, backend, and the result's memory."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy import ndarray

from ndbridge.memory import context
from ndbridge.memory.context import adopt
from ndbridge.memory.dtypes import BOOL, Array, DType, cast
from ndbridge.ops import rules
from ndbridge.ops.operands import as_array, as_indices, is_numeric_array
from ndbridge.ops.registry import Kernel, kernels
from ndbridge.ops.values import Tracked, Value, dense, writable


class Recorder(Protocol):
    """Takes over the ops that matter to gradients. Its `args` are complete, with the defaults."""

    def wants(self, op: "Op", args: list[Any]) -> bool:
        """Tells whether a gradient can flow through this call, of an op that does not write."""

    def record(self, op: "Op", args: list[Any]) -> Any:
        """Runs a call that it wants."""

    def write(self, op: "Op", args: list[Any]) -> Value:
        """Runs any op that writes, and returns what the first argument has become."""

    def note_exposure(self, array: Array) -> None:
        """Notes that code outside the engine is about to get `array`."""


recorder: Recorder | None = None
"""Set while any gradient collector is open. Every write in place must then go through it."""
recorder_sees_all = False
"""Whether the recorder must see even the calls that have no `Tracked` operand, which is rare."""
ops: dict[str, "Op"] = {}
"""Every op, by its key."""


def key_of(name: str) -> str:
    """Returns what Java's `isNaN` and Python's `is_nan` have in common."""
    return name[:1].lower() + name[1:].replace("_", "").lower()


def find(name: str) -> "Op":
    """Returns the op called `name`, in either language's spelling."""
    try:
        return ops[key_of(name)]
    except KeyError:
        raise ValueError(f"there is no op named {name!r}") from None


class Op:
    """One row of the op table.

    A parameter's annotation tells its role. `self`, `Operand` and `Sequence[Operand]` carry data
    and obey the dtype rule; `Indices` and `Mask` arrays become int64 and boolean; others pass
    through unchanged.
    """

    def __init__(
        self,
        name: str,
        parameters: Sequence[inspect.Parameter],
        rule: rules.Rule,
        doc: str,
        *,
        view: bool = False,
        writes: bool = False,
        differentiable: bool = True,
        deep: bool = False,
    ) -> None:
        self.name, self.rule, self.doc = name, rule, doc
        if key_of(name) in ops:
            raise ValueError(f"an op named {ops[key_of(name)].name!r} already exists")
        self.view, self.writes = view, writes
        self.deep = deep
        """Whether it may need more stack than a Java thread has, as LAPACK and users' code do."""
        self.differentiable = differentiable and rule not in (rules.COMPARE, rules.INDEX)
        self.signature = inspect.Signature(parameters)
        self.defaults = tuple(p.default for p in parameters)
        self._required = sum(p.default is p.empty for p in parameters)
        roles = [
            "Operand" if p.name == "self" else str(p.annotation).removesuffix(" | None")
            for p in parameters
        ]
        self.operand_at = tuple(i for i, role in enumerate(roles) if role == "Operand")
        self.list_at = tuple(i for i, role in enumerate(roles) if role == "Sequence[Operand]")
        self.index_at = tuple(i for i, role in enumerate(roles) if role in ("Indices", "Mask"))
        self._mask_at = tuple(i for i, role in enumerate(roles) if role == "Mask")
        # Kernels that `_run` found to need no conversion, for the short cuts below.
        self._direct: dict[DType, Callable[..., Any]] = {}
        self._direct_scalar: dict[tuple[DType, type], Callable[..., Any]] = {}
        self.closed_ufuncs: dict[DType, Any] = {}
        """Those of them that are ufuncs, and give the dtype that they take."""
        self.run: Callable[..., Any] = self._run
        """Runs the op on values. An op that writes returns what its target has become."""
        self._keep = context.adopt_view if view else adopt
        if not (writes or self.list_at or self.index_at or rule == rules.DOUBLE):
            if self.operand_at == (0,):
                self.run = self._run_unary
            elif len(self.operand_at) == len(parameters) == 2 and not view:
                self.run = self._run_binary
        ops[key_of(name)] = self

    def bind(self, args: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """Returns positional and named arguments as positional ones."""
        if not named:
            return args
        try:
            bound = self.signature.bind(*args, **named)
        except TypeError as error:
            raise TypeError(f"{self.name}: {error}") from None
        bound.apply_defaults()
        return bound.args

    def invoke(self, inputs: Sequence[Value], params: Mapping[str, Any]) -> list[Value]:
        """Runs the op with `inputs` as its array arguments, in order, and `params` by name."""
        names = list(self.signature.parameters)
        spelling = {key_of(name): name for name in names}
        named = {spelling.get(key_of(key), key): value for key, value in params.items()}
        rest = list(inputs)
        for at in sorted(self.operand_at + self.list_at + self.index_at):
            if names[at] not in named and at in self.list_at:
                named[names[at]], rest = rest, []
            elif names[at] not in named and rest:
                named[names[at]] = rest.pop(0)
        if rest:
            raise ValueError(f"{self.name} takes {len(inputs) - len(rest)} arrays here")
        result = self.run(*self.bind((), named))
        return list(result) if isinstance(result, list | tuple) else [result]

    def operands(self, args: Sequence[Any]) -> list[Any]:
        """Returns the arguments that carry data."""
        found = [args[at] for at in self.operand_at if args[at] is not None]
        for at in self.list_at:
            found += args[at]
        return found

    def map_operands(self, args: Sequence[Any], change: Callable[[Any], Any]) -> list[Any]:
        """Returns `args` with `change` applied to each argument that carries data."""
        changed = list(args)
        for at in self.operand_at:
            if args[at] is not None:
                changed[at] = change(args[at])
        for at in self.list_at:
            changed[at] = [change(item) for item in args[at]]
        return changed

    def compute_dtype(self, args: Sequence[Any]) -> DType | None:
        """Returns the dtype that the rule gives these arguments."""
        rule = self.rule.compute_dtype
        return None if rule is None else rule(self.operands(args))

    def execute(self, args: list[Any]) -> Any:
        """Runs the op on its default kernel, which records nothing unless it is a composite."""
        kernel = kernels.get((self.name, "numpy"))
        if kernel is None:
            return self.compose(args)
        args = self.map_operands(args, dense)
        dtype = self.compute_dtype(args)
        working = dtype if dtype is None else kernel.working_dtype(dtype)
        result = self._call(kernel, args, working)
        if self.writes:
            return None
        if dtype is not None and working != dtype:
            result = each(result, lambda x: cast(x, dtype) if x.dtype == working else x)
        elif dtype is not None and self.run != self._run:
            self._remember(kernel, args, dtype)
        return each(result, self._keep)

    def compose(self, args: list[Any]) -> Any:
        """Runs the op as a composite of others."""
        kernel = kernels.get((self.name, "composite"))
        if kernel is None:
            raise TypeError(f"{self.name} has no numpy kernel")
        dtype = self.compute_dtype(args)
        working = dtype if dtype is None else kernel.working_dtype(dtype)
        if working is None:
            return kernel.function(*args)
        result = kernel.function(*self.map_operands(args, lambda x: convert(x, working)))
        if working != dtype:
            return each(result, lambda x: convert(x, dtype) if x.dtype == working else x)
        if self.view:
            return result
        roots = {_root_id(operand) for operand in self.operands(args)}
        return each(result, lambda x: ops["duplicate"].run(x) if _root_id(x) in roots else x)

    def write(self, args: list[Any]) -> None:
        """Changes the first argument in place, without recording."""
        writable(args[0])
        self.execute(args)

    def _run(self, *given: Any) -> Any:
        if not self._required <= len(given) <= len(self.defaults):
            raise TypeError(f"{self.name}{self.signature} was given {len(given)} arguments")
        args = [*given, *self.defaults[len(given) :]]
        for at in self.operand_at + self.index_at:
            if args[at] is None and self.defaults[at] is not None:
                raise TypeError(f"{self.name} needs an array, not null or None")
        if any(args[at] is None or any(x is None for x in args[at]) for at in self.list_at):
            raise TypeError(f"{self.name} needs a list of arrays, without null or None")
        for at in self.index_at:
            args[at] = as_array(args[at], BOOL) if at in self._mask_at else as_indices(args[at])
        active = recorder
        if self.writes:
            if active is not None:
                return active.write(self, args)
            self.write(args)
            return args[0]
        if active is not None and active.wants(self, args):
            return active.record(self, args)
        return self.execute(args)

    def _run_unary(self, *given: Any) -> Any:
        """Runs an op of one operand, and any number of options."""
        count = len(given)
        if self._required <= count <= len(self.defaults) and type(given[0]) is ndarray:
            function = self._direct.get(given[0].dtype)
            if function is not None and not recorder_sees_all:
                result = function(*given, *self.defaults[count:])
                return self._keep(result) if type(result) is ndarray else each(result, self._keep)
        return self._run(*given)

    def _run_binary(self, x: Any, y: Any) -> Any:
        if type(x) is ndarray and not recorder_sees_all:
            dtype = x.dtype
            if type(y) is ndarray:
                function = self._direct.get(dtype)
                if function is not None and y.dtype is dtype:
                    return adopt(function(x, y))
            elif x.ndim:
                function = self._direct_scalar.get((dtype, type(y)))
                if function is not None:
                    return adopt(function(x, as_array(y, dtype)))
        return self._run(x, y)

    def _remember(self, kernel: Kernel, args: list[Any], dtype: DType) -> None:
        first, last = args[0], args[self.operand_at[-1]]
        if type(first) is not ndarray or first.dtype != dtype:
            return
        if type(last) is not ndarray:
            if first.ndim:
                self._direct_scalar[dtype, type(last)] = kernel.function
        elif last.dtype == dtype:
            self._direct[dtype] = kernel.function
            if isinstance(kernel.function, np.ufunc) and self.rule is not rules.COMPARE:
                self.closed_ufuncs[dtype] = kernel.function

    def _call(self, kernel: Kernel, args: list[Any], dtype: DType | None, **out: Array) -> Any:
        function = kernel.function
        if dtype is None:
            return function(*args)
        if isinstance(function, np.ufunc) and dtype.kind != "O":
            # A ufunc converts in blocks, where a cast would copy the whole operand first.
            args = [x if is_numeric_array(x) else as_array(x, dtype) for x in args]
            signature = (dtype,) * len(args) + (None,)
            return function(*args, signature=signature, casting="unsafe", **out)
        return function(*self.map_operands(args, lambda x: as_array(x, dtype)))


def expose(value: Value) -> Array:
    """Returns a view that holds the memory of `value`, for code outside the engine."""
    array: Array = dense(value).view()
    active, storage = recorder, context.storage_of(array)
    if active is not None:
        active.note_exposure(array)
    if storage is not None:
        storage.exposed = True
    return array


def each(result: Any, change: Callable[[Any], Any]) -> Any:
    """Applies `change` to an op's result, or to each of several."""
    if isinstance(result, (list, tuple)):
        return [change(item) for item in result]
    return change(result)


def convert(operand: Any, dtype: DType | None) -> Any:
    """Returns an operand as an engine value of `dtype`, keeping its place in the graph."""
    if dtype is None or (isinstance(operand, ndarray | Tracked) and operand.dtype == dtype):
        return operand
    if isinstance(operand, Tracked):
        return ops["_cast"].run(operand, dtype)
    return context.adopt_view(as_array(operand, dtype))


def _root_id(value: Any) -> int | None:
    array = value.data if isinstance(value, Tracked) else value
    return id(context.root_of(array)) if isinstance(array, ndarray) else None
