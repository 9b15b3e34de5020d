"""The compiled ReLU against NumPy's."""

import numpy as np

from support.kernels import TAILS, compare, floats, needs_kernels

pytestmark = needs_kernels


def test_relu_agrees_with_numpy():
    rng = np.random.default_rng(0)
    for shape in [(), *TAILS, *((3, size, 2) for size in TAILS), (7, 30_001)]:
        compare("relu", floats(rng, shape, special=True), rtol=0, atol=0)
