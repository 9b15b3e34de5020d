"""Starting a JVM from Python, or adopting one that JPype has started."""

import os
import sys
import threading
import warnings
from collections.abc import Sequence

from ndbridge.jvm.hosting import classpath as jars
from ndbridge.jvm.hosting import connection, probe, runtime
from ndbridge.jvm.hosting.classpath import Entries
from ndbridge.ops import stacks
from ndbridge.system import memory, signals

_DEFAULT_ARGS = (
    "-Xrs",  # Ctrl-C and SIGTERM stay Python's.
    "-Dsun.java.launcher=ndbridge",  # Or HotSpot cuts Python's main stack down to -Xss.
    "-Dslf4j.internal.verbosity=ERROR",  # A script needs no word about a missing logger.
)
_TRACKING = "OPT_OUT_TRACKING"

_lock = threading.RLock()


def start_jvm(classpath: Entries = (), jvm_args: Sequence[str] = ()) -> None:
    """Starts a JVM that has DJL and this engine, or adds them to the one that is running.

    `classpath` takes jars, folders, `folder/*` and Maven coordinates, and comes before the jars
    that the package carries. A later call may add more. DJL's usage tracking is turned off, unless
    `OPT_OUT_TRACKING` is already set.
    """
    if isinstance(jvm_args, str):
        raise TypeError("jvm_args must be a list of options, not one string")
    if connection.is_connected() and not classpath and not jvm_args:
        return
    import jpype

    with _lock:
        paths = jars.resolve(classpath)
        is_new = not jpype.isJVMStarted()
        if not connection.is_connected():
            if not is_new and "paddle" in sys.modules:
                signals.give_faults_back_to_jvm()
            paths += jars.engine_jars()
        if is_new:
            library, needed = runtime.find_jvm()
            signals.leave_faults_to_jvm()
            known = filter(None, jpype.getClassPath().split(os.pathsep))
            options = [*_DEFAULT_ARGS, *needed, *jvm_args]
            with memory.bounded_stack():  # Or a recursion in Java could fill all memory.
                jpype.startJVM(
                    *options, jvmpath=library, classpath=[*known, *paths], interrupt=True
                )
            stacks.jvm_spares_main_stack = True
            if threading.current_thread() is not threading.main_thread():
                # The JVM would wait for this thread at exit. JPype attaches it again as a daemon.
                jpype.JClass("java.lang.Thread").detach()
        elif jvm_args:
            warnings.warn("the JVM is already running, so jvm_args has no effect", stacklevel=2)
        if not connection.is_connected():
            system = jpype.JClass("java.lang.System")
            if _TRACKING not in os.environ and system.getProperty(_TRACKING) is None:
                system.setProperty(_TRACKING, "true")
            system.load(probe.NATIVE_LIBRARY)
            connection.connect(python_outlives_jvm=True)
        if not is_new:
            _extend_class_path(paths)


def _extend_class_path(paths: list[str]) -> None:
    import jpype

    for path in paths:
        if os.path.isdir(path):
            jpype.addClassPath(path)
        else:
            jars.add_jar(path)
    # DJL looks for engines only once, which may have been before these jars were there.
    provider = jpype.JClass("ai.djl.engine.EngineProvider")
    for found in jpype.JClass("java.util.ServiceLoader").load(provider):
        jpype.JClass("ai.djl.engine.Engine").registerEngine(found)
