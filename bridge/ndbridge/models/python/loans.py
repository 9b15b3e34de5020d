"""Lends a model its inputs, so that a result which the model could still change is noticed.

NumPy gives all views of an array one base, whose reference count tells how many there are. That
base is usually the memory's owner, which the caller's arrays share. A loan is a base of its own.
"""

import sys
from typing import Any

import numpy as np

from ndbridge.memory import context
from ndbridge.memory.dtypes import Array
from ndbridge.models.interface import Output

_HOLDERS = frozenset({np.ndarray, list, tuple, dict, Output})


class _Fence(np.ndarray[Any, Any]):
    """As NumPy looks for the base of a new view, it stops before an array of another class."""


_COUNTABLE = (_Fence, type(None))
"""What is under a base that all views of its memory have: a loan, or the memory's owner."""


def lend(array: Array) -> Array:
    """Returns a view that holds `array`, and is the base of all views that are made from it."""
    if type(getattr(array.base, "base", None)) is _Fence:
        return array  # An earlier result. Loans upon loans would pile up without end.
    return array.view(_Fence).view(_Fence).view(np.ndarray)


def settle(result: Any) -> Any:
    """Returns a converted result, with copies of the arrays whose memory the model still has.

    The caller owns them all. It must have dropped the call's inputs.
    """
    if type(result) not in _HOLDERS:
        return result
    if type(result) is list and len(result) == 1 and type(result[0]) is Output:  # The usual case.
        return (
            _with_copies(result, {id(result[0].array)}) if _is_kept(result[0].array, 1) else result
        )
    views: dict[int, dict[int, Array]] = {}
    _gather(result, views)
    kept = {
        key for group in views.values() for key, view in group.items() if _is_kept(view, len(group))
    }
    return _with_copies(result, kept) if kept else result


def _gather(value: Any, views: dict[int, dict[int, Array]]) -> None:
    """Groups the views in `value` by their base."""
    if type(value) is not np.ndarray:
        for item in value.values() if type(value) is dict else value:
            if type(item) in _HOLDERS:
                _gather(item, views)
    elif value.base is not None:
        views.setdefault(id(value.base), {})[id(value)] = value


def _is_kept(array: Any, views: int) -> bool:
    """Tells whether anything but that many `views` of the result may share the array's memory."""
    if array.base is None:
        return False
    if type(array.base) is not np.ndarray or type(array.base.base) not in _COUNTABLE:
        return True
    return sys.getrefcount(array.base) > views + 1


def _with_copies(value: Any, kept: set[int]) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _with_copies(item, kept) for key, item in value.items()}
    if kind is Output:
        return value._replace(array=_with_copies(value.array, kept))
    if kind is list or kind is tuple:
        return kind(_with_copies(item, kept) for item in value)
    return context.copy_of(value) if id(value) in kept else value
