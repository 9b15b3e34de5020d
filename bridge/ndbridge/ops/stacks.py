"""A large stack for deep work that Python asks for, as an engine thread is for Java's."""

import contextvars
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeAlias

from ndbridge import _native
from ndbridge.system import signals

_STACK_BYTES = 16 << 20

_Inbox: TypeAlias = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

jvm_spares_main_stack = False
"""Whether the JVM was started so that it leaves the stack of Python's main thread as it is."""

_idle: list[_Inbox] = []
"""The threads never end, because Paddle keeps state for each that it has run on."""
_starting = threading.Lock()
signals.after_fork(_idle.clear)


def run_deep(function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
    """Calls `function` on this thread if that has the stack for it, and else on one that has."""
    if _native.has_deep_stack() and not _is_cut_by_jvm():
        return function(*args, **named)
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = _start_thread()
    context, outcome = contextvars.copy_context(), Future[Any]()
    inbox.put((lambda: context.run(function, *args, **named), outcome))
    try:
        return outcome.result()
    finally:
        del outcome  # Or an error's traceback would hold the arguments in a cycle.


def _is_cut_by_jvm() -> bool:
    """HotSpot ends the main thread's stack after -Xss bytes, whenever that thread attaches."""
    if jvm_spares_main_stack or threading.get_ident() != threading.main_thread().ident:
        return False
    is_started = getattr(sys.modules.get("jpype"), "isJVMStarted", None)
    return is_started is not None and bool(is_started())


def _start_thread() -> _Inbox:
    inbox: _Inbox = SimpleQueue()
    thread = threading.Thread(target=_serve, args=[inbox], name="ndbridge-deep", daemon=True)
    with _starting:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        finally:
            threading.stack_size(usual)
    return inbox


def _serve(inbox: _Inbox) -> None:
    finish: Callable[[Any], None]
    while True:
        work, outcome = inbox.get()
        try:
            finish, value = outcome.set_result, work()
        except BaseException as error:
            finish, value = outcome.set_exception, error
        del work
        _idle.append(inbox)
        finish(value)
        del outcome, finish, value
