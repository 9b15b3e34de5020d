"""Adds checks to a graph, where ONNX Runtime would crash or would make up an answer.

A guard is a few nodes before or after the op that needs it, so it sees the true sizes and values.
Only ops that are the same in every version of ONNX may be used here.
"""

import functools
from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
from onnx import TensorProto, helper

from ndbridge.memory.dtypes import FLOAT32, INT64, Array, DType
from ndbridge.programs import onnx_format, pictures
from ndbridge.programs.building import Tensor, building, emit, on_behalf_of, refuse_if, within
from ndbridge.programs.graph import Graph, Node, Program

TOO_SMALL = "its picture is smaller than its filter"
EMPTY = "an operand is empty"
FARTHEST_PLACE = 1e6

Guards: TypeAlias = Mapping[str, Callable[[Node], None]]
"""For each op, what adds the guard of one of its nodes."""


def guard(program: Program, more: Guards) -> None:
    """Adds to all the program's graphs the guards that any ONNX Runtime needs, and `more`."""
    graphs = list(program.graph.walk())
    constants = {name: x for graph in graphs for name, x in graph.constants.items()}
    types = functools.cache(functools.partial(onnx_format.element_types, program))
    divisions = {
        node: dtype
        for graph in graphs
        for node in graph.nodes
        if node.op in ("Div", "Mod")
        and (dtype := _risky_integers(node, constants, types)) is not None
    }
    with building(program.graph, "guard"):
        for graph in graphs:
            known = pictures.channels_of(Graph(graph.nodes, constants=constants))
            nodes, graph.nodes = graph.nodes, []
            for node in nodes:
                with within(graph), on_behalf_of(node.origin):
                    if node in divisions:
                        _guard_division(node, divisions[node])
                    elif node.op == "Conv" and node.inputs[1] in constants:
                        _guard_channels(node, constants[node.inputs[1]], known)
                    for guards in (_GUARDS, more):
                        if node.op in guards:
                            guards[node.op](node)
                    graph.nodes.append(node)


def check_sizes(program: Program) -> None:
    """The runtime aborts as it loads a slice of a size that it has reckoned to be negative.

    This goes before the rewrites, past some of whose ops ONNX cannot follow a size.
    """
    nodes = (node for graph in program.graph.walk() for node in graph.nodes)
    sliced = {node.inputs[0] for node in nodes if node.op == "Slice"}
    if sliced and (bad := sliced & onnx_format.negative_sizes(program)):
        raise ValueError(f"the model's fixed sizes are too small to give {min(bad)}")


def refuse(node: Node, is_bad: Tensor, reason: str, operand: int = 0) -> None:
    """Has `node` wait for its operand until a guard has seen that nothing in `is_bad` is true."""
    node.inputs[operand] = refuse_if(is_bad, reason, Tensor(node.inputs[operand], FLOAT32)).name


def shape_of(node: Node, operand: int = 0) -> Tensor:
    """Returns the shape that an operand has as the model runs."""
    return emit("Shape", Tensor(node.inputs[operand], FLOAT32))


def padding_of(node: Node) -> Array:
    """Returns what is added to each axis, at its two ends together."""
    padding: Array = np.reshape(node.attributes.get("pads", [0, 0]), (2, -1)).sum(0, INT64)
    return padding


def _risky_integers(
    node: Node, constants: Mapping[str, Array], types: Callable[[], Mapping[str, int]]
) -> DType | None:
    """Returns the dtype, if this divides integers by what may be 0 or -1."""
    dividend, divisor = map(constants.get, node.inputs)
    if any(x is not None and x.dtype.kind == "f" for x in (dividend, divisor)):
        return None
    if divisor is not None and not np.isin(divisor, (0, -1)).any():
        return None
    found = (types().get(name) for name in (*node.inputs, node.output))
    dtype = helper.tensor_dtype_to_np_dtype(next(filter(None, found), TensorProto.FLOAT))
    return dtype if dtype.kind in "iu" else None


def _guard_division(node: Node, dtype: DType) -> None:
    """The processor traps on both of these. It divides short integers as longer ones."""
    dividend, divisor = (Tensor(name, dtype) for name in node.inputs)
    divisor = refuse_if(divisor.astype(INT64).equals(0), "it divides an integer by zero", divisor)
    if dtype in (np.int32, np.int64):
        overflows = dividend.equals(np.iinfo(dtype).min) & divisor.equals(-1)
        divisor = refuse_if(overflows, "it divides the smallest integer by -1", divisor)
    node.inputs[1] = divisor.name


def _guard_channels(node: Node, weight: Array, known: Mapping[str, int]) -> None:
    """The runtime fills channels up to whole blocks, and so takes 12 for 16 without a word."""
    wanted = weight.shape[1] * node.attributes.get("group", 1)
    if weight.ndim == 4 and wanted % 4 == 0 and known.get(node.inputs[0]) != wanted:
        is_wrong = ~emit("Gather", shape_of(node), [1]).equals(wanted)
        refuse(node, is_wrong, f"it takes {wanted} channels")


def _guard_picture(pool: Node) -> None:
    """On blocks of channels, a pooling crashes if its result is empty."""
    least = _least_sides(pool)
    if (least > 1).any():
        # Older versions of ONNX compare only floats.
        is_short = shape_of(pool).astype(FLOAT32) < np.array([0, 1, *least], FLOAT32)
        refuse(pool, is_short, TOO_SMALL)


def guard_sample(node: Node) -> None:
    """Refuses an operand that has a size of 0 past its first axis."""
    is_empty = shape_of(node).equals(0).astype(INT64)
    is_bad = ~emit("ReduceSum", is_empty, keepdims=0).equals(emit("Gather", is_empty, [0]))
    refuse(node, is_bad, TOO_SMALL)


def _least_sides(pool: Node) -> Array:
    """A window may overhang the picture by less than a stride, as in Paddle."""
    window = np.array(pool.attributes["kernel_shape"])
    if pool.attributes.get("auto_pad", "").startswith("SAME"):
        return np.ones_like(window)
    reach = (window - 1) * pool.attributes.get("dilations", 1) + 1
    least: Array = np.maximum(reach - padding_of(pool) - pool.attributes.get("strides", 1) + 1, 1)
    return least


def guard_size(node: Node, operand: int = 0) -> None:
    """Refuses an empty operand."""
    refuse(node, shape_of(node, operand).equals(0), EMPTY, operand)


def _guard_steps(layer: Node) -> None:
    """Older releases of the runtime also read past an input that is too narrow."""
    guard_size(layer)
    width, wanted = (emit("Gather", shape_of(layer, operand), [2]) for operand in (0, 1))
    refuse(layer, ~width.equals(wanted), "a step has the wrong size")


def _guard_unique(node: Node) -> None:
    if "axis" in node.attributes:
        guard_size(node)


def _guard_frames(stft: Node) -> None:
    """Its third operand is the window, and its fourth the length of a frame."""
    window, length = [*stft.inputs[2:], "", ""][:2]
    if window:
        guard_size(stft, 2)
    if length:
        is_short = emit("Cast", Tensor(length, FLOAT32), to=TensorProto.FLOAT) < 1
        refuse(stft, is_short, "a frame is empty")


def _guard_grid(sampling: Node) -> None:
    """For a place that is NaN or very far out, the runtime reads a pixel of its own choice."""
    grid = Tensor(sampling.inputs[1], FLOAT32)
    is_near = emit("Abs", emit("Cast", grid, to=TensorProto.FLOAT)) < FARTHEST_PLACE
    refuse(sampling, ~is_near, "its grid is not finite", 1)


_GUARDS: Guards = {
    **dict.fromkeys(("LSTM", "GRU", "RNN"), _guard_steps),
    **dict.fromkeys(("ConvTranspose", "InstanceNormalization"), guard_sample),
    **dict.fromkeys(pictures.POOLS, _guard_picture),
    "GridSample": _guard_grid,
    "STFT": _guard_frames,
    "Unique": _guard_unique,
}
