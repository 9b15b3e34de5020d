"""The compiled gradients of look-ups against NumPy's."""

import numpy as np
import pytest

from ndbridge.ops.registry import kernels
from support.kernels import TAILS, assert_close, each_build, floats, laid_out, needs_kernels

pytestmark = needs_kernels


def check(op, table, index, axis, values):
    want = table.astype(np.float64)
    with np.errstate(all="ignore"):
        kernels[op, "numpy"].function(want, index, axis, values.astype(np.float64))
    for build in each_build():
        got = table.copy()
        assert kernels[op, "native"].function(got, index, axis, values) is None
        assert_close(got, want, case=build)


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
        check("_add_along", table, index, 0, slices)


def test_adding_picked_elements_agrees_with_numpy():
    rng = np.random.default_rng(0)
    for shape in [(), (2, 3), *((size,) for size in TAILS)]:
        index, values = (
            laid_out(rng, rng.integers(0, 5, (*shape, 1))),
            floats(rng, (*shape, 1), special=True),
        )
        check("_add_gathered", floats(rng, (*shape, 5)), index, -1, values)


@pytest.mark.parametrize("row", [-1, 3])
def test_a_row_outside_the_table_is_refused(row):
    table = np.zeros((3, 2), np.float32)
    with pytest.raises(ValueError, match="index"):
        kernels["_add_along", "native"].function(table, np.array([row]), 0, table[:1])
    with pytest.raises(ValueError, match="index"):
        kernels["_add_gathered", "native"].function(
            table.T.copy(), np.full(2, row), 1, table.T[:, :1]
        )
