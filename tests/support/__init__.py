"""Paths and processes that several tests need."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from ndbridge.jvm.hosting.classpath import engine_jars

ROOT = Path(__file__).resolve().parents[2]
STAGED = ROOT / "build" / "staged"
PYTORCH_JARS = STAGED / "pytorch" / "*"
RESNET = ROOT / "build" / "models" / "resnet18"
JAVA_HOME = os.environ.get("JAVA_HOME")
JAVA = os.path.join(JAVA_HOME, "bin", "java") if JAVA_HOME else "java"


def environment(**changes):
    """Returns the environment of a child process. A value of None removes a variable."""
    # Importing Paddle sets OMP_NUM_THREADS here, and one BLAS thread would hide stack overflows.
    merged = {**os.environ, "OMP_NUM_THREADS": None, "NDBRIDGE_PYTHON": sys.executable, **changes}
    merged["OPT_OUT_TRACKING"] = "true"
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(*command, timeout=300, cwd=None, **changes):
    return subprocess.run(
        list(map(str, command)),
        env=environment(**changes),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def output_of(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python_command(script, *args):
    return [sys.executable, "-c", textwrap.dedent(script), *args]


def java_command(main, *args, flags=(), classpath=(), java=JAVA):
    """Returns a plain `java` command for a source file, or a class of `org.ndbridge.programs`."""
    path = [*classpath, *engine_jars(), STAGED / "classes", STAGED / "logger" / "*"]
    main = main if isinstance(main, Path) else f"org.ndbridge.programs.{main}"
    return [java, *flags, "-cp", os.pathsep.join(map(str, path)), main, *args]
