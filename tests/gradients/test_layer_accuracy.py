"""Norms and pooling of float32 and 16-bit floats, against float64."""

import numpy as np
import pytest

import ndbridge

ROUNDING = {"float32": 1e-4, "float16": 2**-10, "bfloat16": 2**-7}
SIZE = 600_000
LAYOUTS = {
    "ordered": lambda x, shape: x[:SIZE].reshape(shape),
    "transposed": lambda x, shape: x[:SIZE].reshape(shape[::-1]).transpose(),
    "strided": lambda x, shape: x[::2].reshape(shape),
}


def exact(array):
    return np.asarray(array.to_type("float64"))


def assert_close(got, want, dtype):
    assert got.shape == want.shape
    np.testing.assert_allclose(exact(got), want, rtol=ROUNDING[dtype], atol=1e-4 * abs(want).max())


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@pytest.fixture(params=LAYOUTS)
def make(request, manager):
    def make(shape, dtype, offset=0.1, scale=1 / 16):
        values = offset + (np.arange(2 * SIZE) % 7 == 0) * scale
        return LAYOUTS[request.param](manager.create(values).to_type(dtype), shape)

    return make


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "offset", "scale"),
    [*((dtype, 0.1, 1 / 16) for dtype in ROUNDING), ("float32", 1e5, 1), ("float32", 0, 1e30)],
)
@pytest.mark.parametrize("shape", [(300_000, 2), (1, 2, 300_000), (75, 2, 4000)])
def test_norms_are_accurate(manager, make, shape, dtype, offset, scale):
    x = make(shape, dtype, offset, scale)
    wide, others = exact(x), (0, 2)[: len(shape) - 1]
    assert_close(x.layer_norm(shape), standardized(wide, None), dtype)
    assert_close(x.layer_norm(shape[-1]), standardized(wide, -1), dtype)
    mean, variance = manager.zeros(2, "float64"), manager.zeros(2, "float64")
    result = x.batch_norm(mean, variance, momentum=0, training=True)
    assert_close(result, standardized(wide, others), dtype)
    assert_close(mean, wide.mean(others), "float32")
    assert_close(variance, wide.var(others, ddof=1), "float32")


@pytest.mark.parametrize("dtype", ROUNDING)
def test_pooling_is_accurate(make, dtype):
    for shape in [(1, 2, 300_000), (1, 2, 100_000, 3), (2, 1, 30, 100, 100)]:
        x = make(shape, dtype)
        wide, axes = exact(x), tuple(range(2, len(shape)))
        assert_close(x.avg_pool(shape[2:]), wide.mean(axes, keepdims=True), dtype)
        assert_close(x.global_avg_pool(), wide.mean(axes), dtype)
        assert_close(x.global_lp_pool(2), np.sqrt(np.square(wide).sum(axes)), dtype)


def test_the_gradient_of_a_norm_far_from_zero_is_accurate(make):
    x, found = make((300_000, 2), "float32", 1e5, 1), []
    for dtype in ("float32", "float64"):
        leaf, zeros = x.to_type(dtype, True).set_requires_gradient(), x.manager.zeros(2)
        with ndbridge.GradientCollector() as collector:
            result = leaf.batch_norm(zeros, zeros.duplicate(), training=True)
            collector.backward(result * (result + np.cos(np.arange(SIZE)).reshape(x.shape)))
        found.append(leaf.get_gradient())
    np.testing.assert_allclose(*map(exact, found), atol=1e-4)
