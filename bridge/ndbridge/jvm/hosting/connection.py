"""What follows once JPype is running, whichever side started the other."""

import faulthandler
import importlib
import os
import pkgutil
from types import SimpleNamespace
from typing import Any

from ndbridge import _native
from ndbridge._version import __version__
from ndbridge.jvm.calls import services
from ndbridge.jvm.hosting import jmx
from ndbridge.kernels.paddle import loader
from ndbridge.memory import context
from ndbridge.system import signals


class _State:
    is_connected = False
    is_forked = False
    interruption: BaseException | None = None


def is_connected() -> bool:
    """Tells whether Java can call the engine. Raises in a forked child, where Java would hang."""
    if _State.is_forked:
        raise RuntimeError(
            "this process was forked from one with a JVM, whose threads it does not have: use "
            "multiprocessing's 'spawn' start method"
        )
    return _State.is_connected


def host() -> Any:
    """Returns the class that the native library defines."""
    import jpype

    return jpype.JClass("org.ndbridge.host.Host")


def connect(*, python_outlives_jvm: bool) -> None:
    """Protects the JVM from this Python, and lets Java's calls begin."""
    import jpype

    from ndbridge.jvm.calls import channel  # noqa: F401 - answers Java's calls

    if python_outlives_jvm:
        _import_services()
    loader.protect_signals()
    _freeze_faulthandler()
    signals.after_fork(_after_fork)
    signals.reclaim_in_forked_children()
    host().removeJpypeHook(python_outlives_jvm)
    jmx.register()
    for module in filter(None, map(str.strip, os.environ.get("NDBRIDGE_IMPORTS", "").split(","))):
        importlib.import_module(module)
    # JPype searches a `dict=` in Python code, and drops what a signal handler raises there.
    methods = SimpleNamespace(run=_raise_interruption)
    host().interruption = jpype.JProxy("java.lang.Runnable", inst=methods)
    host().connect(__version__)
    context.set_collector(collect_java)
    _State.is_connected = True


def last_interruption() -> BaseException | None:
    """Returns, and forgets, what a signal handler last raised inside a call from Java."""
    error, _State.interruption = _State.interruption, None
    return error


def _import_services() -> None:
    """A shutdown hook must not be the first to need one, or Python forgets a Ctrl-C's status."""
    for module in pkgutil.iter_modules(services.__path__, f"{services.__name__}."):
        importlib.import_module(module.name)


def _raise_interruption() -> None:
    try:
        _native.raise_interruption()
    except BaseException as error:
        _State.interruption = error
        raise


def collect_java() -> None:
    """Has the JVM collect, even under -XX:+DisableExplicitGC, and waits for its cleaners."""
    import jpype

    if not _State.is_forked and jpype.isJVMStarted():
        jpype.JClass("org.ndbridge.host.Releases").collect()


def _freeze_faulthandler() -> None:
    """Either function replaces the JVM's SIGSEGV handler, and pytest calls both."""

    def leave_handlers(*args: Any, **named: Any) -> Any:
        return False

    faulthandler.enable = faulthandler.disable = leave_handlers


def _after_fork() -> None:
    import jpype.config

    _State.is_forked = True
    jpype.config.onexit = False  # It would wait for the JVM's threads, for ever.
