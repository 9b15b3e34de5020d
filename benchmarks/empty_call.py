"""Publishes a function that does nothing, to be called through JPype."""

import jpype


def nothing() -> int:
    return 0


system = jpype.JClass("java.lang.System")
system.getProperties().put("bench.proxy", jpype.JProxy("java.lang.Runnable", dict={"run": nothing}))
