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
_STEPS = 10_000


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
        inverse = _on_small_stack(lambda: np.linalg.inv(ndbridge.from_java(matrix)))
    else:
        inverse = ndbridge.from_java(_on_small_stack(matrix.inverse))
    expect(inverse, np.eye(300) / 2)


@case(9)
def deep_graph_freed_on_a_small_stack(control: bool) -> None:
    def on_the_engines_tape() -> Any:
        with s.new_manager() as manager, manager.getEngine().newGradientCollector() as collector:
            total = weight = manager.eye(1)
            weight.setRequiresGradient(True)
            for _ in range(_STEPS):
                total = total.add(weight)
            collector.backward(total)
            return weight.getGradient().getFloat()

    def on_paddles_graph() -> Any:  # Each of its nodes frees the next, by recursion.
        total = weight = paddle.to_tensor([1.0], stop_gradient=False)
        for _ in range(_STEPS):
            total = total + weight
        total.backward(retain_graph=True)
        return weight.grad.item()

    paddle: Any = s.import_paddle() if control else None
    expect(_on_small_stack(on_paddles_graph if control else on_the_engines_tape), _STEPS + 1)
