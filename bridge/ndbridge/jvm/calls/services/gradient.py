"""Asking for gradients, and collecting them."""

from ndbridge.gradients import tape
from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaArray, service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.ops.values import Tracked


@service(shallow=True, writes=True)
def require_gradient(value: JavaArray, required: bool) -> JavaArray:
    return tape.require_gradient(value, required)


@service(shallow=True)
def has_gradient(value: JavaArray) -> bool:
    return isinstance(value, Tracked)


@service(shallow=True)
def get_gradient(value: JavaArray) -> JavaArray:
    return tape.get_gradient(value)


@service(shallow=True)
def stop_gradient(value: JavaArray) -> JavaArray:
    return tape.stop_gradient(value)


@service(shallow=True, writes=True)
def mark_model_output(output: JavaArray, inputs: list[JavaArray]) -> JavaArray:
    """Keeps a model that has no gradient from cutting that of its inputs in silence."""
    reason = (
        "no gradient flows back through this model: load a Paddle or ONNX model with "
        "trainParam=true, or call stopGradient() on its inputs"
    )
    return tape.refuse_gradient(output, inputs, reason)


@service(shallow=True)
def open_collector(last_was_dropped: bool) -> Remote:
    if last_was_dropped:  # Its Cleaner may not have run yet.
        tape.close_own()
    recording = tape.Recording()
    return remotes.hold(recording, recording.close)


@service(shallow=True)
def close_collector(collector: Remote) -> None:
    """Spares each step of training the engine thread that dropping just any object needs."""
    remotes.drop(collector)


@service(shallow=True)
def backward(collector: Remote, target: JavaArray) -> None:
    remotes.find(collector, "GradientCollector").backward(target)


@service(shallow=True)
def zero_gradients(thread: int) -> None:
    tape.zero_gradients(thread)
