"""What ops do that a comparison with the PyTorch engine does not show."""

import itertools

import numpy as np
import pytest

from ndbridge.array.comparison import content_equals
from ndbridge.memory.dtypes import name_of
from ndbridge.ops import dispatch, quiet
from ndbridge.ops.registry import kernels


@pytest.mark.parametrize(
    ("element", "dtype", "number", "is_equal"),
    [
        (1, "float32", 1, True),
        (0.1, "float32", np.float64(0.1), True),
        (0.1, "bfloat16", 0.1, True),
        (np.inf, "float16", np.inf, True),
        (2, "int32", 2.0, True),
        (1, "bool", True, True),
        (1, "bool", np.int32(1), False),
        (1, "int32", True, False),
        (255, "uint8", np.int32(-1), False),
        (44, "int8", 300, False),
        (2, "int32", 2.5, False),
        (2**24 + 1, "int64", np.float32(2**24), False),
        (np.inf, "float16", 1e10, False),
        (0, "float32", np.float64(1e-60), False),
        (np.nan, "float32", np.nan, False),
    ],
)
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_content_equals_a_number_by_value(manager, shape, element, dtype, number, is_equal):
    """Java's numbers arrive as NumPy's."""
    assert content_equals(np.asarray(manager.full(shape, element, dtype)), number) is is_equal


def test_strings_equal_only_strings(manager):
    words = manager.create(["a", "a"])
    assert words.content_equals("a")
    assert words.content_equals(words.duplicate())
    assert not words.content_equals("b")
    assert not words.content_equals(1)
    assert not manager.ones(2).content_equals("a")


def test_a_plan_serves_only_operands_of_its_own_kinds(manager):
    operands = [
        (manager.full(2, 3, "int8"), "int8"),
        (manager.full(2, 3, "int64"), "int64"),
        (manager.full((), 3, "int64"), "int8"),
        (np.int64(3), "int8"),
        (3, "int8"),
        (3.0, "float32"),
        (np.float64(3), "float64"),
        (manager.full(2, 3, "bfloat16"), manager.ones(1, "bfloat16").dtype),
    ]
    x = manager.full(2, 2, "int8")
    for other, dtype in itertools.chain(operands, reversed(operands)):
        assert (x * other).dtype == dtype
        assert (x * other).tolist() == [6, 6]


def test_checks_hold_after_a_call_that_passed_them(manager):
    x = manager.ones(3)
    x += x
    x[0] = 1.0
    with pytest.raises(ValueError, match=r"addi gives shape \(1, 3\)"):
        x += manager.ones((1, 3))
    frozen = x.broadcast((2, 3))
    with pytest.raises(ValueError, match="duplicate it first"):
        frozen += x
    with pytest.raises(ValueError, match="duplicate it first"):
        frozen[0] = 1.0
    with pytest.raises(TypeError, match="needs an array"):
        x.add(None)
    assert x.tolist() == [1, 2, 2]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_number_keeps_its_range_beside_16_bit_floats(manager, dtype):
    small, large = manager.full(2, 2**-10, dtype), manager.full(2, 2**15, dtype)
    assert (small * 2.0**20).tolist() == [1024, 1024]
    assert (large / 2**20).tolist() == [2**-5] * 2
    assert large.muli(2.0**-30).tolist() == [2**-15] * 2
    assert name_of(large.dtype) == name_of((small * 2.0).dtype) == dtype


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_number_is_compared_in_the_dtype_of_the_array(manager, dtype):
    tenth = manager.full(1, 0.1, dtype)
    assert tenth.eq(0.1).item()
    assert not tenth.gt(0.1).item()
    assert not tenth.lt(0.1).item()


def test_clip_does_not_wrap_its_bounds(manager):
    pixels = manager.create(np.uint8([0, 100, 255]))
    assert pixels.clip(-10, 300).tolist() == [0, 100, 255]
    assert pixels.to_type("int32").clip(50, 2**63 - 1).tolist() == [50, 100, 255]


SHORTCUTS = {
    "flatten": lambda x: [(x,), (x, -2)],
    "expand_dims": lambda x: [(x, 0), (x, -1), (x, 9)],
    "squeeze": lambda x: [(x,), (x, 0), (x, [0])],
    "swap_axes": lambda x: [(x, 0, -1)],
    "split": lambda x: [(x, 1), (x, [1], -1), (x, 7)],
    "stack": lambda x: [(x, [x, x], -1), (x, []), (x, [np.ones(9, x.dtype)])],
    "top_k": lambda x: [(x, 1), (x, 2, 0, False), (x, 0), (x, 99)],
    "dot": lambda x: [
        (x, x),
        (x, x.T),
        (x, np.ones((2, 4, 3), x.dtype)),
        (x, np.ones((), x.dtype)),
    ],
    "where": lambda x: [(x, np.asarray(x > 1), 7), (x, np.ones(x.shape[:1], bool), x)],
    "boolean_mask": lambda x: [(x, np.asarray(x > 1)), (x, np.ones(x.shape[-1:], bool), -1)],
    "norm": lambda x: [(x,), (x, 1, 0, True)],
    "normalize": lambda x: [(x,), (x, 1, 0)],
}


def attempt(run, args):
    try:
        result = quiet.new_context().run(run, args)
    except (ValueError, TypeError, IndexError) as error:
        return type(error)
    results = result if isinstance(result, list) else [result]
    return [(x.shape, x.dtype, x.tobytes(), np.shares_memory(x, args[0])) for x in results]


def test_a_composite_and_its_kernel_agree(manager):
    both = {
        name for name, backend in kernels if backend == "composite" and (name, "numpy") in kernels
    }
    assert both == set(SHORTCUTS)
    rng = np.random.default_rng(0)
    shapes, dtypes = [(), (0,), (5,), (1, 4), (3, 0), (2, 3, 4)], ["float32", "float16", "int8"]
    for name, shape, dtype in itertools.product(both, shapes, dtypes):
        op = dispatch.ops[name]
        for given in SHORTCUTS[name](
            np.asarray(manager.create(rng.integers(0, 4, shape)).to_type(dtype))
        ):
            args = [*given, *op.defaults[len(given) :]]
            assert attempt(op.execute, args) == attempt(op.compose, args), (name, given)


@pytest.mark.parametrize("shape", [(300,), (1, 300), (300, 1)])
def test_top_k_puts_nan_highest_and_ties_in_their_first_order(manager, shape):
    values = np.arange(300.0) % 100
    values[7] = np.nan
    x, axis = manager.create(values.reshape(shape)), shape.index(300)
    assert np.ravel(x.top_k(3, axis)[1]).tolist() == [7, 99, 199]
    assert np.ravel(x.top_k(4, axis, largest=False)[1]).tolist() == [0, 100, 200, 1]
    assert np.ravel(x.top_k(300, axis, largest=False)[1])[-1] == 7


def test_top_k_takes_no_position_twice(manager):
    scores = manager.create([-np.inf, 1, -np.inf, -np.inf])
    assert scores.top_k(3)[1].tolist() == [1, 0, 2]
