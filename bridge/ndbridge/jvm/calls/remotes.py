"""The objects other than arrays that Java holds, such as models. `Remote.java` is the other end."""

import itertools
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from ndbridge.errors import ClosedError

Remote: TypeAlias = Annotated[int, "Remote"]

_held: dict[int, tuple[Any, Callable[[], object] | None]] = {}
_numbers = itertools.count(1)


def hold(target: object, on_close: Callable[[], object] | None = None) -> Remote:
    """Holds `target` until Java closes the result, or collects it."""
    number = next(_numbers)
    _held[number] = target, on_close
    return number


def find(remote: Remote, what: str) -> Any:
    """Returns what Java holds. `what` names it in the error if it is closed."""
    try:
        return _held[remote][0]
    except KeyError:
        raise ClosedError(f"this {what} is closed") from None


def drop(remote: Remote) -> None:
    """Lets go of an object. A call that is under way keeps its own reference."""
    _, on_close = _held.pop(remote, (None, None))
    if on_close is not None:
        on_close()
