"""Reads a Paddle program, of either format, as one list of ops and the values between them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from ndbridge.kernels.paddle.loader import import_paddle
from ndbridge.memory.dtypes import BFLOAT16, DType
from ndbridge.memory.layout import Shape

_Rule = TypeVar("_Rule")

# Each dtype's number in a .pdmodel, and its name in a .json.
_DTYPES: list[tuple[int, str, DType]] = [
    (0, "bool", np.dtype("bool")),
    (1, "i16", np.dtype("int16")),
    (2, "i32", np.dtype("int32")),
    (3, "i64", np.dtype("int64")),
    (4, "f16", np.dtype("float16")),
    (5, "f32", np.dtype("float32")),
    (6, "f64", np.dtype("float64")),
    (20, "ui8", np.dtype("uint8")),
    (21, "i8", np.dtype("int8")),
    (22, "bf16", BFLOAT16),
    (23, "c64", np.dtype("complex64")),
    (24, "c128", np.dtype("complex128")),
]
DTYPES_BY_NUMBER = {number: dtype for number, _, dtype in _DTYPES}
_DTYPES_BY_NAME = {f"0.t_{name}": dtype for _, name, dtype in _DTYPES}
_DENSE_TENSOR = 7
# A .pdmodel names an op's operands. These come first, in the order that a .json has them.
_MAIN_SLOTS = ("X", "Input", "Y", "Filter", "Out", "Output")
# The field that holds a .pdmodel's attribute, by the number of its type.
_ATTRIBUTE_FIELDS = {0: "i", 1: "f", 2: "s", 3: "ints", 4: "floats", 6: "b", 9: "l", 11: "longs"}
_CONSTANT_OPS = ("full", "full_int_array", "reshape", "unsqueeze")
# The name that a .json has for an op of a .pdmodel, where the two differ.
_RENAMED = {
    "arg_max": "argmax",
    "elementwise_add": "add",
    "elementwise_div": "divide",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
    "elementwise_mul": "multiply",
    "elementwise_sub": "subtract",
    "fill_any_like": "full_like",
    "fill_constant": "full",
    "flatten_contiguous_range": "flatten",
    "hard_sigmoid": "hardsigmoid",
    "hard_swish": "hardswish",
    "lookup_table_v2": "embedding",
    "sum": "add_n",
    "top_k_v2": "topk",
    **{f"reduce_{name}": name for name in "max mean min sum".split()},
    **{f"{name}2": name for name in "reshape squeeze transpose unsqueeze".split()},
    **{f"{name}_v2": name for name in "bilinear_interp expand matmul nearest_interp".split()},
}
# Some of those names were once another op's, with other attributes.
_RENAMED |= {name: f"{name}_v1" for name in _RENAMED.values() if name not in _RENAMED}


@dataclass(eq=False)
class Value:
    """A tensor as the program declares it. A size of -1 is decided at run time."""

    name: str
    shape: Shape
    dtype: DType | None
    is_parameter: bool = False
    maker: "Op | None" = field(default=None, repr=False)
    readers: "list[Op]" = field(default_factory=list, repr=False)

    @property
    def is_constant(self) -> bool:
        """Tells whether this is a parameter or a literal, at most reshaped."""
        maker = self.maker
        if maker is None:
            return self.is_parameter
        return maker.name in _CONSTANT_OPS and all(value.is_constant for value in maker.operands)


@dataclass(eq=False)
class Op:
    """One step of a program."""

    name: str
    """The same in both formats."""
    saved_as: str
    attributes: dict[str, Any]
    operands: list[Value]
    results: list[Value]
    overwrites: list[Value]

    def __post_init__(self) -> None:
        for operand in self.operands:
            operand.readers.append(self)
        for result in self.results:
            result.maker = self

    @property
    def is_channels_first(self) -> bool:
        """Tells whether this op, if it takes pictures, has their channels before their rows."""
        layout = self.attributes.get("data_format", self.attributes.get("data_layout", "NCHW"))
        return layout in ("NCHW", "NCDHW", "AnyLayout")

    def numbers(self, attribute: str, position: int) -> list[int]:
        """Returns a .pdmodel's attribute, or a .json's operand. [-1] stands for computed ones."""
        found = self.attributes.get(attribute, ())
        if attribute not in self.attributes or len(self.operands) > position > 0:
            maker = self.operands[position].maker if len(self.operands) > position else None
            if maker is not None:
                is_literal = maker.name in ("full", "full_int_array")
                found = maker.attributes["value"] if is_literal else -1
        return [int(found)] if isinstance(found, int | float) else list(found)


@dataclass
class Graph:
    """A program's ops, those of its branches and loops too."""

    ops: list[Op] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    parameters: list[Value] = field(default_factory=list)
    """Those that the parameter file holds."""


def for_ops(names: str, rule: _Rule) -> dict[str, _Rule]:
    """Returns the rows of a table that give several ops one rule. Spaces separate their names."""
    return dict.fromkeys(names.split(), rule)


def protos() -> Any:
    """Returns the module of Paddle's protobuf messages."""
    import_paddle("A Paddle model needs")
    from paddle.base.proto import framework_pb2

    return framework_pb2


def from_proto(content: bytes) -> Graph:
    """Reads a .pdmodel, in which several ops may write the same variable."""
    blocks = protos().ProgramDesc.FromString(content).blocks
    values = {variable.name: _proto_value(variable) for block in blocks for variable in block.vars}
    graph = Graph(parameters=[value for value in values.values() if value.is_parameter])
    ends: dict[str, dict[int, Value]] = {"feed": {}, "fetch": {}}
    for each in (op for block in blocks for op in block.ops):
        operands, results = (_slots(slots, values) for slots in (each.inputs, each.outputs))
        attributes = {
            attribute.name: getattr(attribute, _ATTRIBUTE_FIELDS[attribute.type])
            for attribute in each.attrs
            if attribute.type in _ATTRIBUTE_FIELDS
        }
        if each.type == "feed":
            ends["feed"][attributes["col"]], operands = results[0], []
        elif each.type == "fetch":
            ends["fetch"][attributes["col"]], results = operands[0], []
        elif each.type == "batch_norm":  # It names its statistics as results, and leaves them be.
            results = results[:1]
        overwrites = [value for value in results if value.is_parameter or value.maker]
        name = _RENAMED.get(each.type, each.type)
        graph.ops.append(Op(name, each.type, attributes, operands, results, overwrites))
    graph.inputs, graph.outputs = ([end[at] for at in sorted(end)] for end in ends.values())
    return graph


def _proto_value(variable: Any) -> Value:
    if variable.type.type != _DENSE_TENSOR:
        return Value(variable.name, (), None)
    tensor = variable.type.dense_tensor.tensor
    dtype = DTYPES_BY_NUMBER.get(tensor.data_type)
    return Value(variable.name, _shape(tensor.dims), dtype, variable.persistable)


def _slots(slots: Any, values: dict[str, Value]) -> list[Value]:
    def place(slot: Any) -> int:
        return (*_MAIN_SLOTS, slot.parameter).index(slot.parameter)

    names = [name for slot in sorted(slots, key=place) for name in slot.arguments]
    return [values[name] for name in names if name in values]


def from_json(content: bytes) -> Graph:
    """Reads a .json, in which an op whose name ends in an underscore works in place."""
    graph = Graph()
    values: dict[int, Value] = {}
    outputs: dict[int, Value] = {}
    for each in _operations(json.loads(content)["program"], values):
        if each["#"] == "p":
            value = values[each["O"]["%"]] = _json_value(each["O"])
            value.name, value.is_parameter = each["A"][-1], True
            if each["OA"][0]:  # Persistable, which a recurrent layer's dropout state is not.
                graph.parameters.append(value)
            continue
        saved_as = name = each["#"].partition(".")[2]
        if each["#"] == "0.split":  # It unpacks a list, and is not the op on tensors.
            name = "unpack"
        elif name in ("batch_norm_", "rnn_"):  # Only training changes their operands.
            name = name[:-1]
        attributes = {item["N"]: _json_attribute(item["AT"]) for item in each.get("A", ())}
        operands = [values[item["%"]] for item in each.get("I", ()) if item["%"] in values]
        results = {item["%"]: _json_value(item) for item in each.get("O", ())}
        values |= results
        overwrites = []
        if name.endswith("_"):
            overwrites = operands if name == "assign_out_" else operands[:1]
        op = Op(name, saved_as, attributes, operands, list(results.values()), overwrites)
        graph.ops.append(op)
        if name in ("data", "feed"):
            op.results[0].name = attributes["name"]
            graph.inputs += op.results
        elif name == "fetch":
            op.results[0].name = attributes["name"]
            outputs[attributes["col"]] = op.results[0]
    graph.outputs = [outputs[at] for at in sorted(outputs)]
    return graph


def _operations(owner: dict[str, Any], values: dict[int, Value]) -> Iterator[dict[str, Any]]:
    """Yields ops, and adds the variables of each loop to `values` before its body."""
    for region in owner.get("regions", ()):
        for block in region["blocks"]:
            values |= {item["#"]: _json_value(item) for item in block.get("args", ())}
            for op in block["ops"]:
                yield op
                yield from _operations(op, values)


def _json_value(result: dict[str, Any]) -> Value:
    if result["TT"]["#"] != "0.t_dtensor":
        return Value("", (), None)
    element, shape = result["TT"]["D"][:2]
    return Value("", _shape(shape), _DTYPES_BY_NAME.get(element["#"]))


def _json_attribute(attribute: dict[str, Any]) -> Any:
    if attribute["#"] == "0.a_array":
        return [_json_attribute(item) for item in attribute["D"]]
    return attribute.get("D")


def _shape(sizes: Any) -> Shape:
    # Paddle 2.6 did arithmetic on -1, and so declares sizes such as -2.
    return tuple(max(size, -1) for size in sizes)
