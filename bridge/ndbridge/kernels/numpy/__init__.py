"""The default backend, which has a kernel for every primitive. Importing it registers them."""

from ndbridge.kernels.numpy import (
    activations,
    collectives,
    creation,
    elementwise,
    images,
    indexing,
    layers,
    linalg,
    multibox,
    reductions,
    shapes,
    sorting,
    sparse,
    special,
    updates,
)

__all__ = [
    "activations",
    "collectives",
    "creation",
    "elementwise",
    "images",
    "indexing",
    "layers",
    "linalg",
    "multibox",
    "reductions",
    "shapes",
    "sorting",
    "sparse",
    "special",
    "updates",
]
