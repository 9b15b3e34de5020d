"""What ops do that a comparison with the PyTorch engine does not show."""

import itertools

import numpy as np
import pytest

from ndbridge.array.comparison import content_equals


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
