"""The compiled batch norm and layer norm against NumPy's."""

import numpy as np
import pytest

from ndbridge.ops.registry import kernels
from support.kernels import TAILS, assert_close, compare, each_build, floats, needs_kernels

pytestmark = needs_kernels

SHAPES = [
    *((3, size, 5) for size in TAILS),
    *((4, 3, size) for size in TAILS),
    *((size, 70, 1) for size in TAILS),
    (9, 130, 2),
    (40, 9, 300),
    (1, 3, 40_000),
]


def cases(kind):
    """Yields an array, an axis, and a maker of one parameter, which is sometimes left out."""
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        for special in (False, True):
            axis = 1 if special else int(rng.integers(3))
            own = shape[axis] if kind == "channels" else shape[axis:]

            def parameter(own=own):
                return floats(rng, own) if rng.integers(4) else None

            yield rng, floats(rng, shape, special=special), axis, parameter


def forward(kind, *args):
    wide = [x.astype(np.float64) if isinstance(x, np.ndarray) else x for x in args]
    with np.errstate(all="ignore"):
        return kernels[f"_normalize_{kind}", "numpy"].function(*wide)


@pytest.mark.parametrize("kind", ["channels", "rows"])
def test_a_norm_agrees_with_numpy(kind):
    for _, x, axis, parameter in cases(kind):
        args = (x, parameter(), parameter(), axis, 1e-3)
        result, moments = forward(kind, *args)
        for build in each_build():
            got = kernels[f"_normalize_{kind}", "native"].function(*args)
            if got is NotImplemented:
                assert not x.size
                continue
            assert_close(got[0], result, case=f"{x.shape} in {build}")
            finite = [np.where(np.isfinite(x), x, np.nan) for x in (got[1], moments)]
            np.testing.assert_allclose(*finite, 1e-9, 1e-12)


@pytest.mark.parametrize("kind", ["channels", "rows"])
def test_the_gradient_of_a_norm_agrees_with_numpy(kind):
    for rng, x, axis, parameter in cases(kind):
        moments = forward(kind, x, None, None, axis, 0.1)[1]
        # A gradient that is the same along a channel would leave only rounding errors.
        g = np.asfortranarray(rng.standard_normal(x.shape, np.float32))
        args = (g, x, parameter(), moments, axis, 0.1)
        compare(
            f"_normalize_{kind}_gradient", *args, atol=1e-5, may_decline=x.size <= moments.shape[1]
        )


def test_scaling_channels_agrees_with_numpy():
    for rng, x, axis, parameter in cases("channels"):
        scale, is_empty = floats(rng, x.shape[axis]), not x.size
        compare("_scale_channels", x, parameter(), scale, parameter(), axis, may_decline=is_empty)
        compare("_channel_dots", floats(rng, x.shape), x, parameter(), axis, may_decline=is_empty)
