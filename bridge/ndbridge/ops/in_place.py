"""Changing arrays with NumPy, outside the graph, as optimizers and running averages do."""

from ndbridge.memory.dtypes import FLOAT32, HALVES, INEXACT, Array, cast, name_of
from ndbridge.ops import dispatch
from ndbridge.ops.values import Value, writable


class changing:  # noqa: N801 - it is used like `contextlib.closing`
    """Gives a `with` block the elements of `values` to write to, 16-bit floats as float32.

    If the block ends well, `then_zero` is filled with zeros.
    """

    def __init__(self, *values: Value, then_zero: Array | None = None) -> None:
        self._arrays, self._then_zero = list(map(writable, values)), then_zero
        self._working = [x if x.dtype in INEXACT else _widen(x) for x in self._arrays]

    def __enter__(self) -> list[Array]:
        recorder = dispatch.recorder
        if recorder is not None:
            for array in (*self._arrays, self._then_zero):
                if array is not None:
                    recorder.note_write(array)
        return self._working

    def __exit__(self, error: object, *_: object) -> None:
        if error is not None:
            return
        for array, working in zip(self._arrays, self._working, strict=True):
            if working is not array:
                array[...] = cast(working, array.dtype)
        if self._then_zero is not None:
            self._then_zero.fill(0)


def approach(average: Array, target: Array, momentum: float) -> None:
    """Moves a running average toward `target`."""
    average *= momentum
    average += target * (1 - momentum)


def _widen(array: Array) -> Array:
    if array.dtype not in HALVES:
        raise TypeError(f"an array of {name_of(array.dtype)} cannot hold the result of an update")
    return cast(array, FLOAT32)
