"""Which constants of an .onnx file are its weights, and that file with other values for them."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np
import onnx
from onnx import TensorProto

from ndbridge.memory.dtypes import FLOATS, HALVES, Array
from ndbridge.programs import onnx_format
from ndbridge.programs.graph import Graph

# The operands that say how an op works, or that it has measured. An exporter stores them as it
# stores weights.
_SETTINGS = {
    "BatchNormalization": (3, 4),
    "Clip": (1, 2),
    "DequantizeLinear": (1,),
    "Dropout": (1,),
    "GRU": (5,),
    "LSTM": (5, 6),
    "MelWeightMatrix": (3, 4),
    "NonMaxSuppression": (3, 4),
    "OneHot": (1, 2),
    "Pad": (2,),
    "Pow": (1,),
    "QLinearConv": (1, 4, 6),
    "QLinearMatMul": (1, 4, 6),
    "QuantizeLinear": (1,),
    "RNN": (5,),
    "Range": (0, 1, 2),
    "Resize": (1, 2),
    "Upsample": (1,),
}
_PASSING = frozenset("Cast Expand Identity Reshape Slice Squeeze Tile Unsqueeze".split())
_VALUES = ("raw_data", "float_data", "double_data", "int32_data", "external_data", "data_location")
_PAGE = 4096


def choose(model: onnx.ModelProto, graph: Graph) -> list[str]:
    """Returns the names of the weights: the initializers that hold floats and have an axis.

    Some exporters write no such initializers. Their constants of several floats count instead.
    """
    settings = _settings(graph)

    def can_learn(name: str) -> bool:
        array = graph.constants[name]
        is_data = array.dtype in FLOATS | HALVES and name not in settings
        return bool(is_data and array.ndim and array.size and np.isfinite(array).all())

    if names := list(filter(can_learn, dict.fromkeys(x.name for x in model.graph.initializer))):
        return names
    return [x for x, _ in _constants(model) if can_learn(x) and graph.constants[x].size > 1]


def _settings(graph: Graph) -> set[str]:
    found: set[str] = set()
    for node in reversed([node for each in graph.walk() for node in each.nodes]):
        places = (0,) if node.op in _PASSING and found & {*node.outputs} else ()
        found.update(x for at, x in enumerate(node.inputs) if at in _SETTINGS.get(node.op, places))
    return found


def _constants(model: onnx.ModelProto) -> Iterator[tuple[str, TensorProto]]:
    """Yields those of the main graph."""
    yield from ((tensor.name, tensor) for tensor in model.graph.initializer)
    for node in model.graph.node:
        if node.op_type == "Constant" and node.domain in ("", "ai.onnx"):
            yield from ((node.output[0], x.t) for x in node.attribute if x.name == "value")


class Template:
    """A model's file without the values of its weights. All else is as its exporter wrote it."""

    def __init__(self, model: onnx.ModelProto, weights: Collection[str], path: Path) -> None:
        """Takes over `model`, which was read from `path`."""
        for name, tensor in _constants(model):
            for field in _VALUES if name in weights else ():
                tensor.ClearField(field)
        onnx_format.take_in_files(model, path)
        self._content = model.SerializeToString()

    def fill(
        self, weights: Mapping[str, Array], apart: tuple[str, IO[bytes]] | None = None
    ) -> bytes:
        """Returns the file with these weights, which go to the named file if one is `apart`."""
        model = onnx.load_model_from_string(self._content)
        for name, tensor in _constants(model):
            if name not in weights:
                continue
            content = weights[name].tobytes()
            if apart is None or len(content) < _PAGE:
                tensor.raw_data = content
                continue
            location, file = apart
            file.write(bytes(-file.tell() % _PAGE))  # A runtime may map the weights into memory.
            place = {"location": location, "offset": file.tell(), "length": file.write(content)}
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        return bytes(model.SerializeToString())
