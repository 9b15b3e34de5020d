"""Ops in which an operand's value counts, and not what a cast would make of it."""

import itertools
import math
import operator

import jpype
import numpy as np
import pytest

from support import djl

TESTS = dict(zip("eq neq lt lte gt gte".split(), "eq ne lt le gt ge".split(), strict=True))
INTEGERS = "uint8 int8 int16 uint32 int32 int64 uint64".split()
FLOATS = "float16 bfloat16 float32 float64".split()
WHOLE = [0, 1, -1, 255, 256, -129, 2049, 2**24 + 1, 2**31, 2**53 + 1, 2**63 - 1, -(2**63), 2**63]
REAL = [0.0, 0.5, -1.0, 255.0, 2048.0, 2.0**24, 2.0**53, 2.0**63, math.inf, -math.inf, math.nan]


def sample(manager, dtype):
    """Returns an array of telling values, and those values as Python's exact numbers."""
    if dtype in FLOATS:
        array = manager.create(np.array(REAL)).to_type(dtype)
        return array, array.to_type("float64").tolist()
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    values = [n for n in [*WHOLE, low, high] if low <= n <= high]
    return manager.create(np.array(values, dtype)), values


@pytest.mark.parametrize("first", ["bool", *INTEGERS, *FLOATS])
def test_arrays_of_any_two_dtypes_compare_as_python_does(manager, first):
    x, xs = sample(manager, first)
    for second, (ours, pythons) in itertools.product(["bool", *INTEGERS, *FLOATS], TESTS.items()):
        y, ys = sample(manager, second)
        expected = [[getattr(operator, pythons)(a, b) for b in ys] for a in xs]
        assert getattr(x.expand_dims(1), ours)(y).tolist() == expected, (second, ours)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS, *FLOATS])
def test_an_array_and_a_number_compare_as_python_does(manager, dtype):
    x, xs = sample(manager, dtype)
    for number, (ours, pythons) in itertools.product([*WHOLE, *REAL, 1e300, 1e-300], TESTS.items()):
        test, held = getattr(operator, pythons), manager.create(np.array(number))
        for form in number, np.array(number)[()], held:
            assert getattr(x, ours)(form).tolist() == [test(a, number) for a in xs], (ours, form)
        assert getattr(held, ours)(x).tolist() == [test(number, a) for a in xs], (ours, number)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_float_equals_the_element_that_was_made_of_it(manager, dtype):
    tenth = manager.create(np.array([0.1])).to_type(dtype)
    assert (tenth == 0.1).item()
    assert tenth.content_equals(0.1)
    assert not manager.create([2.0**60], dtype).content_equals(2**60 + 1)


def test_javas_numbers_compare_by_value(jmanager):
    pixels = djl.create(jmanager, np.uint8([0, 255]))
    assert djl.read(pixels.lt(jpype.JInt(256))).all()
    assert djl.read(pixels.gt(jpype.JByte(-1))).all()
    ids = djl.create(jmanager, np.int32([2**24 + 1]))
    assert djl.read(ids.gt(jpype.JFloat(2**24))).all()
    assert not djl.read(ids.eq(jpype.JLong(2**32 + 2**24 + 1))).any()


@pytest.mark.parametrize("number", [256, np.int64(2**32), 1e-300, math.nan])
@pytest.mark.parametrize("dtype", ["uint8", "float16"])
def test_any_number_but_zero_is_true(manager, dtype, number):
    assert manager.create([0, 2], dtype).logical_and(number).tolist() == [False, True]


@pytest.mark.parametrize("form", [int, np.int32, np.array])
def test_a_number_beyond_the_dtype_is_not_wrapped_before_it_is_used(manager, form):
    x = manager.create([2, 100, 255], "uint8")
    assert x.minimum(form(256)).tolist() == x.maximum(form(-1)).tolist() == [2, 100, 255]
    assert x.clip(form(-1), form(300)).tolist() == x.mod(form(300)).tolist() == [2, 100, 255]
    assert x.duplicate().modi(form(256)).tolist() == [2, 100, 255]
    assert x.rmod(form(1001)).tolist() == [1, 1, 236]
    assert x.pow(form(256)).tolist() == [pow(n, 256, 256) for n in (2, 100, 255)]
    with pytest.raises(OverflowError, match="does not fit uint64"):
        x.to_type("uint64").mod(form(-3))


def test_a_vast_unsigned_index_is_not_a_negative_one(manager):
    with pytest.raises(IndexError, match="out of range"):
        manager.arange(3).take(np.uint64([2**64 - 1]))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int64", "float16", "float32"])
@pytest.mark.parametrize("engine", ["NDBridge", "PaddlePaddle", "PyTorch"])
def test_a_mask_is_a_mask_whatever_its_dtype(java, engine, dtype):
    managers, index = java("ai.djl.ndarray.NDManager"), java("ai.djl.ndarray.index.NDIndex")
    home = engine.replace("PyTorch", "NDBridge")  # Only the mask is another engine's.
    with managers.newBaseManager(home) as manager, managers.newBaseManager(engine) as masks:
        mask = djl.create(masks, np.array([0, 1, 0, 2]).astype(dtype))
        chosen = index().addBooleanIndex(mask)
        x = djl.create(manager, np.float32([10, 20, 30, 40]))
        assert (
            djl.read(x.get(chosen)).tolist() == djl.read(x.booleanMask(mask)).tolist() == [20, 40]
        )
        columns = x.tile(2).reshape(2, 4).get(index(":").addBooleanIndex(mask))
        assert djl.read(columns).tolist() == [[20, 40]] * 2
        x.set(chosen, jpype.JInt(7))
        assert djl.read(x).tolist() == [10, 7, 30, 7]
        x.set(chosen, djl.create(manager, np.float32([1, 2])))
        assert djl.read(x).tolist() == [10, 1, 30, 2]
        x.setRequiresGradient(True)
        with manager.getEngine().newGradientCollector() as collector:
            collector.backward(x.get(chosen))
        assert djl.read(x.getGradient()).tolist() == [0, 1, 0, 1]


def test_bicubic_overshoot_is_clamped(manager):
    row = manager.create([0, 0, 255, 255], "uint8").reshape((1, 4, 1))
    assert row.resize(8, 1, "bicubic").flatten().tolist() == [0, 0, 0, 51, 203, 255, 255, 255]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_no_integer_picture_wraps_around(manager, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edge = manager.create(np.array([low, low, high, high], dtype)).reshape((1, 4, 1))
    for picture in edge.resize(8, 1, "bicubic"), edge.random_color_jitter(0.4, 0.4, 0, 0):
        pixels = picture.flatten().tolist()
        assert pixels == sorted(pixels)
        assert pixels[0] < pixels[-1]


@pytest.mark.parametrize("mode", ["bilinear", "area", "bicubic"])
@pytest.mark.parametrize(
    ("dtype", "level"), [("u1", 255), ("u1", 77), ("u2", 65535), ("i4", 2**30 + 1)]
)
def test_a_flat_picture_keeps_its_level(manager, dtype, level, mode):
    picture = manager.create(np.full((300, 211, 3), level, dtype))
    for size in (7, 9), (224, 224), (333, 401):
        assert picture.resize(*size, mode).content_equals(level)


@pytest.mark.parametrize("pool", ["max_pool", "avg_pool"])
def test_too_much_padding_is_named_as_the_cause(manager, pool):
    with pytest.raises(ValueError, match=r"padding \(1, 2\) must be at most half of the window"):
        getattr(manager.ones((1, 1, 4, 4)), pool)((2, 3), 1, (1, 2))


@pytest.mark.parametrize("value", [0.0, 2.5])
@pytest.mark.parametrize("sparse_format", ["coo", "row_sparse"])
def test_an_array_without_axes_can_be_sparse(manager, sparse_format, value):
    x = manager.create(value).to_sparse(sparse_format).to_sparse("row_sparse")
    assert (x.to_dense().item(), x.sum().item(), x.content_equals(value)) == (value, value, True)
