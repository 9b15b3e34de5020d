"""What each Paddle op means in ONNX. Importing a family's module adds its rules to the table."""

from ndbridge.programs.paddle.rules import (  # noqa: F401
    activations,
    arithmetic,
    boxes,
    convolutions,
    creation,
    indexing,
    movement,
    norms,
    pooling,
    recurrent,
    reductions,
    resizing,
    sequences,
    slices,
    suppression,
)
from ndbridge.programs.paddle.rules.declare import RULES

__all__ = ["RULES"]
