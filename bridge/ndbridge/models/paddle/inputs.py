"""Refuses the inputs on which Paddle would fail obscurely, break its predictor, or crash."""

from collections.abc import Sequence

import numpy as np

from ndbridge.memory.dtypes import Array, name_of
from ndbridge.models.interface import Lod, Spec


def check_inputs(
    specs: Sequence[Spec], arrays: Sequence[Array], lods: Sequence[Lod], takes_empty_batch: bool
) -> None:
    """Raises unless the arrays have the declared ranks and dtypes. Sizes are Paddle's to judge."""
    if len(arrays) != len(specs):
        names = ", ".join(spec.name for spec in specs)
        raise ValueError(f"the model takes {len(specs)} input(s) ({names}), not {len(arrays)}")
    for spec, array, lod in zip(specs, arrays, lods, strict=True):
        if spec.dtype is not None and array.dtype != spec.dtype:
            raise TypeError(
                f"the input {spec.name} must have dtype {name_of(spec.dtype)}, "
                f"not {name_of(array.dtype)}"
            )
        if array.ndim != len(spec.shape):
            raise ValueError(_wrong_shape(spec, array))
        if not array.size and (0 in array.shape[1:] or not takes_empty_batch):
            # Many of Paddle's kernels divide by sizes, and SIGFPE would end the process.
            raise ValueError(f"the input {spec.name} is empty: its shape is {array.shape}")
        if lod and not _is_valid_lod(lod, array):
            raise ValueError(f"the LoD {lod} does not fit the input {spec.name} {array.shape}")


def undeclared_sizes(specs: Sequence[Spec], arrays: Sequence[Array]) -> str | None:
    """Describes the first input whose sizes are not the declared ones, if there is one."""
    for spec, array in zip(specs, arrays, strict=True):
        if any(want not in (-1, size) for want, size in zip(spec.shape, array.shape, strict=True)):
            return _wrong_shape(spec, array)
    return None


def suit_onednn(arrays: Sequence[Array], lods: Sequence[Lod]) -> bool:
    """Tells whether inputs are of the kind that oneDNN was swept on.

    It treats NaN and infinity in its own way, fails on empty tensors, and drops a LoD.
    """
    return not any(lods) and all(
        array.size and (array.dtype.kind != "f" or np.isfinite(array).all()) for array in arrays
    )


def _wrong_shape(spec: Spec, array: Array) -> str:
    return f"the input {spec.name} must have shape {spec.shape}, not {array.shape}"


def _is_valid_lod(lod: Lod, array: Array) -> bool:
    ends = [*(len(level) - 1 for level in lod[1:]), len(array) if array.ndim else 0]
    return all(
        len(level) > 1 and level[0] == 0 and level[-1] == end and list(level) == sorted(level)
        for level, end in zip(lod, ends, strict=True)
    )
