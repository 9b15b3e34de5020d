"""Translates a Paddle program to ONNX, op by op. The rules say what each op means."""

import dataclasses
import functools
import inspect
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ndbridge.memory.dtypes import BOOL, FLOAT16, FLOAT32, REALS, Array, name_of
from ndbridge.programs import control
from ndbridge.programs.building import (
    Tensor,
    building,
    constant,
    emit,
    on_behalf_of,
    placeholder,
    stop_gradient,
)
from ndbridge.programs.graph import Graph, Program
from ndbridge.programs.paddle.program import Block, Op, Operand, PaddleProgram, Value, flat
from ndbridge.programs.paddle.rules import RULES
from ndbridge.programs.paddle.rules.declare import NoRuleError, Rule
from ndbridge.programs.paddle.rules.sequences import empty_sequence

_Variables: TypeAlias = dict[str | int, Tensor]

_OPSET = 20
_DTYPES = REALS | {BOOL, FLOAT16}
# These change nothing of what an op computes at inference on a CPU.
_IDLE_ATTRIBUTES = frozenset(
    "place struct_name stop_gradient op_callstack infer_flags momentum seed fix_seed sparse "
    "im2col_step dropout_prob input_size sorted stable use_mkldnn use_onednn".split()
)
_MISFITS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


def translate(
    program: PaddleProgram, parameters: Mapping[str, Array], learning: Collection[str] = ()
) -> Program:
    """Returns a graph that holds the parameters, or raises NoRuleError with the reason.

    No rule sees the values of those that are `learning`. The graph reads them by their names.
    """
    if program.has_state:
        raise NoRuleError("it changes its own parameters as it runs")
    for name, value in program.inputs.items():
        if value.has_lod:
            raise NoRuleError(f"its input {name} has a LoD")
        if value.dtype is None or value.dtype not in _DTYPES or value.is_sequence:
            raise NoRuleError(f"its input {name} is not a tensor of real numbers")
    graph = Graph()
    with building(graph, "paddle"):
        variables: _Variables = {}
        for name, value in program.parameters.items():
            if (dtype := parameters[name].dtype) != value.dtype or dtype not in _DTYPES:
                raise NoRuleError(f"its parameter {name} is stored as {name_of(dtype)}")
            is_open = name in learning
            variables[value.variable] = (
                Tensor(name, dtype) if is_open else constant(parameters[name])
            )
        for value in program.inputs.values():
            variables[value.variable] = tensor = placeholder(value.dtype or FLOAT32)
            graph.inputs.append(tensor.describe([None] * len(value.shape)))
        _run(program.block, variables)
        for name, value in program.outputs:
            if value.is_sequence:
                raise NoRuleError(f"its output {name} is a list")
            graph.outputs.append(emit("Identity", _read(value, variables)).describe())
    graph.prune()
    return Program(graph, {"": _OPSET})


def _run(block: Block, variables: _Variables) -> None:
    for op in block.ops:
        if op.name not in RULES and op.name not in _CONTROL:
            raise NoRuleError(f"its op {op.saved_as} has no rule")
        if op.oddity:
            raise NoRuleError(f"its op {op.saved_as} has no rule with {op.oddity}")
        try:
            with on_behalf_of(op.saved_as):
                _CONTROL.get(op.name, _apply)(op, variables)
        except NoRuleError as error:
            if not op.blocks:
                raise NoRuleError(f"its op {op.saved_as} has no rule with {error}") from None
            raise
        except _MISFITS as error:
            raise NoRuleError(f"its op {op.saved_as} does not fit its rule: {error!r}") from error


def _apply(op: Op, variables: _Variables) -> None:
    rule = RULES[op.name]
    takes = _parameters_of(rule)
    attributes = {name: value for name, value in op.attributes.items() if name in takes}
    if not op.has_spare_attributes and (rest := op.attributes.keys() - takes - _IDLE_ATTRIBUTES):
        raise NoRuleError(f"the attribute {min(rest)}")
    if "results" in takes:
        attributes["results"] = flat(op.results)
    made = rule(*(_operand(each, variables) for each in op.operands), **attributes)
    # A rule leaves out the results that only training reads.
    for declared, result in zip(op.results, made if type(made) is tuple else [made], strict=False):
        if declared is not None and result is not None:
            _write(flat([declared]), result if isinstance(result, list) else [result], variables)


@functools.cache
def _parameters_of(rule: Rule) -> frozenset[str]:
    return frozenset(inspect.signature(rule).parameters)


def _operand(operand: Operand, variables: _Variables) -> Any:
    if isinstance(operand, list):
        return [_operand(value, variables) for value in operand]
    if isinstance(operand, np.ndarray):
        return constant(operand)
    return None if operand is None else _read(operand, variables)


def _read(value: Value, variables: _Variables) -> Tensor:
    if value.variable in variables:
        tensor = dataclasses.replace(variables[value.variable], declared=value.shape)
        return stop_gradient(tensor) if value.stops_gradient else tensor
    if value.is_sequence:  # A .pdmodel has no op that makes one.
        return empty_sequence(value.dtype or FLOAT32)
    if value.dtype == np.uint8:  # A recurrent layer's state for its dropout.
        return constant([], value.dtype)
    raise NoRuleError("an operand that only training computes")


def _write(values: Sequence[Value], tensors: Sequence[Tensor], variables: _Variables) -> None:
    variables.update(zip((value.variable for value in values), tensors, strict=True))


def _read_or_blank(value: Value, variables: _Variables) -> Tensor:
    """A branch or a loop of a .pdmodel may be the first to write a variable."""
    if value.variable in variables or value.is_sequence:
        return _read(value, variables)
    return constant([], value.dtype)


def _changed_by(op: Op, variables: _Variables) -> list[Value]:
    """Returns the outer variables that the blocks of a .json's op change in place."""
    written = {key: value for block in op.blocks for key, value in block.written().items()}
    return [value for variable, value in written.items() if variable in variables]


def _if(op: Op, variables: _Variables) -> None:
    changed, results = _changed_by(op, variables), flat(op.results)

    def side(block: Block) -> list[Tensor]:
        inner = dict(variables)
        _run(block, inner)
        ends = [_read(value, inner) for value in (*block.results, *changed)]
        return [_as_declared(*pair) for pair in zip(ends, [*results, *changed], strict=True)]

    sides = (functools.partial(side, block) for block in op.blocks)
    made = control.branch(_operand(op.operands[0], variables), *sides)
    _write([*results, *changed], made, variables)


def _as_declared(x: Tensor, value: Value) -> Tensor:
    return x if x.is_sequence or value.dtype is None else x.astype(value.dtype)


def _conditional_block(op: Op, variables: _Variables) -> None:
    changed, inner = flat(op.results), dict(variables)

    def then() -> list[Tensor]:
        _run(op.blocks[0], inner)
        return [_read(value, inner) for value in changed]

    def otherwise() -> list[Tensor]:
        return [_read_or_blank(x, variables).astype(inner[x.variable].dtype) for x in changed]

    if changed:
        made = control.branch(_operand(op.operands[0], variables), then, otherwise)
        _write(changed, made, variables)


def _while(op: Op, variables: _Variables) -> None:
    (block,), (condition, *first), changed = (
        op.blocks,
        flat(op.operands),
        _changed_by(op, variables),
    )
    start = [_read(value, variables) for value in (*first, *changed)]
    state, following = [*block.arguments, *changed], [*block.results, *changed]
    made = _loop(block, variables, condition, start, state, following)
    _write([*flat(op.results), *changed], made, variables)


def _old_while(op: Op, variables: _Variables) -> None:
    (condition,), changed = flat(op.operands), flat(op.results)
    start = [_read_or_blank(value, variables) for value in changed]
    made = _loop(op.blocks[0], variables, condition, start, changed, [condition, *changed])
    _write(changed, made, variables)


def _loop(
    block: Block,
    variables: _Variables,
    condition: Value,
    start: list[Tensor],
    state: list[Value],
    following: list[Value],
) -> list[Tensor]:
    """Runs `block` on `state`, and goes on from `following`: a condition, and the next state."""
    ends: list[Tensor] = []

    def body(_: Tensor, tensors: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        inner = dict(variables)
        _write(state, tensors, inner)
        _run(block, inner)
        again, *ends[:] = (_read(value, inner) for value in following)
        return again, ends

    made = control.loop(start, body, condition=_read(condition, variables))
    if [x.dtype for x in ends] == [x.dtype for x in start]:
        return made
    # Paddle starts a variable that is not yet defined with a filler of any dtype.
    start = [x.astype(end.dtype) for x, end in zip(start, ends, strict=True)]
    return control.loop(start, body, condition=_read(condition, variables))


_CONTROL = {
    "if": _if,
    "while": _while,
    "conditional_block_v1": _conditional_block,
    "while_v1": _old_while,
}
