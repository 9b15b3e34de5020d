"""Reads a .pdmodel, the format of Paddle 2, in which several ops may write the same variable."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import numpy as np

from ndbridge.programs.paddle import old_ops
from ndbridge.programs.paddle.messages import ProgramMessage
from ndbridge.programs.paddle.program import (
    DTYPES_BY_NUMBER,
    Block,
    Op,
    Operand,
    PaddleProgram,
    Value,
    declared_shape,
    flat,
)

_TENSOR, _TENSOR_ARRAY = 7, 13
# The field that holds an attribute, by the number of its type.
_FIELDS = (
    "i f s ints floats strings b bools block l blocks longs doubles variable variables double "
    "scalar scalars".split()
)
_SCALAR_FIELDS = {1: "b", 2: "i", 3: "r"}
_CONDITIONS = {"conditional_block": "Cond", "while": "Condition"}
# A program that Paddle has optimized may have an op do more than its name says.
_FUSIONS = (
    "fuse_activation fuse_relu fuse_brelu fuse_with_relu fuse_residual_connection "
    "fuse_relu_before_depthwise_conv fused_reshape_X fused_reshape_Y fused_reshape_Out "
    "fused_squeeze2_axes fused_unsqueeze2_axes fused_reshape2_shape activation_type".split()
)


def read(content: bytes) -> PaddleProgram:
    """Returns the program. Damage raises DecodeError, ValueError, LookupError or the like."""
    reader = _Reader(ProgramMessage.FromString(content).blocks)
    program = reader.program
    program.block = reader.block(0, {})
    feeds, fetches = ([end[at] for at in sorted(end)] for end in reader.ends.values())
    program.inputs = {str(value.variable): value for value in feeds}
    program.outputs = [(str(value.variable), value) for value in fetches]
    return program


class _Reader:
    def __init__(self, blocks: Any) -> None:
        self.program = PaddleProgram()
        self.ends: dict[str, dict[int, Value]] = {"feed": {}, "fetch": {}}
        self._blocks = blocks

    def block(self, number: int, outer: Mapping[str, Value]) -> Block:
        source, block = self._blocks[number], Block()
        own = {variable.name: _value(variable) for variable in source.vars}
        for variable in source.vars:
            if variable.persistable and variable.type.kind == _TENSOR:
                self.program.parameters[variable.name] = own[variable.name]
        values = ChainMap(own, outer)  # type: ignore[arg-type]
        for op in source.ops:
            inputs, outputs = (
                {slot.name: [values[x] for x in slot.variables if x in values] for slot in slots}
                for slots in (op.inputs, op.outputs)
            )
            attributes = {each.name: _attribute(each, values) for each in op.attrs}
            if op.type in self.ends:
                (value,) = outputs["Out"] if op.type == "feed" else inputs["X"]
                self.ends[op.type][attributes["col"]] = value
            elif op.type in _CONDITIONS:
                body = self.block(attributes["sub_block"], values)
                written = [x for name, x in body.written().items() if values.get(str(name)) is x]
                condition = inputs[_CONDITIONS[op.type]][0]
                block.ops.append(Op(f"{op.type}_v1", op.type, [condition], [written], {}, [body]))
                if op.type != "while" and not attributes["is_scalar_condition"]:
                    block.ops[-1].oddity = "a condition that is not one number"
            else:
                block.ops += _ops(op.type, inputs, outputs, attributes)
        return block


def _ops(
    kind: str,
    inputs: dict[str, list[Value]],
    outputs: dict[str, list[Value]],
    attributes: dict[str, Any],
) -> list[Op]:
    """Returns what one op is in Paddle 3."""
    if (old := old_ops.OLD_OPS.get(kind)) is None:
        return [Op("", kind, list(inputs.values()), list(outputs.values()))]
    slots = outputs | inputs if kind == "write_to_array" else inputs
    operands = [_operand(sources, slots, attributes) for sources in old.operands]
    results: list[Any] = [_slot(name, outputs) for name in old.results]
    known = {source.strip("*") for sources in old.operands for source in sources}
    attributes = {
        old.renamed.get(name, name): value
        for name, value in attributes.items()
        if name not in known and (value != [] or name not in old.renamed)
    }
    if "dtype" in attributes:
        attributes["dtype"] = DTYPES_BY_NUMBER.get(attributes["dtype"])
    odd = [name for name in inputs.keys() - known - old_ops.UNREAD_SLOTS if inputs[name]]
    odd += [name for name in _FUSIONS if attributes.get(name)]
    odd += [name for name, value in attributes.items() if flat([value])]
    # An inference program may say that it trains, and Paddle's predictor overrules that.
    attributes |= {"is_test": True, "is_pdmodel": True}
    ops = [Op(old.name, kind, operands, results, attributes, [], ", ".join(sorted(odd)), True)]
    if old.name in old_ops.GAVE_ONE_ELEMENT and results[0].shape == (1,):
        ops.append(Op("reshape", kind, [results[0], np.array([-1])], [results[0]]))
    return ops


def _slot(name: str, slots: Mapping[str, list[Value]]) -> Value | list[Value] | None:
    found = slots.get(name.strip("*"))
    if not found:
        return None
    return found if name.endswith("*") else found[0]


def _operand(
    sources: list[str], slots: Mapping[str, list[Value]], attributes: Mapping[str, Any]
) -> Operand:
    for source in sources:
        found: Any = _slot(source, slots) or attributes.get(source, "")
        if flat([found]):
            return found  # type: ignore[no-any-return]
        if isinstance(found, str) and found:  # A number that a float attribute could not hold.
            return np.asarray(int(found) if found.lstrip("-").isdecimal() else float(found))
        if found != "":
            return np.asarray(found, None if found != [] else np.int64)
    return None


def _value(variable: Any) -> Value:
    kind = variable.type.kind
    if kind not in (_TENSOR, _TENSOR_ARRAY):
        return Value(variable.name)
    declared = variable.type.tensor if kind == _TENSOR else variable.type.array
    shape, dtype = declared_shape(declared.tensor.dims), declared.tensor.data_type
    return Value(
        variable.name, shape, DTYPES_BY_NUMBER.get(dtype), declared.lod_level > 0, kind != _TENSOR
    )


def _attribute(attribute: Any, values: Mapping[str, Value]) -> Any:
    field = _FIELDS[attribute.type]
    found = getattr(attribute, field)
    match field:
        case "s":
            return found.decode(errors="replace")
        case "variable":
            return values[found]
        case "variables":
            return [values[name] for name in found]
        case "scalar":
            return getattr(found, _SCALAR_FIELDS[found.type])
        case "scalars":
            return [getattr(each, _SCALAR_FIELDS[each.type]) for each in found]
    return list(found) if field.endswith("s") else found
