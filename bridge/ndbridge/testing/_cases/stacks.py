"""Work that needs more stack than a Java thread has."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

import ndbridge
from ndbridge.jvm.driving.interop import java
from ndbridge.testing._cases import support as s
from ndbridge.testing._cases.catalogue import case
from ndbridge.testing._cases.support import expect

_STACK_BYTES = 256 << 10  # As servers often set.


def _on_small_stack(work: Callable[[], Any]) -> Any:
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = java("java.lang.Thread")(None, run, "small stack", _STACK_BYTES)
    thread.start()
    thread.join()
    return outcome.result()


@case(9, is_race=True)  # Whether an overflow crashes depends on what lies beyond the stack.
def linear_algebra_on_a_small_stack(control: bool) -> None:
    matrix = s.new_manager().eye(300).mul(2)
    if control:  # The same kernel, on the caller's thread and not on one of the engine's.
        plain = np.asarray(ndbridge.from_java(matrix))  # An NDArray would move the call there too.
        inverse = _on_small_stack(lambda: np.linalg.inv(plain))
    else:
        inverse = ndbridge.from_java(_on_small_stack(matrix.inverse))
    expect(inverse, np.eye(300) / 2)
