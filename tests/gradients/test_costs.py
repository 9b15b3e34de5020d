"""What a gradient costs in work and memory, counted and not timed."""

import tracemalloc

import numpy as np
import pytest

import ndbridge
from ndbridge.memory import guard
from ndbridge.ops import dispatch

WRITES = {
    "by number": lambda rows, at, value: rows.__setitem__(at, value),
    "by slice": lambda rows, at, value: rows.__setitem__(slice(at, at + 1), value),
    "by array": lambda rows, at, value: rows.__setitem__(np.array([at, at]), value),
}


@pytest.mark.parametrize("write", WRITES)
def test_setting_a_row_does_not_touch_the_others_going_back(manager, monkeypatch, write):
    count, sizes = 40, []
    w = manager.full(64, 0.5).set_requires_gradient()
    with ndbridge.GradientCollector() as collector:
        rows = manager.ones((count, 64))
        for at in range(1, count):
            WRITES[write](rows, at, rows[at - 1] * w + 1)
        for name in ("duplicate", "zeros", "arange"):
            op = dispatch.ops[name]
            monkeypatch.setattr(op, "run", counted(op.run, sizes))
        collector.backward(rows)
    assert 0 < sum(sizes) < 5 * rows.size
    row, slope, total = 1, 0, 0
    for _ in range(1, count):
        row, slope = row * 0.5 + 1, slope * 0.5 + row
        total += slope
    np.testing.assert_allclose(w.get_gradient(), total, 1e-5)


def test_setting_a_row_of_shared_memory_does_not_read_the_others(manager, monkeypatch):
    shared, sizes, checksum = np.zeros((64, 8192), np.float32), [], guard.checksum
    monkeypatch.setattr(guard, "checksum", lambda x: sizes.append(x.nbytes) or checksum(x))
    w = manager.ones(8192).set_requires_gradient()
    with ndbridge.GradientCollector() as collector:
        rows = manager.from_buffer(shared, semantics="borrow_mutable")
        rows[0] = w
        for at in range(1, 64):
            rows[at] = rows[at - 1] + w
        collector.backward(rows)
    assert 0 < sum(sizes) < 10 * shared.nbytes
    assert set(w.get_gradient().tolist()) == {64 * 65 / 2}


@pytest.mark.parametrize("row", [0, 1, 3])
def test_a_foreign_write_to_any_row_is_noticed_after_others_are_set(manager, row):
    shared = np.zeros((4, 12_000), np.float32)
    w = manager.ones(12_000).set_requires_gradient()
    with ndbridge.GradientCollector() as collector:
        rows = manager.from_buffer(shared, semantics="borrow_mutable")
        rows[...] = w
        shared[row, -1] = 7
        rows[2] = w * 2
        with pytest.raises(ndbridge.GradientError, match="changed in place"):
            collector.backward(rows[row] * 2)


def counted(run, sizes):
    def run_and_count(*args):
        result = run(*args)
        sizes.append(result.size)
        return result

    return run_and_count


def test_a_write_leaves_alone_a_gradient_that_is_shared_or_kept(manager):
    x, y = (manager.ones(3).set_requires_gradient() for _ in range(2))
    with ndbridge.GradientCollector() as collector:
        z = (x * 2).set_requires_gradient()
        z[0] = y[0]
        collector.backward((z + y) * 3 + z[1])
    assert x.get_gradient().tolist() == [0, 12, 6]
    assert y.get_gradient().tolist() == [6, 3, 3]
    assert z.get_gradient().tolist() == [3, 6, 3]


def test_arrays_that_get_the_same_gradient_do_not_share_its_memory(manager):
    x, y = (manager.ones(3).set_requires_gradient() for _ in range(2))
    with ndbridge.GradientCollector() as collector:
        collector.backward((x + y) * 2)
    x.sgd_update(x.get_gradient())
    assert (x.get_gradient().tolist(), y.get_gradient().tolist()) == ([0] * 3, [2] * 3)


LAYERS = {
    "picture": ((1, 2, 900, 900), lambda x, w: x.convolution(w, None, 1, 2), (1, 2, 5, 5)),
    "signal": ((1, 1, 40_000), lambda x, w: x.convolution(w), (1, 1, 512)),
    "max": ((1, 1, 500, 500), lambda x, w: x.max_pool(7, 1, 3), ()),
    "mean": ((1, 2, 1400, 1400), lambda x, w: x.avg_pool(3, 1, 1), ()),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_numpy_needs_little_scratch_memory_for_one_large_sample(manager, layer):
    shape, forward, weight = LAYERS[layer]
    x, w = (manager.ones(size).set_requires_gradient() for size in (shape, weight))
    with dispatch.using("numpy"), ndbridge.GradientCollector() as collector:
        tracemalloc.start()
        try:
            collector.backward(forward(x, w))
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    # The result, its gradient and the input's.
    assert peak < 3 * 4 * x.size + (8 << 20)
