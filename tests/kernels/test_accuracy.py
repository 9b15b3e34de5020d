"""Reductions and special functions, against float64 and Python's `math`."""

import math
import tracemalloc

import numpy as np
import pytest

LONG = 300_007
"""A plain float32 sum of this many tenths is off by 3e-3."""
ROUNDING = {"float32": 1e-4, "float16": 2**-10, "bfloat16": 2**-7}

LAYOUTS = {
    "columns": (lambda x: x.reshape(LONG, 2), [0]),
    "rows": (lambda x: x.reshape(2, LONG), [1]),
    "transposed": (lambda x: x.reshape(LONG, 2).transpose(), [1]),
    "strided": (lambda x: x[::2], [0]),
    "broadcast": (lambda x: x[:2].broadcast((LONG, 2)), [0]),
    "middle": (lambda x: x[:600_000].reshape(2, 100_000, 3), [1]),
    "image": (lambda x: x[:600_000].reshape(400, 500, 3), [0, 1]),
    "channels": (lambda x: x[:600_000].reshape(100_000, 3, 2), [0, 2]),
    "cropped": (lambda x: x[:600_000].reshape(200_000, 3)[:, :2], [0, 1]),
    "short axes": (lambda x: x[: 3**12].reshape((3,) * 12), list(range(11))),
}


def exact(array):
    return np.asarray(array.to_type("float64"))


def assert_close(got, want, dtype):
    assert got.shape == want.shape
    floor = 2**-24 if dtype == "float16" else 0
    np.testing.assert_allclose(exact(got), want, rtol=ROUNDING[dtype], atol=floor)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ROUNDING)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_reductions_are_accurate_in_any_layout(manager, layout, dtype):
    arrange, axes = LAYOUTS[layout]
    values = 0.1 + (np.arange(2 * LONG) % 7 == 0) / 16
    x = arrange(manager.create(values).to_type(dtype))
    wide, along, axis = exact(x), tuple(axes), axes[0]
    assert x.sum(axes).dtype == x.mean(axes).dtype == x.norm(2, axes).dtype == x.dtype
    assert_close(x.sum(axes), wide.sum(along), dtype)
    assert_close(x.mean(axes, True), wide.mean(along, keepdims=True), dtype)
    for order in (1, 2, 3):
        assert_close(x.norm(order, axes), (wide**order).sum(along) ** (1 / order), dtype)
    assert_close(x.cum_sum(axis), wide.cumsum(axis), dtype)
    shares = np.exp(wide) / np.exp(wide).sum(axis, keepdims=True)
    assert_close(x.softmax(axis), shares, dtype)
    assert_close(x.log_softmax(axis), np.log(shares), dtype)
    assert_close(x.normalize(2, axis), wide / np.linalg.norm(wide, 2, axis, True), dtype)


@pytest.mark.parametrize("dtype", ["float64", "int8", "uint64", "bool"])
@pytest.mark.parametrize("axes", [(0,), (2,), (0, 1), (1, 2)])
def test_short_rows_of_any_dtype_are_reduced(manager, dtype, axes):
    values = np.random.default_rng(0).integers(120, size=(600, 600, 3)).astype(dtype)
    x, wide = manager.create(values), values.astype("float64" if dtype == "float64" else "int64")
    np.testing.assert_array_equal(x.sum(axes), wide.sum(axes), strict=True)
    np.testing.assert_array_equal(x.min(axes, True), values.min(axes, keepdims=True), strict=True)


def test_a_sum_counts_past_the_last_whole_float(manager):
    ones = manager.ones(2).broadcast((30_000_000, 2))
    assert ones.sum(0).tolist() == [3e7, 3e7]


def test_a_sum_of_a_hundred_million_neighbours_is_accurate(manager):
    assert manager.full(10**8, 0.1).sum().item() == pytest.approx(1e7, rel=2e-5)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((4_000_003,), (4_000_003,)),
        ((LONG,), (LONG, 3)),
        ((3, LONG), (LONG,)),
        ((2, 1, 2, 50_001), (3, 50_001, 2)),
        ((70, 4097), (4097, 70)),
    ],
)
def test_long_products_are_accurate(manager, left, right):
    rng = np.random.default_rng(0)
    x, y = (manager.create(rng.choice(np.float32([0.1, 0.3]), shape)) for shape in (left, right))
    assert_close(x @ y, np.asarray(exact(x) @ exact(y)), "float32")


def test_running_products_are_accurate(manager):
    x = manager.full((LONG, 2), 1 + 3 * 2**-23)
    assert_close(x.prod(0), exact(x).prod(0), "float32")
    assert_close(x.cum_prod(0), exact(x).cumprod(0), "float32")


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_norm_does_not_overflow_or_vanish(manager, scale):
    rows = manager.create([[3 * scale, 4 * scale], [3, 4]])
    assert rows[0].norm().item() / scale == pytest.approx(5)
    np.testing.assert_allclose(rows.norm(2, 1), [5 * scale, 5], 1e-6)


def test_a_mean_does_not_overflow(manager):
    assert manager.full((2, 3), 3e38).mean(1).tolist() == pytest.approx([3e38] * 2)


@pytest.mark.parametrize("dtype", ROUNDING)
@pytest.mark.parametrize("op", ["sum", "mean", "norm", "cum_sum"])
def test_accuracy_takes_little_memory(manager, op, dtype):
    x = manager.ones((500_000, 16), dtype)
    tracemalloc.start()
    try:
        result = x.norm(2, 0) if op == "norm" else getattr(x, op)(0)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < (result.size + x.size / 8) * x.dtype.itemsize


def gammaln(x):
    return math.inf if x <= 0 and x == int(x) else math.lgamma(x)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 4e-7), ("float64", 2e-14)])
def test_special_functions_agree_with_python(manager, dtype, tolerance):
    sizes = np.concatenate([np.linspace(0, 30, 30_001), np.logspace(-30, 30, 5000)])
    x = manager.create(np.stack([sizes, -sizes]).astype(dtype)).transpose()
    np.testing.assert_allclose(x.erf(), np.vectorize(math.erf)(exact(x)), tolerance)
    want = np.vectorize(gammaln)(exact(x))
    np.testing.assert_allclose(x.gammaln(), want, tolerance, 2e-14)


def test_erfinv_inverts_erf_out_to_the_tails(manager):
    tails = np.logspace(-15.9, 0, 2000)
    centre = np.concatenate([np.linspace(-0.9, 0.9, 2000), np.logspace(-300, -1, 300)])
    roots = manager.create(centre).erfinv()
    np.testing.assert_allclose(np.vectorize(math.erf)(roots), centre, 1e-14)
    roots = manager.create(1 - tails).erfinv()
    np.testing.assert_allclose(np.vectorize(math.erfc)(roots), 1 - (1 - tails), 2e-13)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_functions_at_their_edges(manager, dtype):
    inf, nan = math.inf, math.nan
    x = manager.create(np.array([-inf, -2, -1, 0, 1, 2, inf, nan], dtype))
    np.testing.assert_array_equal(x.gammaln(), [inf, inf, inf, inf, 0, 0, inf, nan])
    np.testing.assert_array_equal(x.erfinv(), [nan, nan, -inf, 0, inf, nan, nan, nan])
    np.testing.assert_array_equal(x.erf()[[0, 3, 6, 7]], [-1, 0, 1, nan])
    assert x[3].erf().shape == x[3].erfinv().shape == x[3].gammaln().shape == ()


@pytest.mark.parametrize("dtype", ["float64", "float16", "int32"])
def test_samples_are_float32_whatever_their_parameters(manager, dtype):
    x = manager.ones(3, dtype)
    draws = manager.sample_poisson(x), manager.sample_normal(x, x), manager.sample_gamma(x, x, 2)
    assert [draw.dtype for draw in draws] == [np.float32] * 3


@pytest.mark.parametrize("peak", [-1000, -90, -1, 0, 80, 88, 1000])
def test_softmax_does_not_depend_on_the_size_of_its_logits(manager, peak):
    below = np.float64([0, 0, 0, -1, -60, -np.inf])
    x = manager.create((peak + below).astype("float32"))
    assert_close(x.softmax(), np.exp(below) / np.exp(below).sum(), "float32")
