"""Forcing a Java collection."""

import time
import weakref

import numpy as np


def collect_java(seconds: float) -> None:
    """Has the JVM collect, even under -XX:+DisableExplicitGC, and waits for a cleaner to run."""
    import jpype.nio

    deadline = time.monotonic() + seconds
    memory = np.zeros(1, np.uint8)
    witness = weakref.ref(memory)
    jpype.nio.convertToDirectBuffer(memory)
    del memory
    server = jpype.JClass("java.lang.management.ManagementFactory").getPlatformMBeanServer()
    commands = jpype.JClass("javax.management.ObjectName")(
        "com.sun.management:type=DiagnosticCommand"
    )
    while witness() is not None:
        if time.monotonic() > deadline:
            raise TimeoutError(f"the JVM ran no cleaner in {seconds} s")
        server.invoke(commands, "gcRun", None, None)
        time.sleep(0.02)
