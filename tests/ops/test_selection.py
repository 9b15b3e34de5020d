"""A compiled kernel is one registration, and NumPy's takes the calls that it does not."""

import numpy as np
import pytest

from ndbridge.memory.dtypes import FLOAT32
from ndbridge.ops import dispatch, registry


@pytest.fixture
def calls(monkeypatch):
    """Gives `atan2` a kernel for 8 elements or more, which declines matrices. Lists its calls."""
    seen = []

    def atan2(y, x):
        seen.append((y.dtype, x.dtype))
        return NotImplemented if y.ndim == 2 else np.full(y.shape, 7, y.dtype)

    kernel = registry.Kernel("atan2", "native", {FLOAT32}, atan2, least=8)
    with monkeypatch.context() as patch:
        patch.setitem(registry.kernels, ("atan2", "native"), kernel)
        dispatch._forget_plans()
        yield seen
    dispatch._forget_plans()


def test_each_call_is_judged_by_its_own_size_and_shape(manager, calls):
    for shape, expected in [(8, 7), (7, 0), ((2, 4), 0), (9, 7), (1, 0)]:
        assert np.all(np.asarray(manager.zeros(shape).atan2(1.0)) == expected)
    assert calls == [(FLOAT32, FLOAT32)] * 3


def test_other_dtypes_stay_with_numpy(manager, calls):
    assert manager.zeros(8, "float64").atan2(1.0).tolist() == [0] * 8
    assert not calls


def test_a_test_can_choose_the_backend(manager, calls):
    small, large = manager.zeros(1), manager.zeros(8)
    assert (small.atan2(small).item(), large.atan2(large)[0].item()) == (0, 7)
    with dispatch.using("native"):
        assert small.atan2(small).item() == 7
        with dispatch.using("numpy"):
            assert large.atan2(large)[0].item() == 0
    assert (small.atan2(small).item(), large.atan2(large)[0].item()) == (0, 7)


def test_a_compiled_kernel_needs_a_reference():
    with pytest.raises(ValueError, match="needs a numpy kernel"):
        registry.register("selu", "native", {FLOAT32}, abs)
