"""ndbridge: a DJL engine whose arrays and models live in Python, in the same process as the JVM.

The names in `__all__`, and `ndbridge.testing`, are the public API. Every other module is private.
"""

import importlib
from typing import TYPE_CHECKING

from ndbridge._version import __version__
from ndbridge.environment import offline
from ndbridge.system import telemetry

if TYPE_CHECKING:
    from ndbridge.array.gradients import GradientCollector
    from ndbridge.array.manager import NDManager, set_random_seed
    from ndbridge.array.ndarray import NDArray
    from ndbridge.array.report import leak_report, memory_stats
    from ndbridge.errors import ClosedError, GradientError, MalformedModelError, ModelError
    from ndbridge.jvm.driving.driver import Model, load_model
    from ndbridge.jvm.driving.interop import from_java, to_java
    from ndbridge.jvm.driving.signature import TensorSpec
    from ndbridge.jvm.driving.streams import Stream
    from ndbridge.jvm.driving.translation import Classification, Detection, NamedEntity
    from ndbridge.jvm.hosting.startup import start_jvm
    from ndbridge.memory.context import set_memory_limit
    from ndbridge.ocr.document import Document, Line, Page
    from ndbridge.ops.custom import register_op

__all__ = [
    "Classification",
    "ClosedError",
    "Detection",
    "Document",
    "GradientCollector",
    "GradientError",
    "Line",
    "MalformedModelError",
    "Model",
    "ModelError",
    "NDArray",
    "NDManager",
    "NamedEntity",
    "Page",
    "Stream",
    "TensorSpec",
    "__version__",
    "from_java",
    "leak_report",
    "load_model",
    "memory_stats",
    "register_op",
    "set_memory_limit",
    "set_random_seed",
    "start_jvm",
    "to_java",
]

# Every process of ours comes through here before it imports a library or a model's code.
telemetry.switch_off()
offline.tell_the_hub()

# Names load on first use, so that pytest's plugin costs nothing to a run that does not use it.
_MODULES = {
    "array.gradients": "GradientCollector",
    "array.manager": "NDManager set_random_seed",
    "array.ndarray": "NDArray",
    "array.report": "leak_report memory_stats",
    "errors": "ClosedError GradientError MalformedModelError ModelError",
    "jvm.driving.driver": "Model load_model",
    "jvm.driving.interop": "from_java to_java",
    "jvm.driving.signature": "TensorSpec",
    "jvm.driving.streams": "Stream",
    "jvm.driving.translation": "Classification Detection NamedEntity",
    "jvm.hosting.startup": "start_jvm",
    "memory.context": "set_memory_limit",
    "ocr.document": "Document Line Page",
    "ops.custom": "register_op",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names.split():
                globals()[name] = getattr(importlib.import_module(f"ndbridge.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'ndbridge' has no attribute {name!r}")

    def __dir__():
        return __all__
