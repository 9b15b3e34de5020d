"""Devices and the random seed."""

from ndbridge.jvm.calls.registry import service
from ndbridge.kernels.numpy import creation
from ndbridge.system import gpus


@service
def seed(value: int) -> None:
    creation.seed(value)


@service
def check_device(kind: str, number: int) -> None:
    """Whether a runtime can use the GPU is for that to say, once a model is loaded on it."""
    if kind != "gpu":
        raise ValueError(f"ndbridge has no device of type {kind!r}")
    if not 0 <= number < gpus.count():
        raise ValueError(
            f"gpu({number}) was asked for, but NVIDIA's driver finds {gpus.count()} GPUs here"
        )


@service
def has_cuda() -> bool:
    """Tells from the installed packages, because importing Paddle to ask takes a second."""
    import importlib.metadata

    return any(True for _ in importlib.metadata.distributions(name="paddlepaddle-gpu"))
