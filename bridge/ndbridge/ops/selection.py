"""Selects the kernels for a call. Nothing else knows which backends there are."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ndbridge.memory.dtypes import DType
from ndbridge.ops.registry import Kernel, kernels
from ndbridge.ops.values import Sparse

forced: list[str] = []
"""The backends that `dispatch.using` has named, the innermost last."""


def has_kernel(op: str) -> bool:
    """Tells whether `op` can be computed at once, without other ops."""
    return (op, "numpy") in kernels


def select(op: str, dtype: DType | None, operands: Sequence[Any]) -> list[Kernel]:
    """Returns the kernels to try in turn, for `operands` that are to be `dtype`.

    Each but the last may decline. A plan keeps the choice, so only the operands' kinds count.
    """
    reference = kernels.get((op, "numpy")) or kernels.get((op, "composite"))
    if reference is None:
        raise TypeError(f"{op} has no kernel")
    if Sparse in map(type, operands) and (op, "sparse") in kernels:
        return [kernels[op, "sparse"], reference]
    native = kernels.get((op, "native"))
    if native is None or Sparse in map(type, operands) or forced[-1:] == ["numpy"]:
        return [reference]
    # An op without a dtype rule goes by its first array.
    first = getattr(operands[0], "dtype", None) if operands else None
    working = first if dtype is None else reference.working_dtype(dtype)
    if working not in native.dtypes:
        return [reference]
    return [dataclasses.replace(native, least=0) if forced else native, reference]
