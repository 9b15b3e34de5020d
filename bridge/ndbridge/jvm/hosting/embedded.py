"""Joins the JVM that has just started this Python."""

import gc
import logging
import sys
from pathlib import Path

import jpype
import jpype.config

from ndbridge.jvm.hosting import classpath, connection, probe

_LEVELS = ((logging.ERROR, "error"), (logging.WARNING, "warn"), (logging.INFO, "info"))


class _Slf4jHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = next((name for least, name in _LEVELS if record.levelno >= least), "debug")
        connection.host().publish(level, record.name, self.format(record))

    def createLock(self) -> None:  # noqa: N802 - logging's name
        """Java's loggers lock for themselves, and could deadlock with a lock of ours."""
        self.lock = None

    def handle(self, record: logging.LogRecord) -> bool:
        self.emit(record)
        return True


def join() -> None:
    """Has JPype adopt the JVM, through the native library's stand-in for `libjvm`."""
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # JPype looks for its classes in the system class loader, and in no child of it.
    classpath.add_jar(str(Path(jpype.__file__).resolve().parent.parent / "org.jpype.jar"))
    jpype.config.onexit = False
    callbacks = list(gc.callbacks)
    # With `interrupt=False` JPype would take SIGINT and SIGTERM from the application.
    jpype.startJVM(jvmpath=probe.NATIVE_LIBRARY, classpath=[], interrupt=True)
    # JPype's callback calls System.gc() as memory grows, which would pause the application.
    gc.callbacks[:] = [c for c in callbacks if getattr(c, "__module__", "") != "_jpype"]
    logging.basicConfig(level=logging.INFO, handlers=[_Slf4jHandler()], format="%(message)s")
    logging.captureWarnings(True)
    _check_jpype_jar()
    connection.connect(python_outlives_jvm=False)


def _check_jpype_jar() -> None:
    found = str(jpype.JClass("org.jpype.JPypeContext").getInstance().VERSION)
    if found != jpype.__version__:
        raise RuntimeError(
            f"the class path has the jar of JPype {found}, but Python has {jpype.__version__}: "
            "take org.jpype.jar off the class path"
        )
