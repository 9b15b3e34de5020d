"""Reads an .onnx file as a `Program`, and writes a `Program` for ONNX Runtime."""

import contextlib
import graphlib
import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.external_data_helper import ExternalDataInfo

from ndbridge.errors import MalformedModelError
from ndbridge.memory.dtypes import Array
from ndbridge.programs.graph import Graph, Node, Program

_IR_VERSION = 10
# Shape inference reads small constants, so those stay in the message.
_INLINE_BYTES = 1024
_NUMBERS = (AttributeProto.INT, AttributeProto.FLOAT, AttributeProto.INTS, AttributeProto.FLOATS)
_MISREADINGS = (DecodeError, ValueError, TypeError, LookupError, RuntimeError)


class _Folder(NamedTuple):
    path: Path
    files_read: set[Path]


def read(path: Path) -> Program:
    """Returns the program with all its weights, so that its files are never read again."""
    return read_both(path)[1]


def read_both(path: Path) -> tuple[onnx.ModelProto, Program]:
    """Returns the file's own message, and the program, which shares no memory with it."""
    try:
        message = model = onnx.load_model_from_string(path.read_bytes())
        opsets = {_domain(each.domain): each.version for each in model.opset_import}
        if not model.graph.output or not opsets:
            raise ValueError("it has no outputs, or names no version of ONNX")
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
            opsets |= {_domain(each.domain): each.version for each in model.opset_import}
        folder = _Folder(path.parent, set())
        graph = _read_graph(model.graph, folder)
        return message, Program(graph, opsets, sorted(folder.files_read))
    except MalformedModelError:
        raise
    except _MISREADINGS as error:
        raise MalformedModelError(
            f"{path} is truncated, or is not an ONNX model ({error})"
        ) from None


def take_in_files(model: onnx.ModelProto, path: Path) -> None:
    """Moves into the message of the file `path` the tensors that it keeps in other files."""
    for graph in _graphs_in(model.graph):
        attributes = (each.t for node in graph.node for each in node.attribute)
        for tensor in (*graph.initializer, *attributes):
            if tensor.data_location == TensorProto.EXTERNAL:
                where = ExternalDataInfo(tensor)
                tensor.raw_data = _read_external(where, _Folder(path.parent, set()))
                tensor.ClearField("external_data")
                tensor.ClearField("data_location")


def write(program: Program) -> tuple[bytes, dict[str, Array]]:
    """Returns the model, and the large constants that it only names, which stay the program's.

    So a model may be larger than the 2 GB that a message holds.
    """
    apart = {
        name: array
        for name, array in program.graph.constants.items()
        if array.nbytes > _INLINE_BYTES
        and array.dtype.kind in "biuf"
        and array.dtype.isbuiltin == 1
    }
    model = onnx.ModelProto(ir_version=_IR_VERSION)
    model.opset_import.extend(helper.make_opsetid(*each) for each in program.opsets.items())
    _write_graph(program.graph, model.graph, apart)
    return model.SerializeToString(), apart


def element_types(program: Program) -> dict[str, int]:
    """Returns ONNX's number for the dtype of each value, as far as ONNX can tell."""
    found: dict[str, int] = {}
    for graph in _graphs_in(_inferred(program)):
        found |= {tensor.name: tensor.data_type for tensor in graph.initializer}
        for value in (*graph.input, *graph.value_info, *graph.output):
            found[value.name] = value.type.tensor_type.elem_type or found.get(value.name, 0)
    return found


def negative_sizes(program: Program) -> set[str]:
    """Returns the values to which the program's fixed sizes give a size below 0."""
    return {
        value.name
        for graph in _graphs_in(_inferred(program))
        for value in (*graph.value_info, *graph.output)
        if any(size.dim_value < 0 for size in value.type.tensor_type.shape.dim)
    }


def _inferred(program: Program) -> onnx.GraphProto:
    """Exporters write -1 for a free size, and declare outputs wrongly, which the runtime bears."""
    model = onnx.ModelProto.FromString(write(program)[0])
    for graph in _graphs_in(model.graph):
        for size in (x for value in graph.input for x in value.type.tensor_type.shape.dim):
            if size.dim_value < 0:
                size.Clear()
        for value in graph.output:
            if value.type.HasField("tensor_type"):
                value.type.tensor_type.ClearField("shape")
    with contextlib.suppress(onnx.shape_inference.InferenceError):  # The runtime is the judge.
        model = onnx.shape_inference.infer_shapes(model)
    inferred: onnx.GraphProto = model.graph
    return inferred


def _graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for attribute in (each for node in graph.node for each in node.attribute):
        if attribute.type == AttributeProto.GRAPH:
            yield from _graphs_in(attribute.g)


def _domain(name: str) -> str:
    if not isinstance(name, str):
        raise ValueError("a domain is not UTF-8")
    return "" if name == "ai.onnx" else name


def _read_graph(source: onnx.GraphProto, folder: _Folder) -> Graph:
    _check_names(source)
    graph = Graph(constants={x.name: _read_tensor(x, folder) for x in source.initializer})
    for each in source.node:
        op = f"{each.domain}::{each.op_type}" if _domain(each.domain) else each.op_type
        attributes = {x.name: _read_attribute(x, folder) for x in each.attribute}
        origin = f"{each.op_type} {each.name!r}" if each.name else each.op_type
        if op == "Constant" and "value" in attributes:
            graph.constants[each.output[0]] = attributes["value"]
        else:
            graph.nodes.append(Node(op, list(each.input), list(each.output), attributes, origin))
    for sparse in source.sparse_initializer:
        attributes = {"sparse_value": helper.make_attribute("sparse_value", sparse)}
        graph.nodes.append(Node("Constant", [], [sparse.values.name], attributes, "Constant"))
    graph.nodes = _in_order(graph.nodes)
    # Copies, because a part of a message keeps the whole of it in memory.
    graph.inputs = [_copy(x) for x in source.input if x.name not in graph.constants]
    graph.outputs = list(map(_copy, source.output))
    return graph


def _check_names(graph: onnx.GraphProto) -> None:
    """Protobuf gives bytes in the place of a text that is not UTF-8."""
    names = [x.name for x in (*graph.input, *graph.output, *graph.initializer)]
    for node in graph.node:
        names += [node.op_type, *node.input, *node.output]
        names += [attribute.name for attribute in node.attribute]
    if not all(isinstance(name, str) for name in names):
        raise ValueError("a name is not UTF-8")


def _in_order(nodes: list[Node]) -> list[Node]:
    """Sorts the nodes. ONNX demands that, but its runtime does not, so some tools do not."""
    makers = {name: node for node in nodes for name in node.outputs if name}
    sorter: graphlib.TopologicalSorter[Node] = graphlib.TopologicalSorter()
    for node in nodes:
        names = [*node.inputs, *(name for graph in node.subgraphs() for name in graph.readers())]
        sorter.add(node, *(makers[name] for name in names if name in makers))
    try:
        return list(sorter.static_order())
    except graphlib.CycleError:
        raise ValueError("its nodes form a cycle") from None


def _copy(message: Any) -> Any:
    return type(message).FromString(message.SerializeToString())


def _read_attribute(attribute: AttributeProto, folder: _Folder) -> Any:
    """Returns a Python value, or else a message, where the value would not tell its type."""
    if attribute.type == AttributeProto.GRAPH:
        return _read_graph(attribute.g, folder)
    if attribute.type == AttributeProto.TENSOR:
        return _read_tensor(attribute.t, folder)
    if attribute.type == AttributeProto.STRING and attribute.s.isascii():
        return attribute.s.decode()
    if attribute.type in _NUMBERS and (value := helper.get_attribute_value(attribute)) != []:
        return value
    return _copy(attribute)


def _read_tensor(tensor: TensorProto, folder: _Folder) -> Array:
    if tensor.data_location == TensorProto.EXTERNAL:
        content = _read_external(ExternalDataInfo(tensor), folder)
        tensor = TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=content)
    return numpy_helper.to_array(tensor)


def _read_external(where: ExternalDataInfo, folder: _Folder) -> bytes:
    """ONNX's own reader refuses links, of which the folders of a model hub's cache consist."""
    location = PureWindowsPath(where.location)
    if location.anchor or ".." in location.parts:
        raise ValueError(f"it names weights outside its folder: {where.location}")
    path = folder.path.joinpath(*location.parts)
    folder.files_read.add(path)
    if not path.is_file():
        raise FileNotFoundError(f"the weights of the model in {folder.path} are missing: {path}")
    with path.open("rb") as file:
        start, size = where.offset or 0, os.fstat(file.fileno()).st_size
        if start + (where.length or 0) > size:
            raise MalformedModelError(
                f"{path} is truncated: the model needs more than its {size} bytes"
            )
        file.seek(start)
        return file.read(where.length)


def _write_graph(graph: Graph, target: onnx.GraphProto, apart: dict[str, Array]) -> None:
    target.name = "graph"
    target.input.extend(graph.inputs)
    target.output.extend(graph.outputs)
    for name, array in graph.constants.items():
        if name in apart:
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = target.initializer.add(name=name, data_type=kind, dims=array.shape)
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="memory")
        else:
            target.initializer.append(numpy_helper.from_array(array, name))
    for node in graph.nodes:
        domain, _, op = node.op.rpartition("::")
        # The runtime's errors quote this name, which leads back to the node.
        name = next(filter(None, node.outputs), "")
        written = target.node.add(
            op_type=op, domain=domain, name=name, input=node.inputs, output=node.outputs
        )
        while written.input and not written.input[-1]:  # On which the runtime may crash.
            written.input.pop()
        for key, value in node.attributes.items():
            if isinstance(value, Graph):
                _write_graph(
                    value, written.attribute.add(name=key, type=AttributeProto.GRAPH).g, {}
                )
            elif isinstance(value, AttributeProto):
                written.attribute.append(value)
            else:
                value = numpy_helper.from_array(value) if hasattr(value, "dtype") else value
                written.attribute.append(helper.make_attribute(key, value))
