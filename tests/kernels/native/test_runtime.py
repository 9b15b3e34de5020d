"""What all compiled kernels share: the choice of a library, the binding, and the threads."""

import os
import platform
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ndbridge.kernels.native import library
from ndbridge.kernels.native.library import compiled
from support import output_of, python_command, run
from support.kernels import each_build, needs_kernels

pytestmark = needs_kernels
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")

PRELUDE = """
import os, threading, numpy as np, ndbridge
from ndbridge.kernels.native import library
x = ndbridge.NDManager().create(np.linspace(-1, 1, 1_000_001, dtype=np.float32))
def is_right():
    return np.array_equal(x.relu(), np.maximum(np.asarray(x), 0))
def threads_started():
    before = len(os.listdir("/proc/self/task"))
    assert is_right()
    return len(os.listdir("/proc/self/task")) - before
"""


def printed_by(script, **variables):
    variables = {"NDBRIDGE_THREADS": None, "OPENBLAS_NUM_THREADS": 1, **variables}
    return output_of(run(*python_command(PRELUDE + script), **variables)).split()


def test_each_instruction_set_of_this_platform_is_built():
    names = ["avx2", "avx512"] if platform.machine() in ("x86_64", "AMD64") else ["neon"]
    assert all(os.path.isfile(library.path_of(name)) for name in names)


def test_a_processor_without_the_instructions_gets_no_library(monkeypatch):
    monkeypatch.setattr(library, "__cpu_features__", {"AVX2": True, "FMA3": False})
    assert library.instruction_sets() == []


@on_linux
def test_numpy_can_do_all_the_work():
    script = "print(library.instruction_set, threads_started())"
    assert printed_by(script, NDBRIDGE_KERNELS="numpy", NDBRIDGE_THREADS=3) == ["None", "0"]


def test_an_instruction_set_that_cannot_run_is_refused(monkeypatch):
    monkeypatch.setenv("NDBRIDGE_KERNELS", "avx1024")
    with pytest.raises(ValueError, match=r"NDBRIDGE_KERNELS must be one of .* not 'avx1024'"):
        library._chosen()


@pytest.mark.parametrize(
    ("ours", "openmp", "count"),
    [("3", "5", 3), ("", "5", 5), ("", " 4,2", 4), ("", "0", 7), ("", "many", 7), ("", "", 7)],
)
def test_the_number_of_threads(monkeypatch, ours, openmp, count):
    monkeypatch.setenv("NDBRIDGE_THREADS", ours)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    monkeypatch.setattr(library, "usable_cores", lambda: 7)
    assert library.thread_count() == count


@pytest.mark.parametrize("text", ["0", "-1", "two", "1.5"])
def test_a_bad_number_of_threads_is_refused(monkeypatch, text):
    monkeypatch.setenv("NDBRIDGE_THREADS", text)
    with pytest.raises(ValueError, match="NDBRIDGE_THREADS must be a number"):
        library.thread_count()


def test_the_binding_refuses_what_a_kernel_cannot_take():
    x = np.ones((6, 1, 1), np.float32)
    fixed = np.broadcast_to(x, x.shape)
    for error, message, arguments in [
        (TypeError, "each of its arguments", (x,)),
        (TypeError, "x to be an array of another dtype", (x.astype(np.float64), x)),
        (TypeError, "x to be an array of another dtype", (x.astype(">f4"), x)),
        (TypeError, "result to be an array", (x, None)),
        (TypeError, "result to be an array", (x, [0.0] * 6)),
        (ValueError, "result to be writable", (x, fixed)),
        (ValueError, "result to be writable, and in order", (x[:3], x[::2])),
        (ValueError, "result.size == call->x.size", (x, x[:5])),
    ]:
        with pytest.raises(error, match=message):
            compiled.accumulate(arguments[0], False, *arguments[1:])


def test_the_binding_keeps_no_reference():
    x, result = np.ones((4, 4, 2), np.float32).T, np.empty(32, np.float32)
    counts = sys.getrefcount(x), sys.getrefcount(result)
    compiled.accumulate(x, False, result)
    assert compiled.map_relu(result, result) is result
    assert compiled.map_relu(x, result) is NotImplemented
    assert (sys.getrefcount(x), sys.getrefcount(result)) == counts
    made = weakref.ref(compiled.map_relu(x))
    assert made() is None


def test_many_callers_share_the_helpers():
    def is_right(seed):
        x = np.random.default_rng(seed).standard_normal(50_000 + 9973 * seed, np.float32)
        for _ in range(40):
            result = np.full_like(x, np.nan)
            compiled.map_relu(x, result)
            if not np.array_equal(result, np.maximum(x, 0)):
                return False
        return True

    with ThreadPoolExecutor(4) as pool:
        for build in each_build([3, 16]):
            assert all(pool.map(is_right, range(12))), build


@pytest.mark.slow
def test_the_largest_kernels_fit_the_smallest_stack():
    script = """
from concurrent.futures import ThreadPoolExecutor
def step():
    manager = ndbridge.NDManager()
    leaf = manager.random_normal(0, 1, (4, 64, 24, 24)).set_requires_gradient()
    with ndbridge.GradientCollector() as collector:
        y = leaf
        for side, groups in (3, 1), (5, 1), (1, 1), (3, 64):
            filters = manager.ones((64, 64 // groups, side, side)).set_requires_gradient()
            y = y.convolution(filters * 0.01, padding=side // 2, groups=groups).gelu()
        y = y.batch_norm(manager.zeros(64), manager.ones(64)).max_pool(3, 1).avg_pool(2)
        y = y.reshape(256, -1).layer_norm(121).softmax()
        collector.backward((y @ y.transpose()).cum_sum(0).top_k(9)[0].sum())
    picture = leaf.get_gradient()[0].transpose(1, 2, 0)[..., :3].resize(99, 77)
    print(picture.flatten().arg_sort().size)
threading.stack_size(160 << 10)
with ThreadPoolExecutor() as pool:
    pool.submit(step).result()
"""
    assert printed_by(script, NDBRIDGE_THREADS=1) == [str(99 * 77 * 3)]


@on_linux
def test_a_forked_child_starts_helpers_of_its_own_and_the_exit_is_clean():
    script = """
print(threads_started(), threads_started(), flush=True)
def keep_busy():
    while True:
        x.relu()
threading.Thread(target=keep_busy, daemon=True).start()
for _ in range(5):
    if (child := os.fork()) == 0:
        os._exit(threads_started())
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert printed_by(script, NDBRIDGE_THREADS=3) == ["2", "0", *["2"] * 5]
