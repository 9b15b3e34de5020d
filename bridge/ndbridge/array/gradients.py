"""The gradient collector of Python programs."""

import gc
import weakref
from typing import TYPE_CHECKING

from ndbridge.errors import GradientError
from ndbridge.gradients.tape import Recording, zero_gradients
from ndbridge.ops import quiet
from ndbridge.ops.table.declare import as_value

if TYPE_CHECKING:
    from typing_extensions import Self

    from ndbridge.array.ndarray import NDArray


class GradientCollector:
    """Records ops, on every thread, from its creation until it is closed or nothing refers to it.

    Its first backward pass to reach an array replaces that array's gradient, and its later ones
    add to it. Each thread can have one collector open at a time.
    """

    def __init__(self) -> None:
        try:
            self._recording = Recording()
        except GradientError:
            gc.collect()  # The open one may be garbage in a cycle, such as an exception's frames.
            self._recording = Recording()
        weakref.finalize(self, self._recording.close).atexit = False

    def backward(self, target: "NDArray") -> None:
        """Adds the gradient of the sum of `target` to that of each array that requires one."""
        quiet.new_context().run(self._recording.backward, as_value(target))

    def zero_gradients(self) -> None:
        """Sets to zero every gradient but those that another thread's collector computed."""
        zero_gradients(self._recording.thread)

    def close(self) -> None:
        """Stops recording and drops the graph. The gradients stay."""
        self._recording.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
