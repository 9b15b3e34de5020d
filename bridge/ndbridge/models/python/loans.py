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


def lend(array: Array) -> Array:
    """Returns a view that holds `array`, and is the base of all views that are made from it."""
    if _is_loan(array.base):  # An earlier result. Loans upon loans would pile up without end.
        return array
    return array.view(_Fence).view(_Fence).view(np.ndarray)


def settle(result: Any) -> Any:
    """Returns a converted result, with copies of the arrays whose memory the model still has.

    The caller owns them all. It must have dropped the call's inputs.
    """
    if type(result) not in _HOLDERS:
        return result
    views: dict[int, dict[int, Array]] = {}
    _gather(result, views)
    kept = {key for group in views.values() if _is_kept(group) for key in group}
    return _with_copies(result, kept) if kept else result


def _is_loan(base: Any) -> bool:
    return type(base) is np.ndarray and type(base.base) is _Fence


def _gather(value: Any, views: dict[int, dict[int, Array]]) -> None:
    """Groups the views in `value` by their base."""
    if type(value) is not np.ndarray:
        for item in value.values() if type(value) is dict else value:
            if type(item) in _HOLDERS:
                _gather(item, views)
    elif value.base is not None:
        views.setdefault(id(value.base), {})[id(value)] = value


def _is_kept(views: dict[int, Array]) -> bool:
    view: Any = next(iter(views.values()))
    is_countable = _is_loan(view.base) or (type(view.base) is np.ndarray and view.base.base is None)
    return not is_countable or sys.getrefcount(view.base) > len(views) + 1


def _with_copies(value: Any, kept: set[int]) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _with_copies(item, kept) for key, item in value.items()}
    if kind is Output:
        return value._replace(array=_with_copies(value.array, kept))
    if kind is list or kind is tuple:
        return kind(_with_copies(item, kept) for item in value)
    return context.copy_of(value) if id(value) in kept else value
