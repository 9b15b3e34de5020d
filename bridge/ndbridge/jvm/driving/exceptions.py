"""Java's exceptions as Python's."""

import contextlib
import functools
import re
import threading
from collections.abc import Iterator
from typing import Any

from ndbridge.errors import (
    ClosedError,
    MalformedModelError,
    ModelBusyError,
    ModelError,
    ModelInterruptedError,
    ModelTimeoutError,
)
from ndbridge.jvm.hosting import connection

_KINDS: dict[str, type[Exception]] = {
    "ai.djl.MalformedModelException": MalformedModelError,
    "ai.djl.repository.zoo.ModelNotFoundException": FileNotFoundError,
    "java.io.FileNotFoundException": FileNotFoundError,
    "java.nio.file.NoSuchFileException": FileNotFoundError,
    "java.nio.file.AccessDeniedException": PermissionError,
    "java.io.IOException": OSError,
    "java.lang.IllegalArgumentException": ValueError,
    "java.lang.UnsupportedOperationException": NotImplementedError,
}
_UNANSWERED: dict[str, type[Exception]] = {
    "java.util.concurrent.TimeoutException": ModelTimeoutError,
    "java.util.concurrent.RejectedExecutionException": ModelBusyError,
    "java.lang.InterruptedException": ModelInterruptedError,
}
_MAX_CAUSES = 16  # A chain of causes may be a loop.


@contextlib.contextmanager
def python_errors() -> Iterator[None]:
    """Raises the Python exception that stands for a Java one, which becomes its `__cause__`."""
    import jpype

    if threading.current_thread() is threading.main_thread():
        _heed_signals()
    try:
        yield
    except jpype.JException as error:
        chain = _chain(error)
        if any(_is(link, "org.jpype.PyExceptionProxy") for link in chain):
            raise connection.last_interruption() or error from None
        for name, kind in _UNANSWERED.items():
            if _is(chain[-1], name):
                raise kind(str(chain[-1].getMessage() or name)) from chain[0]
        raise _kind(chain)(_message(chain)) from chain[0]


@functools.cache
def _heed_signals() -> None:
    """Lets Ctrl-C end the main thread's wait for a model."""
    import jpype

    jpype.JClass("org.ndbridge.internal.model.Job").heedSignals()


def _is(error: Any, name: str) -> bool:
    import jpype

    return isinstance(error, jpype.JClass(name))


def _chain(error: Any) -> list[Any]:
    """Returns an exception and its causes, less the wrappers that DJL's Predictor adds."""
    chain = [error]
    while chain[-1].getCause() is not None and len(chain) < _MAX_CAUSES:
        chain.append(chain[-1].getCause())
    while len(chain) > 1 and _is(chain[0], "ai.djl.translate.TranslateException"):
        if chain[0].getMessage() != chain[1].toString():
            break
        del chain[0]
    return chain


def _kind(chain: list[Any]) -> type[Exception]:
    if any(_is(link, "org.ndbridge.internal.call.ClosedException") for link in chain):
        return ClosedError
    causes = (link for link in chain if not _is(link, "ai.djl.translate.TranslateException"))
    cause = next(causes, chain[0])
    return next((kind for name, kind in _KINDS.items() if _is(cause, name)), ModelError)


def _message(chain: list[Any]) -> str:
    if chain[-1].getClass().getName().startsWith("org.ndbridge.internal.call."):
        return str(chain[0].getMessage())  # This engine's own, for which Java only was the carrier.
    message = "\nCaused by: ".join(str(link.toString()) for link in chain)
    if _kind(chain) in (ModelError, NotImplementedError, FileNotFoundError):
        jars = _djl_jars()
        if len(set(jars.values())) > 1:
            listed = "".join(f"\n  {version}: {jar}" for jar, version in jars.items())
            message += f"\nThese DJL jars are of mixed versions. Use one version for all:{listed}"
    return message


def _djl_jars() -> dict[str, str]:
    """Returns the DJL version of each jar in use. Of two jars of one module, the first is."""
    import jpype

    loader = jpype.JClass("java.lang.ClassLoader").getSystemClassLoader()
    modules: dict[str, tuple[str, str]] = {}
    for url in jpype.JClass("java.util.Collections").list(
        loader.getResources("META-INF/MANIFEST.MF")
    ):
        if url.getProtocol() == "jar":
            jar = url.openConnection()
            attributes = jar.getMainAttributes()
            module = str(attributes.getValue("Automatic-Module-Name"))
            version = re.search(
                r"[\d.]+(-SNAPSHOT)?$", str(attributes.getValue("Specification-Version"))
            )
            if module.startswith("ai.djl.") and version:
                modules.setdefault(module, (str(jar.getJarFile().getName()), version[0]))
    return dict(modules.values())
