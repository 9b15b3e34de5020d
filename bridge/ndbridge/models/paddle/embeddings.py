"""Has Paddle check the ids that go to an embedding.

Its kernel checks them only if the embedding has no padding id, and otherwise reads whatever memory
an id points at. So before each that has one, the program gets a twin that has none.
"""

import copy
import itertools
import json
from collections.abc import Iterator
from typing import Any

from ndbridge.programs.paddle.messages import ProgramMessage

REMOVING_PASS = "dead_code_elimination_pass"
"""The pass that would drop the twins, whose results nothing reads."""

_NO_PADDING = -1
_FIRST_SPARE_NUMBER = 1 << 30


def with_checked_ids(content: bytes, is_json: bool) -> bytes:
    """Returns the program with the twins."""
    return _in_json(content) if is_json else _in_proto(content)


def _in_json(content: bytes) -> bytes:
    document, numbers = json.loads(content), itertools.count(_FIRST_SPARE_NUMBER)
    for ops in list(_op_lists(document["program"])):
        for at, op in reversed(list(enumerate(ops))):
            if op["#"] == "1.embedding" and _padding(op)["D"] != _NO_PADDING:
                ops.insert(at, twin := copy.deepcopy(op))
                _padding(twin)["D"], twin["O"][0]["%"] = _NO_PADDING, next(numbers)
    return json.dumps(document).encode()


def _op_lists(owner: dict[str, Any]) -> Iterator[list[Any]]:
    for block in (each for region in owner.get("regions", ()) for each in region["blocks"]):
        yield block["ops"]
        for op in block["ops"]:
            yield from _op_lists(op)


def _padding(op: dict[str, Any]) -> Any:
    return next(each["AT"] for each in op["A"] if each["N"] == "padding_idx")


def _in_proto(content: bytes) -> bytes:
    program = ProgramMessage.FromString(content)
    variables = {variable.name: variable for block in program.blocks for variable in block.vars}
    for block in program.blocks:
        for at, op in reversed(list(enumerate(block.ops))):
            if op.type in ("lookup_table", "lookup_table_v2"):
                twin = copy.deepcopy(op)
                paddings = [each for each in twin.attrs if each.name == "padding_idx"]
                if paddings and max(paddings[0].l, paddings[0].i, key=abs) != _NO_PADDING:
                    paddings[0].l = paddings[0].i = _NO_PADDING
                    result = copy.deepcopy(variables[op.outputs[0].variables[0]])
                    result.name = twin.outputs[0].variables[0] = f"{result.name}.checked.{at}"
                    block.vars.append(result)
                    block.ops.insert(at, twin)
    serialized: bytes = program.SerializeToString()
    return serialized
