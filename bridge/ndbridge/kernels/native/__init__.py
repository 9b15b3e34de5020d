"""The compiled kernels. Importing this registers those of each module here, if any can run."""

import importlib
import pkgutil

import ndbridge.kernels.numpy  # noqa: F401 - each compiled kernel needs its reference first
from ndbridge.kernels.native import library

if library.instruction_set is not None:
    for _module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{_module.name}")
