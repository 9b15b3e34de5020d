"""Refuses inputs that are not what a model of arrays declares."""

from collections.abc import Sequence

from ndbridge.memory.dtypes import Array, name_of
from ndbridge.models.interface import Lod, Spec


def check_inputs(specs: Sequence[Spec], arrays: Sequence[Array], lods: Sequence[Lod] = ()) -> None:
    """Raises unless the arrays have the declared ranks and dtypes. Sizes are the ops' to judge."""
    if len(arrays) != len(specs):
        names = ", ".join(spec.name for spec in specs)
        raise ValueError(f"the model takes {len(specs)} input(s) ({names}), not {len(arrays)}")
    for spec, array in zip(specs, arrays, strict=True):
        if spec.dtype is not None and array.dtype != spec.dtype:
            raise TypeError(
                f"the input {spec.name} must have dtype {name_of(spec.dtype)}, "
                f"not {name_of(array.dtype)}"
            )
        if spec.shape is not None and array.ndim != len(spec.shape):
            raise ValueError(_wrong_shape(spec, array))
    for spec, array, lod in zip(specs, arrays, lods, strict=False):
        if lod and not _is_valid_lod(lod, array):
            raise ValueError(f"the LoD {lod} does not fit the input {spec.name} {array.shape}")


def refuse_empty(specs: Sequence[Spec], arrays: Sequence[Array]) -> None:
    """Keeps an empty input from Paddle, many of whose kernels divide by sizes."""
    for spec, array in zip(specs, arrays, strict=True):
        if not array.size:
            raise ValueError(f"the input {spec.name} is empty: its shape is {array.shape}")


def undeclared_sizes(specs: Sequence[Spec], arrays: Sequence[Array]) -> str | None:
    """Describes the first input whose sizes are not the declared ones, if there is one."""
    for spec, array in zip(specs, arrays, strict=True):
        pairs = zip(spec.shape or (), array.shape, strict=False)
        if any(want not in (-1, size) for want, size in pairs):
            return _wrong_shape(spec, array)
    return None


def _wrong_shape(spec: Spec, array: Array) -> str:
    return f"the input {spec.name} must have shape {spec.shape}, not {array.shape}"


def _is_valid_lod(lod: Lod, array: Array) -> bool:
    ends = [*(len(level) - 1 for level in lod[1:]), len(array) if array.ndim else 0]
    return all(
        len(level) > 1 and level[0] == 0 and level[-1] == end and list(level) == sorted(level)
        for level, end in zip(lod, ends, strict=True)
    )
