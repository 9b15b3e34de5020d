"""ONNX graphs on the engine's own ops, against ONNX Runtime's answers and its differences."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download

from ndbridge.errors import GradientError, MalformedModelError, ModelError
from ndbridge.models.tuning import onnx as tuning
from support import models, onnx_models
from sweep.onnx_tuning import Pair
from sweep.slopes import seed
from sweep.tuned import Tuned


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("f4")


def ints(*values):
    return np.array(values, "i8")


def graph(body, rank, count=1):
    """Returns a graph from `x` and `w` to `y`, and to `z` too if it has two outputs."""
    sizes = [",".join("?" * each) for each in rank]
    outputs = ", ".join(f"float[] {name}" for name in "yz"[:count])
    return f"(float[{sizes[0]}] x, float[{sizes[1]}] w) => ({outputs}) {{ {body} }}"


PICTURE, STEPS = (2, 4, 7, 6), (5, 3, 4)
CONSTANTS = {
    "scales": np.float32([1, 1, 0.6, 2.5]),
    "sizes": ints(2, 4, 3, 9),
    "places": ints(2, -1, 0, 2),
    "rounds": np.int64(3),
    "lengths": np.array([5, 2, 0], "i4"),
    "r6": normal(1, 6, 2),
    "b6": normal(1, 12),
    "r8": normal(2, 8, 2),
    "b8": normal(2, 16),
}
LOOP = """y, z = Loop<body = b (int64 i, bool c, float[] s) => (bool d, float[] t, float[] u) {
    d = Identity(c) p = MatMul(s, w) t = Tanh(p) u = Neg(s)
}>(rounds, , x)"""
# What the ONNX project's own tests lack: older versions, and several options at once. Each case has
# the version, the shapes of `x` and `w`, and the nodes.
CASES = [
    (7, PICTURE, (9,), "p = Upsample<scales=[1.0,1.0,2.0,1.5], mode='linear'>(x) y = Mul(p, w)"),
    (9, PICTURE, (2,), "p = Slice<starts=[1,-3], ends=[9,-1], axes=[1,3]>(x) y = Mul(p, w)"),
    (9, PICTURE, (8,), "p = Pad<pads=[0,0,1,2,0,0,3,0], value=2.0>(x) y = Mul(p, w)"),
    (9, PICTURE, (2,), "p = Pad<pads=[0,0,-1,-7,0,0,2,3], value=2.0>(x) y = Mul(p, w) z = Neg(x)"),
    (9, PICTURE, (1,), "p = Clip<min=-0.5, max=0.7>(x) y, z = Split<axis=1, split=[1,3]>(p)"),
    (10, PICTURE, (1,), "y = Resize(x, scales)"),
    (11, PICTURE, (6,), "p = Add(x, w) y = Softmax(p) z = LogSoftmax<axis=2>(p)"),
    (11, PICTURE, (1,), "p = ReduceSum<axes=[0,-1]>(x) q = Squeeze<axes=[0]>(p) y = Mul(q, w)"),
    (11, PICTURE, (6, 2, 3, 2), "y = Conv<pads=[0,2,1,0], strides=[2,1], group=2>(x, w)"),
    (11, STEPS, (2, 3, 3), "y = Conv<auto_pad='SAME_LOWER', strides=[2]>(x, w)"),
    (11, PICTURE, (4, 3, 3, 3), "y = ConvTranspose<pads=[0,2,1,0], strides=[2,3], group=2>(x, w)"),
    (12, PICTURE, (1,), "y = MaxPool<kernel_shape=[2,3], dilations=[2,1], pads=[1,0,0,2]>(x)"),
    (13, PICTURE, (6, 3), "y = Einsum<equation='...ij,jk,...ij->k...'>(x, w, x)"),
    (14, STEPS, (1, 6, 4), "y, z = GRU<hidden_size=2, direction='reverse'>(x, w, r6, , lengths)"),
    (14, STEPS, (1, 6, 4), "y, z = GRU<hidden_size=2, linear_before_reset=1>(x, w, r6, b6)"),
    (
        *(14, STEPS, (2, 8, 4)),
        "y, h, z = LSTM<hidden_size=2, direction='bidirectional'>(x, w, r8, b8, lengths)",
    ),
    (16, (3,), (4,), "y = ScatterElements<reduction='add'>(x, places, w)"),
    (16, (2, 3), (3, 3), LOOP),
    (17, STEPS, (3, 4), "y = LayerNormalization<axis=1>(x, w, w)"),
    (18, PICTURE, (2,), "y = GroupNormalization<num_groups=2>(x, w, w)"),
    (19, PICTURE, (1,), "y = AveragePool<kernel_shape=[3,3], strides=[3,2], ceil_mode=1>(x)"),
    (19, PICTURE, (1,), "y = Resize<mode='cubic', antialias=1>(x, , , sizes)"),
]


@pytest.mark.parametrize(("opset", "x", "w", "body"), CASES)
def test_answers_and_gradients_are_onnx_runtimes(tmp_path, opset, x, w, body):
    text = graph(body.replace("'", '"'), (len(x), len(w)), 1 + ("z =" in body))
    pair = Pair(onnx_models.save(tmp_path / "model.onnx", text, opset=opset, **CONSTANTS))
    arrays = [normal(*x), normal(*w)]
    assert pair.answer_fault(arrays) is None
    assert pair.tuned.gradients(arrays)[0].any()
    assert pair.gradient_fault(arrays) is None


def tuned(folder, text, **options):
    return Tuned(tuning.read(onnx_models.save(folder / "model.onnx", text, **options)))


@pytest.mark.parametrize(
    ("body", "first", "second", "reason"),
    [
        ("y = Div(x, w)", [1], [0], "its Div fails, as it divides an integer by zero"),
        ("y = Mod(x, w)", [-(2**63)], [-1], "the smallest integer by -1"),
        ("y = Gather(x, w)", [1, 2], [-3], "the index -3 is out of range for a size of 2"),
        ("y = Reshape(x, w)", [1, 2], [3], "its Reshape fails"),
        ('y = Pad<mode="reflect">(x, w)', [1, 2], [0, 2], "a padding is as wide as its axis"),
        ("y = Add(x, w)", [1, 2], [1, 2, 3], "its Add fails"),
        ("y = BitwiseAnd(x, w)", [1, 2], [1, 2, 3], "its BitwiseAnd fails, as (?!an input)"),
    ],
)
def test_a_bad_input_names_the_op(tmp_path, body, first, second, reason):
    model = tuned(tmp_path, f"(int64[N] x, int64[M] w) => (int64[K] y) {{ {body} }}")
    with pytest.raises(ValueError, match=reason):
        model.run([ints(*first), ints(*second)])


@pytest.mark.parametrize(
    ("middle", "culprit"),
    [
        ("q = Det(p)", "the model's Det has no gradient"),
        (
            "n = QuantizeLinear(p, s) t = Transpose(n) q = DequantizeLinear(t, s)",
            "DequantizeLinear",
        ),
    ],
)
def test_an_op_without_a_gradient_matters_only_to_the_weights_before_it(tmp_path, middle, culprit):
    text = f"(float[2, 2] x) => (float[] y) {{ p = Mul(x, early) {middle} y = Mul(q, late) }}"
    weights = {"early": np.ones(2, "f4"), "late": np.ones(1, "f4"), "s": np.float32(1)}
    model, x = tuned(tmp_path, text, **weights), np.float32([[3, 0], [0, 2]])
    with pytest.raises(GradientError, match=culprit):
        model.gradients([x], frozen=[0])
    assert model.gradients([x], frozen=[0, "early"])["late"].all()


def test_noise_in_the_shape_of_a_result_does_not_stop_its_gradient(tmp_path):
    text = "(float[2] x) => (float[] y) { p = Mul(x, w) n = RandomNormalLike(p) y = Add(p, n) }"
    gradients = tuned(tmp_path, text, w=normal(2)).gradients([np.ones(2, "f4")])
    np.testing.assert_allclose(gradients["w"], seed((2,)), 1e-6)


@pytest.mark.parametrize(
    "middle",
    [
        "e = RoiAlign(p, boxes, none)",  # As for a level of an R-CNN that no box falls to.
        "s = Gather(p, none) e = ReduceMax<axes=[0]>(s)",
    ],
)
def test_an_op_on_nothing_does_not_stop_the_gradient(tmp_path, middle):
    body = f"p = Mul(x, w) {middle} r = Relu(e) t = ReduceSum(r) y = Add(p, t)"
    model = tuned(tmp_path, graph(body, (4, 1)), opset=16, none=ints(), boxes=normal(0, 4))
    found = model.gradients([normal(*PICTURE), np.float32([2])])
    np.testing.assert_allclose(found[0], 2 * seed(PICTURE), 1e-6)


def test_a_square_of_integers_keeps_its_last_digits(tmp_path):
    model = tuned(tmp_path, "(int64[N] x, int64[M] w) => (int64[N] y) { y = Pow(x, w) }")
    assert model.run([ints(3, 3_000_000_001), ints(2)])[0].tolist() == [9, 3_000_000_001**2]


def test_a_row_of_attention_that_is_masked_whole_leaves_the_gradient_finite(tmp_path):
    text = """(float[2, 2] x) => (float[] y) {
        p = Add(x, w) s = Softmax(p) n = IsNaN(s) y = Where(n, zero, s)
    }"""
    model = tuned(tmp_path, text, w=np.zeros(2, "f4"), zero=np.float32(0))
    gradients = model.gradients([np.float32([[0, 0], [-np.inf, -np.inf]])])
    slope = (seed((2,))[0] - seed((2,))[1]) / 4
    np.testing.assert_allclose(gradients["w"], [slope, -slope], 1e-6)


def test_a_damaged_graph_or_an_unknown_op_says_so(tmp_path):
    with pytest.raises(MalformedModelError, match="nothing makes w"):
        tuned(tmp_path, "(float[2] x) => (float[2] y) { y = Add(x, w) }")
    with pytest.raises(ValueError, match="MatMul"):
        tuned(tmp_path, "(float[2] x) => (float[2] y) { y = MatMul(, x) }").run([normal(2)])
    with pytest.raises(ModelError, match="ONNX Runtime runs its Unheard"):
        tuned(tmp_path, "(float[2] x) => (float[2] y) { y = Unheard(x) }").run([normal(2)])


def test_weights_that_a_rewrite_would_fold_learn_and_settings_do_not(tmp_path):
    text = """(float[1, 4, 5, 5] x) => (float[] y) {
        a = Conv(x, filters)
        b = Mul(a, gain)
        same = Identity(variance)
        c = BatchNormalization(b, scale, shift, mean, same)
        d = Resize(c, , scales)
        e = Div(d, two)
        f = Add(e, mask)
        y = Sigmoid(f)
    }"""
    learning = {
        "filters": normal(2, 4, 1, 1),
        "gain": normal(1),
        "scale": normal(2),
        "shift": normal(2),
    }
    fixed = {"mean": normal(2), "variance": np.ones(2, "f4"), "scales": np.float32([1, 1, 1, 0.4])}
    fixed |= {"two": np.float32(2), "mask": np.float32([0, -np.inf])}
    model = tuned(tmp_path, text, **fixed, **learning)
    assert list(model.weights) == list(learning)
    gradients = model.gradients([normal(1, 4, 5, 5)])
    assert all(gradients[name].all() for name in learning)


@pytest.mark.parametrize("external", [None, "weights.bin"])
def test_a_save_changes_only_the_weights(tmp_path, external):
    text = """(float[N, 40] x) => (float[N, 300] y) {
        p = MatMul(x, w) q = Add(p, b) y = Gather<axis=1>(q, i)
    }"""
    arrays = {"w": normal(40, 40), "b": normal(40), "i": np.arange(300) % 40}
    model = tuned(tmp_path / "old", text, external=external, **arrays)
    before = onnx.load(tmp_path / "old" / "model.onnx")
    for file in list((tmp_path / "old").iterdir()):
        file.unlink()
    model.model.save(tmp_path, "é new", [x + 1 for x in model.weights.values()])
    assert (tmp_path / "é new.onnx_data").exists() == bool(external)
    after = onnx.load(tmp_path / "é new.onnx")
    onnx.checker.check_model(after)
    assert (after.graph.node, after.opset_import) == (before.graph.node, before.opset_import)
    saved = {x.name: onnx.numpy_helper.to_array(x) for x in after.graph.initializer}
    np.testing.assert_equal(saved, arrays | {"w": arrays["w"] + 1, "b": arrays["b"] + 1})


def check_a_step(path, arrays, step, folder):
    """Moves the weights so that the loss should change by `step`. ONNX Runtime runs the save."""
    pair = Pair(path)
    assert pair.answer_fault(arrays) is None
    gradients, weights = pair.tuned.gradients(arrays), pair.tuned.weights
    slope = sum(np.sum(gradients[name].astype("f8") ** 2) for name in weights)
    losses = []
    for change in (step / 2, -step / 2):
        moved = [x + np.float32(change / slope) * gradients[name] for name, x in weights.items()]
        pair.tuned.model.save(folder, "moved", moved)
        (y,) = Pair(folder / "moved.onnx").expected(arrays)
        losses.append(np.sum(y * seed(y.shape)))
    assert losses[0] - losses[1] == pytest.approx(step, rel=0.05)
    return weights


@pytest.mark.slow
def test_a_transformer_learns(tmp_path):
    path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    ids = ints([101, 7592, 2088, 999, 102], [101, 4937, 102, 0, 0])
    assert len(check_a_step(path, [ids, np.sign(ids), ids * 0], 0.04, tmp_path)) == 101


@pytest.mark.slow
def test_a_model_whose_weights_are_constant_ops_learns(tmp_path):
    path = models.fetch_onnx_ocr()["v4 cls"]
    weights = check_a_step(path, [normal(4, 3, 48, 64)], 5e-4, tmp_path)  # It has many kinks.
    assert "conv1_weights" in weights
    assert "conv1_bn_mean" not in weights
