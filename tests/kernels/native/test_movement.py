"""The compiled copies, casts and gathers against NumPy's."""

import itertools

import numpy as np
import pytest

from ndbridge.kernels.native.movement import DTYPES
from ndbridge.ops.registry import kernels
from support.kernels import each_build, laid_out, needs_kernels

pytestmark = needs_kernels

NAMES = sorted(map(str, DTYPES))
ONE_OF_EACH_SIZE = ["uint8", "float16", "float32", "int64"]
SHAPES = [(33,), (1500, 3), (3, 1500), (67, 70), (9, 16, 17), (2, 3, 2, 5, 70), (210, 5, 90)]


def numbers(rng, shape, dtype):
    return laid_out(rng, rng.integers(0, 128, shape).astype(dtype))


def check(op, *args, may_decline=False):
    """Compares the kernels bit by bit."""
    with np.errstate(all="ignore"):
        wanted = kernels[op, "numpy"].function(*args)
    for build in each_build([3]):
        got = kernels[op, "native"].function(*args)
        if got is NotImplemented and may_decline:
            continue
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), build
        assert got.tobytes() == wanted.tobytes(), (op, args[0].shape, args[0].strides, build)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_copies_agree_with_numpy(dtype):
    rng = np.random.default_rng(0)
    for shape in SHAPES * 3:
        x = numbers(rng, shape, dtype)
        turned, axis = x.transpose(rng.permutation(x.ndim)), int(rng.integers(-x.ndim, x.ndim))
        check("duplicate", turned[..., : rng.integers(1, 10)])
        check("_cast_ordered", turned[..., :: rng.integers(1, 6)], x.dtype)
        check("reshape", turned, (-1, shape[0]), may_decline=turned.flags.c_contiguous)
        check("flatten", turned, 0, -1, may_decline=turned.flags.c_contiguous)
        check("flip", x, axis)
        check("tile", x, 2, axis)
        check("repeat", x, 3, axis)
        first = np.ascontiguousarray(x)
        check("concat", first, [x.take([0], axis), x.take([], axis), x], axis)
        check("stack", first, [x, x], axis)


def test_a_reshape_that_needs_no_copy_is_a_view(manager):
    x = manager.zeros((100, 200))
    x[:, :100].reshape((10, 10, 100))[...] = 1
    x.reshape((100, 2, 100))[::2].flatten(1, 2)[...] = 2
    assert x.sum().item() == 50 * 200 * 2 + 50 * 100


@pytest.mark.parametrize("dtype", NAMES)
def test_casts_agree_with_numpy(dtype):
    rng = np.random.default_rng(1)
    for shape in SHAPES:
        wide = rng.integers(-(2**62), 2**62, shape) >> rng.integers(63, size=shape)
        with np.errstate(over="ignore"):
            x = laid_out(rng, wide.astype(dtype))
        check("_cast", x, np.dtype("float32"))
        check("_cast_ordered", x.T, np.dtype("float32"))
        fractions = (
            rng.uniform(0 if dtype == "uint8" else -128, 128, shape).round(1).clip(max=127.9)
        )
        check("_cast", laid_out(rng, fractions.astype(np.float32)), np.dtype(dtype))
    check("_cast", np.float32([np.nan, -0.0, 1e-45, np.inf]), np.dtype(bool))
    check("_cast", np.uint8([0, 1, 2, 255]).view(bool), np.dtype("float32"))


def test_every_float16_is_converted_and_rounded_exactly():
    halves = np.arange(2**16).astype(np.uint16).view(np.float16)
    exact = np.sort(halves[np.isfinite(halves)].astype(np.float32))
    ties = np.append((exact[1:] + exact[:-1]) / 2, np.float32([65520, 1e9, np.inf, 1e-30]))
    near = np.concatenate(
        [exact, ties, np.nextafter(ties, 1e9), np.nextafter(ties, -1e9), [np.nan]]
    )
    for source, dtype in ((halves, "float32"), (near.astype(np.float32), "float16")):
        with np.errstate(all="ignore"):
            wanted = source.astype(dtype)
        for _ in each_build([1]):
            got = kernels["_cast", "native"].function(source, dtype)
            np.testing.assert_array_equal(got, wanted, strict=True)
            assert np.array_equal(np.signbit(got), np.signbit(wanted))


@pytest.mark.parametrize(
    "assign",
    [
        lambda x, mask: x.__setitem__(np.s_[:, ::2], 7),
        lambda x, mask: x.__setitem__(np.s_[1:], x[:-1]),
        lambda x, mask: x.__setitem__(np.s_[:], x.transpose()),
        lambda x, mask: x.__setitem__(np.s_[:100], x[150]),
        lambda x, mask: x.__setitem__(mask, -np.inf),
        lambda x, mask: x.__setitem__(mask, x[3, 4]),
        lambda x, mask: x.__setitem__(mask[0], 1),
    ],
)
def test_assignments_agree_with_numpy(manager, assign):
    values = np.random.default_rng(2).random((200, 200), np.float32)
    x, mask = manager.create(values), values < 0.5
    assign(x, mask)
    assign(values, mask)
    assert np.array_equal(x, values)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_gather_and_scatter_agree_with_numpy(dtype):
    rng = np.random.default_rng(3)
    for shape in SHAPES * 3:
        x, axis = numbers(rng, shape, dtype), int(rng.integers(-len(shape), len(shape)))
        sizes = [int(rng.integers(size // 2, size)) + 1 for size in shape]
        sizes[axis] += shape[axis] // 2
        index = laid_out(rng, rng.integers(shape[axis], size=sizes))
        check("gather", x, index, axis)
        check("pick", x, rng.integers(shape[axis], size=x.take(0, axis).shape), axis)
        value = numbers(rng, sizes, dtype)
        # NumPy writes in the order of memory, so only there is the last position sure to win.
        check("scatter", x, index.copy(), value.copy(), axis)
        check("scatter", x, index, np.asarray(value.flat[0]), axis)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_slices_of_any_length_are_taken(dtype):
    rng = np.random.default_rng(4)
    for after, shape in itertools.product(range(1, 19), [(), (3, 5), (2000,)]):
        x, index = numbers(rng, (7, 11, after), dtype), np.asarray(rng.integers(11, size=shape))
        check("_take_along", x, laid_out(rng, index), -2)


@pytest.mark.parametrize("position", [-1, 300, 2**40, -(2**63)])
def test_a_position_out_of_range_is_refused(manager, position):
    x, index = manager.ones((300, 300)), np.zeros((300, 300), np.int64)
    index[299, 17] = position
    with pytest.raises(IndexError, match=f"index {position} is out of range"):
        x.gather(index, 0)
    with pytest.raises(IndexError, match=f"index {position} is out of range"):
        x.scatter(index, x, 1)
    with pytest.raises(IndexError, match=f"index {position} is out of range"):
        manager.create(index).embedding(x[:, :2])


def test_an_index_that_is_too_large_for_another_axis_is_refused(manager):
    with pytest.raises(IndexError):
        manager.ones((3, 3)).gather(np.zeros((4, 3), np.int64), 1)
