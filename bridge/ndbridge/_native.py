"""Loads the native library as this module. `_native.pyi` describes it."""

import importlib.machinery
import importlib.util
import sys

import numpy as np

from ndbridge.system.installation import native_library

_PATH = native_library()

_loader = importlib.machinery.ExtensionFileLoader(__name__, _PATH)
_module = importlib.util.module_from_spec(
    importlib.machinery.ModuleSpec(__name__, _loader, origin=_PATH)
)

# The library reads the fields of arrays directly.
if np.__version__.startswith("1."):
    _module.expect_numpy_1()
_sample = np.zeros((2, 3), np.int16).T
if _module.layout_of(_sample) != (2, 12, id(_sample.base), id(np.int16), _sample.flags.num):
    raise ImportError(f"ndbridge does not know how NumPy {np.__version__} lays out its arrays")

sys.modules[__name__] = _module
