"""Devices and the random seed."""

from ndbridge.jvm.calls.registry import service
from ndbridge.kernels.numpy import creation
from ndbridge.kernels.paddle import loader


@service
def seed(value: int) -> None:
    creation.seed(value)


@service
def check_device(kind: str, number: int) -> None:
    if kind != "gpu":
        raise ValueError(f"ndbridge has no device of type {kind!r}")
    loader.check_gpu(number)


@service
def has_cuda() -> bool:
    """Tells from the installed packages, because importing Paddle to ask takes a second."""
    import importlib.metadata

    return any(True for _ in importlib.metadata.distributions(name="paddlepaddle-gpu"))
