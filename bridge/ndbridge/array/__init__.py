"""NDArray and NDManager for Python, which need no JVM."""

import ndbridge.kernels.numpy
import ndbridge.ops.table.factories  # noqa: F401 - these two register the ops and their kernels
