"""The compiled gradient of an embedding against NumPy's."""

import numpy as np
import pytest

from ndbridge.ops.registry import kernels
from support.kernels import TAILS, assert_close, each_build, floats, laid_out, needs_kernels

pytestmark = needs_kernels


def test_adding_rows_agrees_with_numpy():
    rng = np.random.default_rng(0)
    sizes = [
        *((7, size + 1, (2, 9)) for size in TAILS),
        (3, 4, (0,)),
        (2, 3, ()),
        (900, 64, (3000,)),
    ]
    for rows, length, shape in [*sizes, (1, 2, (200_000,))]:
        table, index = floats(rng, (rows, length)), laid_out(rng, rng.integers(0, rows, shape))
        slices = floats(rng, (*shape, length), special=rows > 1) + np.float32(0.1)
        want = table.astype(np.float64)
        with np.errstate(all="ignore"):
            kernels["_add_along", "numpy"].function(want, index, 0, slices.astype(np.float64))
        for build in each_build():
            got = table.copy()
            assert kernels["_add_along", "native"].function(got, index, 0, slices) is None
            assert_close(got, want, case=build)


@pytest.mark.parametrize("row", [-1, 3])
def test_a_row_outside_the_table_is_refused(row):
    table = np.zeros((3, 2), np.float32)
    with pytest.raises(ValueError, match="index"):
        kernels["_add_along", "native"].function(table, np.array([row]), 0, table[:1])
