"""The context in which kernels run.

There NumPy does not warn of overflow or NaN, which DJL's engines never do, and uses our allocator.
"""

import contextvars

import numpy as np

from ndbridge import _native

_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")
_QUIET.run(_native.use_allocator, np._core._multiarray_umath._ARRAY_API)  # type: ignore[attr-defined]

new_context = _QUIET.copy
"""Returns a context to `run` kernels in. It costs a tenth of `np.errstate`."""
