"""The guards for an older ONNX Runtime. `make sweep-old-onnx` also runs these on one."""

import sys

import numpy as np
import pytest

from ndbridge.models import loading
from ndbridge.models.interface import Request
from ndbridge.models.onnx.session import onnxruntime
from ndbridge.programs import older_guards
from support import ROOT, python_command, run
from support.onnx_models import save

GUARDS = older_guards.needed_by("1.23.2")
OLD_MIRROR = 'Pad<mode = "reflect", pads = [1, 2, 0, 2]>'
ROWS = np.arange(1, 7, dtype="f4").reshape(2, 3)


def ones(*shape):
    return np.ones(shape, "f4")


def whole(*numbers):
    return np.array(numbers, "i8")


# The op with its attributes, good operands, the bad ones by their place, and what the error says.
CASES = {
    "matrices": ("AffineGrid", [ones(2, 2, 3), whole(2, 1, 2, 2)], {0: ones(1, 2, 3)}, "a matrix"),
    "heads": (
        "Attention",
        [ones(1, 2, 3, 4)] * 3,
        dict.fromkeys(range(3), ones(1, 0, 3, 4)),
        "no heads",
    ),
    "empty block": (
        "Col2Im",
        [ones(1, 4, 4), whole(3, 3), whole(2, 2)],
        {2: whole(0, 2)},
        "not the blocks",
    ),
    "too few blocks": (
        "Col2Im<strides = [2, 2], pads = [1, 0, 0, 1]>",
        [ones(1, 4, 4), whole(3, 3), whole(2, 2)],
        {1: whole(9, 9)},
        "not the blocks",
    ),
    "signal": ("DFT", [ones(0, 4, 1)], {0: ones(1, 0, 1)}, "signal is empty"),
    "bytes": ("Div", [np.uint8([9]), np.uint8([255])], {1: np.uint8([0])}, "by zero"),
    "short integers": ("Mod", [np.int16([9]), np.int16([-1])], {1: np.int16([0])}, "by zero"),
    "product": ('Einsum<equation = "ij->ji">', [ROWS], {0: ones(3, 0)}, "is empty"),
    "batches": (
        "GatherND<batch_dims = 1>",
        [ROWS, whole([0], [2])],
        {1: whole([0])},
        "differ in their batch",
    ),
    "picture": (
        'GridSample<padding_mode = "border">',
        [ones(1, 1, 3, 2), ones(1, 1, 1, 2)],
        {0: ones(1, 1, 0, 2)},
        "too small",
    ),
    "channels": ("LRN<size = 3>", [ones(1, 2, 5, 5)], {0: ones(1, 0, 5, 5)}, "too small"),
    "places": (
        "MaxUnpool<kernel_shape = [2], strides = [2]>",
        [ones(1, 1, 2), whole([[0, 3]])],
        {1: whole([[0, 4]])},
        "out of range",
    ),
    "classes": ("OneHot", [whole(1), whole(3), ROWS[0, :2]], {0: whole()}, "is empty"),
    "far padding": ("Pad", [ROWS, whole(1, 0, -1, 9)], {1: whole(*[2**63 - 1] * 4)}, "too large"),
    "mirror": ('Pad<mode = "reflect">', [ROWS, whole(1, 2, 0, 2)], {0: ROWS[:, :2]}, "too small"),
    "old mirror": (OLD_MIRROR, [ROWS], {0: ROWS[:, :2]}, "too small"),
    "wrap": ('Pad<mode = "wrap">', [ROWS, whole(2, 3, 0, 3)], {0: ROWS[:, :2]}, "too small"),
    "positions": (
        "RotaryEmbedding",
        [ones(1, 1, 1, 6), ROWS, ROWS, whole([1])],
        {3: whole([2])},
        "out of range",
    ),
    "rows": ("TopK", [ROWS, whole(2)], {0: ones(0, 3)}, "is empty"),
    "scales": ("Upsample", [ones(1, 1, 2, 2), ones(4)], {1: ones(160)}, "a scale for each axis"),
}
OPSETS = {"Upsample": 9, OLD_MIRROR: 7}
UNGUARDED = """
    import pathlib, runpy, sys
    from ndbridge.programs import guards
    guards.guard = lambda *_: None
    test = runpy.run_path(sys.argv[1])
    op, good, changes, _ = test["CASES"][sys.argv[3]]
    test["load"](pathlib.Path(sys.argv[2]), op, good)(test["changed"](good, changes))
"""


def changed(operands, changes):
    return [changes.get(at, x) for at, x in enumerate(operands)]


def load(folder, op, operands):
    kinds = [str(x.dtype).replace("float32", "float") for x in operands]
    names = [f"x{at}" for at in range(len(operands))]
    inputs = ", ".join(f"{kind}[] {name}" for kind, name in zip(kinds, names, strict=True))
    results = "y, places" if op == "TopK" else "y"
    kind = "float" if op == "OneHot" else kinds[0]
    graph = f"({inputs}) => ({kind}[] y) {{ {results} = {op}({', '.join(names)}) }}"
    file = save(folder / "model.onnx", graph, opset=OPSETS.get(op, 23))
    session = loading.load(Request(file, None, None, {}, None)).runner.open_session(None)
    return lambda arrays: session(arrays, ())[0].array


@pytest.fixture
def guarded(monkeypatch, tmp_path):
    def load_guarded(op, operands):
        monkeypatch.setattr(older_guards, "needed_by", lambda _: GUARDS)
        return load(tmp_path, op, operands)

    return load_guarded


def test_a_newer_runtime_gets_none():
    assert older_guards.needed_by("1.31.9") is GUARDS
    assert not older_guards.needed_by("1.32.0")
    assert not older_guards.needed_by("2.0.0")


@pytest.mark.parametrize("name", CASES)
def test_a_bad_input_is_refused_and_a_good_one_keeps_its_answer(tmp_path, guarded, name):
    op, good, changes, message = CASES[name]
    expected = load(tmp_path, op, good)(good)
    predict = guarded(op, good)
    with pytest.raises(ValueError, match=message):
        predict(changed(good, changes))
    np.testing.assert_equal(predict(good), expected)


def test_a_sequence_of_length_0_stays_as_it_is(guarded):
    operands = [ROWS, whole(0, 2)]
    predict = guarded("ReverseSequence<batch_axis = 0, time_axis = 1>", operands)
    assert predict(operands).tolist() == [[1, 2, 3], [5, 4, 6]]


@pytest.mark.parametrize("diagonal", [-(2**63), 1, 2**63 - 1])
@pytest.mark.parametrize(("upper", "triangle"), [(0, np.tril), (1, np.triu)])
def test_a_diagonal_may_be_far_outside_its_matrix(guarded, upper, triangle, diagonal):
    operands = [ROWS, np.array(diagonal)]
    found = guarded(f"Trilu<upper = {upper}>", operands)(operands)
    np.testing.assert_equal(found, triangle(ROWS, np.clip(diagonal, -9, 9)))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="what crashes depends on the processor")
@pytest.mark.parametrize("name", CASES)
def test_without_its_guard_the_older_runtime_crashes_or_answers(tmp_path, name):
    if not onnxruntime().__version__.startswith("1.23."):
        pytest.skip("needs ONNX Runtime 1.23")
    done = run(*python_command(UNGUARDED, __file__, tmp_path, name), cwd=ROOT / "tests")
    assert done.returncode <= 0, done.stderr
