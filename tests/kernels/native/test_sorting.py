"""The compiled top-k and sorting against a stable sort."""

import numpy as np
import pytest

from ndbridge.ops.registry import kernels
from support.kernels import SPECIALS, TAILS, compare, each_build, laid_out, needs_kernels

pytestmark = needs_kernels

SHAPES = [*((size,) for size in TAILS[1:]), (5000,), (3, 2100), (2100, 3), (5, 33, 17), (200, 300)]


def cases():
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        distinct = rng.standard_normal(shape)
        tied = rng.choice([*SPECIALS, 1, -1, 1e-45], shape)
        mixed = np.where(rng.random(shape) < 0.01, tied, distinct.round(1))
        for values in (distinct, tied, mixed, np.sort(distinct), np.full(shape, np.nan)):
            axis = int(rng.integers(-len(shape), len(shape)))
            yield rng, laid_out(rng, values.astype(np.float32)), axis


@pytest.mark.parametrize("ascending", [True, False])
def test_sorting_agrees_with_numpy(ascending):
    for _, x, axis in cases():
        compare("arg_sort", x, axis, ascending, threads=[3])


@pytest.mark.parametrize("largest", [True, False])
def test_the_best_come_first_and_of_equals_the_earliest(largest):
    for rng, x, axis in cases():
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
        order, length = np.argsort(-ranks if largest else ranks, axis, stable=True), x.shape[axis]
        for k in {1, min(length, 9), length // 64 + 1, int(rng.integers(length)) + 1}:
            wanted = order.take(range(k), axis)
            for build in each_build([3]):
                values, positions = kernels["top_k", "native"].function(x, k, axis, largest, True)
                np.testing.assert_array_equal(positions, wanted, build, strict=True)
                assert values.tobytes() == np.take_along_axis(x, wanted, axis).tobytes()


def test_more_are_taken_than_the_heap_holds(manager):
    x = manager.arange(1_100_000).to_type("float32")
    assert np.array_equal(x.top_k(17_000)[1], np.arange(1_099_999, 1_082_999, -1))
