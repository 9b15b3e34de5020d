"""Models for the fuzzer, and how it changes their settings, which it would seldom hit by bytes."""

import contextlib
import json

import numpy as np
import onnx
import onnx.parser

from ndbridge.errors import GradientError, MalformedModelError, ModelError
from ndbridge.memory import context
from ndbridge.models.interface import Request
from ndbridge.models.onnx.model import OnnxModel
from ndbridge.models.onnx.session import GraphSession, UnrunnableError
from ndbridge.models.paddle import reading
from ndbridge.models.paddle.files import ModelFiles
from ndbridge.models.tuning import onnx as tuning_onnx
from ndbridge.models.tuning import paddle as tuning_paddle
from ndbridge.programs.paddle.rules.declare import NoRuleError
from ndbridge.programs.paddle.translation import translate
from sweep.tuned import Tuned

NUMBERS = (0, 1, -1, 2, -2, 3, 4, 5, 9, -9, 100, 2**62, -(2**63))
_MOST_ELEMENTS, _MOST_BYTES = 10_000, 16 << 20
_REFUSALS = (ValueError, MemoryError, ModelError, GradientError)
# Between them, these reach each rewrite and most guards.
_GRAPHS = [
    """a = Conv<pads=[1,1,1,1], strides=[1,1], dilations=[1,1], group=1>(x, w, b) c = Mul(a, six)
    d = Add(c, three) e = Clip(d, zero, six) f = Mul(c, e) g = Div(f, six)
    h = BatchNormalization(g, b, b, b, b) i = ReduceMean<axes=[2,3], keepdims=1>(h)
    j = Conv(i, narrow) k = Relu(j) l = Conv(k, wide) m = Sigmoid(l) n = Mul(h, m) y = Add(h, n)""",
    """a = ConvTranspose<strides=[2,2], pads=[0,1,0,1], output_padding=[1,0], group=1>(x, w)
    c = MaxPool<kernel_shape=[2,3], strides=[2,1], pads=[0,1,1,1], dilations=[1,1], ceil_mode=1>(a)
    d = AveragePool<kernel_shape=[2,2], strides=[1,1], pads=[1,0,0,0]>(c) e = Concat<axis=1>(d, d)
    f = Resize<mode="linear">(e, , scales) g = DepthToSpace<blocksize=2>(f)
    y = GlobalAveragePool(g)""",
    """a = Conv(x, w) c = Div(a, root) d = Erf(c) e = Add(d, one) f = Mul(a, e) g = Mul(f, half)
    h = Pad<mode="reflect">(g, pads) i = Slice(h, pair, ends, pair, pair) j = Softmax<axis=1>(i)
    k = InstanceNormalization(x, b, b) y, z = TopK<axis=-1>(k, count) l = Tile(j, four)""",
    """a = Reshape(x, shape) c, d = LSTM<hidden_size=1>(a, gates, again) e = Unsqueeze(b, count)
    f = Transpose<perm=[1,0,2,3]>(c) g = Gather<axis=1>(f, pair) h = Shape(g) i = Div(h, four)
    j = Cast<to=1>(i) k = Gemm<transB=1>(e, e) l = Mul(k, j) m, n = Split<axis=1>(l, split)
    y = LayerNormalization<axis=0>(m, m)""",
]
_FLOATS = {"w": (4, 4, 3, 3), "b": (4,), "narrow": (2, 4, 1, 1), "wide": (4, 2, 1, 1)}
_CONSTANTS = {
    **{name: np.ones(shape, "f4") for name, shape in _FLOATS.items()},
    **{"gates": np.ones((1, 4, 6), "f4"), "again": np.ones((1, 4, 1), "f4")},
    **dict(zip("zero half one three six".split(), np.float32([0, 0.5, 1, 3, 6]), strict=True)),
    **{"root": np.float32(2**0.5), "scales": np.float32([1, 1, 2, 1.5])},
    **{"pads": [0, 0, 1, 2, 0, 0, 2, 1], "pair": [1, 2], "ends": [4, 5], "count": [1]},
    **{"four": [1, 1, 2, 1], "shape": [4, -1, 6], "split": [1, 3]},
}


def onnx_models():
    for nodes in _GRAPHS:
        header = '<ir_version: 8, opset_import: ["" : 17]> model (float[N, 4, 6, 6] x)'
        outputs = "float[] y" + ", float[] l" * ("Tile" in nodes)
        model = onnx.parser.parse_model(f"{header} => ({outputs}) {{ {nodes} }}")
        for name in sorted(_CONSTANTS.keys() & {x for n in model.graph.node for x in n.input}):
            values = np.asarray(_CONSTANTS[name])
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
        yield model


def change_onnx(model, data):
    """Each four bytes choose a node, a part of it, a place there, and what to put in that."""
    graph = model.graph
    for node, part, place, choice in zip(*[iter(data)] * 4, strict=False):
        node, number = graph.node[node % len(graph.node)], NUMBERS[choice % len(NUMBERS)]
        constants = [x for x in graph.initializer if x.name in node.input]
        parts = [*node.attribute, *constants, node.input]
        part = parts[part % len(parts)]
        if isinstance(part, onnx.TensorProto):
            values = onnx.numpy_helper.to_array(part).copy()
            if choice < 128 and values.size:
                values.flat[place % values.size] = number
            else:
                values = np.resize(values, _changed(values.shape, place, choice % 6))
            part.CopyFrom(onnx.numpy_helper.from_array(values, part.name))
        elif not isinstance(part, onnx.AttributeProto):
            names = ["", *(x.name for x in graph.initializer), *(x.output[0] for x in graph.node)]
            part[:] = _changed(part, place, names[choice % len(names)])
        elif part.type == part.INTS:
            part.ints[:] = _changed(part.ints, place, number)
        elif part.type == part.INT:
            part.i = number


def change_paddle(content, data):
    """Each three bytes choose one of a .json's whole numbers, and another for it."""
    program, places = json.loads(content), []

    def visit(holder):
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if isinstance(value, dict | list):
                visit(value)
            elif type(value) is int:
                places.append((holder, key))

    visit(program["program"])
    for high, low, choice in zip(*[iter(data)] * 3, strict=False):
        holder, key = places[(high * 256 + low) % len(places)]
        holder[key] = NUMBERS[choice % len(NUMBERS)]
    return json.dumps(program).encode()


def _changed(items, place, item):
    """Replaces an item, adds one, or drops the last."""
    items, place = list(items), place % (len(items) + 2)
    return items[:-1] if place > len(items) else [*items[:place], item, *items[place + 1 :]]


def run_onnx(path):
    """Loads and runs a file as it is compiled, and as it is tuned."""
    with contextlib.suppress(MalformedModelError, FileNotFoundError, NotImplementedError):
        model = OnnxModel(path, _request(path))
        with contextlib.suppress(*_REFUSALS):
            model.open_session(None)(_inputs(model.inputs), ())
    with contextlib.suppress(MalformedModelError, FileNotFoundError, NotImplementedError):
        _train(tuning_onnx.read(path))


def run_paddle(path):
    """Like `run_onnx`. A program that cannot be compiled would go to Paddle, which is left out."""
    with contextlib.suppress(MalformedModelError, NoRuleError, UnrunnableError):
        program = reading.read_program(files := ModelFiles.of(path))
        specs = reading.specs(program.inputs.items())
        for spec in (*specs, *reading.specs(program.outputs)):
            assert type(spec.name) is str
            assert all(type(size) is int and -1 <= size < 2**63 for size in spec.shape)
        graph = translate(program, reading.read_parameters(files, program))
        session = GraphSession(graph, specs, _request(path))
        with contextlib.suppress(*_REFUSALS):
            session.run(_inputs(specs))
    with contextlib.suppress(MalformedModelError, ModelError):
        _train(tuning_paddle.read(path))


def _train(source):
    model = Tuned(source)
    context.set_memory_limit(_MOST_BYTES)  # A sound model may still ask for hours of work.
    try:
        with contextlib.suppress(*_REFUSALS):
            model.gradients(_inputs(source.inputs))
    finally:
        context.set_memory_limit(None)


def _request(path):
    return Request(path, None, None, {"CMLNumThreads": "1"}, None)


def _inputs(specs):
    shapes = [[size if size >= 0 else 5 for size in spec.shape or ()] for spec in specs]
    if any(np.prod(shape, dtype=float) > _MOST_ELEMENTS for shape in shapes):
        raise MemoryError
    return [np.ones(shape, spec.dtype) for shape, spec in zip(shapes, specs, strict=True)]
