"""The compiled resampling against NumPy's."""

import itertools

import numpy as np
import pytest

from ndbridge.kernels.native.library import compiled
from ndbridge.ops.registry import kernels
from ndbridge.ops.resampling import Filter
from support.kernels import assert_close, compare, each_build, floats, laid_out, needs_kernels

pytestmark = needs_kernels

SIZES = [(1, 5), (7, 1), (9, 31), (200, 333), (700, 45)]
AROUND = [(5, 1), (37, 3), (4, 15), (1, 33), (2, 2100)]


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "area"])
def test_resampling_agrees_with_numpy(mode):
    rng = np.random.default_rng(0)
    for (source, target), (before, after) in itertools.product(SIZES, AROUND):
        rule = Filter(mode, source, target, bool(rng.integers(2)))
        shape = (before, source, after if source < 200 else min(after, 300))
        x = floats(rng, shape, special=rng.random() < 0.5)
        compare("_filter_axis", x, 1, rule, threads=[3], may_decline=source == 700)
        pixels = laid_out(rng, rng.integers(256, size=shape, dtype=np.uint8))
        compare("_filter_axis", pixels, 1, rule, threads=[3], may_decline=source == 700)


def test_pixels_are_clamped_as_by_numpy():
    x = np.float32([-np.inf, -3, -0.0, 0.99, 1, 254.99998, 254.9, 255, 256, 1e30, np.inf])
    wanted = kernels["_to_pixels", "numpy"].function(x, np.dtype("uint8"))
    for _ in each_build([1]):
        assert_close(kernels["_to_pixels", "native"].function(x, np.dtype("uint8")), wanted)


@pytest.mark.parametrize(
    ("starts", "ends"), [([-1, 0], [1, 2]), ([0, 3], [2, 5]), ([0, 0], [1, 3]), ([1, 0], [2, 2])]
)
def test_taps_outside_the_picture_are_refused(starts, ends):
    x, weights = np.ones((8, 4, 1), np.float32), np.ones((2, 2), np.float32)
    with pytest.raises(ValueError, match="the kernel resample needs"):
        compiled.resample(x, np.int64(starts), np.int64(ends), weights, np.empty(16, np.float32))
