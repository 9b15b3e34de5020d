"""A model in an .onnx file."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from ndbridge.errors import MalformedModelError
from ndbridge.memory import context
from ndbridge.memory.dtypes import ALL, BFLOAT16, FLOAT32, Array, DType, canonical, cast
from ndbridge.models import files, inputs
from ndbridge.models.interface import Lod, Output, Request, Session, Spec
from ndbridge.models.onnx import session
from ndbridge.programs import onnx_format
from ndbridge.programs.graph import Graph, Node, Program


class OnnxModel:
    """It has read all its files by the time that it is made."""

    def __init__(
        self, path: Path, request: Request, adapt: Callable[[Program], None] | None = None
    ) -> None:
        """`adapt` may change the program before it is compiled."""
        request.warn_of_unknown(session.OPTIONS)
        program = onnx_format.read(path)
        if adapt is not None:
            adapt(program)
        self.folder, self._gpu = path.parent, request.gpu
        self.version = files.version_of([path, *program.weight_files])
        self.inputs, self.outputs = ends_of(program, path)
        try:
            _carry_bfloat16_as_float32(program.graph)
            self._session = session.GraphSession(program, self.inputs, request)
        except session.UnrunnableError as error:
            raise MalformedModelError(f"ONNX Runtime cannot load {path}: {error}") from None

    def open_session(self, gpu: int | None) -> Session:
        """Returns a session, which owns no native memory."""
        if gpu != self._gpu:
            raise ValueError("an ONNX model runs on the device that it was loaded on")
        return self._predict

    def _predict(self, arrays: Sequence[Array], lods: Sequence[Lod]) -> list[Output]:
        inputs.check_inputs(self.inputs, arrays)
        if sizes := inputs.undeclared_sizes(self.inputs, arrays):
            raise ValueError(sizes)
        if any(lods):
            raise ValueError("an ONNX model takes no LoD")
        results = self._session.run(
            [cast(x, FLOAT32) if x.dtype == BFLOAT16 else x for x in arrays]
        )
        pairs = zip(self.outputs, results, strict=True)
        return [output for spec, result in pairs for output in _outputs(spec, result)]


def ends_of(program: Program, path: Path) -> tuple[Sequence[Spec], Sequence[Spec]]:
    """Returns the inputs and the outputs, and has the graph give arrays in the place of maps."""
    _unzip_maps(program.graph)
    taken, given = list(map(_spec, program.graph.inputs)), list(map(_spec, program.graph.outputs))
    for spec in taken:
        if spec.dtype is None:
            raise NotImplementedError(f"the input {spec.name} of {path} is no array of DJL's")
    return taken, given


def _outputs(spec: Spec, result: Any) -> Iterator[Output]:
    """Yields copies. A list gives an array for each item, and an absent value gives none."""
    if isinstance(result, list):
        for number, item in enumerate(result):
            yield from _outputs(Spec(f"{spec.name}.{number}", None, None), item)
    elif isinstance(result, np.ndarray):
        array = cast(result, BFLOAT16) if spec.dtype == BFLOAT16 else canonical(result)
        yield Output(spec.name, context.copy_of(array))
    elif result is not None:
        raise NotImplementedError(f"the output {spec.name} is a {type(result).__name__}, no array")


def _spec(value: ValueInfoProto) -> Spec:
    tensor = value.type.tensor_type
    sizes = (
        max(size.dim_value, -1) if size.HasField("dim_value") else -1 for size in tensor.shape.dim
    )
    return Spec(
        value.name, tuple(sizes) if tensor.HasField("shape") else None, _dtype(tensor.elem_type)
    )


def _dtype(number: int) -> DType | None:
    if number == TensorProto.BFLOAT16:
        return BFLOAT16
    is_known = number in helper.get_all_tensor_dtypes()
    return dtype if is_known and (dtype := helper.tensor_dtype_to_np_dtype(number)) in ALL else None


def _unzip_maps(graph: Graph) -> None:
    """Keeps the rows of scores that a classifier from scikit-learn would put into maps."""
    outputs = {output.name: output for output in graph.outputs}
    for node in graph.nodes:
        if node.op == "ai.onnx.ml::ZipMap" and node.output in outputs:
            node.op, node.attributes = "Identity", {}
            outputs[node.output].type.CopyFrom(
                helper.make_tensor_type_proto(TensorProto.FLOAT, None)
            )


def _carry_bfloat16_as_float32(graph: Graph) -> None:
    """The runtime takes and returns only NumPy's own dtypes. float32 holds every bfloat16."""
    for ends in (graph.inputs, graph.outputs):
        for end in (x for x in ends if x.type.tensor_type.elem_type == TensorProto.BFLOAT16):
            inner, end.name = end.name, f"{end.name}#float32"
            end.type.tensor_type.elem_type = TensorProto.FLOAT
            if ends is graph.inputs:
                node = Node("Cast", [end.name], [inner], {"to": TensorProto.BFLOAT16}, "Cast")
                graph.nodes.insert(0, node)
            else:
                graph.nodes.append(
                    Node("Cast", [inner], [end.name], {"to": TensorProto.FLOAT}, "Cast")
                )
