"""Asking for gradients, and collecting them."""

from ndbridge.array import gradients
from ndbridge.jvm.calls import remotes
from ndbridge.jvm.calls.registry import JavaArray, service
from ndbridge.jvm.calls.remotes import Remote
from ndbridge.ops.values import Tracked


@service(shallow=True, writes=True)
def require_gradient(value: JavaArray, required: bool) -> JavaArray:
    return gradients.require_gradient(value, required)


@service(shallow=True)
def has_gradient(value: JavaArray) -> bool:
    return isinstance(value, Tracked)


@service(shallow=True)
def get_gradient(value: JavaArray) -> JavaArray:
    return gradients.get_gradient(value)


@service(shallow=True)
def stop_gradient(value: JavaArray) -> JavaArray:
    return gradients.stop_gradient(value)


@service
def open_collector() -> Remote:
    collector = gradients.GradientCollector()
    return remotes.hold(collector, collector.close)


@service
def backward(collector: Remote, target: JavaArray) -> None:
    remotes.find(collector, "GradientCollector").backward(target)


@service(shallow=True)
def zero_gradients() -> None:
    gradients.zero_gradients()
