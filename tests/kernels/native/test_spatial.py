"""The compiled convolution and pooling against NumPy's."""

import sys

import numpy as np
import pytest

from ndbridge.ops.registry import kernels
from support import output_of, python_command, run
from support.kernels import compare, each_build, floats, laid_out, needs_kernels

pytestmark = needs_kernels
CLOSE = {"rtol": 1e-5, "atol": 4e-6}


def check_layer(rng, shape, filters, taps, stride=1, padding=0, dilation=1, groups=1, **options):
    """Compares the convolution and both of its gradients."""
    rank, special = len(shape) - 2, options.pop("special", False)
    taps, stride, padding, dilation = (
        tuple(np.broadcast_to(value, rank).tolist()) for value in (taps, stride, padding, dilation)
    )
    counts = [
        (size + 2 * n - (reach - 1) * gap - 1) // step + 1
        for size, reach, step, n, gap in zip(
            shape[2:], taps, stride, padding, dilation, strict=True
        )
    ]
    shapes = shape, (filters, shape[1] // groups, *taps), (shape[0], filters, *counts), (filters,)
    x, weight, g, bias = (floats(rng, s, special=special and rng.random() < 0.4) for s in shapes)
    rest, options = (stride, padding, dilation, groups), CLOSE | options
    compare("_convolve", x, weight, bias if rng.integers(2) else None, *rest, **options)
    compare("_convolve_weight_gradient", g, x, weight.shape, *rest, **options)
    options["may_decline"] = options.get("may_decline") or not np.isfinite(weight).all()
    compare("_convolve_input_gradient", g, weight, shape, *rest, **options)


def random_windows(rng, largest):
    """Returns sizes, taps, strides, paddings and dilations that fit each other."""
    rank = rng.choice([1, 2, 2, 2, 3])
    taps, stride = rng.choice([1, 1, 2, 3, 3, 3, 5], rank), rng.choice([1, 1, 1, 2, 2, 3, 4], rank)
    padding, dilation = rng.choice([0, 0, 1, 1, 2, 4], rank), rng.choice([1, 1, 1, 1, 2, 3], rank)
    least = np.maximum((taps - 1) * dilation + 1 - 2 * padding, 1)
    sizes = least + rng.integers(int(largest ** (1 / rank)), size=rank)
    return [values.tolist() for values in (sizes, taps, stride, padding, dilation)]


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("kind", ["dense", "grouped", "depthwise"])
def test_random_convolutions(kind, special):
    rng = np.random.default_rng([len(kind), special])
    for _ in range(40):
        sizes, *windows = random_windows(rng, 2500 if kind == "depthwise" else 300)
        groups = 1 if kind == "dense" else int(rng.choice([2, 3, 5, 9, 19][: 2 + len(kind) // 3]))
        counts = {"dense": [1, 2, 3, 7, 8, 16, 17, 33, 70], "grouped": [1, 2, 4, 9]}.get(kind, [1])
        channels, filters = (groups * int(count) for count in rng.choice(counts, 2))
        shape = (int(rng.integers(1, 4)), channels, *sizes)
        check_layer(rng, shape, filters, *windows, groups, special=special, threads=(1, 3))


@pytest.mark.parametrize(
    ("shape", "filters", "windows"),
    [
        pytest.param((3, 150, 7, 7), 140, (3, 1, 2, 2), id="many blocks of columns and depth"),
        pytest.param((3, 270, 7, 8), 270, (3, 1, 1), id="many blocks of 3 x 3"),
        pytest.param((1, 16, 4, 17_000), 16, (3, 1, 1), id="many batches of 3 x 3"),
        pytest.param((2, 40, 9, 9), 200, (1,), id="1 x 1"),
        pytest.param((2, 3, 32, 48), 20, (16, 16), id="patches"),
        pytest.param((9, 3, 190, 190), 2, (3, 2, 1), id="pieces of a batch"),
        pytest.param((1, 2, 700, 700), 2, (3, 3, 1), id="pieces of a picture"),
        pytest.param((1, 130, 3, 3), 3, (3, 1, 40, 40), id="pieces of the channels"),
        pytest.param((1, 8, 330, 330), 4, (3, 4, 1, 1, 4), id="pieces of the groups"),
        pytest.param((1, 2, 140_000), 3, (2,), id="sections of the depth"),
        pytest.param((3, 3, 1700), 3, (600, 1, 5, 1, 3), id="a long depthwise filter"),
        pytest.param((5, 2, 4100), 2, (4000, 1, 9, 1, 2), id="one too long for cells"),
        pytest.param((2, 9, 70, 131), 9, (3, 2, 1, 1, 9), id="boxes of planes"),
        pytest.param((1, 2, 9, 75), 2, (5, (2, 1), 2, 1, 2), id="few planes"),
        pytest.param((2, 2, 5, 5), 3, (3, 2**31 - 1, 1), id="the largest stride"),
    ],
)
def test_large_convolutions(shape, filters, windows):
    check_layer(np.random.default_rng(0), shape, filters, *windows, threads=(1, 3))


@pytest.mark.parametrize("special", [False, True])
def test_random_windows_of_3_by_3(special):
    """These have enough channels for Winograd's method."""
    rng = np.random.default_rng(int(special))
    for _ in range(20):
        channels, filters = rng.choice([15, 16, 17, 24, 33, 70], 2).tolist()
        shape = rng.integers(2, 6), channels, *rng.integers(3, 20, 2)
        padding = rng.choice([0, 1, 1, 1, 2, 3], 2)
        shape = tuple(map(int, shape))
        check_layer(rng, shape, filters, 3, 1, padding, special=special, threads=(1, 3))


def test_an_empty_batch_and_a_vast_window_are_left_to_numpy():
    rng = np.random.default_rng(0)
    check_layer(rng, (0, 2, 5, 5), 3, 3, may_decline=True)
    check_layer(rng, (1, 1, 2, 2), 2, 2, 1, 500, 1000, may_decline=True)


def check_pooling(rng, shape, window, stride, ends, values, **options):
    x, rest = laid_out(rng, values), (tuple(window), tuple(stride), tuple(ends))
    axes = zip(shape[2:], window, stride, ends, strict=True)
    counts = [(size + sum(margins) - taps) // step + 1 for size, taps, step, margins in axes]
    g = floats(rng, (*shape[:2], *counts), special=rng.random() < 0.3)
    options = {"threads": (1, 3), **options}
    compare("_window_max", x, *rest, rtol=0, atol=0, **options)
    compare("_window_max_gradient", g, x, g, *rest, **options)
    compare("_window_mean", x, *rest, **CLOSE, **options)
    compare("_window_mean_gradient", g, shape, *rest, **CLOSE, **options)


@pytest.mark.parametrize("values", [None, (0, 1, 2), (-np.inf, -np.inf, 1), (np.nan, np.inf, 0, 1)])
def test_random_pooling(values):
    """Few distinct values make ties, and windows that are no larger than their padding."""
    rng = np.random.default_rng(len(values or ()))
    for _ in range(40):
        sizes, window, stride, _, _ = random_windows(rng, 3000)
        ends = [tuple(rng.integers(taps // 2 + 1, size=2).tolist()) for taps in window]
        shape = (*rng.integers(1, [3, 12]).tolist(), *np.maximum(sizes, window).tolist())
        x = floats(rng, shape) if values is None else rng.choice(np.float32(values), shape)
        check_pooling(rng, shape, window, stride, ends, x)


def test_pooling_of_large_and_empty_arrays():
    rng = np.random.default_rng(0)
    for shape, window, stride, margin, may_decline in [
        ((2, 9, 112, 112), 3, 2, 1, False),
        ((1, 3, 30, 30), 24, 3, 2, False),
        ((1, 2, 70, 70), 70, 70, 0, True),
        ((0, 3, 4, 4), 2, 2, 0, True),
    ]:
        rest = (window,) * 2, (stride,) * 2, [(margin, margin)] * 2
        check_pooling(rng, shape, *rest, floats(rng, shape), may_decline=may_decline)


def convolved(x, weight, padding=1):
    rank = x.ndim - 2
    arguments = None, (1,) * rank, (padding,) * rank, (1,) * rank, x.shape[1] // weight.shape[1]
    return kernels["_convolve", "native"].function(x, weight, *arguments)


@pytest.mark.parametrize(("channels", "taps"), [(2, 3), (40, 1), (40, 2), (40, 3)])
def test_equal_filters_give_equal_bits(channels, taps):
    rng = np.random.default_rng(0)
    x, weight = floats(rng, (3, channels, 19, 21)), floats(rng, (1, channels, taps, taps))
    for build in each_build():
        result = convolved(x, weight.repeat(75, 0))
        assert (result == result[:, :1]).all(), build


def test_an_output_depends_on_its_window_alone():
    rng = np.random.default_rng(0)
    x, weight = np.float32(rng.integers(-9, 9, (2, 32, 12, 12))), np.ones((32, 32, 3, 3), "f4")
    wanted = kernels["_convolve", "numpy"].function(x, weight, None, (1, 1), (1, 1), (1, 1), 1)
    x[0, 3, 5, 6], wanted[0, :, 4:7, 5:8] = 2.0**100, 2.0**100
    for build in each_build([1]):
        np.testing.assert_array_equal(convolved(x, weight), wanted, build)


@pytest.mark.parametrize(("channels", "groups", "samples"), [(2, 1, 300), (2, 2, 300), (16, 1, 40)])
def test_the_gradient_of_the_weights_is_accurate_over_many_terms(channels, groups, samples):
    x, g = (np.broadcast_to(np.float32(0.1), (samples, channels, n, n)) for n in (130, 128))
    arguments = (channels, channels // groups, 3, 3), (1, 1), (0, 0), (1, 1), groups
    for build in each_build([1]):
        result = kernels["_convolve_weight_gradient", "native"].function(g, x, *arguments)
        np.testing.assert_allclose(result, samples * 128 * 128 * 0.01, 2e-5, err_msg=build)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_scratch_memory_is_a_few_mb_whatever_the_size_of_a_sample():
    script = """
        import re, ndbridge
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
        for shape, filters in [((1, 3, 1500, 2000), (3, 3, 5, 5)), ((1, 1, 200_000), (1, 1, 1024))]:
            with ndbridge.NDManager() as manager:
                x, weight = manager.ones(shape), manager.ones(filters)
                rest = [(n,) * (x.ndim - 2) for n in (1, 2, 1)]
                open("/proc/self/clear_refs", "w").write("5")
                before = peak()
                y = x.convolution(weight, None, *rest)
                back = y._convolve_input_gradient(weight, shape, *rest, 1)
                y._convolve_weight_gradient(x, filters, *rest, 1)
                print(peak() - before - 4 * (y.size + back.size))
    """
    printed = output_of(run(*python_command(script), NDBRIDGE_THREADS=2))
    assert max(map(int, printed.split())) < 16 << 20
