"""From an op and its arguments to a kernel: operands, dtypes, backend, and the result's memory."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol

from numpy import asarray, ndarray

from ndbridge import _native
from ndbridge.memory import context
from ndbridge.memory.dtypes import BOOL, Array, DType
from ndbridge.ops import by_value, plans, rules, selection, stacks
from ndbridge.ops.operands import as_array, as_indices
from ndbridge.ops.plans import Plan, Step
from ndbridge.ops.registry import Kernel, kernels
from ndbridge.ops.values import Sparse, Tracked, Value, dense, writable


class Recorder(Protocol):
    """Takes over the ops that matter to gradients. Its `args` are complete, with the defaults."""

    def record(self, op: "Op", args: list[Any]) -> Any:
        """Runs a differentiable op that does not write. It may change the list `args`."""

    def write(self, op: "Op", args: list[Any]) -> Value:
        """Runs any op that writes, and returns what the first argument has become."""

    def note_write(self, array: Array) -> None:
        """Notes that the engine is about to write to `array`, other than by an op that writes."""

    def note_exposure(self, array: Array) -> None:
        """Notes that code outside the engine is about to get `array`."""


recorder: Recorder | None = None
"""Set while any gradient collector is open. Every write in place must then go through it."""
recorder_sees_all = False
"""Whether the recorder must see even the calls that have no `Tracked` operand, which is rare."""
ops: dict[str, "Op"] = {}
"""Every op, by its name."""
_by_spelling: dict[str, "Op"] = {}
_NO_RECORDER = {"recorder": None}
_WITHOUT_GRADIENT = (rules.COMPARE, rules.LOGIC, rules.TEST, rules.INDEX)


def _spelling(name: str) -> str:
    """Returns what Java's `isNaN` and Python's `is_nan` have in common."""
    return name[:1].lower() + name[1:].replace("_", "").lower()


def find(name: str) -> "Op":
    """Returns the op that a user calls `name`, in either language's spelling."""
    try:
        return ops.get(name) or _by_spelling[_spelling(name)]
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
        several: bool = False,
    ) -> None:
        self.name, self.rule, self.doc = name, rule, doc
        if _spelling(name) in _by_spelling:
            raise ValueError(f"an op named {find(name).name!r} already exists")
        self.view, self.writes = view, writes
        self.deep = deep
        """Whether it may need more stack than a Java thread has, as LAPACK and users' code do."""
        self.differentiable = differentiable and rule not in _WITHOUT_GRADIENT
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
        self._array_at = self.operand_at + self.list_at + self.index_at
        self._needed_at = tuple(
            at
            for at in self._array_at
            if self.defaults[at] is not None and "| None" not in str(parameters[at].annotation)
        )
        self._several = several
        self._plans: dict[tuple[Hashable, ...], Plan] = {}
        positions = tuple(sorted(self._array_at))
        self.run = _native.dispatcher(
            positions, writes, self._plan_of_call, self._run_checked, globals()
        )
        """Runs the op on values. An op that writes returns what its target has become."""
        self.run_plain = _native.dispatcher(
            positions, False, self._plan_of_plain, self._follow_plan, _NO_RECORDER
        )
        """Runs the op's kernel, unseen by any recorder, on checked arguments that are plain."""
        ops[name] = _by_spelling[_spelling(name)] = self

    def bind(self, args: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """Returns positional and named arguments as positional ones."""
        if args and not named:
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
        spellings = {_spelling(name): name for name in names}
        named = {spellings.get(_spelling(key), key): value for key, value in params.items()}
        rest = list(inputs)
        for at in sorted(self._array_at):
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
        if Sparse in map(type, args):
            first = selection.select(self.name, None, args)[0]
            result = first.function(*args) if first.backend == "sparse" else NotImplemented
            if result is not NotImplemented:
                return result if isinstance(result, Sparse) else context.adopt(result)
        if not selection.has_kernel(self.name):
            return self.compose(args)
        return self.run_plain(*self.map_operands(args, dense))

    def compose(self, args: list[Any]) -> Any:
        """Runs the op as a composite of others."""
        kernel = kernels.get((self.name, "composite"))
        if kernel is None:
            raise TypeError(f"{self.name} is not composed of other ops")
        rule = self.rule.compute_dtype
        if rule is None:
            return kernel.function(*args)
        operands = self.operands(args)
        dtype = rule(operands)
        working = kernel.working_dtype(dtype)
        for x in operands:
            if type(x) not in (ndarray, Tracked) or x.dtype is not working:
                args = self.map_operands(args, lambda x: convert(x, working))
                break
        result = kernel.function(*args)
        if working != dtype:
            return each(result, lambda x: convert(x, dtype) if x.dtype == working else x)
        if self.view:
            return result
        roots = list(map(_root_id, operands))
        return each(result, lambda x: ops["duplicate"].run(x) if _root_id(x) in roots else x)

    def write(self, args: list[Any]) -> None:
        """Changes the first argument in place, without recording."""
        self.run_plain(writable(args[0]), *map(dense, args[1:]))

    def _plan_of_call(self, given: tuple[Any, ...]) -> Plan:
        """Returns the plan for arguments as they come. Only plain arrays may skip the checks."""
        args = self._checked(given)
        arrays = [given[at] for at in self._array_at if at < len(given)]
        if self.list_at or any(isinstance(x, Sparse | Tracked) for x in arrays):
            is_checked = not self.list_at and not self.index_at
            return self._run_complete if is_checked else self._run_checked, plans.unchanged
        compute, keep = self._plan(args)
        compute = plans.with_conversions(compute, {at: self._as_index(at) for at in self.index_at})
        return plans.with_defaults(compute, self.defaults[len(given) :]), keep

    def _run_checked(self, *given: Any) -> Any:
        return self._run_complete(*self._checked(given))

    def _run_complete(self, *given: Any) -> Any:
        """Runs a call that has passed the checks, whatever its operands are."""
        args, active = [*given, *self.defaults[len(given) :]], recorder
        if self.writes:
            if active is not None:
                return active.write(self, args)
            self.write(args)
            return args[0]
        if active is not None and self.differentiable:
            return active.record(self, args)
        return self.execute(args)

    def _checked(self, given: tuple[Any, ...]) -> list[Any]:
        """Returns all the arguments, with positions and masks as plain arrays."""
        if not self._required <= len(given) <= len(self.defaults):
            raise TypeError(f"{self.name}{self.signature} was given {len(given)} arguments")
        args = [*given, *self.defaults[len(given) :]]
        for at in self._needed_at:
            if args[at] is None:
                raise TypeError(f"{self.name} needs an array, not null or None")
        for at in self.list_at:
            if any(x is None for x in args[at]):
                raise TypeError(f"{self.name} needs a list of arrays, without null or None")
        for at in self.index_at:
            args[at] = self._as_index(at)(args[at])
        return args

    def _as_index(self, at: int) -> Step:
        return functools.partial(as_array, dtype=BOOL) if at in self._mask_at else as_indices

    def _plan_of_plain(self, args: tuple[Any, ...]) -> Plan:
        return (self._follow_plan, plans.unchanged) if self.list_at else self._plan(list(args))

    def _follow_plan(self, *args: Any) -> Any:
        """Finds the plan for a call with a list of arrays, into which C does not look."""
        kinds = tuple([plans.kind_of(args[at]) for at in self._array_at])
        plan = self._plans.get(kinds)
        if plan is None:
            plan = self._plans[kinds] = self._plan(list(args))
        compute, keep = plan
        return keep(compute(*args))

    def _plan(self, args: list[Any]) -> Plan:
        """Returns the plan for checked arguments whose arrays are plain."""
        by_values = self.rule is rules.COMPARE and all(map(by_value.is_real, args))
        dtype = None if by_values else self.compute_dtype(args)
        found = selection.select(self.name, dtype, self.operands(args))
        kernel = found[-1]
        if kernel.backend == "composite":
            return lambda *same: self.compose(list(same)), plans.unchanged
        if by_values:
            return by_value.comparison(self._in_turn(found, None, args), *args), context.adopt
        compute = self._in_turn(found, dtype, args)
        if self.deep:
            compute = functools.partial(stacks.run_deep, compute)
        if self.writes:
            return functools.partial(_write, compute), plans.unchanged
        keep: Step = context.adopt_view if self.view else context.adopt
        if dtype is not None and dtype not in kernel.dtypes:
            keep = functools.partial(_narrow, keep, kernel.working_dtype(dtype), dtype)
        return compute, (lambda results: list(map(keep, results))) if self._several else keep

    def _in_turn(self, found: list[Kernel], dtype: DType | None, args: Sequence[Any]) -> Step:
        """Returns a function that tries these kernels, on operands that are to be `dtype`."""
        first, *rest = found
        compute = self._converting(first, dtype, args)
        if not rest:
            return compute
        return _native.either(compute, first.least, self._in_turn(rest, dtype, args))

    def _converting(self, kernel: Kernel, dtype: DType | None, args: Sequence[Any]) -> Step:
        if dtype is None:
            return kernel.function
        operands = {at: args[at] for at in self.operand_at + self.list_at if args[at] is not None}
        if kernel.is_ufunc:
            operands = {at: x for at, x in operands.items() if not plans.is_plain_real(x)}
        function = plans.in_dtype(kernel.function, kernel.working_dtype(dtype), operands)
        if self.rule not in (rules.BOUNDED, rules.UNWRAPPED) or dtype.kind not in "iu":
            return function
        numbers = [at for at, x in operands.items() if rules.tier(x)]
        if self.rule is rules.BOUNDED:
            limited = functools.partial(by_value.saturate, dtype=dtype)
            return plans.with_conversions(function, dict.fromkeys(numbers, limited))
        return by_value.unwrapped(kernel.function, function, dtype) if numbers else function


def _write(compute: Step, target: Array, *rest: Any) -> Array:
    compute(writable(target), *rest)
    return target


def _narrow(keep: Step, working: DType, dtype: DType, result: Any) -> Any:
    """Keeps the result of a kernel that computed 16-bit floats in `working`."""
    return ops["_cast"].run(asarray(result), dtype) if result.dtype == working else keep(result)


@contextlib.contextmanager
def using(backend: Literal["numpy", "native"]) -> Iterator[None]:
    """For tests: has all threads use no compiled kernel, or use them on arrays of any size."""
    selection.forced.append(backend)
    try:
        _forget_plans()
        yield
    finally:
        selection.forced.pop()
        _forget_plans()


def _forget_plans() -> None:
    _native.forget_plans()
    for op in ops.values():
        op._plans.clear()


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
    if dtype is None or (isinstance(operand, (ndarray, Tracked)) and operand.dtype == dtype):
        return operand
    if isinstance(operand, Tracked):
        return ops["_cast"].run(operand, dtype)
    return context.adopt_view(as_array(operand, dtype))


def _root_id(value: Any) -> int | None:
    array = value.data if isinstance(value, Tracked) else value
    return id(context.root_of(array)) if isinstance(array, ndarray) else None
