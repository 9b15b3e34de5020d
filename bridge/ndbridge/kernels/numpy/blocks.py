"""Cuts an array into blocks that fit the processor's cache, so that temporaries stay small."""

import itertools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from ndbridge.memory.dtypes import Array

Block: TypeAlias = tuple[slice, ...]

BLOCK_SIZE = 1 << 15
"""The most elements in a block."""


def blocks_along(x: Array, axes: tuple[int, ...]) -> Iterator[tuple[Block, Iterator[Block]]]:
    """Yields parts of `x` that span the whole of `axes`, each with its blocks in rising order."""
    cuts, room = {}, BLOCK_SIZE
    for axis in sorted(range(x.ndim), key=lambda axis: abs(x.strides[axis])):
        step = max(1, min(x.shape[axis], room))
        room //= step
        cuts[axis] = [slice(at, at + step) for at in range(0, x.shape[axis], step)]
    every = range(x.ndim)
    for part in itertools.product(*([slice(None)] if a in axes else cuts[a] for a in every)):
        yield part, itertools.product(*(cuts[a] if a in axes else [part[a]] for a in every))


def map_blocks(function: Callable[[Array], Array], x: Array) -> Array:
    """Applies an elementwise function of vectors, and returns a new array like `x`."""
    if x.size <= BLOCK_SIZE:
        return function(x.reshape(-1)).astype(x.dtype, copy=False).reshape(x.shape)
    result = np.empty_like(x)
    for block, _ in blocks_along(x, ()):
        values = x[block]
        result[block] = function(values.reshape(-1)).reshape(values.shape)
    return result
