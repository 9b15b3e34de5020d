"""NDArray and NDManager for Python, which need no JVM."""

import ndbridge.kernels.numpy  # noqa: F401 - registers the default backend
