"""Starting in either direction, and ending as the process would without ndbridge."""

import os
import shutil
import signal
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

import ndbridge
from ndbridge.jvm.hosting.classpath import engine_jars
from support import JAVA, ROOT, STAGED, environment, java_command, output_of, python_command, run

pytestmark = pytest.mark.slow

ROUND_TRIP = [JAVA, "-cp", os.pathsep.join(engine_jars()), "org.ndbridge.internal.RoundTrip"]


def end(command, stop):
    """Runs a program, sends it a signal once it is ready, and returns its status and output."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A background job inherits SIGINT ignored.
    command = ["env", "--default-signal=INT", *map(str, command)]
    with subprocess.Popen(command, env=environment(), **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n", process.stderr.read()
            if stop:
                process.send_signal(stop)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode, output, errors


@pytest.mark.parametrize(
    ("how", "stop", "status"),
    [
        ("return", None, 0),
        ("exit", None, 7),
        ("throw", None, 1),
        ("wait", signal.SIGTERM, 143),
        ("wait", signal.SIGINT, 130),
    ],
)
def test_java_ends_as_usual_with_calls_in_flight(paddle_models, how, stop, status):
    result = end(java_command("Lifecycle", how, paddle_models / "json" / "conv"), stop)
    assert result[:2] == (status, "hook 3.0\n"), result[2]


BUSY_PYTHON = """
    import signal, sys, jpype, ndbridge
    if sys.argv[2] == "adopt":
        jpype.startJVM("-Xrs", interrupt=True)
    ndbridge.start_jvm(sys.argv[3])
    manager = jpype.JClass("ai.djl.ndarray.NDManager").newBaseManager()
    matrix = manager.eye(300)
    jpype.JClass("org.ndbridge.internal.Workloads").multiply(matrix)
    jpype.JClass("org.ndbridge.programs.Lifecycle").addHook(manager)
    if sys.argv[2] == "handler":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(9))
    print("ready", flush=True)
    while sys.argv[1] == "wait":
        matrix.matMul(matrix).close()
    sys.exit(7)
"""


@pytest.mark.parametrize(
    ("how", "variant", "stop", "status", "output"),
    [
        ("exit", "start", None, 7, "hook 3.0\n"),
        ("exit", "adopt", None, 7, "hook 3.0\n"),
        ("wait", "start", signal.SIGINT, -signal.SIGINT, "hook 3.0\n"),
        ("wait", "start", signal.SIGTERM, -signal.SIGTERM, ""),
        ("wait", "handler", signal.SIGTERM, 9, "hook 3.0\n"),
    ],
)
def test_python_ends_as_usual_with_calls_in_flight(how, variant, stop, status, output):
    result = end(python_command(BUSY_PYTHON, how, variant, STAGED / "classes"), stop)
    assert result[:2] == (status, output), result[2]


def test_a_handler_that_exits_while_a_channel_opens_is_obeyed():
    script = """
        import sys, jpype, ndbridge
        ndbridge.start_jvm()
        manager = jpype.JClass("ai.djl.ndarray.NDManager").newBaseManager()
        # Like a signal's handler, this runs as the next Python function begins.
        sys.settrace(lambda *_: sys.exit(9))
        manager.eye(2)
    """
    done = run(*python_command(script))
    assert done.returncode == 9, done.stderr


def test_one_class_loader_after_another_and_each_is_collected():
    command = [JAVA, "-cp", STAGED / "classes", "org.ndbridge.programs.Redeploy", *engine_jars()]
    assert output_of(run(*command)) == "[2.0, 4.0]\ncollected\n" * 3


def test_python_is_found_by_property_then_variable_then_venv():
    nowhere = "/no/such/python"
    chosen = [JAVA, f"-Dndbridge.python={sys.executable}", *ROUND_TRIP[1:]]
    output_of(run(*chosen, NDBRIDGE_PYTHON=nowhere))
    output_of(run(*ROUND_TRIP, VIRTUAL_ENV=nowhere))
    output_of(run(*ROUND_TRIP, NDBRIDGE_PYTHON=None, VIRTUAL_ENV=sys.prefix, LC_ALL="C"))


def test_a_missing_or_bare_python_is_named(tmp_path):
    assert (
        "Cannot run Python as '/no/python'" in run(*ROUND_TRIP, NDBRIDGE_PYTHON="/no/python").stderr
    )
    venv.create(tmp_path)
    done = run(*ROUND_TRIP, NDBRIDGE_PYTHON=tmp_path / "bin" / "python")
    assert done.returncode == 1
    assert "ndbridge is not installed in it" in done.stderr


@pytest.mark.parametrize(
    ("sitecustomize", "message"),
    [
        (
            "import sysconfig; sysconfig.get_config_vars().update(LDVERSION='0', INSTSONAME='x.a')",
            "no shared libpython",
        ),
        ("import sys; sys.modules['numpy'] = None", "import of numpy halted"),
    ],
)
def test_a_broken_python_is_named(tmp_path, sitecustomize, message):
    (tmp_path / "sitecustomize.py").write_text(sitecustomize)
    done = run(*ROUND_TRIP, PYTHONPATH=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr


def test_a_jar_and_a_wheel_that_differ_say_so(tmp_path):
    copy = shutil.copytree(Path(ndbridge.__file__).parent, tmp_path / "ndbridge")
    (copy / "_version.py").write_text('__version__ = "9.9"')
    script = """
        import ndbridge, jpype
        ndbridge.start_jvm()
        jpype.JClass('ai.djl.engine.Engine').getInstance()
    """
    for command in (ROUND_TRIP, python_command(script)):
        errors = run(*command, PYTHONPATH=tmp_path).stderr
        assert (
            f"jar is version {ndbridge.__version__}, but the Python package is version 9.9"
            in errors
        )


def run_java(folder, body):
    """Runs statements in a plain `java` process that has `manager`."""
    (folder / "Main.java").write_text(f"""
        import ai.djl.ndarray.*; import ai.djl.ndarray.types.*; import java.nio.*;
        class Main {{ public static void main(String[] args) throws Exception {{
            NDManager manager = NDManager.newBaseManager(); {body} }} }}""")
    imports = ",".join(path.stem for path in folder.glob("*.py"))
    return run(*java_command(folder / "Main.java"), PYTHONPATH=folder, NDBRIDGE_IMPORTS=imports)


def test_numpy_is_silent_and_byte_order_is_warned_of_once(tmp_path):
    body = """
        manager.zeros(new Shape(2)).div(0).log().toType(DataType.INT32, false);
        manager.zeros(new Shape(0)).mean();
        for (int i = 0; i < 2; i++)
            manager.create(ByteBuffer.allocateDirect(4), new Shape(), DataType.FLOAT32);
    """
    done = run_java(tmp_path, body)
    output_of(done)
    (warning,) = [line for line in done.stderr.splitlines() if line and "WARNING:" not in line]
    assert "flagged BIG_ENDIAN" in warning


def test_a_threads_python_state_lasts_as_long_as_the_thread(tmp_path):
    (tmp_path / "states.py").write_text("""if True:
        import threading, weakref, numpy as np, ndbridge
        local, alive = threading.local(), weakref.WeakSet()
        class Mark: calls = 0
        @ndbridge.register_op
        def count():
            mark = vars(local).setdefault("mark", Mark())
            mark.calls += 1
            alive.add(mark)
            return np.array([mark.calls, len(alive)])
    """)
    body = """
        Runnable count = () -> System.out.print(
            java.util.Arrays.toString(manager.invoke("count", null, null).head().toLongArray()));
        for (int i = 0; i < 2; i++) {
            // With this much stack, the op runs on the thread itself.
            Thread thread = new Thread(null, () -> { count.run(); count.run(); }, "", 16 << 20);
            thread.start();
            thread.join();
        }
    """
    assert output_of(run_java(tmp_path, body)) == "[1, 1][2, 1]" * 2


def test_a_call_made_with_the_gil_passes_the_threads_that_wait_for_it():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        import ndbridge, jpype
        ndbridge.start_jvm()
        manager = jpype.JClass("ai.djl.ndarray.NDManager").newBaseManager()
        def work(number):
            # JPype releases the GIL for a method, and keeps it for str.
            return all(f"[{number}.]" in str(manager.eye(1).mul(number)) for _ in range(100))
        with ThreadPoolExecutor(16) as pool:
            assert all(pool.map(work, range(16)))
    """
    output_of(run(*python_command(script), timeout=60))


def test_paddle_outlives_the_thread_that_imported_it():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        from ndbridge.kernels.paddle.loader import import_paddle
        for _ in range(2):
            with ThreadPoolExecutor() as pool:
                assert pool.submit(lambda: import_paddle("").ones([1]).item()).result() == 1
        assert import_paddle("").in_dynamic_mode()
    """
    output_of(run(*python_command(script)))


WITHOUT_PADDLE = """
    import sys
    sys.modules["paddle"] = None
    import ndbridge, pytest
    with ndbridge.load_model(f"{sys.argv[1]}/dense") as model:
        assert model.predict([[1, 1, 1, 1]]).tolist() == [[19, 23, 27]]
    with pytest.raises(NotImplementedError, match="thresholded_relu has no rule.*extra 'paddle'"):
        ndbridge.load_model(f"{sys.argv[1]}/ruleless")
    x = ndbridge.NDManager().ones((8, 16, 64, 64)).set_requires_gradient()
    assert x.c_identity().convolution(x[:, :, :3, :3]).max().item() == 144
"""


def test_without_paddle_all_else_works_and_the_rest_says_what_to_install(paddle_models):
    output_of(run(*python_command(WITHOUT_PADDLE, paddle_models / "json")))


def test_doctor_passes_here_and_names_a_missing_java(tmp_path):
    assert output_of(run(sys.executable, "-m", "ndbridge", "doctor")).count("ok  ") == 8
    done = run(sys.executable, "-m", "ndbridge", "doctor", JAVA_HOME=tmp_path)
    assert done.returncode == 1
    assert "FAILED  Java: there is no java in JAVA_HOME" in done.stdout


def test_a_wheel_built_from_the_sdist_runs_outside_the_checkout(tmp_path):
    output_of(
        run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, cwd=ROOT)
    )
    pip = [sys.executable, "-m", "pip", "--quiet"]
    output_of(
        run(
            *pip,
            "wheel",
            "--no-deps",
            "--no-cache-dir",
            "-w",
            tmp_path,
            *tmp_path.glob("*.tar.gz"),
            timeout=900,
        )
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert "ndbridge/jvm/lib/NOTICE" in zipfile.ZipFile(wheel).namelist()
    home = tmp_path / "a venv é"
    venv.create(home)
    python = home / "bin" / "python"
    output_of(run(*pip, "--python", python, "install", wheel))
    report = output_of(run(python, "-m", "ndbridge", "doctor", cwd=tmp_path, LC_ALL="C.UTF-8"))
    assert "Paddle: not installed" in report
    assert report.count("round trip") == 2


def test_a_child_forked_under_java_can_be_terminated(tmp_path):
    (tmp_path / "forks.py").write_text("""if True:
        import multiprocessing, time, numpy as np, ndbridge
        @ndbridge.register_op
        def terminated():
            child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[30])
            child.start()
            child.terminate()
            child.join()
            return np.array(child.exitcode)
    """)
    body = 'System.out.print(manager.invoke("terminated", null, null).head().getLong());'
    assert output_of(run_java(tmp_path, body)) == "-15"
