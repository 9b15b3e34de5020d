"""Faults of the process as a whole: its signals, its exit, and a fork."""

import contextlib
import multiprocessing
import sys
import time

import ndbridge
from ndbridge.jvm.driving.interop import java
from ndbridge.kernels.paddle import loader
from ndbridge.testing._cases import support as s
from ndbridge.testing._cases.catalogue import case
from ndbridge.testing._cases.support import expect


@case(8)
def paddle_imported_beside_java_threads(control: bool) -> None:
    s.require_posix()
    if not loader.is_installed():
        raise s.UnavailableError("needs PaddlePaddle")
    if control:
        sys.meta_path.remove(loader._Finder)
    java("org.ndbridge.internal.Workloads").spin()
    import paddle

    for _ in range(2000 if control else 20):  # A busy machine compiles the thread's loop late.
        java("java.lang.System").gc()
    expect(paddle.ones([2]).numpy(), 1)


@case(8, is_race=True)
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
        _, predictor = s.load(s.row_sums_model())
        workloads.predict(predictor, matrix.reshape(-1, 4))
        for _ in range(4):
            workloads.multiply(matrix)
    time.sleep(0.5)


@case(8)
def call_after_fork(control: bool) -> None:
    s.require_posix()
    array = s.new_manager().eye(1)

    def call_java() -> None:
        if control:
            sys.modules["jpype"].JClass("java.lang.System").gc()
        with contextlib.suppress(RuntimeError):
            ndbridge.from_java(array)
            sys.exit("the call was not refused")

    child = multiprocessing.get_context("fork").Process(target=call_java)  # type: ignore[attr-defined, unused-ignore]
    child.start()
    child.join(3 if control else 60)
    if child.is_alive():
        child.kill()
        raise s.CorruptionError("the child hung")
    expect(child.exitcode, 0)
