"""Dropout."""

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.kernels.numpy.layers.dense import drop_settings
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.registry import kernel


@kernel("native", {FLOAT32})
def _drop(x: Array, rate: float, seed: int) -> Array:
    result = np.empty(x.shape, FLOAT32)
    compiled.drop(x, *drop_settings(rate, seed), result)
    return result
