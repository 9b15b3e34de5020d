"""The ways in which a bridge reads freed memory. Each runs in a process of its own, in guard mode.

A case takes `control`. If that is true it leaves the protection out, and should crash or corrupt.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import ndbridge
from ndbridge.jvm.calls import remotes
from ndbridge.jvm.driving.interop import java
from ndbridge.jvm.hosting import connection
from ndbridge.memory.layout import address_of
from ndbridge.testing import _scenery as s
from ndbridge.testing import collect
from ndbridge.testing._scenery import expect, expect_ones

Case = Callable[[bool], None]
CASES: dict[str, tuple[int, Case]] = {}
CORRUPTED, UNAVAILABLE = 70, 77

_PADDLE_MODEL = "ndbridge.models.paddle.model"


def case(group: int) -> Callable[[Case], Case]:
    def register(function: Case) -> Case:
        CASES[function.__name__.replace("_", "-")] = group, function
        return function

    return register


def _borrowed(control: bool) -> Any:
    if control:
        s.keep_only_addresses()
    return s.create(s.new_manager())


def _shared_anyway(buffer: Any, manager: Any) -> Any:
    """Shares and holds a buffer that the engine would have copied."""
    return ndbridge.to_java(np.frombuffer(buffer, np.float32), manager)


@case(1)
def buffer_collected_under_numpy(control: bool) -> None:
    array = _borrowed(control)
    collect()
    expect_ones(array)


@case(1)
def buffer_collected_under_paddle(control: bool) -> None:
    _, predictor = s.load(s.row_sums_model())
    array = _borrowed(control)
    collect()
    expect_ones(s.predict(predictor, array).div(4))


@case(1)
def buffer_collected_under_graph(control: bool) -> None:
    s.import_paddle()
    array = _borrowed(control)
    weight = array.getManager().ones(java("ai.djl.ndarray.types.Shape")(4, 1))
    weight.setRequiresGradient(True)
    with array.getManager().getEngine().newGradientCollector() as collector:
        loss = array.matMul(weight).mean()
        array.close()
        collect()
        collector.backward(loss)
    expect(np.round(weight.getGradient().toFloatArray(), 1), 1)


@case(2)
def view_outlives_array(control: bool) -> None:
    with _borrowed(control) as array:
        view = array.get("1:")
    collect()
    expect_ones(view)


@case(2)
def interned_array_outlives_array(control: bool) -> None:
    heir = s.new_manager().eye(1)
    heir.intern(_borrowed(control))
    collect()
    expect_ones(heir)


@case(2)
def set_array_outlives_buffer(control: bool) -> None:
    manager = s.new_manager()
    target = manager.zeros(java("ai.djl.ndarray.types.Shape")(s.COUNT))
    if control:  # Points the array at the buffer, as an engine that does not copy would.
        target.intern(_borrowed(control))
    else:
        target.set(s.fill(manager.allocateDirect(s.NBYTES)))
    collect()
    expect_ones(target)


@case(3)
def raw_pointer_freed(control: bool) -> None:
    address = s.libc.malloc(s.NBYTES)
    s.floats_at(address)[:] = 1
    array = ndbridge.NDManager().from_address(address, s.COUNT, owner=object() if control else None)
    s.libc.free(address)
    expect(array, 1)


@case(3)
def identity_output_aliases_input(control: bool) -> None:
    _, predictor = s.load(s.export_model(lambda _, x: x, [-1, 4]))
    if control:
        s.replace(_PADDLE_MODEL, "_may_share", lambda *_: True)
        s.replace(_PADDLE_MODEL, "_let_go", lambda *_: None)
        s.replace(_PADDLE_MODEL, "_keep", lambda output: output)
    array = s.create(s.new_manager())
    output = s.predict(predictor, array)
    array.muli(0)
    expect_ones(output)


@case(4)
def arena_closed(control: bool) -> None:
    version = java("java.lang.Runtime").version().feature()
    if version >= 22:
        owner = java("java.lang.foreign.Arena").ofShared()
        segment = owner.allocate(s.NBYTES)
    elif version == 17:
        owner = java("jdk.incubator.foreign.ResourceScope").newSharedScope()
        segment = java("jdk.incubator.foreign.MemorySegment").allocateNative(s.NBYTES, owner)
    else:
        raise s.UnavailableError("needs Java 17, or 22 and later")
    buffer, manager = s.fill(segment.asByteBuffer()), s.new_manager()
    array = _shared_anyway(buffer, manager) if control else s.create(manager, buffer)
    owner.close()
    expect_ones(array)


@case(4)
def mapped_file_truncated(control: bool) -> None:
    path = s.scratch_folder() / "mapped"
    channel = java("java.io.RandomAccessFile")(str(path), "rw").getChannel()
    mode = java("java.nio.channels.FileChannel$MapMode").READ_WRITE
    buffer, manager = s.fill(channel.map(mode, 0, s.NBYTES)), s.new_manager()
    array = _shared_anyway(buffer, manager) if control else s.create(manager, buffer)
    os.truncate(path, 0)
    expect_ones(array)


@case(4)
def malloc_memory_freed(control: bool) -> None:
    manager, address = s.new_manager(), s.libc.malloc(s.NBYTES)
    buffer = s.fill(connection.host().window(address, s.NBYTES))
    array = _shared_anyway(buffer, manager) if control else s.create(manager, buffer)
    s.libc.free(address)
    expect_ones(array)


@case(4)
def other_engines_array_closed(control: bool) -> None:
    manager = s.new_manager()
    with s.new_manager("PyTorch").ones(java("ai.djl.ndarray.types.Shape")(s.COUNT)) as foreign:
        shared = control and _shared_anyway(foreign.toByteBuffer(True), manager)
        array = shared or manager.from_(foreign)
    expect_ones(array)


@case(5)
def export_outlives_array_and_manager(control: bool) -> None:
    with s.new_manager() as manager:
        buffer = _export(manager.ones(java("ai.djl.ndarray.types.Shape")(8)), control)
    collect()
    expect(buffer.getFloat(), 1)


@case(5)
def export_outlives_model(control: bool) -> None:
    model, predictor = s.load(s.row_sums_model())
    with model:
        ones = model.getNDManager().ones(java("ai.djl.ndarray.types.Shape")(2, 4))
        buffer = _export(s.predict(predictor, ones), control)
    collect()
    expect(buffer.getFloat(), 4)


def _export(array: Any, control: bool) -> Any:
    if not control:
        return array.toByteBuffer(True)
    memory = np.asarray(ndbridge.from_java(array))
    window = connection.host().window(address_of(memory), memory.nbytes)
    return window.order(java("java.nio.ByteOrder").nativeOrder())


@case(5)
def slice_of_read_only_export(control: bool) -> None:
    import jpype.nio

    with ndbridge.NDManager() as scope, s.new_manager() as manager:
        array = scope.ones(1).broadcast(2)[:1]
        if control:
            part = jpype.nio.convertToDirectBuffer(np.asarray(array)).slice()
        else:
            part = ndbridge.to_java(array, manager).toByteBuffer(True).slice()
    collect()
    expect(part.isReadOnly(), True)
    expect(part.order(java("java.nio.ByteOrder").nativeOrder()).getFloat(), 1)


@case(6)
def next_run_overwrites_output(control: bool) -> None:
    with ndbridge.load_model(s.row_sums_model()) as model:
        if control:
            s.replace(_PADDLE_MODEL, "_keep", lambda output: output)
        first = model.predict(np.ones((2, 4), np.float32))
        model.predict(np.zeros((2, 4), np.float32))
        expect(first, 4)


@case(6)
def model_writes_input(control: bool) -> None:
    folder = s.export_model(lambda paddle, x: paddle._C_ops.increment_(x, 1.0) * 2, [1])
    with ndbridge.load_model(folder) as model:
        if control:
            s.replace(_PADDLE_MODEL, "_may_share", lambda *_: True)
        value = np.ones(1, np.float32)
        expect(model.predict(value), 4)
        expect(value, 1)


def _sum_rows(rows: Any, control: bool) -> None:
    with ndbridge.load_model(s.row_sums_model()) as model:
        if control:
            s.replace(_PADDLE_MODEL, "_may_share", lambda *_: True)
            s.replace("ndbridge.kernels.paddle.tensors", "to_tensor", s.import_paddle().from_dlpack)
        expect(model.predict(rows), rows.sum(1, keepdims=True))


@case(6)
def strided_input_reaches_paddle(control: bool) -> None:
    _sum_rows(np.arange(16, dtype=np.float32).reshape(4, 4).T, control)


@case(6)
def broadcast_input_reaches_paddle(control: bool) -> None:
    row = np.asarray(ndbridge.NDManager().ones(4))
    _sum_rows(np.lib.stride_tricks.as_strided(row, (s.COUNT // 4, 4), (0, 4)), control)


def _close_during_op(control: bool, choose: Callable[[Any], Any]) -> None:
    """Closes something while another thread is inside an op, which then reads its input."""
    inside, closed = threading.Event(), threading.Event()

    @ndbridge.register_op
    def read_late(x: Any) -> Any:
        inside.set()
        closed.wait()
        return x.min()

    array = s.new_manager().ones(java("ai.djl.ndarray.types.Shape")(1024))
    address, inputs = (
        address_of(np.asarray(ndbridge.from_java(array))),
        java("ai.djl.ndarray.NDList")(),
    )
    inputs.add(array)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(s.new_manager().invoke, "read_late", inputs, None)
        inside.wait()
        choose(array).close()
        if control:  # As if `close` freed the memory itself.
            s.libc.mprotect(address, 4096, 0)
        closed.set()
        expect_ones(result.result().head())


@case(7)
def array_closed_while_in_use(control: bool) -> None:
    _close_during_op(control, lambda array: array)


@case(7)
def manager_closed_while_in_use(control: bool) -> None:
    _close_during_op(control, lambda array: array.getManager())


def _close_during_run(control: bool, closes_model: bool) -> None:
    """Closes something while another thread's call waits for its turn at the predictor."""
    model, predictor = s.load(s.row_sums_model())
    ones = s.new_manager().ones(java("ai.djl.ndarray.types.Shape")(2, 4))
    s.predict(predictor, ones)
    session = list(remotes._held.values())[-1][0]
    with ThreadPoolExecutor() as pool:
        with session._lock:
            result = pool.submit(s.predict, predictor, ones)
            while not any(f.f_code.co_name == "__call__" for f in sys._current_frames().values()):
                time.sleep(0.01)
            (model if closes_model else predictor).close()
            if control:  # As if `close` freed the native predictors itself.
                _free_predictors(session, closes_model)
            del session
        if control and result.exception() is not None:
            raise s.CorruptionError(result.exception())
        expect_ones(result.result().div(4))


def _free_predictors(session: Any, parent_too: bool) -> None:
    predictors, position = session._clone.family.predictors, session._clone._position
    if parent_too:
        predictors[0] = None
    else:
        # The handle is a raw pointer into the predictor, as a native engine's is.
        handle = predictors[position].get_input_handle("x")
        predictors[position] = None
        handle.copy_from_cpu(np.ones((s.COUNT // 4, 4), np.float32))
        session._clone = type(session._clone)(session._clone.family)


@case(7)
def predictor_closed_while_in_use(control: bool) -> None:
    _close_during_run(control, closes_model=False)


@case(7)
def model_closed_while_in_use(control: bool) -> None:
    _close_during_run(control, closes_model=True)


@case(8)
def paddle_imported_beside_java_threads(control: bool) -> None:
    from ndbridge.kernels.paddle import loader

    if not loader.is_installed():
        raise s.UnavailableError("needs PaddlePaddle")
    if control:
        sys.meta_path.remove(loader._Finder)
    java("org.ndbridge.internal.Workloads").spin()
    import paddle

    for _ in range(20):
        java("java.lang.System").gc()
    expect(paddle.ones([2]).numpy(), 1)


@case(8)
def exit_with_calls_in_flight(control: bool) -> None:
    paddle, workloads = s.import_paddle(), java("org.ndbridge.internal.Workloads")
    matrix = s.new_manager().ones(java("ai.djl.ndarray.types.Shape")(512, 512))
    tensor = paddle.ones([512, 512])
    if control:  # Through plain proxies, which nothing waits for or turns away.
        import jpype.config

        jpype.config.onexit = False
        for _ in range(4):
            workloads.forever(lambda: tensor @ tensor)
    else:
        matrix.setRequiresGradient(True)
        ndbridge.GradientCollector()  # Left open, so that the products run on Paddle.
        for _ in range(4):
            workloads.multiply(matrix)
    time.sleep(0.5)


@case(8)
def call_after_fork(control: bool) -> None:
    array = s.new_manager().eye(1)
    child = os.fork()
    if child == 0:
        try:
            java_system = sys.modules["jpype"].JClass("java.lang.System")
            java_system.gc() if control else ndbridge.from_java(array)
        except RuntimeError:
            os._exit(0)
        os._exit(1)
    for _ in range(300):
        done, status = os.waitpid(child, os.WNOHANG)
        if done:
            return expect(status, 0)
        time.sleep(0.01)
    os.kill(child, signal.SIGKILL)
    raise s.CorruptionError("the child hung")


def main(name: str, mode: str, jvm_args: str, *classpath: str) -> None:
    """Runs one case or its control."""
    ndbridge.start_jvm(classpath, jvm_args.split())
    try:
        CASES[name][1](mode == "control")
    except (s.CorruptionError, s.UnavailableError) as error:
        print(f"\n{error}")
        sys.exit(CORRUPTED if isinstance(error, s.CorruptionError) else UNAVAILABLE)
