"""Asking for gradients and reading them. Only a collector needs Paddle."""

import threading
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from ndbridge.errors import ClosedError, GradientError
from ndbridge.kernels.paddle.loader import import_paddle
from ndbridge.memory import context
from ndbridge.memory.dtypes import HALVES, INEXACT, Array, name_of
from ndbridge.ops import dispatch, quiet
from ndbridge.ops.table.declare import as_value
from ndbridge.ops.values import Tracked, Value, dense

if TYPE_CHECKING:
    from typing_extensions import Self

    from ndbridge.array.ndarray import NDArray

_with_gradients: weakref.WeakSet[Tracked] = weakref.WeakSet()
_opening = threading.Lock()


def require_gradient(value: Value, required: bool) -> Value:
    """Returns what `value` becomes when its gradient is wanted, or no longer wanted."""
    if not required:
        return stop_gradient(value) if isinstance(value, Tracked) else value
    if value.dtype not in INEXACT | HALVES:
        raise TypeError(f"an array of {name_of(value.dtype)} cannot have a gradient")
    if isinstance(value, Tracked) and (value.is_leaf or value.node is not None):
        if not value.is_leaf and value.gradient is None:
            _gradient_of(value)
            value.node.retain_grads()
        return value
    return Tracked(stop_gradient(value), is_leaf=True)


def get_gradient(value: Value) -> Array:
    """Returns a view of the gradient, which is zero until a backward pass reaches it."""
    if not isinstance(value, Tracked) or not (value.is_leaf or value.gradient is not None):
        raise GradientError("this array has no gradient: set it to require one before it is used")
    return _gradient_of(value).view()


def stop_gradient(value: Value) -> Array:
    """Returns the elements of `value`, outside the graph."""
    recording: Any = dispatch.recorder
    array: Array = dense(value)
    if recording is not None:
        if recording.was_given_gradient(array):
            return context.copy_of(array)
        recording.note_plain_view(array)
    return array.view()


def zero_gradients() -> None:
    """Sets every gradient to zero."""
    for value in list(_with_gradients):
        _gradient_of(value).fill(0)


def _gradient_of(value: Tracked) -> Array:
    if value.gradient is None:
        value.gradient = context.adopt(np.zeros(value.shape, value.dtype))
        _with_gradients.add(value)
    return value.gradient


class GradientCollector:
    """Records ops, on every thread, from its creation until it is closed.

    Gradients start at zero with each collector, and add up over its backward passes. Only one
    collector can be open at a time.
    """

    def __init__(self) -> None:
        import_paddle("Gradients need")
        from ndbridge.kernels.paddle.recording import Recording

        with _opening:
            if dispatch.recorder is not None:
                raise GradientError("a gradient collector is already open: close it first")
            zero_gradients()
            self._recording: Recording | None = Recording(_gradient_of)
            dispatch.recorder, dispatch.recorder_sees_all = self._recording, True

    def backward(self, target: "NDArray") -> None:
        """Adds the gradient of the sum of `target` to that of each array that requires one."""
        recording = self._recording
        if recording is None:
            raise ClosedError("this GradientCollector is closed")
        quiet.new_context().run(recording.backward, as_value(target))

    def zero_gradients(self) -> None:
        """Sets every gradient to zero."""
        zero_gradients()

    def close(self) -> None:
        """Stops recording and drops the graph. The gradients stay."""
        with _opening:
            recording, self._recording = self._recording, None
            if recording is not None:
                dispatch.recorder, dispatch.recorder_sees_all = None, False
                recording.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
