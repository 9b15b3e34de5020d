"""The op table. Each op is declared once, as a typed method whose decorator completes the row.

The classes form a chain, so that a composite can use every op declared before it, and the
Python `NDArray` inherits them all. Java finds an op by the name of its DJL method.
"""

from ndbridge.ops.table import declare
from ndbridge.ops.table.training import TrainingOps

AllOps = TrainingOps
"""The end of the chain."""


class Tensor(AllOps):
    """A value with every op as a method: what composites and gradient rules are written against."""

    __slots__ = ()


declare.register_composites(Tensor)
declare.speed_up(Tensor)
