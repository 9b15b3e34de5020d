"""Runs a function in a process of its own, so that a crash is a result."""

import os
import pickle
import signal
from typing import NamedTuple

SECONDS = 600


class Crash(NamedTuple):
    signal: str


def attempt(function, *args):
    """Returns what the function does, or the text of its exception."""
    try:
        return function(*args)
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[-400:]}"


def isolated(function, *args, seconds=SECONDS):
    """Like `attempt`, but may return a `Crash`."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            signal.alarm(seconds)
            result = attempt(function, *args)
            with open(writing, "wb") as pipe:
                pickle.dump(result, pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        content = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status or not content:
        return Crash(signal.Signals(-status).name if status < 0 else f"exit {status}")
    return pickle.loads(content)
