"""What the cases are built from."""

import atexit
import contextlib
import ctypes
import functools
import importlib
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ndbridge
from ndbridge.jvm.driving.interop import java
from ndbridge.jvm.hosting import connection
from ndbridge.kernels.paddle import loader
from ndbridge.memory import borrow
from ndbridge.memory.dtypes import Array
from ndbridge.memory.layout import address_of

# glibc unmaps a block this large when it is freed, so a stale read faults every time.
NBYTES = 64 << 20
COUNT = NBYTES // 4


class CorruptionError(Exception):
    """A case read wrong values, or hung."""


class UnavailableError(Exception):
    """A case needs something that this set-up lacks."""


def expect(actual: Any, expected: Any) -> None:
    """Raises CorruptionError unless the values are equal."""
    if not np.all(np.asarray(actual) == expected):
        raise CorruptionError(f"read {np.asarray(actual)}, not {expected}")


def expect_ones(java_array: Any) -> None:
    """Has the engine read every element of a Java array."""
    expect([java_array.min().getFloat(), java_array.max().getFloat()], 1)


def replace(module: str, name: str, substitute: Any) -> None:
    """Takes a protection out of the product."""
    *owners, name = name.split(".")
    target = functools.reduce(getattr, owners, importlib.import_module(module))
    getattr(target, name)
    setattr(target, name, substitute)


def keep_only_addresses() -> None:
    """Has every borrowed storage forget its owner, as DJL's Paddle engine did."""
    setattr(borrow.Hold, "owner", property(lambda _: None, lambda *_: None))  # noqa: B010

    def address_only(root: Array, _: Any) -> Array:
        return np.asarray(borrow.Hold(None, root.__array_interface__))

    replace("ndbridge.memory.loans", "end_with", address_only)


def scratch_folder() -> Path:
    """Returns an empty folder, which goes with the process."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def new_manager(engine: str = "NDBridge") -> Any:
    """Returns a DJL manager."""
    if not java("ai.djl.engine.Engine").hasEngine(engine):
        raise UnavailableError(f"needs DJL's {engine} engine, by --classpath")
    return java("ai.djl.ndarray.NDManager").newBaseManager(engine)


def fill(buffer: Any) -> Any:
    """Fills a direct buffer with float32 ones, and returns it."""
    np.frombuffer(buffer, np.float32)[:] = 1
    return buffer.order(java("java.nio.ByteOrder").nativeOrder())


def free_buffer(buffer: Any) -> None:
    """Frees a direct buffer's memory by hand, as Netty does."""
    field = java("sun.misc.Unsafe").class_.getDeclaredField("theUnsafe")
    field.setAccessible(True)
    # Since Java 24 it looks at its caller, which must therefore be a Java frame.
    java("java.util.Optional").of(buffer).ifPresent(lambda x: field.get(None).invokeCleaner(x))


def create(manager: Any, buffer: Any = None) -> Any:
    """Returns a Java array (n, 4) of `buffer`, or of a new one that nothing else refers to."""
    buffer = fill(manager.allocateDirect(NBYTES)) if buffer is None else buffer
    float32 = java("ai.djl.ndarray.types.DataType").FLOAT32
    return manager.create(buffer, java("ai.djl.ndarray.types.Shape")(COUNT // 4, 4), float32)


def borrowed(control: bool) -> Any:
    """Returns a Java array whose buffer only the engine holds, or for a control, nothing does."""
    if control:
        keep_only_addresses()
    return create(new_manager())


def export(array: Any, control: bool) -> Any:
    """Returns a buffer of a Java array's memory. That of a control does not hold it."""
    if not control:
        return array.toByteBuffer(True)
    memory = np.asarray(ndbridge.from_java(array))
    window = connection.host().window(address_of(memory), memory.nbytes)
    return window.order(java("java.nio.ByteOrder").nativeOrder())


def require_posix() -> None:
    """Skips a case whose fault Windows does not allow."""
    if sys.platform == "win32":
        raise UnavailableError("cannot happen on Windows")


def import_paddle() -> Any:
    """Returns Paddle, if it is installed."""
    if not loader.is_installed():
        raise UnavailableError("needs PaddlePaddle")
    return loader.import_paddle("This case needs")


def export_model(function: Callable[[Any, Any], Any], shape: list[int], old: bool = False) -> Path:
    """Saves `function(paddle, x)` as JSON, or as an `old` .pdmodel, and returns its folder."""
    paddle, folder = import_paddle(), scratch_folder()
    with paddle.pir_utils.OldIrGuard() if old else contextlib.nullcontext():
        paddle.enable_static()
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            x = paddle.static.data("x", shape, "float32")
            y = function(paddle, x)
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        paddle.static.save_inference_model(
            str(folder / "inference"), x, y, executor, program=program
        )
        paddle.disable_static()
    return folder


def row_sums_model() -> Path:
    """Returns a model that sums each row of 4, by a matrix product that shares its input."""

    def row_sums(paddle: Any, x: Any) -> Any:
        return paddle.nn.Linear(4, 1, paddle.nn.initializer.Constant(1), False)(x)

    return export_model(row_sums, [-1, 4], old=True)


def load(folder: Path, options: dict[str, str] | None = None) -> tuple[Any, Any]:
    """Returns a DJL model and a predictor of arrays."""
    model = java("ai.djl.Model").newInstance("model", "NDBridge")
    model.load(java("java.nio.file.Path").of(str(folder)), None, options)
    return model, model.newPredictor(java("ai.djl.translate.NoopTranslator")())


def predict(predictor: Any, java_array: Any) -> Any:
    """Returns the only output of one run."""
    inputs = java("ai.djl.ndarray.NDList")()
    inputs.add(java_array)
    return predictor.predict(inputs).singletonOrThrow()


def floats_at(address: int, count: int = COUNT) -> Array:
    """Returns an array over memory that it does not hold."""
    return np.ctypeslib.as_array((ctypes.c_float * count).from_address(address))
