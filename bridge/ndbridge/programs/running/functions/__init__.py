"""What each ONNX op means in the engine's ops. Importing a family adds it to the table."""

from ndbridge.programs.running.functions import (  # noqa: F401
    activations,
    arithmetic,
    control,
    convolutions,
    creation,
    indexing,
    movement,
    norms,
    pooling,
    products,
    recurrent,
    reductions,
    resizing,
    sampling,
)
from ndbridge.programs.running.functions.declare import FUNCTIONS

__all__ = ["FUNCTIONS"]
