"""The compiled products of matrices against NumPy's."""

import numpy as np
import pytest

from ndbridge.ops.registry import kernels
from support.kernels import TAILS, compare, each_build, floats

pytestmark = pytest.mark.skipif(("mat_mul", "native") not in kernels, reason="BLAS does all here")
STACKS = [
    ((), ()),
    ((), ()),
    ((3,), ()),
    ((), (2,)),
    ((2, 3), (2, 3)),
    ((2, 1), (3,)),
    ((0,), (1,)),
]


def test_random_products():
    rng = np.random.default_rng(0)
    for trial in range(250):
        rows, depth, columns = rng.choice([*TAILS, 6, 13, 130], 3).tolist()
        left, right = STACKS[trial % len(STACKS)]
        x = floats(rng, (*left, rows, depth), special=trial % 3 == 0)
        y = floats(rng, (*right, depth, columns), special=trial % 5 == 0)
        is_thin = min(rows, columns) < 5 or 0 in (depth, *left)
        compare("mat_mul", x, y, threads=(1, 3), may_decline=is_thin)
        if not right:
            bias = floats(rng, (columns,)) if trial % 2 else None
            compare("linear", x, y.T, bias, threads=(1, 3), may_decline=is_thin)
            compare("dot", x, y, threads=(1,), may_decline=is_thin)


@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(2000, 40, 20), (20, 40, 2000), (150, 1300, 140), (7, 140_000, 9)],
)
def test_products_of_several_blocks(rows, depth, columns):
    rng = np.random.default_rng(0)
    x, y, bias = floats(rng, (rows, depth)), floats(rng, (depth, columns)), floats(rng, (columns,))
    for order in "CF":
        compare("linear", np.asarray(x, order=order), np.ascontiguousarray(y.T), bias, atol=4e-6)
        compare("linear", np.asarray(x, order=order), np.asfortranarray(y.T), bias, atol=4e-6)


def test_a_long_product_is_accurate():
    x = np.broadcast_to(np.float32(0.1), (5, 20_000_000))
    for build in each_build([1]):
        result = kernels["mat_mul", "native"].function(x, x.T)
        np.testing.assert_allclose(result, 200_000, 2e-5, err_msg=build)


@pytest.mark.parametrize("rows", [5, 40, 300])
def test_equal_units_give_equal_bits(rows):
    rng = np.random.default_rng(0)
    x, weight = floats(rng, (rows, 700)), floats(rng, (1, 700)).repeat(139, 0)
    for build in each_build():
        result = kernels["linear", "native"].function(x, weight, np.full(139, 0.3, np.float32))
        assert (result == result[:, :1]).all(), build


def test_operands_that_do_not_fit_get_numpys_error(manager):
    x = manager.ones((2, 64, 64))
    for other in (manager.ones((63, 64)), manager.ones((3, 64, 64))):
        with pytest.raises(ValueError, match="cannot multiply matrices of shapes"):
            x.mat_mul(other)
