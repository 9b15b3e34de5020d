"""Checks each part that ndbridge needs, and says how to mend the one that fails."""

import importlib.metadata
import importlib.util
import locale
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ndbridge.jvm.hosting import classpath, probe, runtime
from ndbridge.kernels.paddle import loader

_SECONDS = 120
_OLDEST_JAVA = 11
_PYTHON_TO_JAVA = """
import jpype, ndbridge
ndbridge.start_jvm()
with jpype.JClass("ai.djl.ndarray.NDManager").newBaseManager("NDBridge") as manager:
    result = ndbridge.to_java([1.0, 2.0], manager).mul(jpype.JInt(2))
    print(ndbridge.from_java(result).tolist())
"""
_ONNX_RUNTIME = """
from ndbridge.models.onnx.session import onnxruntime
print(onnxruntime().__version__, onnxruntime().get_device(), "build")
"""
_PADDLE = """
from ndbridge.kernels.paddle.loader import import_paddle
paddle = import_paddle("This needs")
assert float(paddle.ones([2]).sum()) == 2
print(paddle.__version__, "GPU" if paddle.is_compiled_with_cuda() else "CPU", "build")
"""


class _CheckError(Exception):
    pass


def run() -> int:
    """Prints one line for each check, and returns 1 if any failed."""
    reinstall = "Install ndbridge again with pip, which builds or unpacks its jars and library."
    checks: list[tuple[str, Callable[[], str], str]] = [
        ("Python", _python, reinstall),
        ("libpython", probe.find_libpython, "Without it, Java cannot start Python."),
        ("Java", _java_version, runtime.ADVICE),
        ("JPype", lambda: importlib.metadata.version("JPype1"), "Run: pip install JPype1"),
        ("ONNX Runtime", _onnx_runtime, "Run: pip install --force-reinstall onnx onnxruntime"),
        ("Paddle", _paddle, "Run: pip install --force-reinstall paddlepaddle"),
        ("Python to Java", _python_to_java, f"JPype must find libjvm. {runtime.ADVICE}"),
        ("Java to Python", _java_to_python, "Mend the failures above, or the one in this message."),
    ]
    status = 0
    for name, check, remedy in checks:
        try:
            print(f"ok      {name}: {check()}", flush=True)
        except (_CheckError, OSError, ImportError, subprocess.TimeoutExpired) as error:
            print(f"FAILED  {name}: {error}\n        {remedy}", flush=True)
            status = 1
    return status


def _output(*command: str) -> str:
    encoding = locale.getpreferredencoding()  # Which Java writes too.
    done = subprocess.run(
        command,
        env={**os.environ, "OPT_OUT_TRACKING": "true", "PYTHONIOENCODING": encoding},
        capture_output=True,
        encoding=encoding,
        errors="replace",
        timeout=_SECONDS,
        check=False,
    )
    if done.returncode:
        raise _CheckError(f"exit status {done.returncode}: {done.stderr.strip()[-1500:]}")
    return done.stdout.strip() or done.stderr.strip()


def _python() -> str:
    classpath.engine_jars()
    if not Path(probe.NATIVE_LIBRARY).is_file():
        raise _CheckError(f"{probe.NATIVE_LIBRARY} is missing")
    return f"{platform.python_version()} at {sys.executable}"


def _java() -> str:
    home = os.environ.get("JAVA_HOME")
    found = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    if found is None and not home and (packaged := runtime.packaged_home()):
        found = shutil.which("java", path=packaged / "bin")
    if found is None:
        raise _CheckError(f"there is no java in {f'JAVA_HOME ({home})' if home else 'PATH'}")
    return found


def _java_version() -> str:
    version = re.search(r'version "((\d+)[^"]*)"', _output(_java(), "-version"))
    if version is None or int(version[2]) < _OLDEST_JAVA:
        raise _CheckError(f"{_java()} is version {version[1] if version else 'unknown'}")
    return f"{version[1]} at {_java()}"


def _onnx_runtime() -> str:
    if not importlib.util.find_spec("onnxruntime"):
        return "not installed; Paddle and ONNX models need the extra 'onnx'"
    return _output(sys.executable, "-c", _ONNX_RUNTIME)


def _paddle() -> str:
    if not loader.is_installed():
        return "not installed; a few Paddle models need the extra 'paddle'"
    return _output(sys.executable, "-c", _PADDLE)


def _round_trip(*command: str) -> str:
    answer = _output(*command)
    if not answer.endswith("[2.0, 4.0]"):
        raise _CheckError(f"twice [1.0, 2.0] came back as {answer}")
    return "an array made the round trip"


def _python_to_java() -> str:
    return _round_trip(sys.executable, "-c", _PYTHON_TO_JAVA)


def _java_to_python() -> str:
    jars, python = os.pathsep.join(classpath.engine_jars()), f"-Dndbridge.python={sys.executable}"
    return _round_trip(_java(), python, "-cp", jars, "org.ndbridge.internal.RoundTrip")
