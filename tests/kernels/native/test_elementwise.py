"""The compiled elementwise kernels against NumPy's, and against the true values."""

import itertools
import math

import numpy as np
import pytest

from ndbridge.kernels.native.library import compiled
from ndbridge.ops import dispatch
from ndbridge.ops.registry import kernels
from support.kernels import TAILS, compare, each_build, floats, laid_out, needs_kernels

pytestmark = needs_kernels

MAPS = [op for (op, backend), kernel in kernels.items() if kernel.is_ufunc]
WITH_FACTOR = ("leaky_relu", "elu", "swish")
SHAPES = [(), *((size,) for size in TAILS), (700, 3), (3, 700), (5, 33, 17), (2, 3, 2, 3, 2, 70)]
LARGE = [(70_001,), (301, 263), (9000, 2, 3), (3, 130, 100)]
EDGES = np.float32([0, 1e-45, 1e-38, 0.5, 1, 1.5, 2, 2.5, 3, 7, 2**23 + 1, 2**31, 3e38, np.inf])
EDGES = np.concatenate([EDGES, -EDGES, [np.nan]], dtype=np.float32)


def operands(rng, op, shape):
    """Returns arguments for `op`, of which all arrays but one may have to be broadcast."""
    count = len(dispatch.ops[op].defaults)
    has_factor = op.strip("_").removesuffix("_gradient") in WITH_FACTOR
    shapes = [
        tuple(1 if rng.random() < 0.3 else size for size in shape[rng.integers(2) :])
        for _ in range(count - has_factor)
    ]
    shapes[rng.integers(len(shapes))] = shape
    arrays = [floats(rng, own, special=True, scale=2) for own in shapes]
    if op in ("_select", "_masked"):
        arrays[1] = laid_out(rng, np.asarray(arrays[1] > 0))
    return arrays + [0.25] * has_factor


def native(op, *args):
    return kernels[op, "native"].function(*args)


@pytest.mark.parametrize("op", MAPS)
def test_each_formula_agrees_with_numpy(op):
    rng = np.random.default_rng(0)
    margin = 3e-7 if "gradient" in op or op == "gelu" else 0  # Their terms cancel.
    for shape in [(), (7,), (33,), (40, 3), (9, 70)]:
        compare(op, *operands(rng, op, shape), rtol=2e-6, atol=margin, threads=[1])


@pytest.mark.parametrize("op", ["neg", "sub", "_select"])
def test_any_layout_gives_numpys_values_in_numpys_order(op):
    rng = np.random.default_rng(1)
    for shape in SHAPES * 6 + LARGE * 6:
        arrays = operands(rng, op, shape)
        threads = [1, 3] if shape in LARGE else [1]
        compare(op, *arrays, rtol=0, atol=0, threads=threads, may_decline=0 in shape)
        if op == "sub" and 0 not in shape and all(x.flags.aligned for x in arrays):
            with np.errstate(invalid="ignore"):
                wanted = np.asarray(np.subtract(*arrays))
            got = native(op, *arrays)
            assert got.ravel("K").tobytes() == got.transpose(order_of(wanted)).tobytes()


def order_of(x):
    return np.argsort([-stride for stride in x.strides], stable=True)


@pytest.mark.parametrize("op", ["eq", "neq", "gt", "gte", "lt", "lte"])
def test_comparisons_agree_with_numpy(manager, op):
    x = np.tile(EDGES, 9)
    compare(op, x[:, None], x, threads=[3])
    compare(op, x[:-1].reshape(-1, 4)[:, :2], np.asarray(x[4]), threads=[3])
    # Beside another dtype, each keeps its own value.
    wide, odd = manager.full((2000, 4), 2.0**24)[:, :2], manager.full(2, 2**24 + 1, "int32")
    assert getattr(wide, op)(odd).all().item() == (op in ("neq", "lt", "lte"))


def test_where_may_choose_rows():
    rng = np.random.default_rng(2)
    x, other = floats(rng, (9, 9), special=True), floats(rng, 9)
    for shape in [9, (9, 9), ()]:
        compare("where", x, np.asarray(rng.random(shape) < 0.5), other, rtol=0, atol=0)


def test_large_transposed_operands():
    rng = np.random.default_rng(2)
    for rows, columns in [(8, 900), (900, 8), (17, 700), (263, 301), (3, 5000), (5000, 3)]:
        x, y = rng.random((rows, columns), np.float32), rng.random((columns, rows), np.float32)
        compare("sub", x, y.T, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int32", "int64", "float16", "float64"])
def test_operands_of_other_dtypes_are_converted(dtype):
    rng = np.random.default_rng(3)
    for shape, other in [((50, 70), (50, 70)), ((900, 3), (900, 1)), ((40, 90), (90,)), ((9,), ())]:
        x, y = floats(rng, shape), laid_out(rng, rng.integers(-99, 99, other).astype(dtype))
        for build in each_build([1]):
            assert np.array_equal(native("mul", x, y), x * y.astype(np.float32)), build


def test_what_cannot_be_done_is_left_to_numpy(manager):
    x = np.ones((2, 3), np.float32)
    for other in (x.T, x[:0], x.astype(np.int16), x.astype(">f4"), 2**70):
        assert native("add", x, other) is NotImplemented
    with pytest.raises(ValueError, match="could not be broadcast"):
        manager.create(x) + manager.create(x.T)
    assert (manager.create(x) + manager.create(x.astype(np.int16))).tolist() == [[2] * 3] * 2


def test_a_result_too_large_to_count_is_refused(manager):
    one = manager.ones(1)
    with pytest.raises(ValueError, match="too big"):
        one.broadcast((2**40, 1)) + one.broadcast(2**40)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_target_of_any_layout_gets_the_result(manager, dtype):
    rng = np.random.default_rng(4)
    for shape in [(5,), (900, 3), (70, 90), (3, 130, 100)] * 4:
        target = laid_out(rng, rng.random(shape).astype(dtype))
        other = floats(rng, shape[rng.integers(2) :])
        for build in each_build([3]):
            wanted = (other - target).astype(dtype)
            if target.flags.writeable and target.flags.aligned:
                assert native("sub", other, target, target) is target
                assert np.array_equal(target, wanted), build
            else:
                assert native("sub", other, target, target) is NotImplemented


@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x[1:], x[:-1]),
        lambda x: (x, x.transpose()),
        lambda x: (x, x[0]),
        lambda x: (x, x[:, :1]),
        lambda x: (x, x),
    ],
)
def test_an_operand_may_share_memory_with_its_target(manager, views):
    values = np.random.default_rng(5).random((100, 100), np.float32)
    x = manager.create(values)
    target, other = views(x)
    target.addi(other)
    target, other = views(values)
    target += other
    assert np.array_equal(x, values)


def test_a_target_that_overlaps_itself_is_left_to_numpy():
    target = np.lib.stride_tricks.as_strided(np.zeros(9, np.float32), (5, 5), (4, 4))
    assert native("add", target, 1.0, target) is NotImplemented


ROUNDINGS = {
    **dict.fromkeys(["neg", "abs", "round", "floor", "ceil", "trunc", "sqrt", "square"], 0.5),
    **dict.fromkeys(["exp", "log", "log2", "log10", "erf", "sin", "cos", "atan"], 2.5),
    **dict.fromkeys(["tanh", "sigmoid", "soft_plus", "tan", "asin", "acos", "cosh", "erfinv"], 4),
    "sinh": 5,
}
"""The most error, in steps between floats."""


def steps_off(op, *args):
    """Returns how far each result is from NumPy's in float64. Checks the signs of zeros too."""
    got = native(op, *args)
    with np.errstate(all="ignore"):
        true = kernels[op, "numpy"].function(*(x.astype(np.float64) for x in args))
        near = true.astype(np.float32)
        assert np.array_equal(np.signbit(got[true == 0]), np.signbit(true[true == 0]))
        is_same = (got == near) | (np.isnan(got) & np.isnan(near))
        return np.where(is_same, 0, abs(got - true) / np.spacing(abs(near).clip(0, 3e38)))


@pytest.mark.parametrize("op", ROUNDINGS)
def test_functions_are_accurate_over_all_floats(op):
    spread = np.arange(0, 2**32, 50_021).astype(np.uint32).view(np.float32)
    x = np.concatenate([spread, EDGES, np.linspace(-105, 105, 20_001, dtype=np.float32)])
    for build in each_build([1]):
        assert steps_off(op, x).max() <= ROUNDINGS[op], build


@pytest.mark.parametrize(("op", "most"), [("pow", 0.51), ("mod", 0), ("atan2", 3)])
def test_functions_of_two_are_accurate(op, most):
    rng = np.random.default_rng(6)
    wild = rng.integers(2**32, size=(2, 20_000), dtype=np.uint32).view(np.float32)
    tame = rng.standard_normal((2, 20_000), np.float32) * np.float32(10)
    edges = np.float32(list(itertools.product(EDGES, EDGES))).T
    x, y = np.concatenate([wild, tame, tame.round(), [wild[0], tame[1] / 20], edges], 1)
    for build in each_build([1]):
        assert steps_off(op, x, y).max() <= most, build


def test_gelu_is_accurate_far_below_zero():
    x = np.linspace(-13, 13, 5001, dtype=np.float32)
    true = [value * math.erfc(-value / math.sqrt(2)) / 2 for value in x.tolist()]
    for _ in each_build([1]):
        np.testing.assert_allclose(native("gelu", x), true, 1e-5)
        np.testing.assert_allclose(native("gelu", x)[2000:], true[2000:], 1e-6)


def test_whole_logarithms_and_powers_are_exact():
    twos, tens = np.arange(-149, 128), np.arange(-30, 39)
    bases, powers = np.float32(np.arange(-16, 17))[:, None], np.float32(np.arange(7))
    for _ in each_build([1]):
        assert np.array_equal(native("log2", np.float32(2.0**twos)), twos)
        assert np.array_equal(native("log10", np.float32(10.0**tens)), tens)
        assert np.array_equal(native("pow", bases, powers), np.int64(bases) ** np.int64(powers))
        assert compiled.map_exp(0.0) == compiled.map_cos(0.0) == compiled.map_tanh(20.0) == 1


@pytest.mark.parametrize("exponent", [0, 0.5, 1, 2, np.int32(3), np.float32(-1), 2.2, 10**12])
def test_a_power_by_a_number(manager, exponent):
    with dispatch.using("numpy"):
        wanted = manager.create(EDGES).pow(exponent)
    np.testing.assert_allclose(manager.create(EDGES).pow(exponent), wanted, 2e-7)
    np.testing.assert_allclose(manager.create(EDGES).powi(exponent), wanted, 2e-7)
