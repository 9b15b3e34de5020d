"""NDArray and NDManager for Python, which need no JVM."""

import ndbridge.kernels.native
import ndbridge.kernels.numpy
import ndbridge.ops.table.factories  # noqa: F401 - these register the ops and their kernels
