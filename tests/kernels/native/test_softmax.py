"""The compiled softmax and its logarithm against NumPy's."""

import numpy as np
import pytest

from support.kernels import TAILS, compare, floats, needs_kernels

pytestmark = needs_kernels

SHAPES = [(), *((3, size) for size in TAILS), (2, 5, 1100), (300, 400), (70_001,)]


@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
def test_softmax_and_its_gradient_agree_with_numpy(op):
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        is_trivial = not shape or 0 in shape
        for axis in range(-1, len(shape) - 1) if shape else [0]:
            for special in (False, True):
                x = floats(rng, shape, special=special, scale=rng.choice([1, 10]))
                compare(op, x, axis, may_decline=is_trivial)
                g, result = floats(rng, shape, special=special), floats(rng, shape)
                compare(f"_{op}_gradient", g, result, axis, atol=1e-5, may_decline=is_trivial)


@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
@pytest.mark.parametrize("axis", [0, 1])
def test_masked_and_extreme_scores_agree_with_numpy(op, axis):
    rows = np.float32([[-np.inf] * 3, [-np.inf, 0, -np.inf], [-3e37, 3e37, 0], [-900, -901, -990]])
    compare(op, rows if axis else rows.T.copy(), axis)
