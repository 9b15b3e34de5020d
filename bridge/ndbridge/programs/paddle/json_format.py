"""Reads a .json, the format of Paddle 3."""

import dataclasses
import json
from typing import Any

from ndbridge.memory.dtypes import BFLOAT16
from ndbridge.programs.paddle.program import (
    DTYPES_BY_NAME,
    Block,
    Op,
    PaddleProgram,
    Value,
    declared_shape,
    flat,
)

_TENSORS = ("0.t_dtensor", "1.t_dense_tensor_array")
_DTYPES = {dtype.name: dtype for dtype in DTYPES_BY_NAME.values()} | {"bfloat16": BFLOAT16}
_RENAMED = {"lambda": "threshold", "keep_dim": "keepdim", "out_dtype": "dtype"}
# The operand that an op changes, where its name ends in an underscore and that is not the first.
_TARGETS = {"assign_out": 1, "where": 1}
# These change their statistics or their dropout's state, and only as they train.
_NOT_IN_PLACE = ("batch_norm", "rnn", "share_data")


def read(content: bytes) -> PaddleProgram:
    """Returns the program. Damage raises ValueError, LookupError, TypeError or the like."""
    reader = _Reader()
    (reader.program.block,) = reader.blocks_of(json.loads(content)["program"])
    reader.program.outputs = [reader.outputs[column] for column in sorted(reader.outputs)]
    return reader.program


class _Reader:
    def __init__(self) -> None:
        self.program = PaddleProgram()
        self.outputs: dict[int, tuple[str, Value]] = {}
        self._values: dict[int, Any] = {0: None}
        self._flowing: set[int] = set()
        """The values that Paddle has marked as having a gradient."""

    def blocks_of(self, owner: dict[str, Any]) -> list[Block]:
        blocks = []
        for source in (each for region in owner.get("regions", ()) for each in region["blocks"]):
            arguments = [self._declare(each["#"], each["TT"]) for each in source.get("args", ())]
            blocks.append(Block(arguments=arguments))
            for op in source["ops"]:
                self._add(op, blocks[-1])
                self._read_marks(op)
        return blocks

    def _add(self, source: dict[str, Any], block: Block) -> None:
        if source["#"] == "p":
            value = self._declare(source["O"]["%"], source["O"]["TT"])
            is_saved, is_frozen = source["OA"][:2]
            if is_saved:  # Which a recurrent layer's dropout state is not.
                value = dataclasses.replace(value, stops_gradient=bool(is_frozen))
                self.program.parameters[_name(source["A"][-1])] = value
            return
        operands = [self._values[each["%"]] for each in source.get("I", ())]
        numbers = [each["%"] for each in source.get("O", ())]
        attributes = {
            _RENAMED.get(each["N"], each["N"]): _attribute(each["AT"])
            for each in source.get("A", ())
        }
        match source["#"]:
            case "0.combine":
                self._values[numbers[0]] = operands
            case "0.split":
                self._values.update(zip(numbers, operands[0], strict=True))
            case "0.slice":
                self._values[numbers[0]] = operands[0][attributes["index"]]
            case "2.yield":
                block.results = flat(operands)
            case "1.fetch":
                self.outputs[attributes["col"]] = _name(attributes["name"]), flat(operands)[0]
            case "1.data" | "1.feed":
                value = self._declare(numbers[0], source["O"][0]["TT"])
                self.program.inputs[_name(attributes["name"])] = value
            case kind:
                saved_as = kind.partition(".")[2]
                name, blocks = saved_as.removesuffix("_"), self.blocks_of(source)
                results = [self._declare(each["%"], each["TT"]) for each in source.get("O", ())]
                if name != saved_as and name not in _NOT_IN_PLACE:
                    target = operands[_TARGETS.get(name, 0)]
                    results[0] = self._values[numbers[0]] = _kept_in(results[0], target)
                if name == "set_value":  # Its attributes stand for its twin's second operand.
                    operands.insert(1, None)
                block.ops.append(Op(name, saved_as, operands, results, attributes, blocks))

    def _read_marks(self, source: dict[str, Any]) -> None:
        """Where a mark stops a gradient that had reached the op, the author meant it."""
        if source["#"] == "p":
            self._flowing.update(() if source["OA"][1] else [source["O"]["%"]])
            return
        marks = {each["N"]: _attribute(each["AT"]) for each in source.get("OA", ())}
        was_reached = any(each["%"] in self._flowing for each in source.get("I", ()))
        for result, is_stopped in zip(
            source.get("O", ()), marks.get("stop_gradient", ()), strict=False
        ):
            if not is_stopped:
                self._flowing.add(result["%"])
            elif was_reached and isinstance(value := self._values.get(result["%"]), Value):
                self._values[result["%"]] = dataclasses.replace(value, stops_gradient=True)

    def _declare(self, number: int, declaration: dict[str, Any]) -> Any:
        self._values[number] = _value(number, declaration)
        return self._values[number]


def _value(variable: int | str, declaration: dict[str, Any]) -> Value | list[Any]:
    if declaration["#"] == "0.t_vec":
        return [_value(f"{variable}.{at}", part) for at, part in enumerate(declaration["D"])]
    if declaration["#"] not in _TENSORS:
        return Value(variable)
    element, sizes, _, *rest = declaration["D"]
    dtype = DTYPES_BY_NAME.get(element["#"].removeprefix("0.t_"))
    has_lod = bool(rest and rest[0])
    return Value(variable, declared_shape(sizes), dtype, has_lod, declaration["#"] == _TENSORS[1])


def _kept_in(result: Any, target: Any) -> Any:
    if isinstance(result, list):
        return list(map(_kept_in, result, target))
    return dataclasses.replace(result, variable=target.variable)


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise ValueError(f"{name!r} is not a name")
    return name


def _attribute(attribute: dict[str, Any]) -> Any:
    if attribute["#"] == "0.a_array":
        return [_attribute(item) for item in attribute["D"]]
    if attribute["#"] == "1.a_dtype":
        return _DTYPES.get(attribute["D"])
    if "VD" in attribute:  # NaN or an infinity, which JSON cannot spell.
        return float(attribute["VD"])
    return attribute.get("D")
