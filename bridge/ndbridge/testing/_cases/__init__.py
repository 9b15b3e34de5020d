"""The ways in which a bridge crashes. Each case runs in a process of its own, in guard mode.

A case takes `control`. If that is true it leaves the protection out, and does nothing else to bring
a fault about. It should then crash, hang or read wrong values.
"""

from ndbridge.testing._cases import closing, memory, onnx, paddle, process, stacks

__all__ = ["closing", "memory", "onnx", "paddle", "process", "stacks"]
