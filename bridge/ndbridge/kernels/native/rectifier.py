"""ReLU."""

import numpy as np

from ndbridge.kernels.native.library import compiled
from ndbridge.memory.dtypes import FLOAT32, Array
from ndbridge.ops.registry import kernel


@kernel("native", {FLOAT32}, least=1024)
def relu(x: Array) -> Array:
    result = np.empty(x.shape, FLOAT32)
    compiled.rectify(x, result)
    return result
