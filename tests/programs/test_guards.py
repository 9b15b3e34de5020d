"""Each guard refuses an input on which ONNX Runtime alone crashes, or makes up an answer."""

import sys

import numpy as np
import pytest

from ndbridge.errors import MalformedModelError
from ndbridge.models import loading
from ndbridge.models.interface import Request
from support import ROOT, python_command, run
from support.onnx_models import save

WEIGHTS = {
    "wide": np.ones((16, 1, 1, 1), "f4"),
    "square": np.ones((16, 16, 3, 3), "f4"),
    "cube": np.ones((1, 1, 2, 2, 2), "f4"),
    "gates": np.ones((1, 8, 2), "f4"),
    "step": np.array(2),
}
PICTURE = "(float[n, c, h, w] x) => (float[] y)"
PAIR = "(int64[n] a, int64[n] b) => (int64[n] y)"
SMALLEST = np.array([-(2**63)])


def ones(*shape):
    return np.ones(shape, "f4")


# The graph, good inputs, bad inputs, and what the error says.
CASES = {
    "pooling": (
        f"{PICTURE} {{ z = Conv(x, wide) y = MaxPool<kernel_shape = [3, 3]>(z) }}",
        [ones(1, 1, 3, 3)],
        [ones(1, 1, 2, 2)],
        "too small for the model: its MaxPool",
    ),
    "channels": (
        f"{PICTURE} {{ y = Conv(x, square) }}",
        [ones(1, 16, 3, 3)],
        [ones(1, 12, 3, 3)],
        "its Conv fails, as it takes 16 channels",
    ),
    "transposed convolution": (
        "(float[n, c, d, h, w] x) => (float[] y) { y = ConvTranspose(x, cube) }",
        [ones(1, 1, 3, 4, 5)],
        [ones(1, 1, 0, 4, 5)],
        "its ConvTranspose",
    ),
    "division": (
        f"{PAIR} {{ y = Div(a, b) }}",
        [SMALLEST, np.array([2])],
        [SMALLEST, np.array([-1])],
        "its Div fails, as it divides the smallest integer by -1",
    ),
    "division in a branch": (
        """(int64[n] a, int64[n] b, bool c) => (int64[n] y) { y = If<
            then_branch = yes () => (int64[n] q) { q = Div(a, b) },
            else_branch = no () => (int64[n] r) { r = Identity(a) }>(c) }""",
        [SMALLEST, np.array([-1]), np.array(False)],
        [SMALLEST, np.array([-1]), np.array(True)],
        "its Div fails",
    ),
    "recurrent layer": (
        "(float[t, n, 2] x) => (float[] y) { y = LSTM<hidden_size = 2>(x, gates, gates) }",
        [ones(3, 1, 2)],
        [ones(3, 0, 2)],
        "its LSTM fails, as an operand is empty",
    ),
    "grid": (
        "(float[n, c, h, w] x, float[n, h, w, 2] grid) => (float[] y) { y = GridSample(x, grid) }",
        [ones(1, 1, 2, 2), ones(1, 1, 1, 2)],
        [ones(1, 1, 2, 2), ones(1, 1, 1, 2) * np.nan],
        "its GridSample fails, as its grid is not finite",
    ),
    "frames": (
        "(float[n, t, 1] x, float[w] window) => (float[] y) { y = STFT(x, step, window) }",
        [ones(1, 8, 1), ones(4)],
        [ones(1, 8, 1), ones(0)],
        "its STFT",
    ),
    "unique": (
        "(float[a, b, c] x) => (float[] y) { y = Unique<axis = 1>(x) }",
        [ones(2, 4, 1)],
        [ones(2, 4, 0)],
        "its Unique",
    ),
}
UNGUARDED = """
    import pathlib, runpy, sys
    from ndbridge.programs import guards
    guards.guard = lambda *_: None
    test = runpy.run_path(sys.argv[1])
    test["load"](pathlib.Path(sys.argv[2]), sys.argv[3])(test["CASES"][sys.argv[3]][2])
"""


def load(folder, name, opset=19):
    graph = CASES[name][0]
    weights = {key: array for key, array in WEIGHTS.items() if key in graph}
    file = save(folder / "model.onnx", graph, opset=opset, **weights)
    session = loading.load(Request(file, None, None, {}, None)).runner.open_session(None)
    return lambda arrays: session(arrays, ())[0].array


@pytest.mark.parametrize(
    ("name", "opset"),
    [
        *((name, 19) for name in CASES),
        *((name, 7) for name in ("pooling", "channels", "division")),
    ],
)
def test_a_bad_input_is_refused_and_the_next_good_one_is_right(tmp_path, name, opset):
    (_, good, bad, message), predict = CASES[name], load(tmp_path, name, opset)
    expected = predict(good)
    with pytest.raises(ValueError, match=message):
        predict(bad)
    np.testing.assert_equal(predict(good), expected)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="what crashes depends on the processor")
@pytest.mark.parametrize("name", CASES)
def test_without_its_guard_the_runtime_crashes_or_answers(tmp_path, name):
    done = run(*python_command(UNGUARDED, __file__, tmp_path, name), cwd=ROOT / "tests")
    assert done.returncode <= 0, done.stderr


@pytest.mark.parametrize("shrink", ["Pad(x, crop)", "MaxPool<kernel_shape = [9, 9]>(x)"])
def test_fixed_sizes_that_cannot_be_are_refused_and_free_ones_are_not(tmp_path, shrink):
    def load_with(side):
        graph = f"""(float[1, 1, {side}, {side}] x) => (float[] y) {{
            small = {shrink}
            y = Slice(small, start, end, axis)
        }}"""
        numbers = {"crop": [0, 0, -4, -4] * 2, "start": [1], "end": [3], "axis": [3]}
        arrays = {name: np.array(x) for name, x in numbers.items() if name in graph}
        file = save(tmp_path / "model.onnx", graph, **arrays)
        return loading.load(Request(file, None, None, {}, None)).runner.open_session(None)

    with pytest.raises(MalformedModelError, match="too small to give small"):
        load_with(6)
    assert load_with(-1)([ones(1, 1, 12, 12)], ())[0].array.shape == (1, 1, 4, 2)
