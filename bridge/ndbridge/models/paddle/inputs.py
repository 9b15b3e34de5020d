"""Refuses the inputs on which Paddle would fail obscurely, break its predictor, or crash."""

from collections.abc import Sequence

from ndbridge.memory.dtypes import Array, name_of
from ndbridge.models.interface import Lod, Spec


def check_inputs(specs: Sequence[Spec], arrays: Sequence[Array], lods: Sequence[Lod]) -> None:
    """Raises unless the arrays are what the model declares."""
    if len(arrays) != len(specs):
        names = ", ".join(spec.name for spec in specs)
        raise ValueError(f"the model takes {len(specs)} input(s) ({names}), not {len(arrays)}")
    for spec, array, lod in zip(specs, arrays, lods, strict=True):
        if spec.dtype is not None and array.dtype != spec.dtype:
            raise TypeError(
                f"the input {spec.name} must have dtype {name_of(spec.dtype)}, "
                f"not {name_of(array.dtype)}"
            )
        sizes = zip(spec.shape, array.shape, strict=False)
        if array.ndim != len(spec.shape) or any(want not in (-1, size) for want, size in sizes):
            raise ValueError(
                f"the input {spec.name} must have shape {spec.shape}, not {array.shape}"
            )
        if not array.size:
            # Paddle's kernels divide by sizes, and SIGFPE would end the process.
            raise ValueError(f"the input {spec.name} is empty: its shape is {array.shape}")
        if lod and not _is_valid_lod(lod, array):
            raise ValueError(f"the LoD {lod} does not fit the input {spec.name} {array.shape}")


def _is_valid_lod(lod: Lod, array: Array) -> bool:
    ends = [*(len(level) - 1 for level in lod[1:]), len(array) if array.ndim else 0]
    return all(
        len(level) > 1 and level[0] == 0 and level[-1] == end and list(level) == sorted(level)
        for level, end in zip(lod, ends, strict=True)
    )
