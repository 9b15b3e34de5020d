"""A gradient rule for each primitive. `declare` says how one is written."""

from ndbridge.gradients.rules import (  # noqa: F401 - importing them declares their rules
    activations,
    elementwise,
    layers,
    linalg,
    movement,
    recurrent,
    reductions,
    spatial,
)
from ndbridge.gradients.rules.declare import find

__all__ = ["find"]
