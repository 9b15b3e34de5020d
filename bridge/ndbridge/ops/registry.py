"""The kernel registry: plain functions, found by op, backend and dtype.

| Backend | Its kernel |
|---|---|
| `numpy` | Computes a primitive for all its dtypes, and is the reference for the others |
| `native` | Is compiled, for some dtypes. It may return `NotImplemented`, and NumPy's then runs |
| `sparse` | Takes sparse operands. It too may return `NotImplemented` |
| `composite` | Calls other ops |
"""

from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

from ndbridge.memory.dtypes import FLOAT32, HALVES, DType, name_of

Backend: TypeAlias = Literal["numpy", "native", "sparse", "composite"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Kernel:
    """A function and the dtypes that it takes."""

    op: str
    backend: Backend
    dtypes: Set[DType]
    function: Callable[..., Any]
    least: int = 0
    """It is worth calling only if some array has this many elements."""
    is_ufunc: bool = False
    """Like NumPy's ufuncs, it converts numbers and arrays itself, and takes a target after them."""

    def working_dtype(self, dtype: DType) -> DType:
        """Returns `dtype`, or float32 for a 16-bit float that this kernel does not take."""
        if dtype in self.dtypes:
            return dtype
        if dtype in HALVES and FLOAT32 in self.dtypes:
            return FLOAT32
        raise TypeError(f"{self.op} has no {self.backend} kernel for dtype {name_of(dtype)}")


kernels: dict[tuple[str, Backend], Kernel] = {}


def register(
    op: str,
    backend: Backend,
    dtypes: Set[DType],
    function: Callable[..., Any],
    least: int = 0,
    *,
    is_ufunc: bool = False,
) -> None:
    """Makes `function` the kernel of `op` on `backend`."""
    if (op, backend) in kernels:
        raise ValueError(f"{op} already has a {backend} kernel")
    if backend == "native" and (op, "numpy") not in kernels:
        raise ValueError(f"{op} needs a numpy kernel first, as the reference")
    kernels[op, backend] = Kernel(op, backend, dtypes, function, least, is_ufunc)


def kernel(backend: Backend, dtypes: Set[DType], least: int = 0) -> Callable[[Function], Function]:
    """Registers the decorated function for the op of its name, less a trailing underscore."""

    def decorate(function: Function) -> Function:
        register(function.__name__.removesuffix("_"), backend, dtypes, function, least)
        return function

    return decorate
