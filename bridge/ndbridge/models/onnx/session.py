"""One graph in ONNX Runtime: its session, what goes into it, and what comes out."""

import functools
import importlib
import os
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge.memory.dtypes import Array
from ndbridge.models import exiting, lanes
from ndbridge.models.interface import Request, Spec
from ndbridge.models.onnx.cores import EitherSession
from ndbridge.models.onnx.failures import Failures, summary
from ndbridge.programs import guards, older_guards, onnx_format, rewrites
from ndbridge.programs.graph import Program
from ndbridge.system.memory import trim_heap
from ndbridge.system.processes import usable_cores

OPTIONS = frozenset({"CMLNumThreads", "predictors"})

_MOST_THREADS = 1024
_MOST_BYTES_KEPT_TWICE = 128 << 20
_ONLY_FATAL_LOGS = 4


class UnrunnableError(Exception):
    """ONNX Runtime does not take a graph."""


def runs_at_once(request: Request) -> int:
    """Returns how many calls a model takes at once. The others wait in its queue."""
    threads = request.count("CMLNumThreads", 0, _MOST_THREADS) or 1
    return request.count("predictors", 0, _MOST_THREADS) or max(2, usable_cores() // threads)


class GraphSession:
    """Many threads may run it at once, without the GIL. It ends with its last reference."""

    def __init__(self, program: Program, specs: Sequence[Spec], request: Request) -> None:
        """Takes over `program`, whose weights the runtime copies. `specs` are its inputs."""
        version = onnxruntime().__version__
        try:
            guards.check_sizes(program)
            rewrites.rewrite(program)
            guards.guard(program, older_guards.needed_by(version))
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise UnrunnableError(f"one of its nodes is damaged ({error!r})") from error
        self._specs, self._names = specs, [value.name for value in program.graph.inputs]
        self._failures = Failures(program.graph)
        self._held = [_open(program, request)]
        weakref.finalize(self, _free, self._held).atexit = False

    def run(self, arrays: Sequence[Array]) -> list[Any]:
        """Returns results that the runtime owns. It reads `arrays` in place, and keeps none."""
        feeds = dict(zip(self._names, map(_readable, arrays), strict=True))
        options = onnxruntime().RunOptions()
        stop = functools.partial(setattr, options, "terminate", True)
        with exiting.held_off(), lanes.current().stoppable(stop):
            try:
                results: list[Any] = self._held[0].run(None, feeds, options)
            except MemoryError:
                raise
            except Exception as error:  # Its classes have no base of their own.
                raise self._failures.explain(error, self._specs, arrays) from None
        return results


def _readable(array: Array) -> Array:
    """Returns `array`, or a copy if its elements are not aligned and side by side."""
    return np.require(array, requirements=["C", "A"])


@functools.cache
def onnxruntime() -> Any:
    """Returns the library, whose telemetry is off unless the user has turned it on."""
    module = importlib.import_module("onnxruntime")
    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":  # As importing ndbridge has set it.
        module.disable_telemetry_events()  # The builds that report to Windows ignore the variable.
    exiting.wait_at_exit()
    return module


def _open(program: Program, request: Request) -> Any:
    """Returns what runs the program, which has copied the weights."""
    written, cores = onnx_format.write(program), usable_cores() // (request.workers or 1)
    if threads := request.count("CMLNumThreads", 0, _MOST_THREADS):
        return _session(*written, threads, request.gpu)
    wide = _session(*written, max(cores, 1), request.gpu)
    size = sum(array.nbytes for array in program.graph.constants.values())
    if cores < 2 or request.gpu is not None or size > _MOST_BYTES_KEPT_TWICE:
        return wide
    return EitherSession(wide, _session(*written, 1, None), cores)


def _session(content: bytes, weights: dict[str, Array], threads: int, gpu: int | None) -> Any:
    ort = onnxruntime()
    options = ort.SessionOptions()
    options.log_severity_level = _ONLY_FATAL_LOGS
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # Which would keep a plan for each shape that it has seen.
    # A thread that spins while it waits for work keeps a core from others.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "50")
    options.add_session_config_entry("session.force_spinning_stop", "1")
    arrays = list(map(_readable, weights.values()))
    values = list(map(ort.OrtValue.ortvalue_from_numpy, arrays))
    options.add_external_initializers(list(weights), values)
    providers = _providers(ort, gpu)
    try:
        with exiting.held_off():
            session = ort.InferenceSession(content, options, providers, enable_fallback=False)
    except MemoryError:
        raise
    except Exception as error:
        raise UnrunnableError(summary(str(error))) from None
    if gpu is not None and session.get_providers()[0] != providers[0][0]:
        raise ValueError(f"ONNX Runtime cannot use gpu({gpu})")
    return session


def _providers(ort: Any, gpu: int | None) -> list[tuple[str, dict[str, int]]]:
    if gpu is None:
        return [("CPUExecutionProvider", {})]
    if "CUDAExecutionProvider" not in ort.get_available_providers():
        raise ValueError(
            f"gpu({gpu}) was asked for, but this ONNX Runtime is a CPU build: use the CPU, or "
            "install onnxruntime-gpu"
        )
    ort.preload_dlls()  # It does not look by itself in the packages that have CUDA.
    return [("CUDAExecutionProvider", {"device_id": gpu})]


def _free(held: list[Any]) -> None:
    held.clear()
    trim_heap()
