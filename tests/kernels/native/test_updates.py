"""The compiled optimizers against NumPy's."""

import numpy as np
import pytest

from ndbridge.ops import dispatch
from ndbridge.ops.registry import kernels
from support.kernels import TAILS, assert_close, each_build, floats, needs_kernels

pytestmark = needs_kernels

RATES = {"learning_rate": 0.1, "corrected_rate": 0.2, "rho": 0.8, "epsilon": 1e-3}
SETTINGS = [
    {"momentum": 0},
    {"weight_decay": 0.3, "rescale_grad": 0.5, "clip_grad": 0.4, "momentum": 0.7},
    {"weight_decay": 0.3, "adamw": True, "centered": True, "momentum": 0.7},
]


def check(op, arrays, numbers):
    """The second array is only read."""
    wanted = [x.astype(np.float64) for x in arrays]
    with np.errstate(all="ignore"):
        kernels[op, "numpy"].function(*wanted, *numbers)
    for build in each_build():
        got = [x if at == 1 else x.copy() for at, x in enumerate(arrays)]
        assert kernels[op, "native"].function(*got, *numbers) is None
        for x, want in zip(got, wanted, strict=True):
            assert_close(x.astype(np.float32), want, case=f"{x.shape} in {build}")


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("name", ["sgd", "nag", "adam", "adagrad", "adadelta", "rmsprop"])
def test_an_update_agrees_with_numpy(name, settings):
    rng, op = np.random.default_rng(0), dispatch.ops[f"{name}_update"]
    count, given = len(op.operand_at), RATES | settings
    numbers = [given.get(p.name, p.default) for p in op.signature.parameters.values()][count:]
    for shape in [(), *TAILS, (7, 9001)]:
        weight, grad = (floats(rng, shape, special=True) for _ in range(2))
        states = [np.array(rng.uniform(1, 2, shape) / 4**at, np.float32) for at in range(count - 2)]
        check(op.name, [weight, grad, *states], numbers)


def test_running_statistics_agree_with_numpy():
    rng = np.random.default_rng(0)
    for size in TAILS:
        moments = floats(rng, (2, size), special=True).astype(np.float64)
        check("_follow_moments", [floats(rng, size), moments, floats(rng, size)], [0.9, 1.25])


def test_a_weight_that_is_not_in_order_is_updated_too(manager):
    whole = manager.ones((40, 40))
    whole.transpose()[::2].sgd_update(manager.ones((20, 40)), learning_rate=0.5)
    assert whole.tolist() == [[0.5, 1] * 20] * 40
