"""The compiled reductions against NumPy's."""

import itertools

import numpy as np
import pytest

from ndbridge.ops.registry import kernels
from support.kernels import TAILS, compare, each_build, floats, laid_out, needs_kernels

pytestmark = needs_kernels

SMALL = [(), *((size,) for size in TAILS[1:]), (5, 1, 7), (33, 9), (3, 65), (2, 3, 2, 17), (70, 40)]
LARGE = [(140_001,), (50_000, 3), (3, 50_000), (130, 1100), (4000, 17, 2), (2, 70, 3, 400)]


def cases(seed, values):
    """Yields arrays in any layout, each with some axes and the numbers of threads to try."""
    rng = np.random.default_rng(seed)
    for shape in SMALL + LARGE:
        subsets = itertools.product([False, True], repeat=len(shape))
        for subset in list(subsets)[1:][:: 3 if len(shape) > 3 else 1] or [()]:
            axes = tuple(axis - len(shape) * (axis % 2) for axis in np.flatnonzero(subset).tolist())
            yield values(rng, shape), axes, [3] if shape in LARGE else [1]


def with_specials(rng, shape):
    return floats(rng, shape, special=rng.random() < 0.5)


def with_ties(rng, shape):
    values = np.asarray(rng.integers(-2, 3, shape) * rng.choice([-1.0, 1.0], shape), np.float32)
    values[(rng.random(shape) < 3 / values.size) & (rng.random() < 0.7)] = rng.choice(
        [np.nan, np.inf, -np.inf, 9, -9]
    )
    return laid_out(rng, values)


@pytest.mark.parametrize("op", ["sum", "mean", "max", "min"])
def test_reductions_agree_with_numpy(op):
    for count, (x, axes, threads) in enumerate(cases(len(op), with_specials)):
        compare(op, x, axes, count % 2, rtol=1.2e-7, atol=1e-9, threads=threads)


def test_products_agree_with_numpy():
    def near_one(rng, shape):
        return laid_out(rng, np.asarray(rng.choice([-1, 1.001, 0.999], shape), np.float32))

    for x, axes, threads in cases(0, near_one):
        compare("prod", x, axes, False, rtol=1.2e-7, atol=0, threads=threads)
        if len(axes) == 1:
            compare("_cum_prod", x, axes[0], rtol=1.2e-7, atol=0, threads=threads)


@pytest.mark.parametrize("order", [1, 2])
def test_norms_agree_with_numpy(order):
    for x, axes, threads in cases(order, with_specials):
        compare("norm", x, order, axes, True, rtol=1.2e-7, atol=0, threads=threads)
        if len(axes) == 1 and threads == [1]:
            compare("normalize", x, order, axes[0], 0.5, threads=threads)


@pytest.mark.parametrize("op", ["arg_max", "arg_min"])
def test_the_first_of_equals_is_found_and_nan_wins(op):
    for x, axes, threads in itertools.chain(cases(1, with_ties), cases(2, with_specials)):
        if len(axes) in (1, x.ndim):
            compare(op, x, axes[0] if len(axes) == 1 else None, threads=threads)
    for shape, value in itertools.product([(9, 70), (70, 9)], [np.inf, -np.inf, np.nan]):
        compare(op, np.full(shape, value, np.float32), 1)


@pytest.mark.parametrize("dtype", ["bool", "uint8"])
def test_bytes_are_counted_exactly(dtype):
    def values(rng, shape):
        return laid_out(rng, np.asarray(rng.integers(-255, 256, shape).clip(0), dtype))

    for x, axes, threads in cases(0, values):
        compare("sum", x, axes, False, threads=threads)


def test_running_sums_agree_with_numpy():
    for x, axes, threads in cases(0, with_specials):
        if len(axes) in (1, x.ndim):
            axis = axes[0] if len(axes) == 1 else None
            compare("cum_sum", x, axis, rtol=1.2e-7, atol=1e-9, threads=threads)
    compare("cum_sum", np.ones((3, 0, 2), np.float32), 1)


def test_the_number_of_threads_changes_no_bit():
    x = np.random.default_rng(0).standard_normal((700, 900), np.float32)
    for axes in (None, 0, 1):
        found = {}
        for build in each_build():
            bits = kernels["sum", "native"].function(x, axes, False).tobytes()
            assert found.setdefault(build.split()[0], bits) == bits


def test_bad_axes_and_empty_arrays_get_numpys_answers(manager):
    x = manager.ones((2, 3))
    with pytest.raises(IndexError, match="axis -3 is out of range"):
        x.sum(-3)
    with pytest.raises(IndexError, match="axis 2 is out of"):
        x.arg_max(2)
    with pytest.raises(ValueError, match="name an axis twice"):
        x.max([1, -1])
    assert x[:0].sum(0).tolist() == [0, 0, 0]
    assert x[0, 0].sum(-1).item() == x.mean(np.arange(2)).item() == 1
