"""The compiled dropout against NumPy's, and the quality of their draws."""

import numpy as np

from support.kernels import TAILS, compare, floats, needs_kernels


@needs_kernels
def test_dropout_agrees_with_numpy():
    rng = np.random.default_rng(0)
    for shape in [(), *((size, 3) for size in TAILS), (7, 10_001)]:
        for rate in (0.1, 0.5, 1.0):
            seed = int(rng.integers(2**63)) | (2**32 - 50)  # The positions wrap around.
            compare("_drop", floats(rng, shape, special=True), rate, seed)


def test_dropout_draws_each_element_and_each_call_apart(manager):
    first, second = (np.asarray(manager.ones(1 << 18).dropout(0.25)) for _ in range(2))
    assert set(np.unique(first)) == {0, np.float32(4 / 3)}
    assert abs((first == 0).mean() - 0.25) < 0.01
    for other in [second, *(np.roll(first, lag) for lag in (1, 2, 8, 256, 1 << 16))]:
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.02
