"""Declaring a service: a function that Java calls, and that is not an op.

A service lives in a module of `services`. `scripts/signatures.py` reads its annotations, and the
build makes a typed Java method: `load_model` in `models.py` is `ModelsServices.loadModel`.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar, overload

from ndbridge.ops.values import Value

Function = TypeVar("Function", bound=Callable[..., Any])

# An annotation may name the Java type that it stands for.
JavaArray: TypeAlias = Annotated[Value, "array"]
"""An NDArray of any engine as an argument, and a Handle that Java owns as a result."""
JavaHandle: TypeAlias = Annotated[Value, "Handle"]
JavaBuffer: TypeAlias = Annotated[Any, "ByteBuffer"]
"""A direct buffer, as JPype wraps it. A call has at most one."""
JavaShape: TypeAlias = Annotated[tuple[int, ...], "Shape"]
JavaDType: TypeAlias = Annotated[Any, "DataType"]


class Service(NamedTuple):
    """A function, and how it is called."""

    function: Callable[..., Any]
    shallow: bool
    """Whether it is known to need little stack, and so runs on the caller's own thread."""
    writes: bool
    """Whether it returns what its first argument has become, in place of a result."""


services: dict[tuple[str, str], Service] = {}
"""The services of the modules that were imported, by module and name."""


@overload
def service(function: Function, /) -> Function: ...
@overload
def service(*, shallow: bool = False, writes: bool = False) -> Callable[[Function], Function]: ...
def service(function: Any = None, /, *, shallow: bool = False, writes: bool = False) -> Any:
    """Lets Java call the decorated function."""

    def declare(function: Function) -> Function:
        module = function.__module__.rpartition(".")[2]
        services[module, function.__name__] = Service(function, shallow, writes)
        return function

    return declare if function is None else declare(function)
