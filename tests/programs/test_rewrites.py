"""A rewrite leaves fewer or faster ops, and the answer that the runtime gives without it."""

import numpy as np
import pytest

from ndbridge.models import loading
from ndbridge.models.interface import Request
from ndbridge.models.onnx.session import onnxruntime
from ndbridge.programs import onnx_format, rewrites
from support.onnx_models import save

RANDOM = np.random.default_rng(0)
SHAPES = {
    **{"w": (8, 8, 1, 1), "k": (8, 4, 3, 3), "narrow": (6, 8, 1, 1), "back": (8, 6, 1, 1)},
    **{"a": (1,), "b": (), "c": (1, 8, 1, 1), "row": (8,), "more": (2, 1, 1, 1, 1)},
}
WEIGHTS = {name: np.asarray(RANDOM.normal(size=shape), "f4") for name, shape in SHAPES.items()}
NUMBERS = {"zero": 0, "half": 0.5, "one": 1, "root": 2**0.5, "three": 3, "six": 6, "huge": 3e38}
WEIGHTS |= {name: np.array(number, "f4") for name, number in NUMBERS.items()}
WEIGHTS["tiny"] = np.full((8, 8, 1, 1), 1e-40, "f4")
ERF = "d = Div(p, root) e = Erf(d) s = Add(e, one)"
GATE = "m = GlobalAveragePool(p) q = Conv(m, narrow) r = Relu(q) s = Conv(r, back) g = Sigmoid(s)"
AFFINE = "r = Relu(p) s = Mul(r, a) t = Add(s, b)"
PADDED = "Conv<group = 2, pads = [1, 1, 1, 1]>"

# What follows `p = Conv(x, w)`, and the ops that are left of it.
CASES = {
    "q = Mul(a, p) r = Add(q, c) y = Div(r, b)": "",
    "y = Sub(a, p)": "Sub",
    "y = Add(p, row)": "Add",
    "y = Add(p, more)": "Add",
    "q = Mul(p, a) y = Add(q, p)": "BatchNormalization Add",
    "q = ConvTranspose<group = 2>(p, k) y = Mul(q, c)": "ConvTranspose",
    f"{AFFINE} y = Conv<group = 2>(t, k)": "Relu Conv",
    f"{AFFINE} y = {PADDED}(t, k)": "Relu BatchNormalization Conv",
    f"r = Relu(p) s = Mul(r, c) y = {PADDED}(s, k)": "Relu Conv",
    "s = Add(p, three) t = Clip(s, zero, six) u = Mul(p, t) y = Div(u, six)": "HardSigmoid Mul",
    "s = Add(p, one) t = Clip(s, zero, six) y = Mul(p, t)": "BatchNormalization Clip Mul",
    f"{ERF} t = Mul(p, s) y = Mul(t, half)": "com.microsoft::Gelu",
    f"{ERF} t = Mul(p, half) y = Mul(t, s)": "com.microsoft::Gelu",
    f"{ERF} y = Mul(p, s)": "com.microsoft::Gelu BatchNormalization",
    "y = ReduceMean<axes = [-1, 2]>(p)": "GlobalAveragePool",
    "y = ReduceMean<axes = [2, 3], keepdims = 0>(p)": "ReduceMean",
    f"{GATE} t = Mul(p, g) y = Add(p, t)": "GlobalAveragePool Conv Relu Conv Sigmoid "
    "BatchNormalization Mul",
}


def model_of(steps, folder):
    graph = f"(float[n, 8, h, v] x) => (float[] y) {{ p = Conv(x, w) {steps} }}"
    return save(folder / "model.onnx", graph, opset=13, **WEIGHTS)


def rewritten(file):
    program = onnx_format.read(file)
    rewrites.rewrite(program)
    return program.graph


@pytest.mark.parametrize("steps", CASES)
def test_the_ops_that_are_left_and_the_answer(tmp_path, steps):
    file = model_of(steps, tmp_path)
    x = np.random.default_rng(1).normal(size=(2, 8, 5, 8)).astype("f4")
    left = [node.op for node in rewritten(file).nodes if node.op != "Identity"]
    assert left == ["Conv", *CASES[steps].split()]
    options = onnxruntime().SessionOptions()
    options.graph_optimization_level = onnxruntime().GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    (expected,) = onnxruntime().InferenceSession(file, options).run(None, {"x": x})
    session = loading.load(Request(file, None, None, {}, None)).runner.open_session(None)
    np.testing.assert_allclose(session([x], ())[0].array, expected, 1e-4, 1e-4, strict=True)


def test_a_scale_that_would_overflow_the_weights_stays_apart(tmp_path):
    graph = rewritten(model_of("y = Mul(p, huge)", tmp_path))
    assert [node.op for node in graph.nodes] == ["Conv", "BatchNormalization"]


def test_subnormal_weights_become_zero_and_a_bottleneck_a_whole_block(tmp_path):
    graph = rewritten(model_of(f"{GATE} y = Conv(g, tiny)", tmp_path))
    filters = [graph.constants[node.inputs[1]] for node in graph.nodes if node.op == "Conv"]
    assert {each.shape for each in filters} == {(8, 8, 1, 1)}
    assert not filters[-1].any()
